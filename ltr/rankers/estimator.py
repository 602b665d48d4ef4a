"""A user's ranker: anything that has `fit` and `predict`.

A scikit-learn regressor or classifier learns grades from an array. Any other gets a frame, with the
features' names as columns and `query_id, doc_id` as index, and `group` or `qid` if it takes one.

Categories come as 0-or-1 columns, except to LightGBM's ranker, which takes their codes. Of a log's
venues without a click, a ranker gets only a sample of those that were probably seen, so that it can
take its rows for judgments.
"""

import copy
import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ltr.components.plugins import blamed, label_of, load_plugin
from ltr.components.state import State, from_json, learned_by, restore, to_json
from ltr.core.arrays import Floats
from ltr.core.errors import InputError
from ltr.features.table import FeatureTable
from ltr.rankers.click_model import as_judgments
from ltr.rankers.formulas import filled
from ltr.rankers.labelled import LabelledFeatures
from ltr.rankers.lambdamart import LambdaMartRanker
from ltr.rankers.ranker import Ranker
from ltr.trec.grades import gain_levels


class EstimatorRanker(Ranker):
    """Scores are predictions or, from a classifier, expected grades.

    A saved one holds what was learned, and no code: `attached` gives it its estimator again.
    """

    kind = "estimator"

    def __init__(
        self, features: Sequence[str], learned: dict[str, Any], parameters: dict[str, Any]
    ) -> None:
        self.features, self._learned, self._parameters = tuple(features), learned, parameters
        self.estimator: Any = None
        self._label = ""

    def attached(self, plugin: Any, seed: int) -> "EstimatorRanker":
        """A copy that scores with the user's code."""
        ranker = copy.copy(self)
        ranker._label = label_of(plugin)
        with blamed(ranker._label):
            ranker.estimator = _unfitted(plugin, self._parameters, seed)
            if _library(ranker.estimator) == "xgboost":
                ranker.estimator.load_model(bytearray(self._learned["trees"].encode()))
            else:
                restore(ranker.estimator, self._learned)
        return ranker

    def score(self, table: FeatureTable) -> Floats:
        estimator, table = self.estimator, table.select(self.features)
        values = _values(estimator, table)
        with blamed(self._label):
            if hasattr(estimator, "predict_proba") and hasattr(estimator, "classes_"):
                found = estimator.predict_proba(values) @ estimator.classes_
            # With more than two classes, a decision function has a column for each.
            elif (
                hasattr(estimator, "decision_function")
                and len(getattr(estimator, "classes_", ())) < 3
            ):
                found = estimator.decision_function(values)
            else:
                found = estimator.predict(values, **_groups(estimator.predict, table))
            scores = np.array(found, float)
        if scores.size != len(table) or not np.isfinite(scores).all():
            raise InputError(f"{self._label} must predict one finite number for each row")
        return scores.reshape(-1)

    def state(self) -> dict[str, Any]:
        parts = {"learned": self._learned, "parameters": self._parameters}
        return {"features": self.features} | {k: to_json(v, self._label) for k, v in parts.items()}

    @classmethod
    def restore(cls, state: dict[str, Any]) -> "EstimatorRanker":
        return super().restore(state | {k: from_json(state[k]) for k in ("learned", "parameters")})


