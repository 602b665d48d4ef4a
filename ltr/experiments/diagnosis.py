"""Why a request went as it did: who asked, what was ranked and missed, and which features told."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import starmap

import numpy as np
import pandas as pd

from ltr.core.arrays import Bools, Floats, Ints
from ltr.core.errors import choose
from ltr.core.ordering import hash_ids, ranks
from ltr.core.parallel import parallel_map
from ltr.data.ids import is_in, rows_of
from ltr.data.protocols.protocol import BOOKKEEPING
from ltr.experiments.backgrounds import Backgrounds, Examples, Familiarity, as_clock, as_span
from ltr.experiments.breakdowns import MAX_VALUES
from ltr.experiments.experiment import Experiment
from ltr.experiments.importance import SHAP_ROWS
from ltr.rankers.labelled import LabelledFeatures
from ltr.rankers.ranker import Ranker, ranked_rows
from ltr.text.taxonomy import specific_categories
from ltr.trec.evaluation.measures import parse_measures

REASONS = 4
"""How many features are given for a venue."""
MAX_CASES = 10_000
"""Of more requests, a seeded sample is described. A browser must be able to open the report."""
_CONTEXT = ("query", "categories", "city", "season", "group", "trip_type", "duration")
_UNSAID = ("query_id", "user_id", "venue_id", "lat", "lon", "time", "time_of_day", "fold")
_TYPICAL, _REQUESTS_AT_ONCE = 10, 500


def breaks_down(ranker: Ranker | None) -> bool:
    """Whether a ranker's scores are a sum over its features."""
    return ranker is not None and ranker.kind not in ("random", "estimator", "recommender")


@dataclass(frozen=True)
class Placed:
    """A venue in a request's ranking. A rank is 0 where the run lacks it."""

    venue: int
    """Its row in the dataset's venues. Judged venues that the dataset lacks follow the last."""
    rank: int
    baseline_rank: int
    grade: float
    """NaN if it is unjudged."""
    missed: bool
    is_listed: bool
    """Whether it is a candidate or, if the system ranks all venues, in its list."""
    position: int
    """In a log, where it was shown."""
    action: str
    """In a log, "booked" or "clicked" if it was."""
    known: Familiarity
    reasons: Sequence[tuple[int, float, float]]
    """A feature's column, its value, and how far it lifts the score above the request's mean."""


@dataclass(frozen=True)
class Case:
    """One request, as one system answered it."""

    query_id: str
    context: str
    value: float
    baseline_value: float
    relevant: int
    """How many venues are relevant to it."""
    listed: int
    """How many candidates it has or, if the system ranks all venues, how many that listed."""
    relevant_listed: int
    ranking: Sequence[Placed]
    gaps: Sequence[tuple[int, float]]
    """The features that most lift wrong venues above the relevant ones, and by how much."""
    examples: Sequence[Examples]
    titles: Mapping[str, Sequence[str]]
    """The person's likes and dislikes."""

    @property
    def top(self) -> list[Placed]:
        return [placed for placed in self.ranking if not placed.missed]

    @property
    def best_missed(self) -> Placed | None:
        """Of the highest grade, the one that came nearest to the top."""
        return max((p for p in self.ranking if p.missed), key=lambda p: p.grade, default=None)


