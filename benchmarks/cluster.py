"""ltr on a Dask cluster of two workers on loopback: `python -m benchmarks.cluster [PART...]`.

features  Who finds the candidates and makes the features, and what is sent.
large     Training on a generated log that is larger than the workers' memory. It needs 5 GB.
quality   The same on a tenth of it, and on one machine too.
"""

import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import cloudpickle
import numpy as np
import pandas as pd
from distributed import Client, LocalCluster

import ltr
from benchmarks.forecast import long_study
from benchmarks.generated_logs import generate_log, true_ndcg
from benchmarks.harness import data_dir, measure, program
from ltr.components.world import Audience
from ltr.core.tables.files import write_table
from ltr.core.tables.results import ResultSheet
from ltr.experiments.study import Study

LENGTH, PART_ROWS, SCORED_ROWS = 20, 1_000_000, 100_000


def loopback(**options) -> LocalCluster:
    addresses = {"dashboard_address": None, "worker_dashboard_address": "127.0.0.1:0"}
    addresses |= {"scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    return LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", **addresses, **options)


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


def features() -> ResultSheet:
    """The scheduler's time counts as the client's."""
    with tempfile.TemporaryDirectory() as folder, loopback() as cluster:
        weeks = long_study(Path(folder, "weeks"), 10_000, 300_000, 120, 500)
        studies = {
            "Popularity over 120 weeks": ltr.open_study(weeks, features={"groups": "popularity"})
        }
        if data := data_dir():
            studies["New York, all groups"] = ltr.open_study(data / "nyc-checkins")
        with Client(cluster) as client:
            rows = [measured(work, study, client) for work, study in studies.items()]
    formats = dict.fromkeys([*rows[0]][2:], ".1f")
    return ResultSheet("", rows, formats=formats)


def write_log(folder: Path, make: str, clicks: str, rows: int, venues: int) -> None:
    """CSV parts in `log`, and its last lists, which are not trained on, with their true gains."""
    log, truth = generate_log(make, clicks, rows // LENGTH, seed=101, length=LENGTH, venues=venues)
    for part, start in enumerate(range(0, rows, PART_ROWS)):
        write_table(folder / "log" / f"part-{part}.csv", log[start : start + PART_ROWS])
    write_table(folder / "last.csv", log[-SCORED_ROWS:])
    np.save(folder / "truth.npy", truth[-SCORED_ROWS:])


def true_quality(folder: Path, model: str) -> float:
    pairs = pd.read_csv(folder / "last.csv", usecols=["search_id", "venue_id"], dtype=str)
    run = ltr.rank(folder / model, folder / "last.csv")
    scores = pairs.set_axis(["query_id", "doc_id"], axis=1).merge(run, "left")["score"]
    return true_ndcg(scores, np.load(folder / "truth.npy"), LENGTH)


def trained(
    make: str, clicks: str, rows: int, venues: int, cap: int, compare: bool
) -> dict[str, object]:
    """`ltr train` with workers that Dask kills at 95% of `cap` MB. `compare` adds one machine."""

    def usage() -> tuple[float, float]:
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        return time.process_time(), peak / (2**20 if sys.platform == "darwin" else 2**10)

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with ProcessPoolExecutor(1) as apart:  # as a process inherits its parent's peak memory
            apart.submit(write_log, folder, make, clicks, rows, venues).result()
        size = sum(path.stat().st_size for path in (folder / "log").iterdir()) / 2**20
        row = {"log": f"{make}, {clicks}", "rows": rows, "CSV MB": size, "cap MB": cap}
        with loopback(memory_limit=cap * 2**20) as cluster, Client(cluster) as client:
            command = program("ltr", "train", "log", "--scheduler", cluster.scheduler_address)
            _, row["client MB"] = measure([*command, "--out", "spread.json"], folder)
            seconds, peaks = zip(*client.run(usage).values(), strict=True)
            row["workers MB"] = " and ".join(f"{peak:.0f}" for peak in peaks)
            row |= {"scheduler MB": usage()[1], "workers' CPU seconds": sum(seconds)}
        row["nDCG@5"] = true_quality(folder, "spread.json")
        if compare:
            alone = program("ltr", "train", "log", "--system", "lambdamart", "--jobs", 1)
            measure([*alone, "--out", "single.json"], folder)
            row["nDCG@5 on one machine"] = true_quality(folder, "single.json")
        return row


def sheet_of(row: dict[str, object]) -> ResultSheet:
    whole = ("CSV MB", "client MB", "scheduler MB", "workers' CPU seconds")
    title = "A generated log: peak memory, and true nDCG@5"
    return ResultSheet(title, [row], formats=dict.fromkeys(whole, ".0f"))


def large() -> ResultSheet:
    return sheet_of(trained("terraces", "position", 10_000_000, 20_000, 700, compare=False))


def quality() -> ResultSheet:
    return sheet_of(trained("terraces", "position", 1_000_000, 2000, 600, compare=True))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (features, large, quality)}
    for chosen in sys.argv[1:] or parts:
        print(parts[chosen]().to_markdown(), flush=True)
