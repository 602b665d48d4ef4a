"""Reading text and writing files so that a failure never leaves half of one."""

import codecs
import gzip
import io
import os
import shutil
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO, TypeGuard, cast

import webencodings

from ltr.core.errors import InputError

StrPath = str | os.PathLike[str]

MAX_TEXT_BYTES = 8 << 30
MAX_EXPANSION = 50
"""Runs, tables and JSON unpack to 3 to 30 times their size. Gzip can reach 1,000."""
_EXCESS_BYTES = 32 << 20  # so that a small file may unpack as well as it likes
_BLOCK_BYTES = 4 << 20
_OWN_MARK = ".made-by-ltr"


def is_path(source: object) -> TypeGuard[StrPath]:
    """Whether an argument names a file or a folder, as opposed to holding the rows."""
    return isinstance(source, str | os.PathLike)


def format_of(path: StrPath) -> str:
    """A file's extension in lower case, without the dot and ignoring a final `.gz`."""
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix.lstrip(".")


def iter_bytes(path: StrPath, limit: int = MAX_TEXT_BYTES) -> Iterator[bytes]:
    """A file's bytes in blocks, unpacked if its name ends in `.gz`."""
    size = 0
    try:
        _check_size(Path(path).stat().st_size, limit, path)
        with Path(path).open("rb") as stream:
            for block in _unpacked(stream, path) if _is_gzipped(path) else _blocks(stream):
                _check_size(size := size + len(block), limit, path)
                yield block
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"cannot be read: {cause}", path) from None


def _blocks(stream: io.BufferedIOBase) -> Iterator[bytes]:
    return iter(partial(stream.read, _BLOCK_BYTES), b"")


def _unpacked(packed: io.BufferedIOBase, path: StrPath) -> Iterator[bytes]:
    """Blocks that unpack too well are held back, so that no parser starts on an endless file."""
    held, excess, position = [], 0, 0
    with gzip.GzipFile(fileobj=packed) as stream:
        for block in _blocks(stream):
            read = packed.tell() - position if packed.seekable() else len(block)
            position, excess = position + read, max(0, excess + len(block) - MAX_EXPANSION * read)
            if excess > _EXCESS_BYTES:
                raise InputError(
                    f"unpacks to over {MAX_EXPANSION} times its size, which is the limit; if it "
                    "is what you expect, unpack it yourself",
                    path,
                )
            held.append(block)
            if not excess:
                yield from held
                held.clear()
    yield from held


def iter_text(path: StrPath, limit: int = MAX_TEXT_BYTES, encoding: str = "utf-8") -> Iterator[str]:
    """A plain or gzipped file's text, in blocks. A byte-order mark overrules `encoding`."""
    given, codec = 0, webencodings.Encoding(encoding, codecs.lookup(encoding))
    try:
        for text in webencodings.iter_decode(iter_bytes(path, limit), codec, "strict")[0]:
            yield text
            given += 1
    except UnicodeDecodeError as error:
        line = None
        if Path(path).is_file() or not given:  # counted only now, so that sound files pay nothing
            line = sum(text.count("\n") for text in islice(iter_text(path, limit, encoding), given))
            line += error.object.count(b"\n", 0, error.start) + 1
        remedy = "save the file as UTF-8 ('CSV UTF-8' in Excel)"
        raise InputError(f"this is not {encoding.upper()} text; {remedy}", path, line) from None


def read_text(path: StrPath, limit: int = MAX_TEXT_BYTES) -> str:
    """A plain or gzipped file's whole text."""
    return "".join(iter_text(path, limit))


def read_utf8(path: StrPath, limit: int = MAX_TEXT_BYTES, encoding: str = "utf-8") -> bytes:
    """A file's whole text as UTF-8 bytes, which is what Arrow's parsers take."""
    buffer = io.BytesIO()
    buffer.writelines(block.encode() for block in iter_text(path, limit, encoding))
    return buffer.getvalue()


def iter_line_blocks(
    path: StrPath, limit: int = MAX_TEXT_BYTES, encoding: str = "utf-8"
) -> Iterator[tuple[int, str]]:
    """Blocks of whole lines with `\\n` between them, and the number of each block's first line."""
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    number = 1
    waiting: list[str] = []
    for text in iter_text(path, limit, encoding):
        lines, newline, rest = newlines.decode(text).rpartition("\n")
        if newline:
            yield number, "".join([*waiting, lines])
            number, waiting = number + lines.count("\n") + 1, []
        waiting.append(rest)
    if any(waiting):
        yield number, "".join(waiting)


