"""What a worker does with its part of a log. Each result is small, but for the last."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from ltr.components.world import Audience
from ltr.core.arrays import Bools, Floats, Ints
from ltr.core.ordering import hash_ids
from ltr.data.dataset import Dataset
from ltr.data.ids import rows_of
from ltr.data.protocols.logged import Logged
from ltr.experiments.large_log.dealing import packed, unpacked
from ltr.experiments.settings import ExperimentSettings
from ltr.experiments.study import Study
from ltr.features.chunks import feature_table
from ltr.features.own import OwnFeatures
from ltr.features.own_fitting import columns_of, history_of, shown_in, shuffled, with_rates
from ltr.history.click_rates import ClickRates, StepRates, fit_rates, step_totals
from ltr.history.position_bias import PositionCurve, Shown, telling_rows
from ltr.model.model import Model
from ltr.rankers.click_model import ClickModel, last_venues_reached
from ltr.rankers.labelled import LabelledFeatures
from ltr.rankers.ranker import Ranker


def survey(dataset: bytes) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A part's requests, and how often each of its venues was clicked, booked and shown."""
    data: Dataset = unpacked(dataset)
    outcomes = Logged.log_of(data)[["venue_id", "click", "booking"]].assign(shown=1)
    totals = outcomes.groupby("venue_id", observed=True).sum()
    return data.requests[["query_id", "time"]], totals.set_axis(totals.index.astype(str))


class Part(NamedTuple):
    """A part, with what the whole log says of it."""

    dataset: bytes
    requests: bytes
    """The `query_id`, `split` and `moment` of those that are used, `packed`."""
    leaks: tuple[str, ...]
    """Columns of the venues that are no features."""

    def cut(self, protocol: Logged) -> tuple[Dataset, Bools, Floats]:
        """The dataset under the protocol, its training requests, and all requests' moments."""
        data, given = unpacked(self.dataset), unpacked(self.requests)
        data = replace(data, venues=data.venues.assign(**dict.fromkeys(self.leaks, np.nan)))
        requests = data.requests.iloc[rows_of(given["query_id"], data.requests["query_id"])]
        requests = requests.assign(split=given["split"].to_numpy()).reset_index(drop=True)
        data = replace(protocol.judged(data, requests), protocol=protocol)
        return data, protocol.learns_from(data), given["moment"].to_numpy()


class Evidence(NamedTuple):
    """What a part's training lists tell of position bias."""

    shown: Shown
    """A sample of them."""
    columns: Floats
    places: Floats
    """Their `place_totals`."""
    reached: Ints
    """Their `last_venues_reached`."""
    clicks: int


def evidence(
    protocol: Logged, own: OwnFeatures, venue_ids: pd.Index, rows: int, part: Part
) -> Evidence:
    """With a sample of about so many `rows` of each kind of list."""
    data, training, _ = part.cut(protocol)
    shown = shown_in(data, training)
    sample = np.sort(np.concatenate([*telling_rows(shown, rows).values()]))
    columns = columns_of(own, data, shown)(sample)
    shown = replace(shown, venue=rows_of(data.venues["venue_id"], venue_ids)[shown.venue])
    places = shown.place_totals(len(venue_ids))
    reached = last_venues_reached(shown.request, shown.position, shown.click)
    return Evidence(shown.take(sample), columns, places, reached, int(shown.click.sum()))


def venue_totals(
    protocol: Logged, curve: PositionCurve, venue_ids: pd.Index, starts: Floats, part: Part
) -> Floats:
    """`step_totals` of the part's training lists."""
    data, training, moments = part.cut(protocol)
    history = replace(history_of(data, training, curve), moments=moments)
    return step_totals(history, venue_ids, starts)


class Examples(NamedTuple):
    """All that a part gives to the model."""

    training: ClickModel
    held: ClickModel
    """The training lists that say when the trees stop growing."""
    rates: ClickRates
    tested: bytes
    """The `packed` features of its test lists that were not shuffled, if they were asked for."""


@dataclass(frozen=True)
class Recipe:
    """All that was settled for the whole log, by which each part's features are made."""

    protocol: Logged
    settings: ExperimentSettings
    model: Model
    curve: PositionCurve
    venues: StepRates
    measure: str
    within_lists: bool
    parts: int
    held_share: float
    training_share: float

    def __call__(self, task: tuple[Part, bool]) -> Examples:
        part, is_scored = task
        data, training, moments = part.cut(self.protocol)
        history = history_of(data, training, self.curve)
        rates = fit_rates(history, self.venues.of(replace(history, moments=moments)))
        own = with_rates(self.model.own, data, training, rates)
        model, world = Study(data, self.settings).settled(replace(self.model, own=own), data)
        lists = model.find_candidates(Audience(world, data))

        def labelled(requests: Bools) -> LabelledFeatures:
            table = feature_table(model.extractor(world), lists.only(requests))
            return LabelledFeatures.of(table, data, self.measure, self.curve).take(requests)

        seed = self.settings.seed
        clicks = ClickModel.of(labelled(training), seed, self.parts, self.within_lists)
        lots = (hash_ids(clicks.table.query_ids.tolist(), seed) / 2.0**64)[clicks.table.query]
        is_held = lots < self.held_share
        is_kept = ~is_held & (lots < self.held_share + self.training_share)
        kept, held = (ClickModel.joined([clicks.take(rows)]) for rows in (is_kept, is_held))
        scored = ~training & ~shuffled(data) & is_scored
        return Examples(
            kept, held, rates.at_end, packed(labelled(scored) if scored.any() else None)
        )


def measured(ranker: Ranker, seed: int, tested: bytes) -> Floats:
    """The number of test lists, and the measure's sum for the ranker and for the logged order."""
    if (data := unpacked(tested)) is None:
        return np.zeros(3)
    measure = data.measurer(seed)
    scores = (ranker.score(data.table), -data.position.astype(float))
    return np.array([data.active.sum(), *(measure(each).sum() for each in scores)])
