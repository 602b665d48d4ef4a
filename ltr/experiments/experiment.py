"""The result of an experiment: each system's runs, their measures, and how they are shown."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ltr.components.world import Audience
from ltr.core.arrays import Bools, Floats
from ltr.core.errors import InputError, choose
from ltr.core.files import StrPath, write_text
from ltr.core.tables.results import ResultSheet
from ltr.data.ids import is_in
from ltr.experiments.all_venues import list_length
from ltr.experiments.breakdowns import Breakdown, breakdowns, described_requests
from ltr.experiments.crossval import CrossValidation, Outcome
from ltr.experiments.leaderboard import Leaderboard, best_of
from ltr.experiments.measuring import telling_scores
from ltr.experiments.misses import misses
from ltr.experiments.outside import LOGGED, OfficialRuns
from ltr.experiments.position import PositionBias
from ltr.experiments.report.data_files import (
    check_data_files,
    measures_file,
    run_files,
    short_depth,
    table_files,
)
from ltr.experiments.report.destination import Destination, Writer
from ltr.experiments.report.manifest import Record, record_of
from ltr.experiments.report.reproduction import tuned_file
from ltr.experiments.result import StudyResult
from ltr.experiments.study import Study
from ltr.experiments.views import DISCOVERY, View, views
from ltr.experiments.winners import Tuning
from ltr.experiments.wording import overview, screen
from ltr.experiments.wording.notes import (
    experiment_notes,
    experiment_warnings,
    paper_caveats,
)
from ltr.experiments.wording.tables import in_our_words, paper_table
from ltr.features.own_fitting import shuffled
from ltr.model.model import Model
from ltr.rankers.labelled import LabelledFeatures
from ltr.rankers.ranker import as_run
from ltr.trec.evaluation.scoring import Evaluation, evaluate
from ltr.trec.evaluation.significance import compare
from ltr.trec.lazy_runs import LazyRuns, together

if TYPE_CHECKING:
    from ltr.core.drawing import Figure

LEARNERS: tuple[str, ...] = ("linear", "lambdamart")
"""The two that the further studies compare."""
_RUN_ROWS_KEPT = 30_000_000
_PRINTED_BREAKDOWNS = ("person", "time_of_day", "history_length")


@dataclass(frozen=True, eq=False, repr=False)
class Experiment(StudyResult):
    """Each system's scores on requests that it never saw. Print it for the results."""

    command, folder = "experiment", ""

    study: Study
    validation: CrossValidation
    outcomes: Mapping[str, Outcome]
    skipped: Mapping[str, str]
    """The systems that could not run, and why."""
    outside: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    """The runs that were made elsewhere."""
    chosen_baseline: str | None = None
    named: bool = False
    """Whether the user named the systems. Otherwise they are all that the data allows."""

    @property
    def tested(self) -> LabelledFeatures:
        return self.validation.tested

    def lists(self, system: str) -> LabelledFeatures:
        """The rows that a system has scored: the candidates, or its own best of all venues."""
        return choose(self.outcomes, system, "system").own_lists or self.tested

    @property
    def has_candidates(self) -> bool:
        """Whether any system ranked the candidates. Recommenders need none, and no features."""
        return not self.outcomes or any(not each.own_lists for each in self.outcomes.values())

    def scores(self, system: str, rows: Bools | None = None) -> Floats:
        """What a system's run is ordered by. `rows` limits it to some candidates."""
        outcome, study = choose(self.outcomes, system, "system"), self.study
        scores = outcome.scores if rows is None else np.where(rows, outcome.scores, np.nan)
        model = replace(study.model, ranker=outcome.rankers[0] or study.model.ranker)
        return model.finish(self._audience, self.lists(system).table, scores).scores

    @cached_property
    def _audience(self) -> Audience:
        return Audience(self.study.world, self.study.dataset)

    def model(self, system: str, fold: int = 0) -> Model:
        """The very model that gave a system's lists in one fold. It can be saved and served."""
        outcome, study = choose(self.outcomes, system, "system"), self.study
        rankers = outcome.rankers
        if not 0 <= fold < len(rankers) or (ranker := rankers[fold]) is None:
            raise InputError(f"there is no fold {fold}; they are 0 to {len(rankers) - 1}")
        model = study.model if outcome.own_lists else study.fold_models[fold]
        model = replace(model, reranking=outcome.rerankings[fold] if outcome.rerankings else None)
        return study.completed(model, study.world, system, ranker)

    def run(self, system: str, *, depth: int | None = None) -> pd.DataFrame:
        """A system's run: `query_id, doc_id, rank, score`. `depth` cuts its lists shorter."""
        return self._as_run(system, self.scores(system), depth)

    def _as_run(self, system: str, scores: Floats, most: int | None = None) -> pd.DataFrame:
        settings = self.study.settings
        depth = list_length(self.study) if self.outcomes[system].own_lists else settings.depth
        return as_run(self.lists(system).table, scores, settings.seed, min(depth, most or depth))

    @cached_property
    def runs(self) -> Mapping[str, pd.DataFrame]:
        """Each system's run. Very long ones are not kept, but made again when they are read."""
        runs = LazyRuns(self.outcomes, self.run)
        few = sum(len(each.scores) for each in self.outcomes.values()) <= _RUN_ROWS_KEPT
        return dict(runs) if few or self.study.settings.variety else runs

    def top(self, system: str, rows: Bools | None = None) -> pd.DataFrame:
        """`run`, without the venues that are too far down for any of the measures to tell."""
        study = self.study
        if study.settings.variety and rows is None:
            return self.runs[system]
        scores = self.scores(system, rows)
        return self._as_run(system, telling_scores(self.lists(system), scores, study.measures))

    def evaluate(self, runs: Mapping[str, Any], qrels: pd.DataFrame | None = None) -> Evaluation:
        """Any runs, scored as this experiment's are."""
        study = self.study
        if not isinstance(runs, LazyRuns):
            runs = _not_empty(runs)
        return evaluate(
            self.tested.qrels if qrels is None else qrels,
            runs,
            study.measures,
            threshold=study.settings.relevance_level,
            people=self.tested.people,
            dataset=study.dataset,
        )

    @cached_property
    def evaluation(self) -> Evaluation:
        """The measures of the systems and of the outside runs."""
        return self.evaluate(together(LazyRuns(self.outcomes, self.top), _not_empty(self.outside)))

    @cached_property
    def official_runs(self) -> OfficialRuns | None:
        """The runs that came with the dataset, if any did."""
        data = self.study.dataset
        return OfficialRuns(data, self.evaluate) if data.official_runs else None

    @property
    def official(self) -> Evaluation | None:
        """The measures of the dataset's official runs; of many, of the best and the median."""
        return self.official_runs.scored if self.official_runs else None

    @property
    def all_runs(self) -> Mapping[str, pd.DataFrame]:
        """The systems', the outside and the official runs."""
        return together(
            self.runs, self.outside, self.official_runs.runs if self.official_runs else {}
        )

    @cached_property
    def everything(self) -> Evaluation:
        """The measures of the systems, the outside runs and the official runs."""
        return self.evaluation.beside(self.official) if self.official else self.evaluation

    @property
    def best(self) -> str:
        """The best of the systems that were run here."""
        return best_of(self.evaluation, [s for s in self.evaluation.systems if s in self.outcomes])

    @property
    def baseline(self) -> str:
        """The chosen one; else the best official or outside run, or the best usual baseline."""
        if self.official and not self.chosen_baseline:
            return self.official.systems[0]
        return self.chosen_baseline or self._strongest_baseline(self.evaluation)

    def _strongest_baseline(self, scored: Evaluation) -> str:
        known = self.study.trainer().systems()
        ours = [name for name in scored.systems if name in known]
        usual = [name for name in ours if known[name].is_baseline]
        simplest = [name for name in scored.systems if name != "random"][:1] or scored.systems
        outside = [name for name in scored.systems if name in self.outside]
        return best_of(scored, outside or usual or simplest)

    @cached_property
    def leaderboard(self) -> Leaderboard:
        """Every run against the baseline. The official median is left out, as it is no run."""
        systems = [name for name in self.everything.systems if name in self.all_runs]
        official = self.official.systems if self.official else ()
        return Leaderboard(
            self.everything.only(systems), self.baseline, official, self.study.refusal
        )

    @cached_property
    def position_bias(self) -> PositionBias | None:
        """For a log, the chance of being seen at each position, and the gains over its order."""
        if not self.study.curve:
            return None
        data, scored = self.study.dataset, self.evaluation
        in_order = scored.subset(data.requests["query_id"][~shuffled(data)])
        runs = together(LazyRuns(self.outcomes, self.top), self.outside)
        return PositionBias(self.tested, in_order if in_order.query_ids else scored, runs)

    @cached_property
    def kinds_of_request(self) -> list[View]:
        """Those that are scored by themselves, such as the first visits."""
        return views(self.study, self.tested)

    @cached_property
    def views(self) -> dict[View, Leaderboard]:
        """The results on each kind for which a system lists anything, with its own baseline."""
        scored = {view: self._evaluate_view(view) for view in self.kinds_of_request}
        chosen = self.chosen_baseline or ""
        return {
            view: Leaderboard(
                part, chosen if chosen in part.systems else self._strongest_baseline(part)
            )
            for view, part in scored.items()
            if part
        }

    def _evaluate_view(self, view: View) -> Evaluation | None:
        table = self.tested.table
        asked = is_in(table.query_ids, view.qrels["query_id"])

        def kept(requests: Any, venues: Any) -> Bools:
            rows = np.asarray(asked[requests])
            if view.allowed:
                known = rows & (venues >= 0)
                rows[known] = view.allowed(requests[known], venues[known])
            return rows

        tables = {self.lists(system).table for system in self.outcomes}
        of_table = {each: kept(each.query, each.doc) for each in tables}
        rows = {system: of_table[self.lists(system).table] for system in self.outcomes}
        listing = [s for s, o in self.outcomes.items() if not np.isnan(o.scores[rows[s]]).all()]
        outside = {
            name: run[kept(run["request"].to_numpy(), run["venue"].to_numpy())]
            for name, run in self.outside.items()
        }
        ours = LazyRuns(listing, lambda system: self.top(system, rows[system]))
        runs = together(ours, _not_empty(outside))
        return self.evaluate(runs, view.qrels) if runs else None

    @property
    def discovery(self) -> Evaluation | None:
        """Requests whose answer is new to the person, among the venues new to them."""
        return next((c.scored for view, c in self.views.items() if view.name == DISCOVERY), None)

    @cached_property
    def recall(self) -> float | None:
        """The mean share of a tested request's relevant venues that were among its candidates."""
        if not self.has_candidates:
            return None
        tested, level = self.tested, self.study.settings.relevance_level or np.finfo(float).tiny
        table, relevant = tested.table, tested.qrels[tested.qrels["relevance"] >= level]
        size = len(table.query_ids)
        totals = np.bincount(table.query_ids.get_indexer(relevant["query_id"]), minlength=size)
        found = np.bincount(table.query[tested.relevance >= level], minlength=size)
        return float(np.mean(found[totals > 0] / totals[totals > 0])) if totals.any() else None

    @cached_property
    def tuning(self) -> Tuning | None:
        """What was tried on validation for each system, and the `winners`. None if nothing was."""
        found = {name: [*filter(None, each.tunings)] for name, each in self.outcomes.items()}
        untuned = [name for name in found if self.study.settings.tune and not found[name]]
        tuned = {name: trials for name, trials in found.items() if trials}
        return Tuning(tuned, self.study.measures[0], untuned) if tuned or untuned else None

    def notes(self) -> list[str]:
        """What a reader of the results must know."""
        return experiment_notes(self)

    def warnings(self) -> list[str]:
        return experiment_warnings(self, overview.main_systems(self))

    def finding(self) -> str:
        return overview.finding(self)

    def _left_out(self) -> str:
        count = len(self.everything.systems)
        is_cut = count > len(overview.main_systems(self))
        return f"all {count} systems" if is_cut else super()._left_out()

    def _brief_parts(self) -> list[list[str]]:
        tuned = self.tuning.finding() if self.tuning else ""
        asked_for = self.parts if self.study.settings.breakdowns else []
        return [
            screen.table(overview.main_table(self, self._title)),
            screen.paragraph(f"{misses(self)} {tuned}".strip()),
            *(screen.table(part.short_sheet()) for part in asked_for),
        ]

    @property
    def _title(self) -> str:
        how = "out of fold, " * (len(self.validation.folds) > 1)
        return f"{self.study.label}: {how}{self.study.describe_folds()}"

    def sheet(self) -> ResultSheet:
        """The main table, with intervals and notes."""
        sheet = in_our_words(self.everything.sheet(self._title))
        return replace(sheet, notes=[sheet.notes[0], *self.notes()])

    def paper_table(self, baseline: str | None = None) -> ResultSheet:
        """The table for a paper: the best in bold, marks of significance, and the test's name."""
        leaderboard = replace(self.leaderboard, baseline=baseline or self.baseline)
        sheet = paper_table(leaderboard, self._title)
        return replace(sheet, legend=" ".join([sheet.legend, *paper_caveats(self.study)]))

    def comparison(self, baseline: str | None = None, **how: Any) -> ResultSheet:
        """Paired tests of each system against the baseline, on the first measure."""
        scored = self.leaderboard.scored
        return in_our_words(compare(scored, baseline or self.baseline, scored.measures[:1], **how))

    def view_sheet(self, view: View) -> ResultSheet:
        sheet = in_our_words(self.views[view].scored.sheet(f"{view.name}: {view.about}"))
        return replace(sheet, notes=sheet.notes[:1])

    @cached_property
    def _requests(self) -> pd.DataFrame:
        return described_requests(self.study)

    @cached_property
    def recalls(self) -> ResultSheet | None:
        """Each candidate generator's recall, if there are several."""
        return (
            self.study.recall() if self.has_candidates and len(self.study.lists.parts) > 1 else None
        )

    @cached_property
    def parts(self) -> list[Breakdown]:
        """The results by the chosen columns of the requests, or by all that suit."""
        return breakdowns(self.leaderboard, self._requests, self.study.settings.breakdowns)

    def breakdowns(self) -> list[ResultSheet]:
        """The results on some kinds of request, and by the values of the requests' columns."""
        return [*map(self.view_sheet, self.views), *(part.sheet() for part in self.parts)]

    def sheets(self) -> list[ResultSheet]:
        """The main table, the recalls, the views, and the usual or chosen breakdowns."""
        requests, asked = self._requests, self.study.settings.breakdowns
        of_visits = self.study.dataset.protocol.predicts_visits
        usual = [c for c in _PRINTED_BREAKDOWNS if c in requests and requests[c].nunique() > 1]
        columns = [*dict.fromkeys([*usual * of_visits, *asked])]
        parts = breakdowns(self.leaderboard, requests, columns) if columns else []
        return [
            self.sheet(),
            *filter(None, [self.tuning.sheet() if self.tuning else None, self.recalls]),
            *([bias.gains] if (bias := self.position_bias) and bias.gains.rows else []),
            *map(self.view_sheet, self.views),
            *(part.sheet() for part in parts),
        ]

    @property
    def frame(self) -> pd.DataFrame:
        """The main table."""
        return self.sheet().frame

    def plot(self, path: StrPath | None = None, *, measure: str | None = None) -> "Figure":
        """Each system's mean, with its interval. `path` saves it too."""
        from ltr.trec.evaluation.plots import means_figure

        return means_figure(self.everything, measure, self.baseline).save(path)

    def save(
        self, out: StrPath = ".", *, studies: bool | None = None, figures: str = "svg"
    ) -> Path:
        """Write the candidates, features, qrels, runs and report, and give the report's folder.

        `studies` adds an ablation, the weights and a learning curve: always, never, or if they
        are quick. `figures` is "svg", "pdf" or "png".
        """
        return self._save(out, figures, studies=studies)

    @classmethod
    def _destination(cls, studies: Sequence[Study], out: StrPath, figures: str) -> Destination:
        place = super()._destination(studies, out, figures)
        check_data_files(studies[0], place)
        return place

    def _record(self, options: dict[str, object]) -> Record:
        record = record_of(self.study, options)
        if len(self.outcomes) + len(self.skipped) < len(self.study.trainer().systems()):
            record.settings["systems"] = list(self.outcomes)  # they may have been an argument
        return record

    @cached_property
    def saved_depth(self) -> int | None:
        """How many venues a run file lists for a request, if the whole runs are too large."""
        return short_depth(self.study, [self.lists(system).table for system in self.outcomes])

    def _files(self, place: Destination) -> dict[Path, Writer]:
        depth, logged = self.saved_depth, {LOGGED: self.outside[LOGGED]} if self.study.curve else {}
        files = table_files(self.study, self.tested, place, self.has_candidates and not depth)
        if depth:
            files |= measures_file(self.evaluation, place.home)
        short = LazyRuns(self.outcomes, partial(self.run, depth=depth))
        runs = together(short if depth else self.runs, logged)
        if text := tuned_file(self.study, self.tuning):
            files[place.home / "tuned.toml"] = lambda path: write_text(path, text)
        return files | run_files(runs, place.home)


def _not_empty(runs: Mapping[str, Any]) -> dict[str, Any]:
    return {name: run for name, run in runs.items() if not getattr(run, "empty", False)}
