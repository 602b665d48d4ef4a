"""Download known data from its pinned addresses. A file appears only once its checksum is right."""

import hashlib
import logging
from pathlib import Path
from typing import Any

import requests
from tqdm import tqdm
from urllib3.util import Retry

from ltr.core.cache import cache_dir
from ltr.core.errors import InputError, LtrError, choose
from ltr.core.files import StrPath, atomic_write, sha256
from ltr.datasets.catalogue import Download, Entry, catalogue, data_roots

log = logging.getLogger(__name__)

_TIMEOUT_SECONDS = (10, 60)
_RETRY = Retry(3, backoff_factor=0.5, status_forcelist=(429, 500, 502, 503, 504))


def fetch_data(name: str, data_dir: StrPath | None = None) -> list[Path]:
    """Fetch an entry and its companions into `data_dir`, `$LTR_DATA` or the cache.

    Gives their folders. Files that are there already are checked and kept.
    """
    root, entries = data_roots(data_dir)[0], _with_companions(name)
    if not (entries[0].downloads or entries[0].by_hand):
        log.info("%s is built in; there is nothing to fetch.", name)
        return []
    if entries[0].by_hand and entries[0].missing(root / name):
        raise InputError(entries[0].remedy(root / name))
    with requests.Session() as session:
        for scheme in ("http://", "https://"):
            session.mount(scheme, requests.adapters.HTTPAdapter(max_retries=_RETRY))
        for entry in entries:
            log.info("%s: %s", entry.name, entry.terms)
            _fetch_entry(session, entry, root / entry.name)
    return [root / entry.name for entry in entries]


def _with_companions(name: str) -> list[Entry]:
    entry = choose(catalogue(), name, "data")
    return [entry, *(other for name in entry.companions for other in _with_companions(name))]


def _fetch_entry(session: requests.Session, entry: Entry, folder: Path) -> None:
    wanted = [d for d in entry.downloads if not _is_there(d, folder / d.file)]
    total = sum(download.size for download in wanted)
    hidden = None if wanted else True  # None shows the bar on a terminal only
    with tqdm(desc=entry.name, total=total, unit="B", unit_scale=True, disable=hidden) as bar:
        for download in wanted:
            _fetch_file(session, download, folder / download.file, bar)


def _is_there(download: Download, path: Path) -> bool:
    if not path.exists():
        return False
    intact = sha256(path) == download.sha256
    if not (intact or path.is_relative_to(cache_dir() / "data")):  # it may be the user's own work
        raise InputError("differs from the pinned file; move it away and fetch again", path)
    return intact


def _fetch_file(
    session: requests.Session, download: Download, path: Path, bar: "tqdm[Any]"
) -> None:
    digest, size = hashlib.sha256(), 0
    by_hand = f"fetch again, or save the file as {path}"
    try:
        with session.get(download.url, stream=True, timeout=_TIMEOUT_SECONDS) as reply:
            reply.raise_for_status()
            with atomic_write(path) as stream:
                for block in reply.iter_content(1 << 16):
                    digest.update(block)
                    if (size := size + len(block)) > download.size:
                        break
                    bar.update(stream.write(block))
                if digest.hexdigest() != download.sha256:
                    raise LtrError(
                        f"{download.url} is not the pinned file (wrong SHA-256); {by_hand}"
                    )
    except requests.RequestException as error:
        cause = type(error).__name__ if error.response is None else error.response.status_code
        raise LtrError(f"{download.url} could not be fetched ({cause}); {by_hand}") from None
