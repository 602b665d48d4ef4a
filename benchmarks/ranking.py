"""Experiments, studies, ranking at the 2013 task's size, submissions and suggestions.

`python -m benchmarks.ranking` checks that the peer's trees are as good as ltr's on these inputs.
"""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import ltr
from benchmarks.harness import Case, data_dir, program, script, timed
from ltr.trec.runs import write_run

PEERS = f"""
import sys
from pathlib import Path
sys.path.insert(0, {str(Path(__file__).parents[1])!r})
from benchmarks import peers
"""
_OURS = """
from pathlib import Path
import lightgbm, ltr
from ltr.trec.runs import write_run
ltr.ablate
"""


def ranking_folder(folder: Path, queries: int, size: int, width: int) -> Path:
    """Generated features, of which the grades are a noisy function."""
    rng, rows = np.random.default_rng(0), np.arange(queries * size)
    values = rng.normal(size=(len(rows), width)).astype(np.float32)
    ids = pd.DataFrame({"query_id": rows // size, "doc_id": rows}).map("x{:07}".format)
    utility = values @ (0.7 ** np.arange(width)) + np.abs(values[:, 1]) + rng.normal(size=len(rows))
    folder.mkdir()
    ids.join(pd.DataFrame(values).add_prefix("f")).to_parquet(folder / "features.parquet")
    ids.assign(relevance=np.digitize(utility, [2, 3.5])).to_csv(folder / "qrels.csv", index=False)
    return folder


def studies(work: Path, large: bool):
    queries = 2000 if large else 200
    name, size = ranking_folder(work / "letor", queries, 30, 6).name, f"{queries:,} × 30 × 6"
    (work / "inputs").mkdir()
    table = pd.read_parquet(work / name / "features.parquet").set_index(["query_id", "doc_id"])
    for feature, scores in table.items():
        run = scores.rename("score").reset_index()
        run["rank"] = run.groupby("query_id")["score"].rank("first", ascending=False).astype(int)
        write_run(work / "inputs" / f"{feature}.run", [run], feature)
    qrels, methods = f"{name}/qrels.csv", ["combsum", "linear", "lambdamart"]
    jobs = {
        "experiment": (
            "Cross-validate 2 learners",
            ["experiment", name, "-s", "linear,lambdamart", "--no-studies"],
            f"ltr.run_experiment({name!r}, ['linear', 'lambdamart']).comparison()",
        ),
        "ablation": (
            "Ablate 2 learners",
            ["ablate", name, "--repeats", 1],
            f"ltr.ablate({name!r}, repeats=1)",
        ),
        "weights": ("Compare weights", ["weights", name], f"ltr.compare_weights({name!r})"),
        "curve": ("Learning curve", ["curve", name], f"ltr.learning_curve({name!r})"),
        "fusion": (
            "Fuse 6 runs in 3 ways",
            ["fuse", "inputs", "--qrels", qrels, "--method", ",".join(methods)],
            f"ltr.fuse(['inputs'], {methods}, qrels={qrels!r}).means()",
        ),
        "training": (
            "Train LambdaMART",
            ["train", name, "--system", "lambdamart", "--out", "trees.json"],
            f"ltr.train({name!r}, 'lambdamart').save('trees.json')",
        ),
        "ranking": (
            "Rank with the trained LambdaMART",
            ["rank", "trees.json", name, "--out", "ours.run"],
            f"write_run(Path('ours.run'), [ltr.rank('trees.json', {name!r})], 'ours')",
        ),
    }
    for peer, (job, command, call) in jobs.items():
        title, theirs = f"{job}, {size}", f"peers.{peer}(Path({name!r}))"
        loop, repeats = "LightGBM and PyTerrier", 1 if large else 3
        yield Case(
            title, "command", program("ltr", *command), {loop: script(PEERS + theirs)}, repeats
        )
        ours = timed(_OURS, call)
        yield Case(title, "python", ours, {loop: timed(PEERS, theirs)}, repeats)


def full_size(work: Path, large: bool):
    people = 562 if large else 56
    city = ltr.generate_city(
        people=people, cities=50, venues=1000, examples=50, trips=1, weeks=0, judged=False
    )
    # As in the track, a context is a city's centre, and has no time.
    centres = city.requests.groupby("city")[["lat", "lon"]].transform("mean")
    requests = city.requests.assign(**centres, time=pd.NaT)
    ltr.write_dataset(replace(city, likes=None, requests=requests), work / "pitt")
    (work / "pitt.toml").write_text(
        'dataset = "pitt"\n[candidates]\nmethod = "nearest"\nnearest = 1000\n'
    )
    small = ltr.generate_city(people=20, venues=200, weeks=0)
    ltr.train(small, "pitt").save(work / "pitt.json")
    features = {"interests": {"corpus": "bundled"}}
    ltr.train(replace(small, likes=None), features=features).save(work / "ensemble.json")
    sample = 200
    setup = PEERS + (
        "import ltr, dataclasses\nstudy = ltr.open_study('pitt.toml')\ndata = study.loaded\n"
        f"part = dataclasses.replace(data, requests=data.requests[:{sample}])\n"
        "pairs = ltr.generate_candidates(part, study.settings.candidates)\n"
        "loop = peers.rank_each_request(data, pairs)\nnext(loop)"
    )
    loop = {
        "per-request scikit-learn loop (sampled)": timed(setup, "list(loop)", people * 50 / sample)
    }
    size = f"{people} × 50 × 1,000"
    rank = ["pitt.toml", "--depth", 50]
    yield Case(
        f"PITT features and ranking, {size}",
        "command",
        program("ltr", "rank", "pitt.json", *rank),
        loop,
    )
    call = "ltr.rank('pitt.json', 'pitt.toml', depth=50)"
    yield Case(
        f"PITT features and ranking, {size}", "python", timed("import ltr; ltr.rank", call), loop
    )
    title = f"All features and the ensemble, {size}"
    yield Case(title, "command", program("ltr", "rank", "ensemble.json", *rank))
    call = "ltr.rank('ensemble.json', 'pitt.toml', depth=50)"
    yield Case(title, "python", timed("import ltr; ltr.rank", call))


def real(work: Path, large: bool):
    names = ["--group-id", "G", "--run-id", "R", "--out", "submission"]
    if large:
        (work / "nyc.toml").write_text(
            f"dataset = '{data_dir() / 'nyc-checkins'}'\n"
            '[candidates]\nmethod = "nearest"\nnearest = 1000\n'
        )
        train = program("ltr", "train", "nyc.toml", "--out", "nyc.json")
        yield Case("Train on New York, 4,000 × 1,000", "command", train)
        yield Case(
            "Experiment, New York check-ins",
            "command",
            program("ltr", "experiment", data_dir() / "nyc-checkins"),
        )
        yield Case(
            "Submit all of 2013", "command", program("ltr", "submit", "trec-cs-2013", *names)
        )
    else:
        yield Case("Submit 2015", "command", program("ltr", "submit", "trec-cs-2015", *names))


def cases(work: Path, large: bool):
    yield from studies(work, large)
    yield from full_size(work, large)
    if data_dir():
        yield from real(work, large)


def same_quality(work: Path, queries: int):
    from benchmarks import peers

    folder = ranking_folder(work / f"letor-{queries}", queries, 30, 6)
    theirs = peers.out_of_fold(*peers.read(folder), "lambdamart")
    runs = {"ltr": ltr.run_experiment(folder, "lambdamart").run("lambdamart"), "peer": theirs}
    return ltr.evaluate(folder / "qrels.csv", runs, "nDCG@10", baseline="ltr")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print(*(same_quality(Path(scratch), queries) for queries in (200, 2000)), sep="\n")
