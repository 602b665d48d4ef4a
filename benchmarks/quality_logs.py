"""The figures of docs/logs.md: `python -m benchmarks.quality_logs [PART] [CLICKS...] [SEED...]`.

All clicks are simulated. Every method learns from the same lists, and is scored on later ones by
what people would truly have liked.
"""

import sys
from itertools import product

import lightgbm
import numpy as np
import pandas as pd
import xgboost

import ltr
from benchmarks.generated_logs import CLICK_MODELS, MAKES, clicks_on, generate_log, true_ndcg
from benchmarks.harness import data_dir
from ltr.core.tables.results import ResultSheet

SYSTEMS = ("linear", "lambdamart", "network", "ensemble")
SEARCHES, LENGTH = 10_000, 20
NO_FEATURES = ("search_id", "user_id", "time", "venue_id", "position", "shuffled", "revenue")
TREES = (25, 50, 100, 200)


def peers(features, sizes, position, click, booking, tested):
    """Each peer's scores for the `tested` features, with each number of `TREES`.

    The rows are in the order shown, from which XGBoost takes the positions. It wants clicks alone.
    """
    quiet = {"objective": "lambdarank", "verbosity": -1, "num_threads": 1, "num_leaves": 15}
    for name, places in (("plain LightGBM", None), ("LightGBM position=", position - 1)):
        examples = lightgbm.Dataset(features, click + booking, group=sizes, position=places)
        booster = lightgbm.train(quiet | {"label_gain": [0, 1, 2]}, examples, max(TREES))
        yield name, [booster.predict(tested, num_iteration=trees) for trees in TREES]
    unbiased = {"objective": "rank:ndcg", "lambdarank_unbiased": True, "nthread": 1, "eta": 0.1}
    unbiased |= {"lambdarank_pair_method": "topk", "max_depth": 4}
    unbiased |= {"lambdarank_num_pair_per_sample": int(max(sizes))}
    examples = xgboost.DMatrix(features, click, group=sizes, enable_categorical=True)
    booster = xgboost.train(unbiased, examples, max(TREES))
    tested = xgboost.DMatrix(tested, enable_categorical=True)
    yield "XGBoost unbiased", [booster.predict(tested, iteration_range=(0, n)) for n in TREES]


def scores_of(run, pairs):
    return pairs.astype(str).merge(run.astype({"query_id": str, "doc_id": str}), "left")["score"]


