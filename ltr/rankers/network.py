"""A small neural network with a listwise softmax loss (ListNet's top-one form, Cao et al. 2007).

It is written in NumPy, as no light library has this loss, and its weights must save as JSON.
"""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from pydantic import NonNegativeInt, PositiveFloat

from ltr.core.arrays import Floats
from ltr.core.cache import Arrays, cached_arrays, fingerprint
from ltr.core.errors import InputError
from ltr.core.parallel import one_blas_thread, parallel_map
from ltr.features.table import FeatureTable
from ltr.rankers.labelled import LabelledFeatures
from ltr.rankers.ranker import ConstantModelError, Ranker
from ltr.rankers.sampling import thinned
from ltr.rankers.settings import NetworkSettings
from ltr.trec.grades import gain_levels

_SHARE_FLOOR, _LARGEST_SHARE, _CLIP = 0.002, 1.5, 6
_ROWS_AT_ONCE = 2048
_WARM_UP_STEPS, _LEAST_STEPS = 30, 100


class NetworkRanker(Ranker):
    """Rectified layers over standardised inputs.

    The inputs are the features, then the logarithms of those that are `shares`, then a flag for
    each of those that may be `unknown`. Each layer's last row is its bias.
    """

    kind = "network"

    def __init__(
        self,
        features: Sequence[str],
        shares: Sequence[NonNegativeInt],
        unknown: Sequence[NonNegativeInt],
        means: Sequence[float],
        scales: Sequence[PositiveFloat],
        layers: Sequence[Sequence[Sequence[float]]],
    ) -> None:
        self.features, self.shares, self.unknown = tuple(features), list(shares), list(unknown)
        self._sources = np.arange(len(features))[[*range(len(features)), *shares, *unknown]]
        self.means, self.scales = np.array([means, scales], np.float32).reshape(
            2, len(self._sources)
        )
        self.layers = [np.array(layer, np.float32) for layer in layers]
        widths = [len(self._sources), *(layer.shape[1] for layer in self.layers)]
        if [len(layer) - 1 for layer in self.layers] != widths[:-1] or (layers and widths[-1] != 1):
            raise ValueError("its layers do not fit together")

    def inputs(self, values: Floats) -> Floats:
        standard = (_expanded(values, self.shares, self.unknown) - self.means) / self.scales
        standard[np.isnan(standard)] = 0
        return np.asarray(standard.clip(-_CLIP, _CLIP, out=standard))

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
        return columns | scaling | {"layers": [layer.tolist() for layer in self.layers]}