def iter_lines(path: StrPath, limit: int = MAX_TEXT_BYTES) -> Iterator[tuple[int, str]]:
    """The number and text of each line that is not blank, streamed."""
    for first, block in iter_line_blocks(path, limit):
        for number, line in enumerate(block.split("\n"), first):
            if line.strip():
                yield number, line


def _is_gzipped(path: StrPath) -> bool:
    return str(path).lower().endswith(".gz")


def _check_size(size: int, limit: int, path: StrPath) -> None:
    if size > limit:
        raise InputError(f"is over the limit of {limit >> 20:,} MB for this kind of file", path)


@contextmanager
def atomic_write(path: StrPath) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` only once it is complete and on disk."""
    if Path(path).is_char_device() or Path(path).is_fifo():  # /dev/stdout must not be replaced
        with Path(path).open("wb") as stream:
            yield stream
        return
    target = Path(path).resolve()
    draft = target.with_name(f".{target.name}.{os.urandom(4).hex()}.part")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("wb") as stream:
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        if error.errno is None:  # not the disk's doing: requests' errors are OSErrors too
            raise
        raise InputError(f"cannot be written: {error.strerror}", path) from None


@contextmanager
def output(path: StrPath) -> Iterator[BinaryIO]:
    """`atomic_write`, through gzip if the name says so. The same content gives the same bytes."""
    with atomic_write(path) as stream:
        if _is_gzipped(path):
            with gzip.GzipFile("", "wb", 6, stream, mtime=0) as packed:
                yield cast(BinaryIO, packed)
        else:
            yield stream


def is_among(path: StrPath, inputs: Iterable[object]) -> bool:
    """Whether this is one of these files, under any of its names, or a file in such a folder."""
    if not Path(path).is_file():
        return False
    places = [Path(path), *Path(path).resolve().parents]
    sources = (source for source in inputs if is_path(source) and Path(source).exists())
    return any(place.samefile(source) for source in sources for place in places)


def check_not_input(path: StrPath, inputs: Iterable[object]) -> None:
    """Refuse, before any work, to write a file over a folder or an input."""
    if Path(path).is_dir():
        raise InputError("is a folder; name the file to write", path)
    if is_among(path, inputs):
        raise InputError("is an input, and would be replaced; write to another file", path)


def check_new_folder(folder: Path) -> None:
    """Refuse a folder that holds anything."""
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError("exists already; name a new or empty folder", folder)


@contextmanager
def new_folder(folder: StrPath) -> Iterator[Path]:
    """A draft to fill, which becomes `folder` only when whole: half of it could pass for all."""
    check_new_folder(Path(folder))
    target = Path(folder).resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(".part", f".{target.name}.", target.parent) as scratch:
        (draft := Path(scratch, target.name)).mkdir()
        yield draft
        check_new_folder(Path(folder))  # someone may have put a file there meanwhile
        if target.exists():  # it may be a shell's working folder, so it stays
            for path in draft.iterdir():
                path.replace(target / path.name)
        else:
            draft.replace(target)


def own_folder(folder: Path) -> Path:
    """Make a folder for files that ltr may later remove, and mark it as ltr's.

    One that exists is used only if it has that mark or is empty: a name alone proves nothing.
    """
    try:
        folder.mkdir(parents=True, exist_ok=True)
        # In this order, since another process may be making and filling the same folder.
        if any(folder.iterdir()) and not (folder / _OWN_MARK).exists():
            raise InputError("was not made by ltr, which needs that name; move it", folder)
        (folder / _OWN_MARK).touch()
    except OSError as error:
        raise InputError(f"cannot be written: {error.strerror}", folder) from None
    return folder


def keep_copy(path: Path, folder: Path) -> Path:
    """Copy a file that is about to be replaced into a folder, under a name that its hash begins."""
    copy = folder / f"{sha256(path)[:8]}-{path.name}"
    with path.open("rb") as source, atomic_write(copy) as target:
        shutil.copyfileobj(source, target)
    return copy


def write_text(path: StrPath, text: str) -> None:
    """Write UTF-8 text atomically."""
    with output(path) as stream:
        stream.write(text.encode())


def sha256(path: StrPath) -> str:
    """A file's SHA-256 in hexadecimal."""
    import hashlib  # it loads OpenSSL, which reading a file does not need

    with Path(path).open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
