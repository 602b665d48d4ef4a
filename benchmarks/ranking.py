"""Experiments, studies, ranking at the 2013 task's size, submissions and suggestions."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import ltr
from benchmarks.harness import Case, data_dir, in_release, measure, program, script, timed

PEERS = f"""
import sys
from pathlib import Path
sys.path.insert(0, {str(Path(__file__).parents[1])!r})
from benchmarks import peers
"""
_TRAIN = """
import dataclasses, ltr
small = dataclasses.replace(ltr.generate_city(people=20, venues=200, weeks=0), likes=None)
features = {"interests": {"corpus": "bundled"}}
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
    jobs = {
        "experiment": (
            f"Cross-validate 2 learners, {size}",
            ["experiment", name, "-s", "linear,lambdamart", "--no-studies"],
            f"ltr.run_experiment({name!r}, ['linear', 'lambdamart']).comparison()",
        ),
        "ablation": (
            f"Ablate 2 learners, {size}",
            ["ablate", name, "--repeats", 1],
            f"ltr.ablate({name!r}, repeats=1)",
        ),
    }
    for peer, (title, command, call) in jobs.items():
        theirs = f"peers.{peer}(Path({name!r}))"
        loop = "LightGBM loop and pt.Experiment"
        repeats = 1 if large else 3
        yield Case(
            title, "command", program("ltr", *command), {loop: script(PEERS + theirs)}, repeats
        )
        ours = timed("import lightgbm, ltr; ltr.ablate", call)
        yield Case(title, "python", ours, {loop: timed(PEERS, theirs)}, repeats)
    yield Case(f"Compare weights, {size}", "command", program("ltr", "weights", name))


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
    (work / "pitt" / "dataset.json").unlink()  # plain tables, which every release reads
    trained = timed(_TRAIN, "ltr.train(small, features=features).save(f'{ltr.__version__}.json')")
    for command in (trained, *in_release(trained).values()):
        measure(command, work)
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
    ours, theirs = (program("ltr", "rank", f"{v}.json", *rank) for v in (ltr.__version__, "0.1.0"))
    yield Case(title, "command", ours, in_release(theirs))
    call = timed(
        "import ltr; ltr.rank", "ltr.rank(f'{ltr.__version__}.json', 'pitt.toml', depth=50)"
    )
    yield Case(title, "python", call, in_release(call))


def real(work: Path, large: bool):
    names = ["--group-id", "G", "--run-id", "R", "--out", "submission"]
    if large:
        (work / "nyc.toml").write_text(
            f"dataset = '{data_dir() / 'nyc-checkins'}'\n"
            '[candidates]\nmethod = "nearest"\nnearest = 1000\n'
        )
        train = program("ltr", "train", "nyc.toml", "--out", "nyc.json")
        yield Case("Train on New York, 4,000 × 1,000", "command", train, in_release(train))
        yield Case(
            "Experiment, New York check-ins",
            "command",
            program("ltr", "experiment", data_dir() / "nyc-checkins"),
        )
        yield Case(
            "Submit all of 2013", "command", program("ltr", "submit", "trec-cs-2013", *names)
        )
    else:
        yield Case(
            "Experiment and report, TREC 2015",
            "command",
            program("ltr", "experiment", "trec-cs-2015"),
        )
        yield Case("Submit 2015", "command", program("ltr", "submit", "trec-cs-2015", *names))


def cases(work: Path, large: bool):
    yield from studies(work, large)
    if not large:
        demo = program("ltr", "experiment", "demo", "--studies")
        yield Case("make demo", "command", demo, in_release([*demo, "--out", "released"]))
    yield from full_size(work, large)
    if data_dir():
        yield from real(work, large)
