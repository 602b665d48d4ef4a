"""Experiments on several datasets and with several seeds, in one table."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ltr.components.plugins import as_list
from ltr.core.errors import InputError, choose
from ltr.core.files import StrPath
from ltr.core.parallel import progress
from ltr.core.settings import Setting
from ltr.core.tables.results import Marked, ResultSheet
from ltr.experiments.leaderboard import Leaderboard
from ltr.experiments.outside import coverage, has_outside_runs
from ltr.experiments.report.destination import longer_name
from ltr.experiments.report.manifest import Record, record_of
from ltr.experiments.result import StudyResult
from ltr.experiments.running import run_experiment
from ltr.experiments.settings import Systems
from ltr.experiments.study import DatasetLike, Study, open_study
from ltr.experiments.winners import Tuning
from ltr.experiments.wording import screen
from ltr.experiments.wording.findings import finding, in_short
from ltr.experiments.wording.notes import (
    later_crawl,
    later_crawl_caveat,
    paper_caveats,
    what_ranked_what,
)
from ltr.experiments.wording.overview import descriptions, main_systems
from ltr.experiments.wording.phrases import counted, joined
from ltr.experiments.wording.tables import MARKS
from ltr.experiments.wording.tasks import Task, task_of
from ltr.trec.evaluation.results import Evaluation, mean_name
from ltr.trec.evaluation.significance import SIGNIFICANT, paper_sheet

if TYPE_CHECKING:
    from ltr.core.drawing import Figure

_MOST_COLUMNS = 8
_MOST_SENTENCES = 3
"""So many datasets have a sentence each in the finding. More are grouped by their verdicts."""


class _Spread(Marked):
    """A mean that is printed with its standard deviation."""

    deviation = np.nan

    def __format__(self, spec: str) -> str:
        mean = format(float(self), spec)
        return mean if np.isnan(self.deviation) else f"{mean} ± {self.deviation:{spec}}"


@dataclass(frozen=True, eq=False)
class Repeats:
    """One dataset's evaluation under each seed."""

    study: Study
    seeds: Mapping[int, Evaluation]
    first: Leaderboard
    """The first seed's leaderboard, which settles the baseline."""
    notes: Sequence[str]
    tunings: Mapping[int, Tuning]
    """Each seed tunes anew."""
    task: Task
    main: Collection[str]
    """The systems that a reader looks for first."""
    about: Mapping[str, str]
    """What each system is."""
    warnings: Sequence[str]

    @cached_property
    def leaderboard(self) -> Leaderboard:
        """All seeds' requests together. Tests go by person, so a seed adds no false certainty."""
        each = list(self.seeds.values())
        systems = [name for name in each[0].systems if all(name in e.systems for e in each)]
        people = {
            f"{seed} {query}": (scored.people or {}).get(query, query)
            for seed, scored in self.seeds.items()
            for query in scored.query_ids
        }
        scores = {
            system: {
                m: np.concatenate([e.values(system, m) for e in each]) for m in each[0].measures
            }
            for system in systems
        }
        judged = {system: np.concatenate([e.judged[system] for e in each]) for system in systems}
        pooled = Evaluation(list(people), scores, judged, each[0].judged_depth, people)
        baseline = self.first.baseline if self.first.baseline in systems else systems[0]
        return replace(self.first, scored=pooled, baseline=baseline)