def fit_network(data: LabelledFeatures, settings: NetworkSettings, seed: int) -> NetworkRanker:
    """Several networks from different starts, joined into one that gives their mean."""
    data, chances = thinned(data, seed, keep_relevant=True)
    table, (levels, gains) = data.table, gain_levels(data.relevance)
    if len(gains) < 2:
        raise InputError("network needs a grade above 0 among the training candidates")
    sample = np.ma.masked_invalid(table.values[:: 1 + len(table) // 100_000].astype(float))
    in_range = (sample.min(axis=0) >= 0) & (sample.max(axis=0) <= _LARGEST_SHARE)
    shares = np.flatnonzero(in_range.filled(False)).tolist()
    unknown = np.flatnonzero(np.ma.getmaskarray(sample).any(axis=0)).tolist()
    expanded = np.ma.masked_invalid(_expanded(sample.filled(np.nan), shares, unknown))
    means, spreads = expanded.mean(axis=0).filled(0), expanded.std(axis=0).filled(0)
    varies = spreads > 1e-6 * np.maximum(np.abs(means), 1e-30)
    if not varies.any():
        raise ConstantModelError
    scaling = (table.names, shares, unknown, means.tolist(), np.where(varies, spreads, 1).tolist())
    targets, sizes = np.array(gains, np.float32)[levels], table.sizes()

    def train() -> Arrays:
        scaler = NetworkRanker(*scaling, [])
        inputs = np.empty((len(table), len(means)), np.float32)  # by row, as batches read it
        for start in range(0, len(table), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            inputs[rows] = scaler.inputs(table.values[rows])
        lists = _Lists(inputs, targets, -np.log(chances, dtype=np.float32), sizes)
        rngs = np.random.default_rng(seed).spawn(settings.networks)
        layers = _side_by_side([*parallel_map(partial(lists.descend, settings), rngs)])
        layers[0][:-1][~varies] = 0
        return {str(at): layer for at, layer in enumerate(layers)}

    key = fingerprint(
        "network", settings.model_dump(), seed, table.values.T, targets, sizes, chances
    )
    return NetworkRanker(*scaling, [layer.tolist() for layer in cached_arrays(key, train).values()])


class _Lists:
    """Training lists. A sampled row's score is raised by `offsets`, to stand for those left out."""

    def __init__(self, inputs: Floats, targets: Floats, offsets: Floats, sizes: Any) -> None:
        starts = np.cumsum(sizes) - sizes
        useful = np.add.reduceat(targets, starts) > 0
        self._inputs, self._targets, self._offsets = inputs, targets, offsets
        self._starts, self._sizes = starts[useful], sizes[useful]

    @one_blas_thread()
    def descend(self, settings: NetworkSettings, rng: np.random.Generator) -> list[Floats]:
        """AdamW, with a rate that rises briefly and then falls to 0."""
        widths, count = [self._inputs.shape[1], *settings.layers, 1], len(self._sizes)
        layers: list[Floats] = [
            np.vstack([rng.normal(0, a**-0.5, (a, b)), np.zeros(b)], dtype=np.float32)
            for a, b in pairwise(widths)
        ]
        moments = [np.zeros((2, *layer.shape), np.float32) for layer in layers]
        batches = -(-count // int(np.clip(count // 128, 16, 128)))
        epochs = max(settings.epochs, -(-_LEAST_STEPS // batches))
        schedule = (
            b for _ in range(epochs) for b in np.array_split(rng.permutation(count), batches)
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
        return layers

    def _gradients(
        self, layers: list[Floats], batch: Any, dropout: float, rng: np.random.Generator
    ) -> list[Floats]:
        sizes = self._sizes[batch]
        starts = np.cumsum(sizes) - sizes
        rows = np.repeat(self._starts[batch] - starts, sizes) + np.arange(sizes.sum())

        def per_list(reduce: np.ufunc, values: Floats) -> Floats:
            return np.repeat(reduce.reduceat(values, starts), sizes)

        # An input is dropped for a whole list, or its candidates could not be compared.
        kept = (rng.random((len(batch), self._inputs.shape[1])) >= dropout) / np.float32(
            1 - dropout
        )
        inputs = self._inputs.take(rows, axis=0)
        inputs *= np.repeat(kept, sizes, axis=0)
        outputs = _forward(layers, inputs)
        scores, targets = outputs[-1][:, 0] + self._offsets[rows], self._targets[rows]
        odds, total = np.exp(scores - per_list(np.maximum, scores)), per_list(np.add, targets)
        error = ((odds / per_list(np.add, odds) * total - targets) / np.sqrt(total) / len(batch))[
            :, None
        ]
        slopes: list[Floats] = []
        ones = np.ones(len(rows), np.float32)  # a product sums columns sooner than `sum` does
        for at in reversed(range(len(layers))):
            slopes.insert(0, np.vstack([outputs[at].T @ error, ones @ error]))
            if at:
                error = error @ layers[at][:-1].T
                error *= outputs[at] > 0
        return slopes


def _expanded(values: Floats, shares: list[int], unknown: list[int]) -> Floats:
    logs = np.log(np.maximum(values[:, shares], 0) + _SHARE_FLOOR)
    return np.hstack([values, logs, np.isnan(values[:, unknown])])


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
