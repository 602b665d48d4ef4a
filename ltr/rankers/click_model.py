"""The likelihood of a log's clicks, which trees and networks maximise in place of a ranking loss.

A venue is clicked with chance seen × liked. `seen` comes from the position curve, and a learner's
score is the log-odds of `liked`, so it is left only what position does not explain. Unlike
weighting each click by 1 / seen, this does not let a few clicks far down the list outweigh all
others.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from ltr.core.arrays import Bools, Floats, Ints
from ltr.features.table import FeatureTable
from ltr.rankers.labelled import LabelledFeatures

_MOST_SEEN = 0.999
"""A venue that is sure to be seen and liked, and is not clicked, would cost infinitely much."""
_UNCLICKED_PER_CLICK = 10
"""Venues without a click are sampled, by their chance of being seen: the others teach little."""
_UNCLICKED = (80_000, 1_000_000)
"""The least and the most that the sample aims for, if that leaves two for each click."""
_BY_ROW = ("rows", "gain", "seen", "weight")


@dataclass(frozen=True, eq=False)
class ClickModel:
    """Impressions to learn from. Each array has a value for each row of `table`."""

    table: FeatureTable
    rows: Ints
    """Where each is among all of the log's."""
    gain: Floats
    """0 without a click, and 1 on average with one. A booking so counts as more than one click."""
    seen: Floats
    weight: Floats
    """How many impressions the row stands for."""
    usual: float
    """The log-odds that a venue is liked, at a score of 0."""
    within_lists: bool
    """The log keeps only lists with a click, so only which venue got it can be learned."""

    @classmethod
    def of(
        cls, data: LabelledFeatures, seed: int, parts: int = 1, within_lists: bool | None = None
    ) -> "ClickModel":
        """The model of a log's features and gains, or of one of its `parts`."""
        assert data.position is not None
        data.contrasting()
        table, clicked, seen = data.table, data.relevance > 0, data.seen
        order = np.lexsort((data.position, table.query))
        follows = np.empty(len(table), bool)
        follows[order] = _follows_click(clicked[order], table.sizes())
        if within_lists is None:
            reached = last_venues_reached(table.query, data.position, clicked)
            within_lists = keeps_only_clicked_lists(reached)
        seen = seen / np.quantile(seen, 0.99)
        if not within_lists:
            seen = seen * _effect_of_clicks_above(clicked, follows, data.position)
        seen = seen.clip(1e-6, _MOST_SEEN)
        budget = unclicked_rows(parts * int(clicked.sum())) / parts
        chance = np.where(clicked, 1, np.minimum(seen * budget / seen.sum(), 1))
        rows = np.flatnonzero(table.hashes(seed + 1) / 2.0**64 < chance)
        gain = data.relevance[rows].clip(0) / data.relevance[clicked].mean()
        usual = float(logit(min(clicked.sum() / seen.sum(), 0.5)))
        return cls(table.take(rows), rows, gain, seen[rows], 1 / chance[rows], usual, within_lists)

    @classmethod
    def joined(cls, parts: Sequence["ClickModel"], names: Sequence[str] = ()) -> "ClickModel":
        """The lists of a log's parts, without their ids. By default, with the features of all."""
        tables, nobody = [part.table for part in parts], pd.Index([])
        names = tuple(names or (n for n in tables[0].names if all(n in t.names for t in tables)))
        sizes = np.concatenate([table.sizes() for table in tables])
        query = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
        values = np.concatenate([table.select(names).values for table in tables])
        categories = {n: labels for n, labels in tables[0].categories.items() if n in names}
        table = FeatureTable(nobody, nobody, query, query, names, values, categories=categories)
        rows, gain, seen, weight = (np.concatenate([vars(p)[n] for p in parts]) for n in _BY_ROW)
        usual = float(np.mean([part.usual for part in parts]))
        return cls(table, rows, gain, seen, weight, usual, parts[0].within_lists)

    @property
    def key(self) -> tuple[Floats, ...]:
        """All of this but the features, for a cache."""
        return self.gain, self.seen, self.weight, np.array([self.usual, self.within_lists])

    def take(self, rows: Bools) -> "ClickModel":
        """Some whole lists."""
        arrays = {name: getattr(self, name)[rows] for name in _BY_ROW}
        return replace(self, table=self.table.take(rows), **arrays)

    def loss(self, scores: Floats) -> float:
        """The negative log-likelihood of all rows, per click."""
        chance, total = self.seen * expit(scores + self.usual), self.gain.sum()
        if self.within_lists:
            chance = _shares(chance * self.weight, self.table.sizes())
            return float(-self.gain @ np.log(chance) / total)
        misses = (self.gain == 0) * self.weight
        return float(-(self.gain @ np.log(chance) + misses @ np.log1p(-chance)) / total)

    def slopes(self, scores: Floats, rows: Ints | slice, sizes: Ints) -> tuple[Floats, Floats]:
        """The loss's gradient and expected curvature at the scores of lists of these sizes."""
        gain, weight, liked = self.gain[rows], self.weight[rows], expit(scores + self.usual)
        chance, room = self.seen[rows] * liked, 1 - liked
        if self.within_lists:
            shares = _shares(chance * weight, sizes)
            expected = shares * _totals(gain, sizes)
            return room * (expected - gain), room**2 * expected * (1 - shares)
        expected = weight * chance / (1 - chance)
        return room * (expected * (gain == 0) - gain), room**2 * expected


