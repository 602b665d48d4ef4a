"""Replace a study's files together: written aside under a lock, and only then moved into place."""

from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock

from ltr.core.files import sha256
from ltr.core.outputs import check_outputs, replacing
from ltr.experiments.report.manifest import Record, earlier_outputs, write_manifest

Writer = Callable[[Path], Any]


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
        check_outputs([self.manifest, *paths], self.inputs)
        earlier_outputs(self.manifest, self.command)

    def save(self, files: Mapping[Path, Writer], record: Record) -> None:
        """Write the files and their manifest, and remove what is left of the earlier run."""
        self.check(files)
        self.home.mkdir(parents=True, exist_ok=True)
        with FileLock(self.home / ".ltr-lock"):
            listed = earlier_outputs(self.manifest, self.command)
            earlier = {self.root / name: digest for name, digest in listed.items()}
            earlier |= {self.manifest: sha256(self.manifest)} if listed else {}
            with replacing([*files, self.manifest], self.inputs, earlier) as drafts:
                for path, write in files.items():
                    write(drafts[path])
                outputs = {p.relative_to(self.root).as_posix(): sha256(drafts[p]) for p in files}
                write_manifest(drafts[self.manifest], self.command, record, outputs)
            for folder in {path.parent for path in earlier if self.home in path.parent.parents}:
                with suppress(OSError):
                    folder.rmdir()  # only if it is now empty
