"""`lambdamart` on a log whose rows lie on Dask workers, by LightGBM's own Dask learner.

The trees and their loss are those of `click_trees`. The workers exchange only histograms.
"""

import gc
import operator
import re
import warnings
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from typing import Any
from urllib.parse import urlparse

import numpy as np
import pyarrow as pa

from ltr.core.arrays import Floats, Ints
from ltr.core.cluster import Cluster
from ltr.core.errors import InputError, import_extra
from ltr.rankers.click_model import ClickModel
from ltr.rankers.click_trees import FEWEST_TREES, MOST_TREES, PATIENCE, click_parameters
from ltr.rankers.lambdamart import LambdaMartRanker
from ltr.rankers.ranker import ConstantModelError
from ltr.rankers.settings import LambdaMartSettings

_CHECK_EVERY = 10
_ROWS_FOR_BINS = 50_000
_ADDRESSES = re.compile(r"^\[(machines|local_listen_port): .*\n", re.MULTILINE)


def bytes_per_row(features: int) -> int:
    """What a worker needs for a row while the trees grow: two copies, its bins and its slopes."""
    return 9 * features + 120


def fit_on_workers(
    cluster: Cluster,
    parts: list[Future[ClickModel]],
    held: ClickModel,
    rows: int,
    clicks: int,
    settings: LambdaMartSettings,
    seed: int,
) -> LambdaMartRanker:
    """Fit to the `parts`, which have so many `rows` and `clicks`, until `held` stops improving.

    `held` gives the features, and what all parts must share of the click model. The list of parts
    is emptied, so that the workers can let go of them.
    """
    import lightgbm

    chosen, trees = click_parameters(held.table, rows, clicks, settings, seed)
    del chosen["num_threads"]  # each worker uses all of its own
    stops = not trees and held.gain.any()
    learner = lightgbm.DaskLGBMRanker(
        client=cluster.client,
        objective=partial(_slopes, held.take(np.zeros(len(held.table), bool))),
        n_estimators=trees or (MOST_TREES if stops else FEWEST_TREES),
        subsample_for_bin=_ROWS_FOR_BINS,
        machines=_free_ports(cluster),
    ).set_params(**chosen)
    values, labels, seen, sizes = _as_dask_arrays(cluster, parts, held.table.names)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Parameter n_jobs")  # its own default
            warnings.filterwarnings("ignore", "Sending large graph")  # the held lists
            learner.fit(
                values,
                labels,
                sample_weight=seen,
                group=sizes,
                categorical_feature=held.table.categorical,
                callbacks=[_Stopping(held)] if stops else [],
            )
    except (lightgbm.basic.LightGBMError, TypeError, ValueError) as error:
        raise InputError(f"LightGBM cannot train: {str(error).strip()}") from None
    if not learner.booster_.feature_importance().any():
        raise ConstantModelError
    text = _ADDRESSES.sub("", learner.booster_.model_to_string())
    return LambdaMartRanker(held.table.names, text)


def _free_ports(cluster: Cluster) -> str:
    """LightGBM would find its own, and keep sockets among the data that a worker must spill."""
    ports = cluster.client.run(import_extra("distributed.utils", "cluster").open_port)
    return ",".join(f"{urlparse(address).hostname}:{port}" for address, port in ports.items())


def _as_dask_arrays(
    cluster: Cluster, parts: list[Future[ClickModel]], names: Sequence[str]
) -> list[Any]:
    """What `_arrays` gives, with one chunk on each worker. LightGBM trains wherever they lie."""
    array, client = import_extra("dask.array", "cluster"), cluster.client
    addresses = [*cluster.workers()][: len(parts)]
    chunks = []
    for at, address in enumerate(addresses):
        submit = partial(client.submit, workers=[address], pure=False)
        joined = submit(_arrays, parts[at :: len(addresses)], names)
        shapes = submit(_shapes, joined).result()
        own = (submit(operator.getitem, joined, number) for number in range(len(shapes)))
        chunks.append([array.from_delayed(f, *shape) for f, shape in zip(own, shapes, strict=True)])
    parts.clear()
    return [array.concatenate(each) for each in zip(*chunks, strict=True)]


def _arrays(parts: Sequence[ClickModel], names: Sequence[str]) -> list[np.ndarray]:
    """The features, labels, chances of being seen and lists' sizes.

    An objective gets only a label and a weight for a row, and this one needs three numbers. So the
    label is a click's gain, or else minus the number of impressions that the row stands for.
    """
    gc.collect()  # the tables that the features were made from
    pa.default_memory_pool().release_unused()
    clicks = ClickModel.joined(parts, names)
    labels = np.where(clicks.gain > 0, clicks.gain, -clicks.weight).astype(np.float32)
    return [clicks.table.values, labels, clicks.seen.astype(np.float32), clicks.table.sizes()]


def _shapes(arrays: Sequence[np.ndarray]) -> list[tuple[tuple[int, ...], np.dtype]]:
    return [(each.shape, each.dtype) for each in arrays]


def _slopes(
    model: ClickModel, labels: Floats, scores: Floats, seen: Floats, sizes: Ints
) -> tuple[Floats, Floats]:
    own = replace(model, gain=labels.clip(0), seen=seen, weight=(-labels).clip(1))
    return own.slopes(scores, slice(None), sizes)


class _Stopping:
    """Early stopping, which the Dask learner lacks, since its workers have to stop together.

    Here each has the same held-out lists, and so they do.
    """

    def __init__(self, held: ClickModel) -> None:
        self._held, self._scores = held, np.zeros(len(held.table))
        self._best = (np.inf, 0)

    def __call__(self, progress: Any) -> None:
        import lightgbm

        if (trees := progress.iteration + 1) % _CHECK_EVERY:
            return
        latest = {"start_iteration": trees - _CHECK_EVERY, "num_iteration": _CHECK_EVERY}
        self._scores = self._scores + progress.model.predict(self._held.table.values, **latest)
        # Rounded, since the last digits of a sum may differ from one machine to another.
        self._best = min(self._best, (round(self._held.loss(self._scores), 7), trees))
        if trees - self._best[1] >= PATIENCE:
            raise lightgbm.callback.EarlyStopException(self._best[1] - 1, [])
