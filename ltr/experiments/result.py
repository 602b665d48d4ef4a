"""How the result of a study shows itself and saves itself."""

import html
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Self

from ltr.components.plugins import as_list
from ltr.core.errors import InputError
from ltr.core.files import StrPath
from ltr.core.settings import Setting
from ltr.core.tables.results import ResultSheet
from ltr.experiments.report.destination import Destination, Writer
from ltr.experiments.report.manifest import Record, record_of
from ltr.experiments.settings import ExperimentSettings
from ltr.experiments.study import Study, open_study
from ltr.experiments.wording import screen
from ltr.experiments.wording.notes import data_warnings


class Result(ABC):
    """Prints as its finding and its tables. Each also has a `frame`, a `plot()` and a `save()`."""

    @abstractmethod
    def sheets(self) -> list[ResultSheet]:
        """The tables that its command prints with `--verbose`."""

    @abstractmethod
    def finding(self) -> str:
        """What was found, in a few sentences. `Backticks` mark names."""

    def brief(self) -> str:
        """What its command prints: the finding, the main figures and any warnings."""
        parts = [screen.paragraph(self.finding()), *self._brief_parts()]
        more = f"The report and --verbose have {self._left_out()}, and the notes."
        return screen.laid_out(parts, self.warnings(), more)

    def _left_out(self) -> str:
        return "all the figures"

    def _brief_parts(self) -> list[list[str]]:
        """The lines of each table or paragraph that follows the finding."""
        return [screen.table(sheet) for sheet in self.sheets()]

    def warnings(self) -> list[str]:
        """The notes that the user may have to act on, the most urgent first."""
        return []

    def __str__(self) -> str:
        finding = self.finding().replace("`", "")
        return "\n".join([*[finding + "\n"] * bool(finding), *map(str, self.sheets())])

    def _repr_html_(self) -> str:
        tables = (sheet._repr_html_() for sheet in self.sheets())
        return "\n".join([f"<p>{as_html(self.finding())}</p>", *tables])


class StudyResult(Result):
    """A result on a dataset, which is saved in that dataset's folder of `runs/`."""

    command: ClassVar[str]
    """The command of `ltr` that gives it."""
    folder: ClassVar[str]
    """Where it is saved, within `runs/<name>/`."""
    study: Study

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {', '.join(study.label for study in self._studies)}>"

    def warnings(self) -> list[str]:
        return data_warnings(self.study, self.study.notes())

    def save(self, out: StrPath = ".", *, figures: str = "svg") -> Path:
        """Write the report with its tables and figures under `out/runs/`, and give its folder.

        `figures` is "svg", "pdf" or "png". Earlier results there are replaced, but a file that
        someone made or edited is never lost.
        """
        return self._save(out, figures)

    def _save(self, out: StrPath, figures: str, subfolder: str = "", **options: object) -> Path:
        from ltr.experiments.report.contents import report_of

        place = self._destination(self._studies, out, figures)
        place = replace(place, home=place.home / subfolder)
        record = self._record(options | {"figures": None if figures == "svg" else figures})
        place.save(self._files(place) | report_of(self, record).files(place.home, figures), record)
        return place.home

    @classmethod
    def run_and_save(
        cls,
        run: Callable[..., Self],
        source: object,
        out: StrPath,
        keywords: Mapping[str, Setting],
        **how: Any,
    ) -> Self:
        """`run(source, **keywords).save(out, **how)`, with a bad `out` refused before the work.

        A `source` that is such a result already is only saved.
        """
        given = {name: value for name, value in keywords.items() if value is not None}
        names = given.keys() & {*ExperimentSettings.model_fields, "data_dir"}
        if late := given if isinstance(source, cls) else isinstance(source, Result) and names:
            raise InputError(f"these results are finished; give {min(late)} when making them")
        if not isinstance(result := source, cls):
            settings = {name: given.pop(name) for name in names}
            if isinstance(source, StudyResult):
                studies = source._studies
            else:
                studies = [open_study(each, **settings) for each in as_list(source)]
                source = studies if isinstance(source, list | tuple) else studies[0]
            cls._destination(studies, out, how["figures"])
            result = run(source, **given)
        result.save(out, **how)
        return result

    @property
    def _studies(self) -> list[Study]:
        return [self.study]

    @classmethod
    def _destination(cls, studies: Sequence[Study], out: StrPath, figures: str) -> Destination:
        """Where it goes. This refuses all that can be known to fail before any work."""
        return Destination.of(cls.command, studies, out, cls.folder, figures)

    def _record(self, options: dict[str, object]) -> Record:
        """What the manifest says. A result adds the options of its command that made it."""
        return record_of(self.study, options)

    def _files(self, place: Destination) -> dict[Path, Writer]:
        """What it writes beside its report."""
        return {}


def as_html(sentence: str) -> str:
    """Text in which `backticks` mark code."""
    return re.sub(r"`([^`]+)`", r"<code>\1</code>", html.escape(sentence))
