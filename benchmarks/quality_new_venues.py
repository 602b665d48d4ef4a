"""The figures of docs/new-venues.md: `python -m benchmarks.quality_new_venues [DATASET...]`."""

import argparse
import resource
import tempfile
import time
from pathlib import Path

import numpy as np

import ltr
from benchmarks.quality_ranking import mean_over
from ltr.core.tables.results import ResultSheet
from ltr.data.protocols.held_out_venues import answers

DATASETS = ["lightgcn/gowalla", "lightgcn/yelp2018", "new-venues/gowalla", "new-venues/yelp"]
BASELINES = ["knn", "als", "autoencoder", "graph-filter"]


def renamed(study, folder):
    """A folder with the training and test pairs in another order, and with ids drawn anew."""
    data, rng = study.dataset, np.random.default_rng(0)
    known = {"user_id": data.requests["user_id"].unique(), "venue_id": data.venues["venue_id"]}
    ids = {c: dict(zip(old, rng.permutation(len(old)), strict=True)) for c, old in known.items()}
    for name, pairs in {"train": data.visits, "test": answers(data, "test")}.items():
        pairs = pairs[[*ids]].apply(lambda column: column.map(ids[column.name]))
        pairs.sample(frac=1, random_state=0).to_csv(Path(folder, f"{name}.csv"), index=False)
    return folder


def timed(title, source, systems, **settings):
    start = time.process_time()
    experiment = ltr.run_experiment(source, systems, **settings)
    rows = [{"system": name} | means for name, means in experiment.evaluation.means().items()]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    notes = [f"{time.process_time() - start:.0f} CPU seconds; at most {peak:.1f} GB so far."]
    notes += [f"The candidates' recall is {experiment.recall:.3f}."] if experiment.recall else []
    print(ResultSheet(title, rows, notes), experiment.tuning or "", sep="\n", flush=True)
    return experiment.evaluation


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", nargs="*", default=DATASETS)
    parser.add_argument("--seeds", type=int, nargs="*", default=[0, 1, 2])
    parser.add_argument("--baselines", nargs="*", default=BASELINES)
    parser.add_argument("--tune", type=int, default=0, help="trials for each baseline")
    parser.add_argument("--validation", action="store_true", help="leave the test unseen")
    parser.add_argument("--renamed", action="store_true", help="give LightGCN's splits other ids")
    asked = parser.parse_args()
    for name in asked.datasets:
        with tempfile.TemporaryDirectory() as folder, ltr.workers(1):
            source = renamed(ltr.open_study(name), folder) if asked.renamed else name
            split, each = {"validation": asked.validation}, []
            for seed in asked.seeds or [0]:
                study = ltr.open_study(source, seed=seed, split=split)
                each += [timed(f"{name}, seed {seed}", study, "ensemble")] if asked.seeds else []
            found = [mean_over(each)] if each else []
            if asked.baselines:  # their test scores owe nothing to the seed, so one is enough
                found.append(timed(name, study, asked.baselines, tune=asked.tune or None))
        scored = found[0].beside(found[1]) if found[1:] else found[0]
        print(scored.sheet(f"{name}, mean over the seeds {asked.seeds}"), flush=True)
        if found[1:]:
            print(ltr.compare(scored, "ensemble"), flush=True)


if __name__ == "__main__":
    main()
