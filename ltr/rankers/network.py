"""A small neural network with a listwise softmax loss (ListNet's top-one form, Cao et al. 2007).

It is written in NumPy, as no light library has this loss, and its weights must save as JSON.
"""

import copy
from collections.abc import Callable, Sequence
from itertools import chain, cycle, islice, pairwise
from typing import Any, NamedTuple

import numpy as np
from pydantic import NonNegativeInt, PositiveFloat

from ltr.core.arrays import Floats, Ints
from ltr.core.cache import Arrays, cached_arrays, fingerprint
from ltr.core.errors import InputError
from ltr.core.parallel import one_blas_thread, parallel_map
from ltr.features.table import FeatureTable
from ltr.rankers.click_model import ClickModel
from ltr.rankers.held_out import held_out_parts
from ltr.rankers.labelled import LabelledFeatures
from ltr.rankers.linear import INDICATOR_SCALE, usual_range
from ltr.rankers.ranker import ConstantModelError, Ranker
from ltr.rankers.sampling import sample_candidates
from ltr.rankers.settings import NetworkSettings
from ltr.trec.grades import gain_levels

_SHARE_FLOOR, _LARGEST_SHARE, _CLIP = 0.002, 1.5, 6
_ROWS_AT_ONCE = 2048
_USUAL_NETWORKS = 2
_WARM_UP_STEPS, _LEAST_STEPS = 30, 100
_EVIDENCE = 1.1
"""Clicks are few, and a log's columns many. Chance alone moves a weight by about 1 / √batches of
Adam's step, so there each input's weights are drawn back by this many times as much."""

Errors = Callable[[Floats, Ints, Ints], Floats]
"""The loss's gradient, from the scores of some lists, their rows and their sizes."""


