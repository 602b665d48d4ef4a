"""LambdaMART, by LightGBM."""

import difflib
import itertools
import re
from collections.abc import Callable, Sequence
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from pydantic import JsonValue

from ltr.core.arrays import Bools, Floats, Ints
from ltr.core.cache import Arrays, cached_arrays, fingerprint
from ltr.core.errors import InputError, choose
from ltr.core.ordering import ranks
from ltr.features.table import FeatureTable
from ltr.rankers.held_out import held_out_parts
from ltr.rankers.labelled import LabelledFeatures
from ltr.rankers.leaf_masks import LeafMasks
from ltr.rankers.ranker import ConstantModelError, Ranker
from ltr.rankers.sampling import sample_candidates
from ltr.rankers.settings import LambdaMartSettings
from ltr.rankers.trees import Trees, is_plain_sum, joined_text
from ltr.trec.grades import gain_levels

if TYPE_CHECKING:
    from lightgbm import Booster, Dataset

FEW_REQUESTS, FEW_ROWS = 1000, 50_000
_MOST_TREES = 1000
_USUAL_PROGRESS = 6
"""The number of trees × the learning rate, where no request can be held out to choose it."""
_PATIENCE = 20
"""Trees are added until this many in a row have not helped on held-out requests. Those are kept
too: the best number is known only roughly, and too few trees cost far more than too many."""
_MANY_SPLITS = 100
"""`Trees` tests every split and LightGBM only those on a row's path, which wins from here."""
_SHORT_LIST = 300
"""Up to this many rows, `LeafMasks` is quicker than `Trees`."""
MAX_ROWS_IN_REQUEST = 10_000
"""LightGBM's limit. A longer list keeps its best grades and a seeded sample of the rest."""


class LambdaMartRanker(Ranker):
    """Boosted trees, kept as LightGBM's own text. Its columns are `features`, in order."""

    kind = "lambdamart"
    part_texts: Sequence[str] = ()
    """Of its `parts`."""

    def __init__(self, features: Sequence[str], trees: str) -> None:
        self.features, self.trees = tuple(features), trees
        self._trees, self._is_sum = Trees.parse(trees), is_plain_sum(trees)
        if self._trees.feature.max() >= len(self.features):
            raise ValueError("its trees split on features that it does not name")

    def parts(self) -> Sequence[Ranker]:
        return [LambdaMartRanker(self.features, text) for text in self.part_texts]

    @cached_property
    def booster(self) -> Any:
        """LightGBM's own model."""
        import lightgbm

        return lightgbm.Booster(model_str=self.trees)

    @cached_property
    def _masks(self) -> LeafMasks | None:
        return LeafMasks.of(self._trees)

    def used(self) -> set[str]:
        return {name for name, gain in zip(self.features, self.gains(), strict=True) if gain}

    def score(self, table: FeatureTable) -> Floats:
        trees = self._trees
        if self._is_sum and (trees.has_categories or len(table) <= _SHORT_LIST) and self._masks:
            return self._masks.score(table.select(self.features).values)
        if not self._is_sum or trees.has_categories or trees.feature.shape[1] > _MANY_SPLITS:
            return self._predict(table)
        return self._trees.score(table.select(self.features).values)

    def term_with(self, feature: str) -> Callable[[FeatureTable], Floats]:
        if not self._is_sum or self._trees.has_categories:
            return self.score
        trees = self._trees.take((self._trees.feature == self.features.index(feature)).any(axis=1))
        return lambda table: trees.score(table.select(self.features).values)

    def contributions(self, table: FeatureTable) -> Floats:
        """SHAP values."""
        return self._predict(table, pred_contrib=True)[:, :-1]

    def quick_contributions(self, table: FeatureTable) -> Floats:
        if self._trees.has_categories:
            return self.contributions(table)
        return self._trees.contributions(table.select(self.features).values)

    def gains(self) -> Floats:
        """How much the splits on each feature improved the objective."""
        return self._trees.gains(len(self.features))

    def state(self) -> dict[str, Any]:
        checksum = fingerprint(len(self.features), self.trees)
        return {"features": self.features, "trees": self.trees, "checksum": checksum}

    @classmethod
    def restore(cls, state: dict[str, Any]) -> Self:
        # LightGBM trusts its text: damaged trees can end the whole process.
        if state.pop("checksum") != fingerprint(len(state["features"]), state["trees"]):
            raise ValueError("its trees are not as they were saved")
        return super().restore(state)

    def _predict(self, table: FeatureTable, **how: Any) -> Floats:
        values = table.select(self.features).values
        return np.asarray(self.booster.predict(values, num_threads=1, **how))


