"""The figures of docs/checkins.md: `python -m benchmarks.quality_checkins [TASK...]`.

With `--validation` it scores the validation splits, on which every default was chosen.
`--seeds N` takes another number of seeds than three.
"""

import argparse

import numpy as np

import ltr
from benchmarks.harness import data_dir
from benchmarks.quality_ranking import mean_over
from ltr.core.tables.results import ResultSheet
from ltr.trec.evaluation.significance import compare

NEXT_MOVE = ["distance", "full", "markov", "linear", "lambdamart", "network", "ensemble"]
UNSEEN = "2012-11-23 05:00"
"""No validation split of New York reaches this far."""


def tasks():
    """Each paper's task by its own rules, which keep repeated rows; and then ltr's own."""
    york = {"source": data_dir() / "nyc-checkins", "timezone": "America/New_York"}
    shown = {"systems": ["markov", "lambdamart", "ensemble"]}
    last = york | shown | {"protocol": "last-checkin", "split": {"keep_repeats": True}}
    last_49 = {"features": {"history": 49}}

    def trips(**rules):
        published = {"test_file": data_dir() / "next-venue/getnext/NYC_test.csv"}
        split = published | {"keep_repeats": True} | rules
        return york | shown | {"protocol": "trajectories", "split": split}

    return {
        "llm4poi": trips(questions="llm4poi", sees="training", tell_time=True),
        "last-checkin": last | last_49,
        "getnext": trips(questions="getnext", sees="trajectory"),
        "sthgcn": trips(),
        "gnpr-sid": {"source": "next-venue/gnpr-sid"} | shown | last_49,
        "next-move": york | {"systems": NEXT_MOVE},
    }


def sheets(name, settings, seeds):
    each, views, later = [], {}, []
    for seed in range(seeds):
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
            yield ResultSheet(f"{name}, {title}, mean over {seeds} seeds", rows)
        return
    scored = mean_over(each)
    yield scored.sheet(f"{name}, mean over {seeds} seeds")
    yield ResultSheet("The ensemble under each seed", [e.means()["ensemble"] for e in each])
    yield compare(scored, "ensemble", scored.measures[:1])
    for title, found in views.items():
        yield mean_over(found).sheet(title)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("tasks", nargs="*")
    parser.add_argument("--validation", action="store_true")
    parser.add_argument("--seeds", type=int, default=3)
    given = parser.parse_args()
    for name in given.tasks or tasks():
        settings = tasks()[name]
        if given.validation:
            settings["split"] = settings.get("split", {}) | {"validation": True}
        for sheet in sheets(name, settings, given.seeds):
            print(sheet, flush=True)