@dataclass(frozen=True, eq=False)
class Diagnosis:
    """How one system answered each tested request, or `only` those with some ids."""

    experiment: Experiment
    system: str
    only: Sequence[str] = field(default=())

    @property
    def _tested(self) -> LabelledFeatures:
        return self.experiment.lists(self.system)

    @property
    def features(self) -> tuple[str, ...]:
        """The names of the features that the reasons give by their columns."""
        return self._tested.table.names if self.has_reasons else ()

    @cached_property
    def _asked(self) -> Bools:
        tested = self._tested
        ids, asked = tested.table.query_ids, tested.active.copy()
        if self.only:
            return np.asarray(ids.isin(self.only) & asked)
        if len(rows := np.flatnonzero(asked)) > MAX_CASES:
            lots = hash_ids(ids[rows].tolist(), self.experiment.study.settings.seed + 1)
            asked[rows[np.argsort(lots)[MAX_CASES:]]] = False
        return asked

    @property
    def level(self) -> float:
        """The lowest relevant grade."""
        return self.experiment.study.settings.relevance_level or 1e-9

    @cached_property
    def top(self) -> int:
        """How many venues are shown from the top: the measure's cut-off, from 5 to 10."""
        cutoff = parse_measures(self._tested.measure)[0].cutoff
        return int(np.clip(cutoff or 10, 5, 10))

    @property
    def lists_all(self) -> bool:
        """Whether the system ranks all venues, and so has no candidates."""
        return self.experiment.outcomes[self.system].own_lists is not None

    @property
    def has_reasons(self) -> bool:
        outcome = choose(self.experiment.outcomes, self.system, "system")
        return not outcome.rerankings and all(map(breaks_down, outcome.rankers))

    @cached_property
    def is_exact(self) -> bool:
        """Whether SHAP values are affordable. Else tree paths and a sample of candidates serve."""
        return bool(self._asked[self._tested.table.query].sum() <= SHAP_ROWS)

    @cached_property
    def cases(self) -> list[Case]:
        experiment, shown = self.experiment, self._shown
        scored, ids = experiment.everything, self._tested.table.query_ids
        ours, theirs = (
            dict(zip(scored.query_ids, scored.values(s, scored.measures[0]).tolist(), strict=True))
            for s in (self.system, experiment.baseline)
        )
        reasons, gaps = self._reasons()
        columns = [
            "venue",
            "rank",
            "baseline",
            "grade",
            "missed",
            "is_listed",
            "position",
            "action",
        ]
        facts = list(zip(*(shown[column].tolist() for column in columns), strict=True))
        lists, tested = shown.groupby("request").indices, self._tested
        qrels, table = tested.qrels, tested.table
        relevant = qrels.loc[qrels["relevance"] >= self.level, "query_id"].value_counts().to_dict()
        listed, found = (
            np.bincount(requests, minlength=len(ids)).tolist()
            for requests in (table.query, table.query[tested.relevance >= self.level])
        )
        rows = np.flatnonzero(self._asked)
        people = Backgrounds(experiment.study, rows)

        def ranking(person: int, places: Sequence[int]) -> list[Placed]:
            known = people.familiarity(person, [facts[at][0] for at in places])
            own = (facts[at] + (k, reasons[at]) for at, k in zip(places, known, strict=True))
            return list(starmap(Placed, own))

        return [
            Case(
                query,
                context,
                ours[query],
                theirs[query],
                relevant.get(query, 0),
                listed[row],
                found[row],
                ranking(k, lists.get(row, ())),
                gaps.get(row, ()),
                people.examples(k),
                people.titles(k),
            )
            for k, (row, query, context) in enumerate(
                zip(rows.tolist(), ids[rows], self._contexts(rows), strict=True)
            )
        ]

    @cached_property
    def _ranks(self) -> Ints:
        """Each candidate's rank, or 0 if the system leaves it out."""
        table, seed = self._tested.table, self.experiment.study.settings.seed
        scores = self.experiment.scores(self.system, self._asked[table.query])
        rows = ranked_rows(table, scores, seed, len(table))
        found = np.zeros(len(table), int)
        found[rows] = ranks(table.query[rows])
        return found

    @cached_property
    def _shown(self) -> pd.DataFrame:
        """Each request's top venues, then its best missed ones. `row` is -1 if not a candidate."""
        tested, rank, pair = self._tested, self._ranks, ["request", "venue"]
        table = tested.table

        def located(pairs: pd.DataFrame, **columns: pd.Series) -> pd.DataFrame:
            request, venue = (
                _rows(table.query_ids, pairs["query_id"]),
                _rows(self._ids, pairs["doc_id"]),
            )
            found = pd.DataFrame({"request": request, "venue": venue, **columns})
            return found[(request >= 0) & self._asked[request]]

        judged = located(tested.qrels, grade=tested.qrels["relevance"].astype(float))
        on_top = (rank > 0) & (rank <= self.top)
        rows = np.flatnonzero(on_top | (tested.relevance >= self.level))
        listed = pd.DataFrame(
            {
                "request": table.query[rows],
                "venue": table.doc[rows],
                "row": rows,
                "rank": rank[rows],
            }
        )
        top = listed[on_top[rows]].merge(judged, "left", pair).assign(missed=False)
        missed = judged[judged["grade"] >= self.level].merge(listed, "left", pair)
        missed = missed[~missed["rank"].between(1, self.top)].assign(missed=True)
        missed["rank"] = missed["rank"].replace(0, np.nan)
        missed = missed.sort_values(["grade", "rank", "venue"], ascending=[False, True, True])
        missed = missed.groupby("request").head(10 if self.is_exact else 3)
        shown = pd.concat([top, missed]).sort_values(["request", "rank", "venue"])
        run = self.experiment.all_runs[self.experiment.baseline]
        theirs = located(run, baseline=run["rank"])
        shown = shown.merge(theirs[theirs["venue"] >= 0], "left", pair)
        unknown = {"row": -1, "rank": 0, "baseline": 0}
        shown = shown.fillna(unknown).astype(dict.fromkeys(unknown, int))
        shown = shown.assign(is_listed=shown["row"] >= 0, position=0, action="")
        if tested.position is None or (log := self.experiment.study.dataset.impressions) is None:
            return shown
        log = log[(log["click"] > 0) | (log["booking"] > 0)].rename(columns={"venue_id": "doc_id"})
        done = located(log, action=(log["booking"] > 0).map({True: "booked", False: "clicked"}))
        shown = shown.drop(columns="action").merge(done, "left", pair).fillna({"action": ""})
        return shown.assign(position=tested.position[shown["row"]])

    def _reasons(
        self,
    ) -> tuple[list[list[tuple[int, float, float]]], dict[int, list[tuple[int, float]]]]:
        """The largest parts of each shown venue's score, and each request's `gaps`."""
        shown, table = self._shown, self._tested.table
        if not self.has_reasons:
            return [[]] * len(shown), {}
        rows = shown["row"].to_numpy()
        parts = np.zeros((len(shown), len(table.names)), np.float32)
        for at, found in parallel_map(partial(self._parts, rows), list(self._batches()), "Reasons"):
            parts[at] = found
        largest = np.argsort(-np.abs(parts), kind="stable")[:, :REASONS]
        distinct, places = np.unique(rows.clip(0), return_inverse=True)
        own = table.take(distinct).values[places]
        values, sizes = (np.take_along_axis(a, largest, 1) for a in (own, parts))
        reasons = [
            [reason for reason in zip(*each, strict=True) if reason[2]]
            for each in zip(largest.tolist(), values.tolist(), sizes.tolist(), strict=True)
        ]
        is_right, request = shown["grade"] >= self.level, shown["request"]
        rank = shown["rank"].where(shown["rank"] > 0)
        beaten = is_right & (rank > rank.mask(is_right).groupby(request).transform("min"))
        ahead = ~is_right & (rank < rank.where(is_right).groupby(request).transform("max"))
        wrong, right = (
            pd.DataFrame(parts[kept]).groupby(request.to_numpy()[kept]).mean()
            for kept in (ahead, beaten)
        )
        gaps = (wrong - right).dropna()
        return reasons, {
            request: [(int(at), float(gap[at])) for at in np.argsort(-gap)[:3] if gap[at] > 0]
            for request, gap in zip(gaps.index.tolist(), gaps.to_numpy(), strict=True)
        }

    def _batches(self) -> Iterator[tuple[Ranker, Ints]]:
        """The requests in batches, each with the ranker of the fold that tests them."""
        experiment = self.experiment
        rankers = experiment.outcomes[self.system].rankers
        for fold, ranker in zip(experiment.validation.folds, rankers, strict=True):
            requests = np.flatnonzero(fold.test & self._asked)
            for start in range(0, len(requests) if ranker else 0, _REQUESTS_AT_ONCE):
                assert ranker
                yield ranker, requests[start : start + _REQUESTS_AT_ONCE]

    def _parts(self, shown: Ints, batch: tuple[Ranker, Ints]) -> tuple[Ints, Floats]:
        """Which of the `shown` rows are in the batch, and their parts above the request's mean."""
        (ranker, requests), table = batch, self._tested.table
        rows = np.flatnonzero(np.isin(table.query, requests))
        if not len(rows):
            return rows, np.zeros((0, len(table.names)))
        at = np.flatnonzero(np.isin(shown, rows))
        typical = rows
        if not self.is_exact:  # candidates at even steps down the ranking stand for all
            step = np.maximum(np.bincount(table.query[rows]) // _TYPICAL, 1)[table.query[rows]]
            typical = rows[self._ranks[rows] % step == step // 2]
            rows = np.union1d(typical, shown[at])
        part = table.take(rows)
        parts = np.zeros((len(rows), len(table.names)))
        columns = list(map(table.names.index, ranker.features))
        contributions = ranker.contributions if self.is_exact else ranker.quick_contributions
        parts[:, columns] = contributions(part)
        parts -= part.request_means(np.where(np.isin(rows, typical)[:, None], parts, np.nan))
        return at, parts[np.searchsorted(rows, shown[at])]

    def _contexts(self, rows: Ints) -> list[str]:
        """Each request in words. Of the user's own columns, those with few values are given."""
        every = self._tested.requests
        requests = every.iloc[rows]
        words = requests.reindex(columns=_CONTEXT).astype(object)
        for column in every.columns.difference([*_CONTEXT, *_UNSAID, *BOOKKEEPING], sort=False):
            if 1 < every[column].nunique() <= MAX_VALUES:
                words[column] = [
                    f"{column} {value:{'g' * isinstance(value, float)}}"
                    if pd.notna(value)
                    else None
                    for value in requests[column].tolist()
                ]
        if requests["time"].notna().any():
            words["time"] = as_clock(self.experiment.study.dataset.local_times(requests))
        if "venue_id" in requests:
            here = self._ids.get_indexer(requests["venue_id"])
            arrived = requests.get("arrived", requests["time"])
            since = (requests["time"] - arrived) / pd.Timedelta(seconds=1)
            words["venue_id"] = [
                f"{f'{as_span(gap)} after a check-in ' if gap > 0 else ''}at {self.name(venue)}"
                if venue >= 0
                else None
                for venue, gap in zip(here, since, strict=True)
            ]
        return [", ".join(str(w) for w in each if pd.notna(w)) for each in words.to_numpy()]

    @cached_property
    def _ids(self) -> pd.Index:
        """The dataset's venues, and then the judged ones that it lacks or a protocol has hidden."""
        known, judged = self._tested.table.doc_ids, self._tested.qrels["doc_id"]
        return known.append(pd.Index(np.asarray(judged[~is_in(judged, known)].unique())))

    @cached_property
    def _venues(self) -> np.ndarray:
        study, columns = self.experiment.study, ["name", "categories"]
        known, loaded = study.dataset.venues, study.loaded.venues
        others = loaded[columns].reindex(rows_of(self._ids[len(known) :], loaded["venue_id"]))
        return np.vstack([part.to_numpy(object, na_value="") for part in (known[columns], others)])

    def is_known(self, venue: int) -> bool:
        """Whether the systems could know of the venue in this row."""
        return venue < len(self._tested.table.doc_ids)

    def name(self, venue: int) -> str:
        """The name of the venue in this row or, if it has none, as "venue 946"."""
        name, key = self._venues[venue, 0], self._ids[venue]
        return name if name and name != key else f"venue {key}"

    def kinds(self, venue: int) -> str:
        """The first three specific categories of the venue in this row."""
        leaves = [path.split(" > ")[-1] for path in self._venues[venue, 1].split("|")]
        return ", ".join([leaf for leaf in leaves if specific_categories(leaf)][:3])


def _rows(index: pd.Index, ids: pd.Series) -> Ints:
    """The position of each id. Each distinct one is looked up once, as runs are long."""
    codes, distinct = pd.factorize(ids)
    return np.asarray(index.get_indexer(np.asarray(distinct))[codes])