@dataclass(frozen=True, eq=False, repr=False)
class Summary(StudyResult):
    """What `run_experiments` found on each dataset."""

    command, folder = "experiment", "seeds"

    datasets: Mapping[str, Repeats]
    seeds: Sequence[int]

    @cached_property
    def by_seed(self) -> pd.DataFrame:
        """`dataset, system, measure, seed, value`."""
        rows = [
            (name, system, measure, seed, scored.mean(system, measure))
            for name, repeats in self.datasets.items()
            for system in repeats.leaderboard.scored.systems
            for seed, scored in repeats.seeds.items()
            for measure in scored.measures
        ]
        return pd.DataFrame(rows, columns=["dataset", "system", "measure", "seed", "value"])

    @cached_property
    def frame(self) -> pd.DataFrame:
        """`dataset, system, measure`, and over the seeds the `mean, std, min, max`."""
        values = self.by_seed.groupby(["dataset", "system", "measure"], sort=False)["value"]
        return values.agg(["mean", "std", "min", "max"]).reset_index()

    def means(self) -> dict[str, dict[str, dict[str, dict[str, float]]]]:
        """`{dataset: {system: {measure: {mean, std, min, max}}}}`."""
        found: dict[str, Any] = {}
        for row in self.frame.to_dict("records"):
            systems = found.setdefault(row.pop("dataset"), {})
            systems.setdefault(row.pop("system"), {})[row.pop("measure")] = row
        return found

    def paper_table(self) -> ResultSheet:
        """A row for each system, with each dataset's name over its measures.

        Where they would be many, a dataset shows only its first, unless its measures are named.
        """
        spreads = self.frame.set_index(["dataset", "system", "measure"]).to_dict("index")
        rows: dict[str, dict[str, Any]] = {}
        formats, headings, several = {}, dict[str, str](), len(self.datasets) > 1
        columns = sum(len(each.leaderboard.scored.measures) for each in self.datasets.values())
        is_cut = several and columns > _MOST_COLUMNS
        for name, repeats in self.datasets.items():
            leaderboard, study = repeats.leaderboard, repeats.study
            marked = paper_sheet(
                leaderboard.scored, leaderboard.baseline if leaderboard.rivals else None
            )
            measures = leaderboard.scored.measures
            for measure in measures[:1] if is_cut and not study.settings.measures else measures:
                column = f"{name} " * several + mean_name(measure)
                formats[column] = marked.formats[measure]
                headings |= {column: name} if several else {}
                for row in marked.rows:
                    system, spread = row["system"], spreads[name, row["system"], measure]
                    cell = _Spread(spread["mean"], row[measure].bold, row[measure].mark)
                    cell.deviation = spread["std"]
                    rows.setdefault(system, {"system": system})[column] = cell
        labels = ", ".join(
            name + " (generated data)" * repeats.study.loaded.generated
            for name, repeats in self.datasets.items()
        )
        return ResultSheet(labels, [*rows.values()], (), formats, self._legend(), headings)

    def _legend(self) -> str:
        seeds, several = ", ".join(map(str, self.seeds)), len(self.datasets) > 1
        baselines = "; ".join(
            repeats.leaderboard.baseline + f" on {name}" * several
            for name, repeats in self.datasets.items()
        )
        caveats = "".join(
            f" {f'On {name}: ' * several}{' '.join(found)}"
            for name, repeats in self.datasets.items()
            if (found := paper_caveats(repeats.study))
        )
        spread = f"Mean ± standard deviation over the seeds {seeds}"
        return (
            f"{spread if len(self.seeds) > 1 else f'Seed {seeds}'}. The best is in bold. ↑ and ↓: "
            f"significantly above and below the baseline (p < {SIGNIFICANT}, two-sided paired "
            "t-test by person over all seeds, Holm's correction within each column). The baseline "
            f"is {baselines}.{caveats}"
        )

    def sheets(self) -> list[ResultSheet]:
        notes = [f"{name}: {note}" for name, r in self.datasets.items() for note in r.notes]
        tuned = [
            {"dataset": name, "seed": seed, "measure": mean_name(tuning.measure), **row}
            for name, repeats in self.datasets.items()
            for seed, tuning in repeats.tunings.items()
            for row in tuning.sheet().rows
        ]
        winners = ResultSheet("Tuning, on validation", tuned)
        return [replace(self.paper_table(), notes=notes), *[winners] * bool(tuned)]

    def finding(self) -> str:
        if len(self.datasets) == 1:
            (repeats,) = self.datasets.values()
            extent, study = counted(len(repeats.first.scored.query_ids), "request"), repeats.study
            extent += f" (the mean of {len(self.seeds)} seeds)" * (len(self.seeds) > 1)
            return finding(repeats.leaderboard, repeats.task, extent) + later_crawl_caveat(study)
        if len(self.datasets) <= _MOST_SENTENCES:
            found = [f"On {name}, {in_short(r.leaderboard)}." for name, r in self.datasets.items()]
        else:
            found = [self._verdicts()]
        crawls = ((name, later_crawl(r.study)) for name, r in self.datasets.items())
        return " ".join(
            [
                *found,
                *(f"On {name}, {crawl[0].lower()}{crawl[1:]}" for name, crawl in crawls if crawl),
            ]
        )

    def _verdicts(self) -> str:
        groups: dict[str, list[str]] = {}
        for name, repeats in self.datasets.items():
            board = repeats.leaderboard
            groups.setdefault(board.verdict if board.rivals else "not compared with", []).append(
                name
            )
        parts = [f"{verdict} it on {joined(names)}" for verdict, names in groups.items()]
        return f"Beside the baseline, the best other system is {'; '.join(parts)}."

    def warnings(self) -> list[str]:
        named = len(self.datasets) > 1
        return [
            f"{name}: " * named + warning
            for name, repeats in self.datasets.items()
            for warning in repeats.warnings
        ]

    def _brief_parts(self) -> list[list[str]]:
        """The main systems by the first measure of each dataset, or by all of a single one."""
        whole, several = self.paper_table(), len(self.datasets) > 1
        columns = whole.columns[1:]
        if several:
            columns = [f"{n} {mean_name(r.leaderboard.measure)}" for n, r in self.datasets.items()]
        main = {system for repeats in self.datasets.values() for system in repeats.main}

        def shown(spreads: bool) -> ResultSheet:
            def plain(cell: _Spread) -> _Spread:
                copy = _Spread(cell, mark=cell.mark)
                copy.deviation = cell.deviation if spreads else np.nan
                return copy

            rows = [
                {"system": row["system"]}
                | {c: plain(row[c]) if c in row else None for c in columns}
                for row in whole.rows
                if row["system"] in main
            ]
            over = f"Means{' ± standard deviations' * spreads} over {len(self.seeds)} seeds. "
            legend = over * (len(self.seeds) > 1) + MARKS
            return replace(whole, rows=rows, legend=legend)

        return [screen.table(shown(spreads=screen.width_of(shown(spreads=True)) <= screen.WIDTH))]

    def plot(self, path: StrPath | None = None, *, dataset: str | None = None) -> "Figure":
        """Each seed's mean on one dataset, by default the first. `path` saves it too."""
        from ltr.experiments.plots import seeds_figure

        name = dataset or next(iter(self.datasets))
        measure, rows = choose(self.datasets, name, "dataset").leaderboard.measure, self.by_seed
        rows = rows[(rows["dataset"] == name) & (rows["measure"] == measure)]
        return seeds_figure(rows, f"{mean_name(measure)} on {name}").save(path)

    @property
    def _studies(self) -> list[Study]:
        return [repeats.study for repeats in self.datasets.values()]

    def _record(self, options: dict[str, object]) -> Record:
        listed = ",".join(map(str, self.seeds)) + "," * (len(self.seeds) == 1)
        records = [record_of(study, {"seeds": listed} | options) for study in self._studies]
        return Record(
            "+".join(self.datasets),
            {name: each.settings for name, each in zip(self.datasets, records, strict=True)},
            records[0].options,
            [entry for each in records for entry in each.inputs],
            origin=records[0].origin if len(records) == 1 else None,
        )


