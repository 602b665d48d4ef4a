"""Fit `lambdamart` to a log whose parts stay on the workers.

The steps are those of one machine. What concerns the whole log is settled here, from a sample or
from the parts' totals: the split, the columns, the position curve and the venues' rates. The
workers then make their parts' features, and grow the trees together.
"""

import logging
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import cached_property, partial
from operator import attrgetter
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa

from ltr.core.arrays import Floats
from ltr.core.errors import InputError
from ltr.core.parallel import parallel_map, start_on_workers
from ltr.core.tables.schema import plain_name
from ltr.data.dataset import Dataset
from ltr.data.declarations import declarations
from ltr.data.outcome_columns import TOTALS, sums_up
from ltr.data.protocols.logged import Logged, moments_of
from ltr.data.protocols.registry import apply_protocol
from ltr.experiments.large_log import part
from ltr.experiments.large_log.dealing import deal, packed, unpacked
from ltr.experiments.large_log.finding import LargeLog
from ltr.experiments.large_log.part import Evidence, Part, Recipe
from ltr.experiments.study import Study, mention
from ltr.features.own import digest_of
from ltr.history.click_rates import ClickRates, StepRates
from ltr.history.position_bias import MOST_ROWS, PositionCurve, Shown, estimate_curve
from ltr.model.model import Model
from ltr.rankers.click_model import ClickModel, keeps_only_clicked_lists, unclicked_rows
from ltr.rankers.dask_trees import bytes_per_row, fit_on_workers
from ltr.rankers.lambdamart import check_monotone
from ltr.rankers.ranker import Ranker

log = logging.getLogger(__name__)

R = TypeVar("R")

SYSTEM = "lambdamart"
_STEPS = (8, 1000)
"""The fewest and the most stretches of time by which the venues' past is summed."""
_HELD_SHARE, _HELD_ROWS = 0.1, 200_000
_SCORED_ROWS = 400_000
_TOO_LARGE = "the log is too large for one machine, and on a cluster's workers"


def train_on_workers(large: LargeLog, system: str | None) -> Model:
    """The model of a large log. Only `lambdamart` can be fitted, and it is the default."""
    settings = large.settings
    if system not in (None, SYSTEM):
        raise InputError(f"{_TOO_LARGE} only {SYSTEM} can be trained; name that, or no system")
    if settings.tune or SYSTEM in settings.rankers.search:
        raise InputError(f"{_TOO_LARGE} nothing is tuned; find the settings on some of its lists")
    if settings.protocol not in ("auto", Logged.name):
        raise InputError(f"{_TOO_LARGE} only the protocol {Logged.name} can be used")
    return large.cluster.with_all_workers(lambda: _Training(large).model())


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class _Sample(Study):
    """The study of one part, already split. It settles the features, and has the whole's curve."""

    whole: "_Training"

    @cached_property
    def dataset(self) -> Dataset:
        apply_protocol(self.loaded, self.protocol)  # which refuses other protocols' options
        return self.loaded

    @property
    def curve(self) -> PositionCurve:
        return self.whole.curve


