"""A user's scikit-learn regressor or classifier as a pointwise ranker."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ltr.core.arrays import Floats
from ltr.core.errors import InputError
from ltr.core.plugins import load_plugin
from ltr.features.table import FeatureTable
from ltr.rankers.formulas import filled
from ltr.rankers.judged import Judged
from ltr.rankers.ranker import Ranker


class EstimatorRanker(Ranker):
    """Scores are predictions or, from a classifier, expected grades."""

    kind = "estimator"

    def __init__(self, features: tuple[str, ...], estimator: Any) -> None:
        self.features, self.estimator = features, estimator

    def score(self, table: FeatureTable) -> Floats:
        values = filled(table.select(self.features))
        if hasattr(self.estimator, "predict_proba"):
            return np.asarray(self.estimator.predict_proba(values) @ self.estimator.classes_)
        predict = getattr(self.estimator, "decision_function", self.estimator.predict)
        return np.asarray(predict(values), float)


def fit_estimator(
    data: Judged, reference: str, parameters: Mapping[str, Any], seed: int
) -> EstimatorRanker:
    """`reference` names an estimator, or a class or function that makes one."""
    from sklearn.base import clone

    made = load_plugin(reference)
    made = made() if callable(made) else made
    if not (hasattr(made, "get_params") and hasattr(made, "predict")):
        raise InputError(f"{reference} must give a scikit-learn estimator")
    estimator = clone(made)
    unset = [key for key, value in estimator.get_params().items() if value is None]
    seeds = {key: seed for key in unset if key.endswith("random_state")}
    try:
        estimator.set_params(**seeds | dict(parameters))
        estimator.fit(filled(data.table), data.relevance)
    except ValueError as error:
        raise InputError(f"{reference} cannot be fitted: {error}") from error
    return EstimatorRanker(data.table.names, estimator)
