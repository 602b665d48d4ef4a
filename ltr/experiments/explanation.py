"""One suggestion's score, feature by feature."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, cast
from urllib.parse import quote

import numpy as np
import pandas as pd

from ltr.core.errors import InputError, choose, did_you_mean
from ltr.core.files import StrPath, format_of
from ltr.core.settings import Setting
from ltr.core.tables.results import ResultSheet
from ltr.data.protocols.folds import tested_in
from ltr.experiments.diagnosis import Diagnosis
from ltr.experiments.experiment import Experiment
from ltr.experiments.report.manifest import Record
from ltr.experiments.result import StudyResult
from ltr.experiments.running import open_with_systems, run_experiment
from ltr.experiments.study import DatasetLike, Study
from ltr.experiments.verdicts import verdicts_for
from ltr.experiments.wording import screen
from ltr.experiments.wording.phrases import joined
from ltr.rankers.ranker import ranked_rows

if TYPE_CHECKING:
    from ltr.core.drawing import Figure

_NAMED = 8
_SHOWN = 10


@dataclass(frozen=True, repr=False)
class Explanation(ResultSheet, StudyResult):
    """A table with a row for each feature and for the total, and a column for each of `systems`."""

    command, folder = "weights", "explanation"

    study: Study = field(kw_only=True, compare=False)
    systems: tuple[str, ...] = field(kw_only=True)
    doc_id: str = field(kw_only=True)
    diagnosis: Diagnosis = field(kw_only=True, compare=False)
    """The whole request, as the first of the systems answered it."""
    options: Mapping[str, str | None] = field(kw_only=True)
    """The options of `ltr weights` that ask for it."""

    def sheets(self) -> list[ResultSheet]:
        return [self]

    def finding(self) -> str:
        parts = self.frame[:-1].set_index("feature")[self.systems[0]].dropna()
        moves = [f"raised most by `{parts.idxmax()}`"] if (parts > 0).any() else []
        moves += [f"lowered most by `{parts.idxmin()}`"] if (parts < 0).any() else []
        why = f" Its score from `{self.systems[0]}` is {joined(moves)}." * bool(moves)
        return f"{self.title}. {self.notes[1]}{why}"

    def _brief_parts(self) -> list[list[str]]:
        *parts, total = self.rows
        cut = f"These are the {_SHOWN} largest of {len(parts)}." * (len(parts) > _SHOWN)
        sheet = ResultSheet("", [*parts[:_SHOWN], total], [self.notes[0], cut], self.formats)
        verdicts, (case,) = verdicts_for(self.diagnosis, self.diagnosis.name), self.diagnosis.cases
        account = " ".join([verdicts.headline(case)[1], *verdicts.story(case)])
        return [screen.table(sheet), screen.paragraph(account)]

    def save(self, out: StrPath = ".", *, figures: str = "svg") -> Path:  # type: ignore[override]
        """Write the report under `out/runs/`; or only the table, if `out` is named like one."""
        if format_of(out) in ("csv", "md", "tex", "html", "txt") and not Path(out).is_dir():
            self.study.protect(out)
            super().save(out)
            return Path(out)
        words = (str(self.options["explain"]), self.doc_id, self.systems[0])
        return self._save(out, figures, "-".join(quote(word, safe="")[:66] for word in words))

    def _record(self, options: dict[str, object]) -> Record:
        # Unless a system is named, the best of all that were run is explained.
        record = super()._record if self.options["system"] else self.diagnosis.experiment._record
        return record({**self.options, **options})

    def plot(self, path: StrPath | None = None, *, column: str | None = None) -> "Figure":
        """The largest parts of one system's score. `path` saves it too."""
        from ltr.experiments.plots import parts_figure

        system = column or self.systems[0]
        choose(dict.fromkeys(self.systems), system, "system")
        return parts_figure(self.frame[:-1].set_index("feature")[system].dropna()).save(path)


