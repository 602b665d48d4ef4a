"""The ranking figures of docs/results.md: `python -m benchmarks.quality_ranking [PART...]`."""

import sys
from dataclasses import replace

import numpy as np

import ltr
from benchmarks.harness import data_dir
from ltr.core.tables.results import ResultSheet
from ltr.trec.evaluation.significance import compare

SYSTEMS = ("random", "pitt-published", "pitt", "profile-only", "linear", "lambdamart", "ensemble")


def mean_over(each):
    """Each request's mean over the seeds, as one evaluation."""
    scores = {
        system: {m: np.mean([e.values(system, m) for e in each], axis=0) for m in each[0].measures}
        for system in each[0].systems
    }
    return replace(each[0], scores=scores)


def over_seeds(name, seeds, **settings):
    dataset = ltr.load_dataset(name, data_dir())
    return [
        ltr.run_experiment(dataset, SYSTEMS, seed=s, **settings).everything for s in range(seeds)
    ]


def record():
    for title, numbers in (("", True), (", without the crawl's ratings and counts", False)):
        each = over_seeds("trec-cs-2015", 20, features={"venue_numbers": numbers})
        scored = mean_over(each)
        yield scored.sheet(f"TREC 2015, mean over seeds 0-19{title}")
        yield compare(scored, scored.systems[-2], ["P@5", "RR"])
        rows = [{"seed": seed} | e.means()["ensemble"] for seed, e in enumerate(each)]
        yield ResultSheet("The ensemble under each seed", rows)


def held_out():
    for name in ("trec-cs-2013", "trec-cs-2014"):
        yield mean_over(over_seeds(name, 5)).sheet(
            f"{name}, held-out examples, mean over seeds 0-4"
        )


def letor():
    yield ltr.run_experiment("mq2008", data_dir=data_dir()).sheet()


if __name__ == "__main__":
    parts = {part.__name__: part for part in (record, held_out, letor)}
    for name in sys.argv[1:] or parts:
        for sheet in parts[name]():
            print(sheet, flush=True)
