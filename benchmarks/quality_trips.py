"""The out-of-town figures of docs/checkins.md: `python -m benchmarks.quality_trips`.

With `--validation` it scores the validation trips.
"""

import sys

import numpy as np

import ltr
from ltr.core.tables.results import ResultSheet
from ltr.rankers.ranker import as_run

SEEDS = range(3)
MEASURES = ["nDCG@10", "P@5", "R@10"]
OF_THE_CITY = [
    *("known_by", "travellers", "traveller_share", "out_of_towners", "km_to_sights"),
    *("visits_each", "visitor_range", "light_visitors", "block_visitors", "district_visitors"),
]
"""The features that are the same for everyone who comes to a city."""
OF_HOME = ["same_home", "own_street", "own_district", "own_town", "km_to_own", "km_to_usual"]
"""Those that know where the person lives, but not what they like."""


def evaluation(seed, validation):
    """Two counts of visitors, and `ensemble` as it is told more and more about the person."""
    study = ltr.open_study(
        "new-venues/gowalla", protocol="out-of-town", seed=seed, split={"validation": validation}
    )
    folds = study.validation()
    training, tested = folds.training(0), folds.held_out(0)

    def learned(names):
        ranker = study.trainer().fit("ensemble", training.select(names))
        return ranker.score(tested.select(names))

    scores = {
        "most visitors": tested.select(["known_by"]).values[:, 0],
        "most travellers": tested.select(["travellers"]).values[:, 0],
        "ensemble, city only": learned(OF_THE_CITY),
        "ensemble, city and home": learned(OF_THE_CITY + OF_HOME),
        "ensemble": learned(list(tested.names)),
    }
    runs = {name: as_run(tested, values, seed, 10) for name, values in scores.items()}
    print(study.recall())
    return ltr.evaluate(folds.tested.qrels, runs, MEASURES)


if __name__ == "__main__":
    each = []
    for seed in SEEDS:  # each tests other trips
        each.append(scored := evaluation(seed, "--validation" in sys.argv))
        print(scored)
        for baseline in ("most visitors", "ensemble, city only"):
            print(ltr.compare(scored, baseline, MEASURES[:1]), flush=True)
    rows = [
        {"system": system} | {m: np.mean([e.mean(system, m) for e in each]) for m in MEASURES}
        for system in each[0].systems
    ]
    print(ResultSheet(f"Mean over {len(SEEDS)} seeds", rows))