def explain(
    source: DatasetLike | Experiment,
    query_id: str,
    doc_id: str | None = None,
    *,
    system: str | None = None,
    **settings: Setting,
) -> Explanation:
    """Tell how far each feature lifts a venue's held-out score above the mean of its request.

    Parameters
    ----------
    source, **settings
        As for `ltr.open_study`, or a finished experiment.
    query_id, doc_id
        A tested request, and a candidate's id or name. By default the top suggestion.
    system
        By default the best, as in the report, with those that learn beside it.

    Returns
    -------
    Explanation
        A table of each feature's value and its part of the score.

    Examples
    --------
    >>> print(ltr.explain("trec-cs-2015", "102", system="linear"))  # doctest: +SKIP
    """
    study, query_id = open_with_systems(source, (), settings)[0], str(query_id)
    query = _tested_row(study, query_id)
    is_finished = isinstance(source, Experiment) and source.study is study
    experiment = cast(Experiment, source) if is_finished else run_experiment(study, system or ())
    tested = experiment.tested.table
    if not len(table := tested.take(tested.query == query)):
        raise InputError(f"the request '{query_id}' has no candidate")
    fold = next(k for k, fold in enumerate(experiment.validation.folds) if fold.test[query])
    learners = [name for name in experiment.outcomes if study.trainer().system(name).learn]
    names = [system] if system else [experiment.best, *reversed(learners)]
    found = {name: choose(experiment.outcomes, name, "system").rankers[fold] for name in names}
    rankers = {n: r for n, r in found.items() if r and Diagnosis(experiment, n).has_reasons}
    if not rankers:
        raise InputError(f"the scores of {names[0]} do not break down by feature; add linear")
    orders = {
        name: ranked_rows(table, ranker.score(table), study.settings.seed, len(table)).tolist()
        for name, ranker in rankers.items()
    }
    first, venues = next(iter(rankers)), study.dataset.venues.iloc[table.doc]
    row = orders[first][0] if doc_id is None else _candidate(venues, str(doc_id), query_id)
    frame = pd.DataFrame({"value": table.values[row].astype(float)}, table.names)
    for name, ranker in rankers.items():
        parts = ranker.contributions(table)
        frame[name] = pd.Series(parts[row] - parts.mean(axis=0), ranker.features, float)
    frame = frame.iloc[np.argsort(-frame[first].abs().fillna(0), kind="stable")]
    frame.loc["(total)"] = frame.drop(columns="value").sum()
    frame["meaning"] = [study.extractor.meanings.get(feature, "") for feature in frame.index]
    doc, title = venues[["venue_id", "name"]].iloc[row]
    places = ", ".join(f"{name} {order.index(row) + 1}" for name, order in orders.items())
    diagnosis = Diagnosis(experiment, first, [query_id])
    notes = [
        "Each feature's part of the score, above the mean of the request's candidates.",
        f"Rank among {len(table)}: {places}.",
        *_background(diagnosis),
    ]
    return Explanation(
        f"Request {query_id}: {f'{title} ({doc})' if isinstance(title, str) else doc}",
        frame.reset_index(names="feature").to_dict("records"),
        notes,
        dict.fromkeys(rankers, "+.4f"),
        study=study,
        options={"explain": query_id, "venue": doc_id, "system": system},
        systems=tuple(rankers),
        doc_id=doc,
        diagnosis=diagnosis,
    )


def save_explanation(
    source: DatasetLike | Experiment,
    query_id: str,
    doc_id: str | None = None,
    out: StrPath = ".",
    *,
    figures: str = "svg",
    **keywords: Setting,
) -> Explanation:
    """Explain a score, and write the report in `runs/<name>/explanation/`.

    Parameters
    ----------
    source, query_id, doc_id, **keywords
        As for `ltr.explain`.
    out, figures
        The output folder, which is checked before the work; and "svg", "pdf" or "png".

    Returns
    -------
    Explanation

    Examples
    --------
    >>> ltr.save_explanation("trec-cs-2015", "102", system="linear")  # doctest: +SKIP
    """
    run = partial(explain, query_id=query_id, doc_id=doc_id)
    return Explanation.run_and_save(run, source, out, keywords, figures=figures)


def _tested_row(study: Study, query_id: str) -> int:
    """A tested request's row. Any other id is refused, which needs no training."""
    ids, tested = study.dataset.requests["query_id"], tested_in(study.folds())
    if not (found := (ids == str(query_id)).to_numpy(bool) & tested).any():
        known = ids[tested].iloc[0]
        raise InputError(f"'{query_id}' is not a tested request; their ids are like '{known}'")
    return int(found.argmax())


def _candidate(venues: pd.DataFrame, wanted: str, query_id: str) -> int:
    """The row of the venue that has this id, or else this name, or else this within its name."""
    names, key = venues["name"].astype(object).fillna("").str.casefold(), wanted.casefold()
    for matches in (
        venues["venue_id"] == wanted,
        names == key,
        names.str.contains(key, regex=False),
    ):
        if matches.sum() > 1:
            some = venues[matches].head(_NAMED)
            listed = ", ".join(some["name"].astype(str) + " (" + some["venue_id"] + ")")
            raise InputError(f"'{wanted}' fits {matches.sum()} candidates; give an id: {listed}")
        if matches.any():
            return int(matches.to_numpy().argmax())
    known = names[names != ""].tolist() or venues["venue_id"].tolist()
    hint = did_you_mean(wanted, known)
    hint = hint if hint.startswith("did") else did_you_mean(wanted, known[:_NAMED]) + ", …"
    raise InputError(f"'{wanted}' is not among the candidates of the request '{query_id}'; {hint}")


def _background(diagnosis: Diagnosis) -> list[str]:
    """Sentences on the person, and on the relevant venues that were missed."""
    (case,), name = diagnosis.cases, diagnosis.name
    lists = {
        each.kind: ([name(venue) for venue, _ in each.venues], each.total) for each in case.examples
    }
    lists |= {kind: (list(titles), len(titles)) for kind, titles in case.titles.items()}
    missed = [f"{name(p.venue)} (rank {p.rank or 'none'})" for p in case.ranking if p.missed]
    lists[f"Relevant, but not in the top {diagnosis.top}"] = missed, len(missed)
    return [
        f"{kind}: {'; '.join(names[:_NAMED])}{'; …' if total > len(names[:_NAMED]) else '.'}"
        for kind, (names, total) in lists.items()
        if total
    ]