def fit_estimator(
    data: LabelledFeatures, plugin: Any, parameters: Mapping[str, Any], seed: int
) -> Ranker:
    """`plugin` is an estimator, a class or function that makes one, or the name of any of these."""
    label, data = label_of(plugin), as_judgments(data, seed)
    with blamed(label):
        estimator = _unfitted(plugin, parameters, seed)
        if getattr(estimator, "judged_only", False):
            data = data.judged_only()
        library, groups = _library(estimator), _groups(estimator.fit, data.table)
        grades: Any = data.relevance.copy()
        if groups and library in ("lightgbm", "xgboost"):  # they take whole numbers from 0
            grades, gains = gain_levels(data.relevance)
            if library == "lightgbm" and "label_gain" not in estimator.get_params():
                estimator.set_params(label_gain=gains)

        def fit() -> None:
            estimator.fit(_values(estimator, data.table), grades, **groups)

        learned: State = {}
        if library == "lightgbm" and groups:
            codes = (
                {"categorical_feature": data.table.categorical} if data.table.categorical else {}
            )
            estimator.fit(_frame(estimator, data.table), grades, **groups, **codes)
            return LambdaMartRanker(data.table.names, estimator.booster_.model_to_string())
        if library == "xgboost":
            fit()
            learned["trees"] = estimator.get_booster().save_raw("json").decode()
        else:
            learned = learned_by(estimator, fit)
    ranker = EstimatorRanker(data.table.names, learned, dict(parameters))
    ranker.estimator, ranker._label = estimator, label
    return ranker


def _unfitted(plugin: Any, parameters: Mapping[str, Any], seed: int) -> Any:
    """A fresh estimator with these parameters, and with a seed wherever it has none."""
    made = load_plugin(plugin)
    if isinstance(made, type) or (callable(made) and not hasattr(made, "fit")):
        made = made()
    if not (hasattr(made, "fit") and hasattr(made, "predict")):
        raise InputError(
            f"{label_of(plugin)} must have the methods fit(X, y) and predict(X), or be a subclass "
            "of ltr.Recommender or ltr.Reranker"
        )
    if not hasattr(made, "get_params"):
        estimator = copy.deepcopy(made)
        if unknown := set(parameters) - set(vars(estimator)):
            raise InputError(f"{label_of(plugin)} has no attribute '{min(unknown)}' to search")
        if getattr(estimator, "random_state", 0) is None:
            estimator.random_state = seed
        vars(estimator).update(parameters)
        return estimator
    from sklearn.base import clone

    estimator = clone(made)
    unset = [key for key, value in estimator.get_params().items() if value is None]
    defaults: dict[str, Any] = {key: seed for key in unset if key.endswith("random_state")}
    if (library := _library(estimator)) in ("lightgbm", "xgboost") and "n_jobs" in unset:
        defaults["n_jobs"] = 1  # folds run side by side
    if library == "lightgbm" and not {"verbose", "verbosity"} & set(estimator.get_params()):
        defaults["verbosity"] = -1
    return estimator.set_params(**defaults | dict(parameters))


def _library(estimator: Any) -> str:
    return type(estimator).__module__.partition(".")[0]


def _groups(method: Callable[..., Any], table: FeatureTable) -> dict[str, Any]:
    """`group`, the requests' sizes, or else `qid`, each row's request, if the method takes it."""
    taken = inspect.signature(method).parameters
    if "group" in taken:
        return {"group": table.sizes()}
    return {"qid": table.query.copy()} if "qid" in taken else {}


def _values(estimator: Any, table: FeatureTable) -> Floats | pd.DataFrame:
    """Unknown values are at their request's mean, unless the ranker `takes_unknown` ones."""
    table = table.one_hot()[0]
    if hasattr(estimator, "get_params") and not _groups(estimator.fit, table):
        return table.values.copy() if getattr(estimator, "takes_unknown", False) else filled(table)
    return _frame(estimator, table)


def _frame(estimator: object, table: FeatureTable) -> pd.DataFrame:
    boosts, names = _library(estimator) in ("lightgbm", "xgboost"), list(table.names)
    if boosts:  # they refuse some signs in a name
        names = [re.sub(r'[][{}<,:"]', lambda sign: f"%{ord(sign[0]):X}", name) for name in names]
    takes_unknown = getattr(estimator, "takes_unknown", boosts)
    index = pd.MultiIndex(
        [table.query_ids, table.doc_ids],
        [table.query, table.doc],
        names=["query_id", "doc_id"],
        verify_integrity=False,
    )
    return pd.DataFrame(table.values if takes_unknown else filled(table), index, names, copy=True)