def run_experiments(
    sources: DatasetLike | Sequence[DatasetLike],
    systems: Systems = (),
    *,
    seeds: int | Sequence[int] = 1,
    **settings: Setting,
) -> Summary:
    """Run an experiment on each dataset with each seed, for one table of means and spreads.

    Parameters
    ----------
    sources, systems, **settings
        As for `ltr.run_experiment`. A system is left blank where a dataset lacks its features.
    seeds
        A list, or how many from `seed` on.

    Returns
    -------
    Summary
        Its `frame` has each mean with its spread, and `paper_table()` marks the significant ones.

    Examples
    --------
    >>> ltr.run_experiments(["demo", "mq2008"], "linear", seeds=3)  # doctest: +SKIP
    """
    opened = [open_study(each, systems=systems or None, **settings) for each in as_list(sources)]
    if not opened:
        raise InputError("name a dataset")
    names = Counter(study.name for study in opened)
    studies = {s.name if names[s.name] == 1 else longer_name(s): s for s in opened}
    if len(studies) < len(opened):
        raise InputError(
            f"two datasets are called {names.most_common(1)[0][0]}; give one a `name` in an "
            "experiment file"
        )
    first = opened[0].settings.seed
    seeds = [*dict.fromkeys(range(first, first + seeds) if isinstance(seeds, int) else seeds)]
    if not seeds:
        raise InputError("give one seed or more")
    for study in opened:  # refuse a bad seed or system before any dataset is run
        for seed in seeds:
            study.settings.but(seed=seed)
        for name in study.settings.systems:
            study.trainer().system(name)
    return Summary({name: _repeat(study, seeds) for name, study in studies.items()}, seeds)


