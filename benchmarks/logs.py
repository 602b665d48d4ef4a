"""Training on a generated log of a million impressions, and of ten million."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.csv

from benchmarks.generated_logs import generate_log
from benchmarks.harness import Case, program, script

LENGTH = 20

LIGHTGBM = """
    import lightgbm, pandas
    log = pandas.read_csv("log.csv", engine="pyarrow")
    log = log[log["search_id"] < 0.8 * log["search_id"].max()]
    features = log.loc[:, "children":"price"].astype({"brand": "category"})
    examples = lightgbm.Dataset(
        features, log["click"] + log["booking"], position=log["position"] - 1,
        group=log.groupby("search_id").size(),
    )
    lightgbm.train({"objective": "lambdarank", "verbosity": -1}, examples).save_model("peer.txt")
"""


def write_log(path: Path, impressions: int) -> None:
    searches = impressions // LENGTH
    log, _ = generate_log("hotels", searches=searches, venues=searches // 10, shuffled=0.05)
    pyarrow.csv.write_csv(pa.Table.from_pandas(log), path)


def cases(folder: Path, large: bool) -> Iterator[Case]:
    impressions = 10_000_000 if large else 1_000_000
    write_log(folder / "log.csv", impressions)
    for system in ("lambdamart", "ensemble"):
        yield Case(
            f"Train {system} on a log of {impressions:,} impressions",
            "command",
            program("ltr", "train", "log.csv", "--system", system, "--out", "model.json"),
            {"pandas and LightGBM position=": script(LIGHTGBM)} if system == "lambdamart" else {},
        )
