"""The one guard against overwriting, for the files that ltr names by itself.

Such a file is replaced or removed only if it is still as ltr left it. Otherwise it may be someone's
work, and is kept. An input is never touched.
"""

import logging
import os
import shutil
import tempfile
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from ltr.core.errors import InputError
from ltr.core.files import check_not_input, is_among, keep_copy, own_folder, sha256, write_text

log = logging.getLogger(__name__)


def check_outputs(paths: Iterable[Path], inputs: Collection[object] = ()) -> None:
    """Refuse, before any work, files that cannot be written or are inputs. Nothing is made."""
    for path in paths:
        try:
            folder = next(p for p in path.parents if p.exists() or p.is_symlink())
            tempfile.TemporaryFile(dir=folder).close()
        except OSError as error:
            cause = f"cannot be written: {error.strerror}; change --out"
            raise InputError(cause, path.parent) from None
        check_not_input(path, inputs)


@contextmanager
def replacing(
    paths: Sequence[Path], inputs: Collection[object], earlier: Mapping[Path, str] = {}
) -> Iterator[dict[Path, Path]]:
    """Give a draft to write for each path. They take their places only when all are written.

    `earlier` has the SHA-256 of each file that the same command wrote before. Those that are not
    written again are removed, unless they were edited. Any other file that is in the way is first
    copied to `replaced/`, beside the last path.
    """
    check_outputs(paths, inputs)
    # Beside each target, as a move is atomic only within one file system.
    staging = f".staged-by-ltr-{zlib.crc32(os.fsencode(paths[-1].resolve())):08x}"
    drafts: dict[Path, Path] = {}
    try:
        for path in paths:
            drafts[path] = own_folder(path.resolve().parent / staging) / path.name
        yield drafts
        for path, draft in drafts.items():
            if path.is_file() and sha256(path) not in (earlier.get(path), sha256(draft)):
                copy = keep_copy(path, paths[-1].parent / "replaced")
                log.warning("%s is not as ltr left it, so a copy is kept as %s", path, copy)
        for path in sorted(earlier.keys() - drafts.keys()):
            if path.is_file() and sha256(path) != earlier[path]:
                log.warning("%s is not from these results, and is left as it is.", path)
            elif path.is_file() and not is_among(path, inputs):
                path.unlink()
        for path, draft in drafts.items():
            draft.replace(path.resolve())
    except InputError as error:  # it should name the file that the user knows, and not its draft
        named = [path for path, draft in drafts.items() if error.path == draft]
        raise InputError(error.cause, named[0]) if named else error from None
    finally:
        for folder in {draft.parent for draft in drafts.values()}:
            shutil.rmtree(folder, ignore_errors=True)  # with whatever a killed run left there


@contextmanager
def replacing_one(path: Path, inputs: Collection[object]) -> Iterator[Path]:
    """`replacing`, for a file that has no manifest. A hidden file beside it keeps its hash."""
    record, earlier = path.with_name(f".{path.name}.ltr-sha256"), {}
    with suppress(OSError, ValueError):
        earlier[path] = record.read_text()
    with replacing([path], inputs, earlier) as drafts:
        yield drafts[path]
    write_text(record, sha256(path))
