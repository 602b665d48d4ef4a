"""Who makes the features under Dask, and what is sent: `python -m benchmarks.cluster`.

The cluster is two workers on loopback. Its scheduler's time counts as the client's.
"""

import tempfile
import time
from pathlib import Path

import cloudpickle
from distributed import Client, LocalCluster

import ltr
from benchmarks.forecast import long_study
from benchmarks.harness import data_dir
from ltr.components.world import Audience
from ltr.core.tables.results import ResultSheet
from ltr.experiments.study import Study


def measured(work: str, study: Study, client: Client) -> dict[str, object]:
    def clocks() -> tuple[float, float]:
        return time.process_time(), sum(client.run(time.process_time).values())

    assert study.dataset.qrels is not None  # loading is the client's in any case
    before = clocks()
    with ltr.workers(scheduler=client.scheduler.address):
        pairs = len(study.table)
    here, there = (now - then for now, then in zip(clocks(), before, strict=True))
    sent = cloudpickle.dumps((study.extractor, Audience(study.world, study.dataset)))
    seconds = {"client's CPU seconds": here, "workers' CPU seconds": there}
    return {"work": work, "pairs": pairs, **seconds, "MB sent to a worker": len(sent) / 2**20}


def main() -> None:
    local = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with tempfile.TemporaryDirectory() as folder, LocalCluster(n_workers=2, **local) as cluster:
        weeks = long_study(Path(folder, "weeks"), 10_000, 300_000, 120, 500)
        studies = {
            "Popularity over 120 weeks": ltr.open_study(weeks, features={"groups": "popularity"})
        }
        if data := data_dir():
            studies["New York, all groups"] = ltr.open_study(data / "nyc-checkins")
        with Client(cluster) as client:
            rows = [measured(work, study, client) for work, study in studies.items()]
    formats = dict.fromkeys([*rows[0]][2:], ".1f")
    print(ResultSheet("", rows, formats=formats).to_markdown())


if __name__ == "__main__":
    main()
