"""The figures of docs/checkins.md: `python -m benchmarks.quality_checkins [TASK...]`.

With `--validation` it scores the validation splits, on which every default was chosen.
"""

import sys
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd

import ltr
from benchmarks.harness import data_dir
from benchmarks.quality_ranking import mean_over
from ltr.core.tables.results import ResultSheet
from ltr.history.collaborative import VisitMatrix
from ltr.trec.evaluation.significance import compare

SEEDS = range(3)
UNSEEN = "2012-11-23 05:00"
"""No validation split of New York reaches this far."""
GRIDS = {
    "knn": {"neighbours": [30, 100, 300, 1000]},
    "autoencoder": {"ridge": [20, 50, 150], "rarity": [0.25, 0.5]},
    "als": {"factors": [128, 256], "confidence": [10, 30], "regularisation": [60]},
}


def tasks():
    york = {"source": data_dir() / "nyc-checkins", "timezone": "America/New_York"}
    last, file = york | {"protocol": "last-checkin"}, data_dir() / "next-venue/getnext/NYC_test.csv"
    trips = york | {"protocol": "trajectories", "split": {"test_file": file}}
    return {
        "last-checkin": last,
        "49-check-ins": last | {"features": {"history": 49}},
        "gnpr-sid": {"source": "next-venue/gnpr-sid"},
        "trajectories": trips,
        "told-the-time": trips | {"split": {"test_file": file, "tell_time": True}},
        "gowalla": {"source": "new-venues/gowalla"},
        "yelp": {"source": "new-venues/yelp"},
        "next-move": york,
    }


def tuned_baselines(study):
    """Each collaborative baseline at its best on `tune`, ranking all venues for the test."""
    data, runs = study.dataset, {}
    judged = data.qrels.merge(data.requests[["query_id", "user_id", "split"]])
    tune, test = (judged[judged["split"] == part] for part in ("train", "test"))

    def run(model, values, qrels):
        changed = ltr.open_study(study, features={"collaborative": values})
        matrix = VisitMatrix(changed.pipeline_for(data).world, np.inf)
        asked = qrels.drop_duplicates("query_id")
        parts = []
        for start in range(0, len(asked), 500):
            block = asked[start : start + 500]
            users = pd.Index(block["user_id"])
            own = matrix.visited[matrix.people.get_indexer(users)]
            if model == "als":
                scores = matrix.factors(own) @ matrix.venue_factors(np.arange(own.shape[1])).T
            else:
                weights = (
                    matrix.neighbours(own, users).toarray()
                    if model == "knn"
                    else matrix.autoencoder(own)
                )
                scores = (matrix.columns @ weights.T).T
            scores[own.nonzero()] = -np.inf
            best = np.argpartition(scores, -10)[:, -10:]
            ids = {
                "query_id": block["query_id"].repeat(10),
                "doc_id": data.venues["venue_id"].array[best.ravel()],
            }
            parts.append(
                pd.DataFrame(ids).assign(score=np.take_along_axis(scores, best, 1).ravel())
            )
        return pd.concat(parts, ignore_index=True)

    sample = tune[tune["query_id"].isin(tune["query_id"].unique()[::2])]
    for model, grid in GRIDS.items():
        choices = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
        tried = {str(choice): run(model, choice, sample) for choice in choices}
        found = ltr.evaluate(sample, tried, "nDCG@10")
        best = max(choices, key=lambda choice: found.mean(str(choice), "nDCG@10"))
        runs[f"{model}, tuned: {', '.join(f'{k} {v}' for k, v in best.items())}"] = run(
            model, best, test
        )
    return runs


def sheets(name, settings):
    each, views, later = [], {}, []
    for seed in SEEDS:
        experiment = ltr.run_experiment(**settings, seed=seed)
        each.append(experiment.evaluation)
        for view, leaderboard in experiment.views.items():
            views.setdefault(view.name, []).append(leaderboard.scored)
        if name == "next-move":
            requests = experiment.tested.requests
            unseen = requests["time"].dt.tz_localize(None) >= UNSEEN
            later.append(experiment.evaluation.subset(requests["query_id"][unseen]))
        if seed == 0:
            yield from (
                experiment.sheets()
                if name == "next-move"
                else [experiment.study.recall(), experiment.sheets()[-1]]
            )
    if name == "next-move":  # each seed samples other moves
        for title, found in {"All": each, f"From {UNSEEN}": later, **views}.items():
            rows = [
                {"system": s}
                | {m: np.mean([e.mean(s, m) for e in found]) for m in found[0].measures}
                for s in found[0].systems
            ]
            yield ResultSheet(f"{name}, {title}, mean over {len(SEEDS)} seeds", rows)
        return
    scored = mean_over(each)
    if experiment.study.protocol.bars_visited_venues:
        tuned = experiment.evaluate(tuned_baselines(experiment.study))
        scored = replace(
            scored, scores=scored.scores | tuned.scores, judged=scored.judged | tuned.judged
        )
    yield scored.sheet(f"{name}, mean over {len(SEEDS)} seeds")
    yield ResultSheet("The ensemble under each seed", [e.means()["ensemble"] for e in each])
    yield compare(scored, "ensemble", scored.measures[:1])
    for title, found in views.items():
        yield mean_over(found).sheet(title)


if __name__ == "__main__":
    names = [name for name in sys.argv[1:] if name != "--validation"]
    for name in names or tasks():
        settings = tasks()[name]
        if "--validation" in sys.argv:
            settings["split"] = settings.get("split", {}) | {"validation": True}
        for sheet in sheets(name, settings):
            print(sheet, flush=True)
