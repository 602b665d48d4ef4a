"""What `lambdamart` is on a log: LightGBM's trees, fitted to the likelihood of the clicks."""

from typing import TYPE_CHECKING

import numpy as np
from pydantic import JsonValue

from ltr.core.arrays import Floats
from ltr.core.errors import InputError
from ltr.core.ordering import hash_ids
from ltr.features.table import FeatureTable
from ltr.rankers.click_model import ClickModel
from ltr.rankers.labelled import LabelledFeatures
from ltr.rankers.lambdamart import LambdaMartRanker, boosted, users_parameters
from ltr.rankers.settings import LambdaMartSettings

if TYPE_CHECKING:
    from lightgbm import Booster

FEWEST_TREES = 30
MOST_TREES = 600
_DISTRUST = 0.125
PATIENCE = 40
"""Trees are added until this many in a row have not improved the held-out lists."""
_MANY_CLICKS = 30_000
"""From here a tenth of the lists is held out, for good. Below, a fifth, and then all are fitted."""


def fit_click_trees(
    data: LabelledFeatures, settings: LambdaMartSettings, seed: int
) -> LambdaMartRanker:
    """Unless `trees` is set, there are as many as predict held-out training lists best."""
    clicks = ClickModel.of(data, seed)
    table, count = clicks.table, int(np.count_nonzero(clicks.gain))
    chosen, trees = click_parameters(table, len(table), count, settings, seed)

    def train() -> "Booster":
        lots = hash_ids(table.query_ids.tolist(), seed)[table.query]
        held = lots % (10 if count >= _MANY_CLICKS else 5) == 0
        if trees or not (clicks.gain[held].any() and clicks.gain[~held].any()):
            return _grown(clicks, chosen, trees or FEWEST_TREES)
        trial = _grown(clicks.take(~held), chosen, MOST_TREES, clicks.take(held))
        if count >= _MANY_CLICKS:
            return trial
        # A feature that was of little use in the trial must now gain more to be split on.
        gains = trial.feature_importance("gain")
        shares = ((gains + 1) / (gains.max() + 1)) ** _DISTRUST
        again: dict[str, JsonValue] = {"feature_contri": shares.tolist(), **chosen}
        return _grown(clicks, again, max(FEWEST_TREES, round(1.1 * trial.best_iteration)))

    (text,) = boosted(table, lambda: [train()], chosen, trees, *clicks.key)
    return LambdaMartRanker(table.names, text)


def click_parameters(
    table: FeatureTable, rows: int, clicks: int, settings: LambdaMartSettings, seed: int
) -> tuple[dict[str, JsonValue], int]:
    """LightGBM's parameters for so many rows like the table's, and the trees, or 0 if unset."""
    if "objective" in settings.lightgbm:
        raise InputError("on a log, lambdamart has its own objective; leave out lightgbm.objective")
    chosen: dict[str, JsonValue] = {
        "num_leaves": settings.leaves or int(np.clip(np.sqrt(clicks) / 9, 4, 40)),
        "learning_rate": settings.learning_rate or 0.1,
        "extra_trees": True,
        "lambda_l2": 20,
        "min_data_in_leaf": int(np.clip(rows // 20, 1, 50)),
        "min_data_in_bin": 1 if rows < 1000 else 3,
        "max_bin": 63,
        "max_cat_to_onehot": 8,
        "metric": "none",
        "seed": seed,
        "num_threads": 1,
        "deterministic": True,
        "force_col_wise": True,
        "verbosity": -1,
    }
    chosen |= users_parameters(table, settings)
    return chosen, settings.trees or int(str(chosen.pop("num_iterations", 0)))


def _grown(
    clicks: ClickModel, chosen: dict[str, JsonValue], trees: int, held: ClickModel | None = None
) -> "Booster":
    """This many trees, or fewer once they stop improving the `held` lists."""
    import lightgbm

    def slopes(scores: Floats, _: object) -> tuple[Floats, Floats]:
        return clicks.slopes(scores, slice(None), clicks.table.sizes())

    table, parameters = clicks.table, {**chosen, "objective": slopes}
    examples = lightgbm.Dataset(table.values, clicks.gain, categorical_feature=table.categorical)
    if held is None:
        return lightgbm.train(parameters, examples, trees)
    return lightgbm.train(
        parameters,
        examples,
        trees,
        [examples.create_valid(held.table.values, held.gain)],
        feval=lambda scores, _: ("loss", held.loss(scores), False),
        callbacks=[lightgbm.early_stopping(PATIENCE, verbose=False)],
    )