def save_experiments(
    sources: DatasetLike | Sequence[DatasetLike] | Summary,
    out: StrPath = ".",
    *,
    figures: str = "svg",
    **keywords: Setting,
) -> Summary:
    """Run several datasets or seeds, and write the report in `runs/<name>+<name>/seeds/`.

    Parameters
    ----------
    sources, **keywords
        As for `ltr.run_experiments`. A finished result is only saved.
    out, figures
        The output folder, which is checked before the work; and "svg", "pdf" or "png".

    Returns
    -------
    Summary

    Examples
    --------
    >>> ltr.save_experiments("demo", systems="linear", seeds=5)  # doctest: +SKIP
    """
    return Summary.run_and_save(run_experiments, sources, out, keywords, figures=figures)


def _repeat(given: Study, seeds: Sequence[int]) -> Repeats:
    """Run each seed. Only the evaluations are kept, so that memory does not grow with them."""
    leaderboards, tunings, notes, settings = {}, {}, list[str](), given.settings
    is_pinned = settings.split.seed is None and has_outside_runs(given)
    if is_pinned:
        settings = settings.merged({"split": {"seed": settings.seed}})
    for seed in progress(seeds, f"Seeds of {given.name}"):
        study = replace(given, settings=settings.but(seed=seed))
        named = study.settings.systems
        able = [name for name in named if not study.lacking(name)]
        if named and not able:
            raise InputError(f"{given.name} lacks the features for {', '.join(named)}")
        experiment = run_experiment(study, able)
        leaderboards[seed] = experiment.leaderboard
        if seed == seeds[0]:
            notes = [*what_ranked_what(experiment), *study.dataset.notes, *coverage(study)]
            main, about = main_systems(experiment, runner_up=False), descriptions(experiment)
            task, warnings = task_of(study.dataset), experiment.warnings()
        if experiment.tuning:
            tunings[seed] = experiment.tuning
    if is_pinned:
        notes.append(
            "A run that was made elsewhere answers one set of requests, so every seed has those "
            f"of --seed {settings.seed}. The seeds change only the folds, the learners and ties."
        )
    scored = {seed: leaderboard.scored for seed, leaderboard in leaderboards.items()}
    notes += [warning for warning in warnings if warning not in notes]
    first = leaderboards[seeds[0]]
    return Repeats(given, scored, first, notes, tunings, task, main, about, warnings)