def as_judgments(data: LabelledFeatures, seed: int) -> LabelledFeatures:
    """A log's rows for a method that knows nothing of position. Other data is left as it is.

    They are the clicked ones, and each other one with the chance that it was seen and passed over.
    """
    if data.position is None or not (data.relevance > 0).any():
        return data
    clicks = ClickModel.of(data, seed)
    liked, passed = expit(clicks.usual), clicks.gain == 0
    chance = clicks.weight * clicks.seen * (1 - liked) / (1 - clicks.seen * liked)
    lots = clicks.table.hashes(seed + 2) / 2.0**64 * chance[passed].max(initial=1)
    return replace(data.rows(clicks.rows[~passed | (lots < chance)]), position=None)


def unclicked_rows(clicks: int) -> int:
    """How many rows without a click are sampled beside so many clicks, if there are that many."""
    return max(int(np.clip(_UNCLICKED_PER_CLICK * clicks, *_UNCLICKED)), 2 * clicks)


def _totals(values: Floats, sizes: Ints) -> Floats:
    """For each row, the sum over its list."""
    return np.repeat(np.add.reduceat(values, np.cumsum(sizes) - sizes), sizes)


def _shares(values: Floats, sizes: Ints) -> Floats:
    return values / _totals(values, sizes)


def _follows_click(clicked: Bools, sizes: Ints) -> Bools:
    """For lists in the order shown, whether something above each row was clicked."""
    above: Ints = np.cumsum(clicked) - clicked
    return np.asarray(above > np.repeat(above[np.cumsum(sizes) - sizes], sizes))


def last_venues_reached(request: Ints, position: Ints, clicked: Bools) -> Ints:
    """How many lists have no click above their last venue, and how many of those have one on it."""
    starts = np.flatnonzero(np.diff(request, prepend=-1))
    last = np.maximum.reduceat(position, starts)
    first = np.minimum.reduceat(np.where(clicked, position, position.max() + 1), starts)
    return np.array([np.sum(first >= last), np.sum(first == last)])


def keeps_only_clicked_lists(reached: Ints) -> bool:
    """Whether those who came to the last venue without a click mostly clicked it.

    People do not behave so. It shows that the lists without a click were left out of the log.
    `reached` is from `last_venues_reached`.
    """
    return bool(2 * reached[1] > reached[0])


def _effect_of_clicks_above(clicked: Bools, follows: Bools, position: Ints) -> Floats:
    """For each row, by what factor its chance of being seen differs from its position's mean.

    Many people stop reading at a click. Mantel and Haenszel's estimator gives the ratio of the
    click rates after a click and before any, at equal positions. It is 1 if people read on
    regardless.
    """
    rows, after = np.bincount(position).clip(1), np.bincount(position, follows)
    late, early = (np.bincount(position, clicked & side) for side in (follows, ~follows))
    ratio = min(((late @ (1 - after / rows)) + 1) / ((early @ (after / rows)) + 1), 1)
    mean = 1 - (1 - ratio) * after / rows
    return np.asarray(np.where(follows, ratio, 1) / mean[position])