class _Training:
    """Each step's result is made once, when it is first needed."""

    def __init__(self, large: LargeLog) -> None:
        self.large, self.settings, self.client = large, large.settings, large.cluster.client
        self.protocol = Logged(large.settings.split)
        datasets: list[Any] = deal(large)  # futures, which a worker gets as their results
        asked, self.totals = [], pd.DataFrame(columns=["click", "booking", "shown"], dtype=float)
        for requests, totals in parallel_map(part.survey, datasets, "Checking the log"):
            asked.append(requests)
            self.totals = self.totals.add(totals, fill_value=0)
        self.requests, notes = self._split(asked)
        first: Dataset = unpacked(datasets[0].result())
        leaks = self._leaks(first)
        self.parts: list[Future[Part]] = [
            self.client.submit(Part, datasets[at], packed(self._requests_of(at)), leaks, pure=False)
            for at in range(len(datasets))
        ]
        data, _, _ = self.parts[0].result().cut(self.protocol)
        self.sample = _Sample(replace(data, notes=()), self.settings, whole=self)
        mention(
            [
                f"The log is too large for one machine, so {len(large.workers)} workers hold its "
                f"{self.rows:,} rows in {len(datasets)} parts, and train {SYSTEM}.",
                *notes,
                *(f"In the first part: {note}" for note in first.notes),
                *[f"Columns that {TOTALS}, and so are no features: {', '.join(leaks)}."]
                * bool(leaks),
            ]
        )

    @property
    def rows(self) -> int:
        return int(self.totals["shown"].sum())

    def _each(self, label: str, function: Callable[..., R], *arguments: Any) -> Iterator[R]:
        return parallel_map(partial(function, self.protocol, *arguments), self.parts, label)

    # What is settled for the whole log

    def _split(self, asked: Sequence[pd.DataFrame]) -> tuple[pd.DataFrame, list[str]]:
        """All requests that are used, each with its `part`, `split` and `moment`; and the notes."""
        if zone := asked[0]["time"].dt.tz:
            asked = [each.assign(time=each["time"].dt.tz_convert(zone)) for each in asked]
        requests = pd.concat(each.assign(part=at) for at, each in enumerate(asked))
        requests = requests.sort_values("query_id", ignore_index=True)
        if len(twice := requests["query_id"][requests["query_id"].duplicated()]):
            remedy = self.large.schema.declared.remedy("columns.user_id=")
            raise InputError(
                f"the rows of the list '{twice.iloc[0]}' differ in their user_id; give each list "
                f"an id of its own{remedy}",
                self.large.parts.paths[0].parent,
            )
        has_bookings = bool(self.totals["booking"].any())
        requests, notes = self.protocol.split_requests(requests, self.large.name, has_bookings)
        return requests.assign(moment=moments_of(requests)), notes

    def _requests_of(self, at: int) -> pd.DataFrame:
        return self.requests.loc[self.requests["part"] == at, ["query_id", "split", "moment"]]

    def _leaks(self, first: Dataset) -> tuple[str, ...]:
        """The venues' columns that hold the whole log's totals, which no part alone can tell."""
        declared = declarations(self.settings.declare).values()
        kept = {plain_name(name) for each in declared for name in each.keep}
        venues = first.venues.set_index("venue_id").reindex(self.totals.index)
        totals = self.totals[["click", "booking", "shown"]].to_numpy().T
        return tuple(
            name
            for name, values in venues.select_dtypes("number").items()
            if plain_name(name) not in kept and sums_up(pa.chunked_array([values]), *totals)
        )

    @cached_property
    def evidence(self) -> Evidence:
        """That of all the parts together."""
        rows = min(MOST_ROWS, self.large.part_rows) // len(self.parts) + 1
        own = replace(self.sample.model.own, rates=None, training=None)
        samples, columns, sums = list[Shown](), [], list[Any]([0, 0, 0])
        for each in self._each("Position bias", part.evidence, own, self.totals.index, rows):
            samples.append(each.shown)
            columns.append(each.columns)
            sums = [total + more for total, more in zip(sums, each[2:], strict=True)]
        return Evidence(Shown.joined(samples), np.vstack(columns), *sums)

    @cached_property
    def curve(self) -> PositionCurve:
        shown, columns, places, _, _ = self.evidence
        if not (self.settings.split.correct_position and len(shown.request)):
            return PositionCurve.unknown()
        categorical = self.sample.model.own.categorical_columns
        return estimate_curve(shown, columns.__getitem__, categorical, places)

    @property
    def sampled_rows(self) -> int:
        """About how many rows the click model keeps, in all parts together."""
        clicks, share = self.evidence.clicks, (self.requests["split"] == "train").mean()
        return min(clicks + unclicked_rows(clicks), round(self.rows * share))

    def _venue_rates(self, moments: Floats) -> StepRates:
        ids = self.totals.index
        steps = int(np.clip(self.large.part_rows // len(ids), *_STEPS))
        starts = np.unique(np.quantile(moments, np.arange(steps) / steps, method="lower"))
        totals = sum(self._each("Rates", part.venue_totals, self.curve, ids, starts), np.zeros(1))
        return StepRates.fit(totals, ids, starts, moments)

    def _recipe(self, moments: Floats) -> Recipe:
        sample = self.sample
        sample.extractor.require_any()
        check_monotone(self.settings.rankers.lambdamart, sample.extractor.names)
        if sample.model.learns(sample.world):
            raise InputError(f"{_TOO_LARGE} no generator or feature group can learn; leave it out")
        rows = self.sampled_rows
        held = min(_HELD_SHARE, min(_HELD_ROWS, self.large.part_rows) / rows)
        room = min(len(self.large.workers), len(self.parts)) * self.large.memory_for_trees
        if (share := room / bytes_per_row(len(sample.extractor.names)) / rows) < 1 - held:
            log.warning(
                "The workers' memory holds only %.0f%% of the training lists for the trees, which "
                "learn from that sample. More workers, or larger ones, would hold more.",
                100 * share,
            )
        own = replace(sample.model.own, rates=None, training=None)
        return Recipe(
            self.protocol,
            self.settings,
            replace(sample.model, own=own),
            self.curve,
            self._venue_rates(moments),
            sample.measures[0],
            keeps_only_clicked_lists(self.evidence.reached),
            len(self.parts),
            held,
            share,
        )

    # The model

    def model(self) -> Model:
        trained = self.requests[self.requests["split"] == "train"]
        recipe, sample = self._recipe(trained["moment"].to_numpy()), self.sample
        mention([*sample.extractor.notes(), *filter(None, [sample.refusal.replace("`", "")])])
        training, held, rates, tested = self._examples(recipe)
        trees, seed = self.settings.rankers.lambdamart, self.settings.seed
        sizes = self.sampled_rows, self.evidence.clicks
        ranker = fit_on_workers(self.large.cluster, training, held, *sizes, trees, seed)
        self._mention_test(ranker, tested)
        learned_from = len(trained), digest_of(trained)
        own = replace(recipe.model.own, rates=rates, curve=self.curve, learned_from=learned_from)
        return sample.completed(replace(recipe.model, own=own), sample.world, SYSTEM, ranker)

    def _examples(
        self, recipe: Recipe
    ) -> tuple[list[Future[ClickModel]], ClickModel, ClickRates, list[Future[bytes]]]:
        """The fields of all parts' `Examples`. The large ones stay on the workers."""
        test_rows = self.rows / len(self.parts) * self.settings.split.test_share
        tasks = [(each, at * test_rows < _SCORED_ROWS) for at, each in enumerate(self.parts)]
        examples = start_on_workers(recipe, tasks)
        training, tested = (
            start_on_workers(attrgetter(n), examples) for n in ("training", "tested")
        )
        small = parallel_map(attrgetter("held", "rates"), examples, "Features")
        held, rates = zip(*small, strict=True)
        self.parts.clear()  # so that the workers have room for the trees
        return training, ClickModel.joined(held), ClickRates.joined(rates), tested

    def _mention_test(self, ranker: Ranker, tested: Sequence[Future[bytes]]) -> None:
        if self.curve.is_known:
            sums = parallel_map(partial(part.measured, ranker, self.settings.seed), tested)
            lists, ours, logged = sum(sums, np.zeros(3))
            if logged:
                log.info(
                    "On %s test lists that were not shuffled, %s is %.4f, against %.4f for the "
                    "logged order (%+.1f%%). This is an estimate; only a live test can confirm it.",
                    *(f"{lists:,.0f}", self.sample.measures[0], ours / lists, logged / lists),
                    100 * (ours / logged - 1),
                )