def parameters(requests: int, rows: int, settings: LambdaMartSettings) -> dict[str, Any]:
    """LightGBM's parameters for this much training data, but for the number of trees.

    A few hundred requests support only small, randomised trees. More earn larger trees.
    """
    large = requests >= FEW_REQUESTS and rows > FEW_ROWS
    return {
        "objective": "lambdarank",
        "num_leaves": settings.leaves or int(np.clip(np.sqrt(requests) / 2, 7, 40)),
        "learning_rate": settings.learning_rate or (0.1 if large else 0.2),
        "extra_trees": True,
        "min_data_in_leaf": 100 if large else int(np.clip(rows // 20, 1, 20)),
        "min_data_in_bin": 1 if rows < 1000 else 3,
        "max_bin": 63,
        "bin_construct_sample_cnt": max(rows // 4, 2000),
        "metric": "ndcg",
        "eval_at": 30,
        # Chosen on the validation splits of check-ins, where most candidates differ by chance.
        **({"lambda_l2": 30, "feature_fraction": 0.5} if large else {}),
        # One thread each: folds run side by side, and the trees are the same at any --jobs.
        "num_threads": 1,
        "deterministic": True,
        "force_col_wise" if large else "force_row_wise": True,
        "verbosity": -1,
    } | settings.lightgbm


def fit_lambdamart(
    data: LabelledFeatures, settings: LambdaMartSettings, seed: int
) -> LambdaMartRanker:
    """Fit to the gains that nDCG uses in evaluation. The same fit is never made twice.

    Unless the number of trees is set, a model is grown without each of the `held_out_parts`,
    until more trees no longer help on those. The ranker is the sum of these models.
    """
    import lightgbm

    parts = held_out_parts(data, seed)
    data = sample_candidates(data, seed, keep_relevant=False)[0].informative()
    rows = _shuffled_and_cut(data, seed)
    table, (levels, gains) = data.table.take(rows), gain_levels(data.relevance[rows])
    if len(gains) < 2:
        raise InputError("lambdamart needs a grade above 0 among the training candidates")
    sizes = table.sizes()
    chosen = {"seed": seed, "label_gain": gains} | parameters(len(sizes), len(table), settings)
    chosen |= users_parameters(table, settings)
    trees: Any = chosen.pop("num_iterations", None) or settings.trees
    held = [part[table.query] for part in parts]
    can_stop = held and all(map(np.any, held)) and chosen.get("boosting", "gbdt") == "gbdt"
    if not (trees or can_stop):
        trees = min(round(_USUAL_PROGRESS / _rate(chosen)), _MOST_TREES) or 1

    def train() -> list["Booster"]:
        examples = lightgbm.Dataset(
            table.values, levels, group=sizes, categorical_feature=table.categorical
        )
        if trees:
            return [lightgbm.train(chosen, examples, trees, keep_training_booster=True)]
        return _stopped_early(chosen, examples, held)

    texts = boosted(table, train, chosen, levels, trees or np.array(held))
    ranker = LambdaMartRanker(table.names, joined_text(texts))
    ranker.part_texts = () if trees else texts
    return ranker


def _rate(chosen: dict[str, Any]) -> float:
    rate = chosen["learning_rate"]
    if not (isinstance(rate, int | float) and rate > 0):
        raise InputError(f"lambdamart.lightgbm.learning_rate must be above 0, not {rate!r}")
    return rate


def _stopped_early(
    chosen: dict[str, Any], examples: "Dataset", held: list[Bools]
) -> list["Booster"]:
    """A model without each set of `held` rows. They stop together, by their mean nDCG on those."""
    import lightgbm

    seeds = itertools.count(len(held) * chosen["seed"])

    def reseeded(train: "Dataset", test: "Dataset", own: dict[str, Any]) -> Any:
        return train, test, {"extra_seed": next(seeds)} | own  # or all would try the same splits

    found: dict[str, Any] = lightgbm.cv(
        chosen,
        examples,
        _MOST_TREES,
        folds=[(np.flatnonzero(~rows), np.flatnonzero(rows)) for rows in held],
        fpreproc=reseeded,
        callbacks=[lightgbm.early_stopping(_PATIENCE, verbose=False)],
        return_cvbooster=True,
    )
    for booster in (boosters := list(found["cvbooster"].boosters)):
        booster.best_iteration = 0  # which keeps all of its trees
    return boosters


def users_parameters(table: FeatureTable, settings: LambdaMartSettings) -> dict[str, JsonValue]:
    """The settings `lightgbm` and `monotone`, checked, as LightGBM's parameters for this table."""
    for name in settings.lightgbm:
        if name not in _parameter_names():
            close = difflib.get_close_matches(name, _parameter_names(), n=1, cutoff=0.8)
            hint = f"did you mean '{close[0]}'?" if close else "aliases are not taken"
            raise InputError(f"lambdamart.lightgbm cannot take '{name}'; {hint}")
    ordered = {name: way for name, way in settings.monotone.items() if name not in table.categories}
    directions: list[JsonValue] = [ordered.get(name, 0) for name in table.names]
    return settings.lightgbm | ({"monotone_constraints": directions} if any(directions) else {})


def boosted(table: FeatureTable, train: Callable[[], list["Booster"]], *key: object) -> list[str]:
    """The text of each model that `train` gives, or gave before. `key` is all else that it uses."""
    import lightgbm

    def packed() -> Arrays:
        try:
            boosters = train()
        except (lightgbm.basic.LightGBMError, TypeError, ValueError) as error:
            raise InputError(f"LightGBM cannot train: {str(error).strip()}") from None
        if not any(booster.feature_importance().any() for booster in boosters):
            raise ConstantModelError
        texts = (booster.model_to_string().encode() for booster in boosters)
        return {str(at): np.frombuffer(text, np.uint8) for at, text in enumerate(texts)}

    digest = fingerprint("lambdamart", table.values.T, table.sizes(), table.categorical, *key)
    return [text.tobytes().decode() for text in cached_arrays(digest, packed).values()]


@cache
def _parameter_names() -> list[str]:
    """LightGBM ignores a misspelt parameter in silence, but lists the real ones in every model."""
    import lightgbm

    nothing = lightgbm.Dataset(np.eye(2), [0, 1], params={"verbosity": -1})
    text = lightgbm.train({"verbosity": -1}, nothing, 1).model_to_string()
    names = re.findall(r"^\[(\w+): ", text, re.MULTILINE)
    return [name for name in names if name not in ("num_class", "categorical_feature")]


def check_monotone(settings: LambdaMartSettings, names: Sequence[str]) -> None:
    """Refuse a constraint on a feature that does not exist."""
    for name in settings.monotone:
        choose(dict.fromkeys(names), name, "feature in lambdamart.monotone:")


def _shuffled_and_cut(data: LabelledFeatures, seed: int) -> Ints:
    """Rows in hashed order, since LightGBM breaks the ties of its first trees by position."""
    table = data.table
    hashes = table.hashes(seed)
    rows = np.arange(len(table))
    if table.sizes().max() > MAX_ROWS_IN_REQUEST:
        rows = np.lexsort((hashes, -data.relevance, table.query))
        rows = rows[ranks(table.query[rows]) <= MAX_ROWS_IN_REQUEST]
    return rows[np.argsort((table.query[rows].astype(np.uint64) << 32) | (hashes[rows] >> 32))]
