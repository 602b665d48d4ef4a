"""Our learners beside untuned libraries: `python -m benchmarks.quality_learners [TASK...]`.

All get the same features, folds and seeds. CatBoost's thousand trees take long on check-ins: leave
it out with `--peers`, or give everyone fewer `--requests` to learn from.
"""

import argparse

import lightgbm
import numpy as np
import xgboost

import ltr
from benchmarks import quality_checkins
from benchmarks.quality_ranking import mean_over
from ltr.core.tables.results import ResultSheet

OURS = ["linear", "network", "lambdamart", "ensemble"]


class CatBoost:
    """CatBoostRanker as it comes. It takes the requests under another name than the others."""

    takes_unknown = True
    random_state = None

    def fit(self, values, grades, qid):
        import catboost

        quiet = {"verbose": 0, "allow_writing_files": False, "thread_count": 1}
        self.model = catboost.CatBoostRanker(random_seed=self.random_state, **quiet)
        self.model.fit(np.asarray(values), np.maximum(grades, 0), group_id=qid)

    def predict(self, values):
        return self.model.predict(np.asarray(values))


class FirstRelease:
    """The trees of ltr 0.1.0, which learned from all rows."""

    takes_unknown = True
    random_state = None

    def fit(self, values, grades, group):
        trees, rate = (150, 0.06) if len(group) >= 1000 else (200, 0.03)
        self.model = lightgbm.LGBMRanker(
            n_estimators=trees,
            learning_rate=rate,
            num_leaves=int(np.clip(np.sqrt(len(group)) / 2, 7, 63)),
            extra_trees=True,
            max_bin=63,
            label_gain=[*range(32)],
            random_state=self.random_state,
            n_jobs=1,
            verbosity=-1,
        ).fit(np.asarray(values), np.maximum(grades, 0).astype(int), group=group)

    def predict(self, values):
        return self.model.booster_.predict(np.asarray(values), num_threads=1)


PEERS = {
    "trees-0.1.0": FirstRelease,
    "lightgbm": lightgbm.LGBMRanker,
    "xgboost": xgboost.XGBRanker,
    "catboost": CatBoost,
}


def tasks():
    named = {name: {"source": name} for name in ("mq2008", "trec-cs-2015", "demo")}
    return named | quality_checkins.tasks()


def sheets(name, settings, peers, seeds):
    systems = {**dict(zip(OURS, OURS, strict=True)), **{peer: PEERS[peer] for peer in peers}}
    each = [ltr.run_experiment(**settings | {"systems": systems}, seed=s) for s in range(seeds)]
    scored = mean_over([experiment.evaluation for experiment in each])
    yield scored.sheet(f"{name}, mean over {seeds} seeds")
    for ours in ("lambdamart", "ensemble"):
        compared = ltr.compare(scored, ours, scored.measures[:1])
        yield ResultSheet(f"Each system less {ours}, paired", compared.rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=["mq2008", "trec-cs-2015", "last-checkin"])
    parser.add_argument("--peers", nargs="*", default=[*PEERS])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--requests", type=int, help="of check-ins, for training")
    parser.add_argument("--validation", action="store_true", help="leave a fixed test unseen")
    given = parser.parse_args()
    for name in given.tasks:
        settings = tasks()[name]
        changes = {"training_requests": given.requests, "validation": given.validation}
        settings["split"] = settings.get("split", {}) | {k: v for k, v in changes.items() if v}
        for sheet in sheets(name, settings, given.peers, given.seeds):
            print(sheet, flush=True)
