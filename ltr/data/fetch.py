"""Download known data from its pinned addresses. A file appears only once its checksum is right."""

import logging
from functools import partial
from pathlib import Path

import pooch
import requests

from ltr.core.errors import InputError, LtrError, choose
from ltr.core.files import StrPath, sha256
from ltr.core.parallel import progress
from ltr.core.retries import retrying_session
from ltr.data.catalogue import Download, Entry, catalogue, data_roots

log = logging.getLogger(__name__)


def fetch_data(name: str, data_dir: StrPath | None = None) -> list[Path]:
    """Download a known dataset, and any other data that experiments on it use.

    Its terms are logged, and each file's SHA-256 is checked. Files that are there already are kept.

    Parameters
    ----------
    name
        A name from `ltr.list_data()`.
    data_dir
        The folder to download into; else `$LTR_DATA`, or the cache.

    Returns
    -------
    list of Path
        The dataset's folder, and those of the other data.

    Examples
    --------
    >>> import ltr
    >>> ltr.fetch_data("mq2008", "data")  # doctest: +SKIP
    [PosixPath('data/mq2008')]
    """
    root, entries = data_roots(data_dir)[0], _with_companions(name)
    if not (entries[0].downloads or entries[0].by_hand):
        log.info("%s is built in; there is nothing to fetch.", name)
        return []
    if entries[0].by_hand and entries[0].missing(root / name):
        raise InputError(entries[0].remedy(root / name))
    for entry in entries:
        log.info("%s: %s", entry.name, entry.terms)
        for download in progress(entry.downloads, entry.name):
            _fetch_file(download, root / entry.name / download.file)
    return [root / entry.name for entry in entries]


def _with_companions(name: str) -> list[Entry]:
    entry = choose(catalogue(), name, "data")
    return [entry, *(other for name in entry.companions for other in _with_companions(name))]


def _fetch_file(download: Download, path: Path) -> None:
    # Pooch replaces a file that differs. Even in the cache, that may be the user's own work.
    if path.exists() and sha256(path) != download.sha256:
        raise InputError("differs from the pinned file; move it away and fetch again", path)
    pooch.get_logger().setLevel(logging.WARNING)
    try:
        pooch.retrieve(
            download.url,
            download.sha256,
            path.name,
            path.parent,
            downloader=partial(_download, download.size),
        )
    except requests.RequestException as error:
        cause = type(error).__name__ if error.response is None else error.response.status_code
        problem = f"could not be fetched ({cause})"
    except ValueError:
        problem = "is not the pinned file (wrong SHA-256)"
    except OSError as error:
        raise InputError(f"cannot be written ({error.strerror or error})", path) from None
    else:
        return
    raise LtrError(f"{download.url} {problem}; fetch again, or save the file as {path}")


def _download(size: int, url: str, file: str, _: object) -> None:
    """Pooch's own downloader would not retry, and would read an endless reply to its end."""
    Path(file).unlink()  # so that it gets the user's usual permissions, and not a temporary file's
    with retrying_session(0.5) as session, session.get(url, stream=True, timeout=(10, 60)) as reply:
        reply.raise_for_status()
        with Path(file).open("xb") as stream:
            for block in reply.iter_content(1 << 16):
                stream.write(block)
                if stream.tell() > size:
                    break
