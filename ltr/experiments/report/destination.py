"""Where a command's results go, and their saving with a manifest."""

import logging
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path
from typing import Self

from filelock import FileLock

from ltr.core.errors import choose
from ltr.core.files import StrPath, sha256
from ltr.core.outputs import check_outputs, replacing
from ltr.experiments.report.manifest import Record, earlier_outputs, is_free_for, write_manifest
from ltr.experiments.study import Study

log = logging.getLogger(__name__)

Writer = Callable[[Path], object]

_LONGEST_NAME = 200


@dataclass(frozen=True)
class Destination:
    """Where one command's files go. `home` holds the manifest; all else is within `root`."""

    command: str
    root: Path
    home: Path
    inputs: Collection[object]
    """These are never replaced or removed."""

    @classmethod
    def of(
        cls, command: str, studies: Sequence[Study], out: StrPath, folder: str, figures: str
    ) -> Self:
        """`out/runs/<name>/<folder>`, checked. The names of several datasets are joined by +."""
        check_figures(figures)
        root = Path(out).expanduser()
        name = "+".join(_free_name(study, root / "runs") for study in studies)[:_LONGEST_NAME]
        inputs = [path for study in studies for path in study.inputs]
        place = cls(command, root, root / "runs" / name / folder, inputs)
        place.check()
        return place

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
        report = self.home / "report.html"
        log.info("Saved %s", report if report in files else ", ".join(map(str, files)))


def check_figures(figures: str) -> None:
    """Refuse an unknown format of figures."""
    from ltr.core.drawing import FORMATS

    choose(FORMATS, figures, "figure format")


def longer_name(study: Study) -> str:
    """A name that tells `2023/data` from `2024/data`."""
    place = study.file or Path(study.settings.dataset)
    if not study.settings.dataset or not place.exists():
        return study.name
    parent = study.file.stem if study.file else place.resolve().parent.name
    return f"{parent}-{study.name}"


def _free_name(study: Study, runs: Path) -> str:
    """The study's name with its protocol's; a longer one if another dataset's results have it."""
    task = study.protocol.suffix
    own = study.name + task
    names = chain([own, longer_name(study) + task], (f"{own}-{number}" for number in count(2)))
    return next(name for name in names if is_free_for(runs / name, study))