class NetworkRanker(Ranker):
    """Rectified layers over standardised inputs.

    The inputs are the features, then the logarithms of those that are `shares`, then a flag for
    each of those that may be `unknown`, then one for each feature and code in `indicators`. Each
    layer's last row is its bias.
    """

    kind = "network"
    held_out: Sequence[list[Floats]] = ()
    """The layers of its `parts`."""

    def __init__(
        self,
        features: Sequence[str],
        shares: Sequence[NonNegativeInt],
        unknown: Sequence[NonNegativeInt],
        means: Sequence[float],
        scales: Sequence[PositiveFloat],
        layers: Sequence[Sequence[Sequence[float]]],
        indicators: Sequence[tuple[NonNegativeInt, NonNegativeInt]] = (),
    ) -> None:
        self.features, self.shares, self.unknown = tuple(features), list(shares), list(unknown)
        self.indicators = list(indicators)
        sources = [*range(len(features)), *shares, *unknown, *(at for at, _ in indicators)]
        self._sources = np.arange(len(features))[sources]
        self.means, self.scales = np.array([means, scales], np.float32).reshape(
            2, len(self._sources)
        )
        self.layers = [np.array(layer, np.float32) for layer in layers]
        widths = [len(self._sources), *(layer.shape[1] for layer in self.layers)]
        if [len(layer) - 1 for layer in self.layers] != widths[:-1] or (layers and widths[-1] != 1):
            raise ValueError("its layers do not fit together")

    def inputs(self, values: Floats) -> Floats:
        expanded = _expanded(values, self.shares, self.unknown, self.indicators)
        standard = (expanded - self.means) / self.scales
        standard[np.isnan(standard)] = 0
        return np.asarray(standard.clip(-_CLIP, _CLIP, out=standard))

    def parts(self) -> Sequence[Ranker]:
        parts = [copy.copy(self) for _ in self.held_out]
        for part, layers in zip(parts, self.held_out, strict=True):
            part.layers, part.held_out = layers, ()
        return parts

    def used(self) -> set[str]:
        return {self.features[at] for at in self._sources[self.layers[0][:-1].any(axis=1)]}

    def score(self, table: FeatureTable) -> Floats:
        values = table.select(self.features).values
        pieces = np.array_split(values, 1 + len(values) // _ROWS_AT_ONCE)
        # In 64 bits, so that a score, which is compared in 32, is the same in any chunk.
        scores = [_forward(self.layers, self.inputs(p).astype(float))[-1][:, 0] for p in pieces]
        return np.concatenate(scores)

    def contributions(self, table: FeatureTable) -> Floats:
        """By DeepLIFT's rescale rule, against a venue whose every input is at its mean."""
        inputs = self.inputs(table.select(self.features).values).astype(float)
        found, usual = _forward(self.layers, inputs), _forward(self.layers, inputs[:1] * 0)
        slopes = np.ones((len(inputs), 1))
        for at in reversed(range(len(self.layers))):
            slopes = slopes @ self.layers[at][:-1].T
            if at:
                change = (found[at - 1] - usual[at - 1]) @ self.layers[at - 1][:-1]
                slopes *= (found[at] - usual[at]) / np.where(change == 0, 1, change)
        return np.asarray((slopes * inputs) @ np.eye(len(self.features))[self._sources])

    def state(self) -> dict[str, Any]:
        columns = {"features": self.features, "shares": self.shares, "unknown": self.unknown}
        scaling = {"means": self.means.tolist(), "scales": self.scales.tolist()}
        layers = [layer.tolist() for layer in self.layers]
        return columns | scaling | {"layers": layers, "indicators": self.indicators}


def fit_network(data: LabelledFeatures, settings: NetworkSettings, seed: int) -> NetworkRanker:
    """Several networks from different starts, joined into one that gives their mean.

    Unless their number is set, each is fitted without one of the `held_out_parts`.
    On a log they maximise the likelihood of its clicks, which allows for position.
    """
    if data.position is None:
        table, errors, key = _listwise_task(data, seed)
    else:
        table, errors, key = _click_task(data, seed)
    sample = np.ma.masked_invalid(table.values[:: 1 + len(table) // 100_000].astype(float))
    is_number = ~np.isin(np.arange(len(table.names)), table.categorical)
    in_range = (sample.min(axis=0) >= 0) & (sample.max(axis=0) <= _LARGEST_SHARE)
    shares = np.flatnonzero(in_range.filled(False) & is_number).tolist()
    unknown = np.flatnonzero(np.ma.getmaskarray(sample).any(axis=0)).tolist()
    indicators, values = table.indicators(), sample.filled(np.nan)
    if data.position is not None:  # or one absurd price would flatten all the others
        values = values.clip(*usual_range(values))
    known = (each[np.isfinite(each)] for each in _expanded(values, shares, unknown, indicators).T)
    means, spreads = np.array([(k.mean(), k.std()) if len(k) else (0, 0) for k in known]).T
    varies = spreads > 1e-6 * np.maximum(np.abs(means), 1e-30)
    varies[table.categorical] = False  # a code is no quantity
    if not varies.any():
        raise ConstantModelError
    scales = np.where(varies, spreads, 1)
    scales[table.categorical] = np.finfo(np.float32).max
    scales[len(scales) - len(indicators) :] = INDICATOR_SCALE
    scaling = (table.names, shares, unknown, means.tolist(), scales.tolist())

    parts = [] if settings.networks else held_out_parts(data, seed)
    lists_of = table.query[np.cumsum(table.sizes()) - 1]
    taught = [np.flatnonzero(~part[lists_of]) for part in parts] or [np.arange(len(lists_of))]
    each = [*islice(cycle(taught), settings.networks or max(len(taught), _USUAL_NETWORKS))]

    def train() -> Arrays:
        scaler = NetworkRanker(*scaling, [], indicators)
        inputs = np.empty((len(table), len(means)), np.float32)  # by row, as batches read it
        for start in range(0, len(table), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            inputs[rows] = scaler.inputs(table.values[rows])
        lists = _Lists(inputs, table.sizes(), errors, prunes=data.position is not None)
        starts = zip(each, np.random.default_rng(seed).spawn(len(each)), strict=True)
        networks = [*parallel_map(lambda start: lists.descend(settings, *start), [*starts])]
        for layers in networks:
            layers[0][:-1][~varies] = 0
        return {str(at): layer for at, layer in enumerate(chain(*networks))}

    given = (settings.model_dump(), seed, table.values.T, table.sizes(), indicators)
    layers = [*cached_arrays(fingerprint("networks", *given, *key, *each), train).values()]
    depth = len(settings.layers) + 1
    networks = [layers[start : start + depth] for start in range(0, len(layers), depth)]
    joined = [layer.tolist() for layer in _side_by_side(networks)]
    ranker = NetworkRanker(*scaling, joined, indicators)
    ranker.held_out = [_side_by_side(networks[at :: len(parts)]) for at in range(len(parts))]
    return ranker


class _Task(NamedTuple):
    """The rows that a network learns from, and its loss on them."""

    table: FeatureTable
    errors: Errors
    key: tuple[Floats, ...]
    """All that `errors` depends on, for the cache."""


def _listwise_task(data: LabelledFeatures, seed: int) -> _Task:
    data, chances = sample_candidates(data, seed, keep_relevant=True)
    table, (levels, gains) = data.table, gain_levels(data.relevance)
    if len(gains) < 2:
        raise InputError("network needs a grade above 0 among the training candidates")
    targets = np.array(gains, np.float32)[levels]
    if not (useful := table.request_means(targets) > 0).all():
        table, targets, chances = table.take(useful), targets[useful], chances[useful]
    errors = _softmax_errors(targets, -np.log(chances, dtype=np.float32))
    return _Task(table, errors, (targets, chances))


def _softmax_errors(targets: Floats, offsets: Floats) -> Errors:
    """A sampled row's score is raised by its offset, to stand for those left out."""

    def errors(scores: Floats, rows: Ints, sizes: Ints) -> Floats:
        def per_list(reduce: np.ufunc, values: Floats) -> Floats:
            return np.repeat(reduce.reduceat(values, np.cumsum(sizes) - sizes), sizes)

        scores, wanted = scores + offsets[rows], targets[rows]
        odds, total = np.exp(scores - per_list(np.maximum, scores)), per_list(np.add, wanted)
        return np.asarray((odds / per_list(np.add, odds) * total - wanted) / np.sqrt(total))

    return errors


def _click_task(data: LabelledFeatures, seed: int) -> _Task:
    clicks = ClickModel.of(data, seed)

    def errors(scores: Floats, rows: Ints, sizes: Ints) -> Floats:
        return clicks.slopes(scores, rows, sizes)[0].astype(np.float32)

    return _Task(clicks.table, errors, clicks.key)


class _Lists:
    """Training lists of these sizes, with a row of `inputs` for each candidate."""

    def __init__(self, inputs: Floats, sizes: Ints, errors: Errors, prunes: bool = False) -> None:
        self._inputs, self._errors, self._prunes = inputs, errors, prunes
        self._starts, self._sizes = np.cumsum(sizes) - sizes, sizes

    @one_blas_thread()
    def descend(
        self, settings: NetworkSettings, lists: Ints, rng: np.random.Generator
    ) -> list[Floats]:
        """AdamW on some of the lists, with a rate that rises briefly and then falls to 0."""
        widths, count = [self._inputs.shape[1], *settings.layers, 1], len(lists)
        layers: list[Floats] = [
            np.vstack([rng.normal(0, a**-0.5, (a, b)), np.zeros(b)], dtype=np.float32)
            for a, b in pairwise(widths)
        ]
        moments = [np.zeros((2, *layer.shape), np.float32) for layer in layers]
        batches = -(-count // int(np.clip(count // 128, 16, 128)))
        epochs = max(settings.epochs, -(-_LEAST_STEPS // batches))
        schedule = (
            b for _ in range(epochs) for b in np.array_split(rng.permutation(lists), batches)
        )
        for step, batch in enumerate(schedule, 1):
            rate = settings.learning_rate * min(
                step / _WARM_UP_STEPS, 1 - step / (epochs * batches + 1)
            )
            slopes = self._gradients(layers, batch, settings.dropout, rng)
            for layer, slope, (mean, square) in zip(layers, slopes, moments, strict=True):
                mean += 0.1 * (slope - mean)
                square += 0.001 * (slope * slope - square)
                direction = mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.999**step)) + 1e-8)
                layer -= rate * (direction + settings.decay * layer)
            if self._prunes:
                _shrink_inputs(layers[0][:-1], rate * _EVIDENCE / np.sqrt(batches))
        return layers

    def _gradients(
        self, layers: list[Floats], batch: Ints, dropout: float, rng: np.random.Generator
    ) -> list[Floats]:
        sizes = self._sizes[batch]
        starts = np.cumsum(sizes) - sizes
        rows = np.repeat(self._starts[batch] - starts, sizes) + np.arange(sizes.sum())
        # An input is dropped for a whole list, or its candidates could not be compared.
        kept = (rng.random((len(batch), self._inputs.shape[1])) >= dropout) / np.float32(
            1 - dropout
        )
        inputs = self._inputs.take(rows, axis=0)
        inputs *= np.repeat(kept, sizes, axis=0)
        outputs = _forward(layers, inputs)
        error = (self._errors(outputs[-1][:, 0], rows, sizes) / len(batch))[:, None]
        slopes: list[Floats] = []
        ones = np.ones(len(rows), np.float32)  # a product sums columns sooner than `sum` does
        for at in reversed(range(len(layers))):
            slopes.insert(0, np.vstack([outputs[at].T @ error, ones @ error]))
            if at:
                error = error @ layers[at][:-1].T
                error *= outputs[at] > 0
        return slopes


def _shrink_inputs(weights: Floats, step: float) -> None:
    """A step of the group lasso, which brings all weights of an input that tells nothing to 0."""
    sizes = np.sqrt(np.mean(weights**2, axis=1, keepdims=True))
    weights *= 1 - step / np.maximum(sizes, step)


def _expanded(
    values: Floats, shares: list[int], unknown: list[int], indicators: list[tuple[int, int]]
) -> Floats:
    logs = np.log(np.maximum(values[:, shares], 0) + _SHARE_FLOOR)
    sources, codes = np.array(indicators, int).reshape(-1, 2).T
    return np.hstack([values, logs, np.isnan(values[:, unknown]), values[:, sources] == codes])


def _forward(layers: Sequence[Floats], inputs: Floats) -> list[Floats]:
    """The inputs, and then each layer's outputs."""
    outputs = [inputs]
    for at, layer in enumerate(layers, 1):
        sums = outputs[-1] @ layer[:-1]
        sums += layer[-1]
        outputs.append(np.maximum(sums, 0, out=sums) if at < len(layers) else sums)
    return outputs


def _side_by_side(networks: list[list[Floats]]) -> list[Floats]:
    from scipy.linalg import block_diag

    first, *rest = zip(*networks, strict=True)
    layers = [np.hstack(first)]
    for parts in rest:
        weights = block_diag(*(part[:-1] for part in parts))
        layers.append(np.vstack([weights, np.hstack([part[-1] for part in parts])]))
    return [*layers[:-1], layers[-1].mean(axis=1, keepdims=True)]
