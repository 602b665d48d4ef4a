"""The figures of docs/checkins.md: `python -m benchmarks.quality_checkins [TASK...]`.

With `--validation` it scores the validation splits, on which every default was chosen.
"""

import sys

import numpy as np

import ltr
from benchmarks.harness import data_dir
from benchmarks.quality_ranking import mean_over
from ltr.core.tables.results import ResultSheet
from ltr.trec.evaluation.significance import compare

SEEDS = range(3)
UNSEEN = "2012-11-23 05:00"
"""No validation split of New York reaches this far."""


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
        "next-move": york,
    }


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
