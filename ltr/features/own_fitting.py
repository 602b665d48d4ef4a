"""Settle a dataset's own features: its columns and, of a log, the position curve and the rates."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ltr.core.arrays import Bools, Floats, Ints
from ltr.data.dataset import Dataset
from ltr.data.ids import rows_of
from ltr.data.impressions import ANONYMOUS, OUTCOMES
from ltr.data.protocols.logged import Logged, moments_of
from ltr.features.column_choice import choose_columns
from ltr.features.own import OwnFeatures, TrainingRates, digest_of, pair_rows
from ltr.features.registry import known_groups
from ltr.features.settings import FeatureSettings
from ltr.history.click_rates import MEANINGS, FittedRates, History, fit_rates
from ltr.history.position_bias import Columns, PositionCurve, Shown, estimate_curve

_NAMED = ("query_id", "venue_id", "user_id", "time")


def fit_own_features(data: Dataset, training: Bools, settings: FeatureSettings) -> OwnFeatures:
    """Learn them from the `training` requests alone.

    A log's columns stand in for ltr's features of the same names. Any other dataset's are renamed.
    """
    given = [] if data.features is None else list(data.features.columns)
    known = known_groups(settings.plugins, settings.runs).values()
    groups = [group for group in known if group.label or data.impressions is None]
    taken = [*MEANINGS, *(name for group in groups for name in group.model.features)]
    columns, notes = choose_columns(data, training, [*taken, *given, "query_id", "doc_id"])
    if not settings.venue_numbers:
        columns = [c for c in columns if (c.table, c.kind) != ("venues", "number")]
    own = OwnFeatures(tuple(columns), timezone=data.timezone, notes=tuple(notes))
    if data.impressions is None or not data.protocol.has_positions:
        return own
    curve = PositionCurve.unknown()
    if data.protocol.split.correct_position:
        shown = shown_in(data, training)
        curve = estimate_curve(shown, columns_of(own, data, shown), own.categorical_columns)
    headers = data.declared["impressions"].columns
    return replace(
        with_rates(own, data, training, fit_rates(history_of(data, training, curve))),
        headers={name: headers[name][0] for name in _NAMED if headers.get(name)},
        learned_from=(int(training.sum()), digest_of(data.requests[training])),
        curve=curve,
    )


def shown_in(data: Dataset, training: Bools) -> Shown:
    """The impressions of a log's `training` requests."""
    log = _rows(data, training)
    request = rows_of(log["query_id"], data.requests["query_id"])
    venue = rows_of(log["venue_id"], data.venues["venue_id"])
    position, click = log["position"].to_numpy(), log["click"].to_numpy()
    return Shown(request, venue, position, click, shuffled(data)[request])


def history_of(data: Dataset, training: Bools, curve: PositionCurve) -> History:
    """The same impressions, as the rates need them."""
    log, shown, people = _rows(data, training), shown_in(data, training), data.requests["user_id"]
    outcomes = {name: log[name].to_numpy() for name in ("click", "booking") if log[name].any()}
    asked = (moments_of(data.requests), people.mask(people.str.startswith(ANONYMOUS)))
    seen = curve.seen(shown.position)
    return History(shown.request, shown.venue, seen, outcomes, *asked, data.venues["venue_id"])


def with_rates(own: OwnFeatures, data: Dataset, training: Bools, rates: FittedRates) -> OwnFeatures:
    """With the rates that were fitted to the `history_of` these requests."""
    pairs = _rows(data, training)[["query_id", "venue_id"]].rename(columns={"venue_id": "doc_id"})
    return replace(own, rates=rates.at_end, training=TrainingRates(pairs, rates.at_the_time))


def _rows(data: Dataset, training: Bools) -> pd.DataFrame:
    log = Logged.log_of(data)
    rows = training[rows_of(log["query_id"], data.requests["query_id"])]
    return log.loc[rows, ["query_id", "venue_id", *OUTCOMES]]


def shuffled(data: Dataset) -> Bools:
    """The requests of a log whose lists were shown in random order."""
    marks = data.requests.get("shuffled", pd.Series(0, data.requests.index))
    return np.asarray(marks.to_numpy(float, na_value=0) > 0)


def columns_of(own: OwnFeatures, data: Dataset, shown: Shown) -> Columns:
    """What the old ranker may have gone by: any of the columns, or of the ready-made features."""
    given = pd.DataFrame() if data.features is None else data.features.iloc[:, 2:]

    def columns(rows: Ints) -> Floats:
        request, venue = shown.request[rows], shown.venue[rows]
        found = list(own.column_features(data)(request, venue).values())
        if data.features is not None:
            row = pair_rows(data.features, data).of(request, venue)
            found += [np.where(row < 0, np.nan, given[name].to_numpy()[row]) for name in given]
        return np.array(found, np.float32).reshape(len(found), len(rows)).T

    return columns
