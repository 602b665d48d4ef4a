"""Replace a study's files together: written aside under a lock, and only then moved into place."""

import logging
import shutil
import tempfile
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock

from ltr.core.errors import InputError
from ltr.core.files import check_not_input, is_among, keep_copy, own_folder, sha256
from ltr.experiments.report.manifest import Record, earlier_outputs, write_manifest

log = logging.getLogger(__name__)

Writer = Callable[[Path], Any]


def check_writable(folder: Path) -> None:
    """Refuse a folder in which no file could be made. Nothing is left behind."""
    try:
        existing = next(p for p in (folder, *folder.parents) if p.exists() or p.is_symlink())
        tempfile.TemporaryFile(dir=existing).close()
    except OSError as error:
        raise InputError(f"cannot be written: {error.strerror}; change --out", folder) from None


@dataclass(frozen=True)
class Destination:
    """Where one command's files go. `home` holds the manifest; all else is within `root`."""

    command: str
    root: Path
    home: Path
    inputs: Collection[object]
    """These are never replaced or removed."""

    @property
    def manifest(self) -> Path:
        return self.home / "manifest.json"

    def check(self, paths: Iterable[Path] = ()) -> None:
        """Fail now, before any work, if saving these files would fail."""
        for path in (self.manifest, *paths):
            check_writable(path.parent)
            check_not_input(path, self.inputs)
        earlier_outputs(self.manifest, self.command)

    def save(self, files: Mapping[Path, Writer], record: Record) -> None:
        """Write the files and their manifest, and remove what is left of the earlier run."""
        self.check(files)
        self.home.mkdir(parents=True, exist_ok=True)
        with FileLock(self.home / ".ltr-lock"):
            drafts = {path: self._draft(path) for path in (*files, self.manifest)}
            try:
                for path, write in files.items():
                    _write(write, drafts[path], path)
                outputs = {p.relative_to(self.root).as_posix(): sha256(drafts[p]) for p in files}
                _write(
                    lambda draft: write_manifest(draft, self.command, record, outputs),
                    drafts[self.manifest],
                    self.manifest,
                )
                earlier = earlier_outputs(self.manifest, self.command)
                self._keep_foreign(outputs, earlier)
                if self.manifest.exists() and not earlier:  # unreadable, so perhaps not ltr's
                    keep_copy(self.manifest, self.home / "replaced")
                self._remove({k: digest for k, digest in earlier.items() if k not in outputs})
                for path, draft in drafts.items():
                    draft.replace(path)
            finally:
                # This also takes whatever a killed run left there.
                for folder in {draft.parent for draft in drafts.values()}:
                    shutil.rmtree(folder, ignore_errors=True)

    def _draft(self, path: Path) -> Path:
        """Beside its target, as a move is atomic only within one file system."""
        return own_folder(path.parent / f".staged-by-ltr-{self.home.name}") / path.name

    def _keep_foreign(self, outputs: Mapping[str, str], earlier: Mapping[str, str]) -> None:
        """Copy aside each file that would be replaced, unless it is as this command left it."""
        for name, digest in outputs.items():
            path = self.root / name
            if not path.is_file():
                continue
            if sha256(path) not in (digest, earlier.get(name)):
                copy = keep_copy(path, self.home / "replaced")
                log.warning("%s is not as ltr left it, so a copy is kept as %s", path, copy)

    def _remove(self, leftovers: Mapping[str, str]) -> None:
        for name, digest in leftovers.items():
            path = self.root / name
            if not path.is_file() or is_among(path, self.inputs):
                continue
            if sha256(path) != digest:
                log.warning("Kept %s, which was edited; it is from an earlier run.", path)
                continue
            path.unlink()
            with suppress(OSError):
                path.parent.rmdir()


def _write(write: Writer, draft: Path, path: Path) -> None:
    """An error names the file that the user knows, not its draft."""
    try:
        write(draft)
    except InputError as error:
        raise InputError(error.cause, path) if error.path == draft else error from None