def on_generated_log(make, click_model, seed, same_features=False):
    """True nDCG@5 on the last fifth of a log. Each peer gets its best number of trees there."""
    log, truth = generate_log(make, click_model, SEARCHES, seed=seed, length=LENGTH)
    experiment = ltr.run_experiment(ltr.make_dataset(make, impressions=log), SYSTEMS)
    pairs = log[["search_id", "venue_id"]].set_axis(["query_id", "doc_id"], axis=1).astype(str)
    test = pairs["query_id"].isin(experiment.tested.qrels["query_id"].astype(str)).to_numpy()

    def quality(scores):
        return true_ndcg(scores, truth[test], LENGTH)

    row = {"logged": quality(-log["position"][test].to_numpy(float))}
    features = log.drop(columns=[*NO_FEATURES, "click", "booking"], errors="ignore")
    features = features.astype(dict.fromkeys(features.select_dtypes(exclude="number"), "category"))
    if same_features:
        table = experiment.study.table
        features = pairs.merge(table.to_frame(), "left").iloc[:, 2:]
        codes = {name: features[name].fillna(-1).astype(int) for name in table.categories}
        features = features.assign(**codes).astype(dict.fromkeys(codes, "category"))
    shown = (log[name][~test].to_numpy() for name in ("position", "click", "booking"))
    sizes = [LENGTH] * (np.sum(~test) // LENGTH)
    for name, scores in peers(features[~test], sizes, *shown, features[test]):
        row[name] = max(map(quality, scores))
    return row | {s: quality(scores_of(experiment.run(s), pairs[test])) for s in SYSTEMS}


def with_ratios(row):
    """Our loss, 1 - nDCG, as a share of the better correcting peer's."""
    loss = 1 - max(row["LightGBM position="], row["XGBoost unbiased"])
    return row | {f"{s} loss ratio": (1 - row[s]) / loss for s in ("lambdamart", "ensemble")}


def generated(seeds, click_models, same_features=False):
    rows = []
    for model, make in product(click_models, MAKES):
        each = [on_generated_log(make, model, seed, same_features) for seed in seeds]
        rows.append(
            with_ratios({"make": make, "clicks": model, **pd.DataFrame(each).mean().to_dict()})
        )
        print(rows[-1], file=sys.stderr)
    features = "ltr's features" if same_features else "the log's columns"
    return ResultSheet(f"True nDCG@5, seeds {seeds}; the peers have {features}", rows)


def same_features(seeds, click_models):
    return generated(seeds, click_models, same_features=True)


def simulated_log(judged, click_model, rng, sessions=10, length=20):
    """Clicks on the top of each query's list, as a weak ranker sorts it with some noise.

    That ranker is a least-squares fit to ten queries. A document is liked with chance 0.1, 0.4 or 1
    by its grade, as is usual in such simulations.
    """
    names = [name for name in judged if name not in ("query_id", "doc_id", "relevance")]
    few = judged[judged["query_id"].isin(rng.choice(judged["query_id"].unique(), 10))]
    score = judged[names] @ np.linalg.lstsq(few[names], few["relevance"], rcond=1e-3)[0]
    log = judged.assign(score=score / score.groupby(judged["query_id"]).std().median())
    log = log.merge(pd.DataFrame({"session": range(sessions)}), "cross")
    log["query_id"] = log["session"] * 100_000 + log["query_id"].astype(int)
    log["score"] += rng.normal(0, 0.5, len(log))
    log = log.sort_values(["query_id", "score"], ascending=[True, False], ignore_index=True)
    log["position"] = log.groupby("query_id").cumcount() + 1
    log = log[log["position"] <= length]
    at = pd.factorize(log["query_id"])[0], log["position"] - 1
    liked = np.zeros((at[0].max() + 1, length))
    liked[at] = 0.1 + 0.3 * (2 ** log["relevance"] - 1)
    clicks = clicks_on(liked, click_model, rng)[at].astype(int)
    return log[["query_id", "doc_id", "position", *names]].assign(click=clicks), names


def mq2008(seeds, click_models):
    """Each of the five parts is tested once, on its real judgments, after clicks on the others."""
    data = ltr.load_dataset("mq2008", data_dir())
    judged = data.features.merge(data.qrels).merge(data.requests[["query_id", "fold"]])
    fold, rows = judged.pop("fold"), []
    judged["doc_id"] = judged["query_id"] + "-" + judged["doc_id"]  # no rate carries over
    qrels = judged[["query_id", "doc_id", "relevance"]]
    for model in click_models:
        runs = {}
        for part in fold.unique():
            rng, test = np.random.default_rng([*seeds, int(part)]), judged[fold == part]
            log, names = simulated_log(judged[fold != part], model, rng)
            pairs, sizes = test[["query_id", "doc_id"]], log.groupby("query_id").size().to_numpy()
            shown = (log["position"].to_numpy(), log["click"].to_numpy(), 0)
            for name, each in peers(log[names], sizes, *shown, test[names]):
                for trees, scores in zip(TREES, each, strict=True):
                    runs.setdefault((name, trees), []).append(pairs.assign(score=scores))
            ids = ["query_id", "doc_id"]
            shown = log[[*ids, "position", "click"]]
            clicks = ltr.make_dataset("clicks", impressions=shown, features=log[[*ids, *names]])
            asked = ltr.make_dataset("test", features=test[[*ids, *names]])
            study = ltr.open_study(clicks, split={"test_share": 0}, features={"groups": names})
            for system in SYSTEMS:
                runs.setdefault((system, 0), []).append(ltr.rank(ltr.train(study, system), asked))
        row = {"clicks": model}
        for (name, _), parts in runs.items():
            mean = ltr.evaluate(qrels, {"run": pd.concat(parts)}, "nDCG@10").mean("run", "nDCG@10")
            row[name] = max(row.get(name, 0), mean)
        rows.append(row)
        print(row, file=sys.stderr)
    return ResultSheet("nDCG@10 on MQ2008's judgments, after simulated clicks", rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (generated, same_features, mq2008)}
    chosen = [int(word) for word in sys.argv[1:] if word.isdigit()] or [101]
    for name in [word for word in sys.argv[1:] if word in parts] or parts:
        models = [word for word in sys.argv[1:] if word in CLICK_MODELS] or CLICK_MODELS
        print(parts[name](chosen, models), flush=True)
