"""Scoring, testing, fusing, writing and validating runs, on generated ones."""

from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import Case, Command, program, script, timed
from ltr.trec.qrels import write_qrels
from ltr.trec.runs import write_run

DEEP = ["P@5", "nDCG@10", "AP", "RR"]
SHALLOW = ["P@5", "nDCG@10"]
TREC_NAMES = {"P@5": "P_5", "nDCG@10": "ndcg_cut_10", "AP": "map", "RR": "recip_rank"}


def generate(work: Path, queries: int, depth: int, runs: int = 1) -> tuple[Path, list[Path]]:
    """Runs from a million documents, with four-decimal scores, so with some ties.

    Each query has 50 judgments, graded 0 to 2. Relevant documents tend to score higher, but some
    lie deep in the ranking and some are not retrieved.
    """
    rng = np.random.default_rng(queries)
    pool = depth + 50
    ids = pd.Index([f"doc-{n:010}" for n in rng.choice(10**10, 10**6, replace=False)])
    docs = np.array([rng.choice(len(ids), pool, replace=False) for _ in range(queries)])
    grades = np.c_[rng.choice(3, (queries, 50), p=[0.6, 0.25, 0.15]), np.zeros((queries, depth))]

    def frame(columns: np.ndarray, **values: np.ndarray) -> pd.DataFrame:
        codes = np.take_along_axis(docs, columns, 1).ravel()
        query_ids = np.repeat(np.arange(1, queries + 1), columns.shape[1])
        pairs = {"query_id": query_ids, "doc_id": pd.Categorical.from_codes(codes, ids)}
        return pd.DataFrame(pairs | {name: column.ravel() for name, column in values.items()})

    qrels = work / f"{queries}x{depth}.qrels"
    write_qrels(qrels, frame(np.tile(np.arange(50), (queries, 1)), relevance=grades[:, :50]))
    paths = [work / f"{queries}x{depth}-{number}.run" for number in range(runs)]
    for path in paths:
        scores = np.round(rng.normal(10 + 0.6 * grades), 4)
        best = np.argsort(-scores, 1)[:, :depth]
        ranks = np.tile(np.arange(1, depth + 1), queries)
        write_run(path, [frame(best, rank=ranks, score=np.take_along_axis(scores, best, 1))], "gen")
    return qrels, paths


def ours(qrels: Path, runs: list[Path], measures: list[str], *more: object) -> Command:
    return program("ltr", "evaluate", qrels, *runs, *(f"-m{name}" for name in measures), *more)


def pytrec_eval(qrels: Path, runs: list[Path], measures: list[str], after: str = "") -> Command:
    return script(f"""
        import pytrec_eval
        names = {[TREC_NAMES[name] for name in measures]}
        judge = pytrec_eval.RelevanceEvaluator(pytrec_eval.parse_qrel(open("{qrels}")), names)
        runs = [judge.evaluate(pytrec_eval.parse_run(open(p))) for p in {list(map(str, runs))}]
        values = [[[run[q][name] for q in sorted(run)] for name in names] for run in runs]
        print([[sum(column) / len(column) for column in run] for run in values])
        {after}""")


def scoring(work: Path, queries: int, repeats: int) -> Iterable[Case]:
    qrels, runs = generate(work, queries, 1000)
    size = f"{queries:,} × 1,000 run"
    peer = {"ir_measures": program("ir_measures", qrels, runs[0], *DEEP)}
    yield Case(f"P@5, nDCG@10, AP, RR: {size}", "command", ours(qrels, runs, DEEP), peer, repeats)
    if queries > 1000:
        return
    peer = {"pytrec_eval": pytrec_eval(qrels, runs, SHALLOW)}
    yield Case(f"P@5, nDCG@10: {size}", "command", ours(qrels, runs, SHALLOW), peer, repeats)
    frames = f"""
        import ir_measures, pandas as pd
        from ltr.trec.evaluation.scoring import evaluate
        def read(path, *names):
            return pd.read_csv(path, sep=" ", names=["query_id", "_", "doc_id", *names],
                               dtype={{"query_id": str}})
        qrels, run = read("{qrels}", "relevance"), read("{runs[0]}", "rank", "score", "tag")
        measures = [ir_measures.parse_measure(name) for name in {DEEP}]"""
    peer = {"ir_measures": timed(frames, "ir_measures.calc_aggregate(measures, qrels, run)")}
    mine = timed(frames, "evaluate(qrels, run, measures).means()")
    yield Case(f"P@5, nDCG@10, AP, RR: {size}, as frames", "python", mine, peer)


def comparing(work: Path, queries: int, depth: int, count: int) -> Iterable[Case]:
    qrels, runs = generate(work, queries, depth, count)
    size = f"{count} runs of {queries:,} × {depth}"
    tests = (
        "from scipy.stats import permutation_test as test; import numpy as np; "
        "print([test([np.subtract(a, b)], np.mean, permutation_type='samples').pvalue "
        "for run in values[1:] for a, b in zip(run, values[0])])"
    )
    yield Case(
        f"Randomisation tests: {size}",
        "command",
        ours(qrels, runs, SHALLOW, "--baseline", runs[0], "--test", "randomisation"),
        {"pytrec_eval, SciPy": pytrec_eval(qrels, runs, SHALLOW, tests)},
    )
    paths = f"paths = {list(map(str, runs))}\n"
    fuse = "ranx.fuse([ranx.Run.from_file(p, 'trec') for p in paths[:{}]], method='mnz')"
    warm = f"{paths}import ranx\n{fuse.format(2)}"
    yield Case(
        f"CombMNZ: {size}",
        "python",
        timed(f"{paths}from ltr.trec.fusion import fuse_runs", "fuse_runs(paths, 'combmnz')"),
        {"ranx, compiled": timed(warm, fuse.format(count))} if find_spec("ranx") else {},
    )


_CHECK_BY_ROW = """
import csv
seen, last = set(), {}
for row in csv.DictReader(open("submission.csv", newline="")):
    pair, texts = (row["profile"], row["context"]), row["title"] + row["description"]
    assert (row["groupid"], row["runid"]) == ("group", "run") and "\\n" not in texts
    assert 0 < len(row["title"]) <= 64 and 0 < len(row["description"]) <= 512
    assert row["url"].startswith(("http://", "https://")) and (pair, row["url"]) not in seen
    assert int(row["rank"]) == last.get(pair, 0) + 1 <= 50
    seen.add((pair, row["url"]))
    last[pair] = int(row["rank"])
"""


def submitting(people: int) -> Iterable[Case]:
    setup = f"""
        import numpy as np, pandas as pd
        from ltr.trec.runs import write_run
        from ltr.trec.submissions import write_submission
        person, context, rank = np.indices(({people}, 50, 50)).reshape(3, -1)
        venue = context * 400 + (person + rank * 7) % 400
        def column(form, codes):
            return pd.Index([form.format(n) for n in range(codes.max() + 1)]).take(codes)
        rows = pd.DataFrame({{
            "profile": person, "context": context, "rank": rank + 1, "score": 1 / (rank + 1),
            "title": column("Venue {{}}", venue), "url": column("http://example.org/{{}}", venue),
            "description": column("Venue {{}}, " + "a generated place to visit. " * 6, venue)}})
        rows["query_id"] = rows.profile.astype(str) + "-" + rows.context.astype(str)
        rows["doc_id"] = column("venue-{{}}", venue)"""
    size = f"{people * 2500:,} rows"
    lines = "rows.assign(q='Q0', t='run')[['query_id', 'q', 'doc_id', 'rank', 'score', 't']]"
    yield Case(
        f"Write a TREC run: {size}",
        "python",
        timed(setup, "write_run('written.run', [rows], 'run')"),
        {"pandas": timed(setup, f"{lines}.to_csv('peer.run', sep=' ', header=False, index=False)")},
    )
    table = "rows.drop(columns=['score', 'query_id', 'doc_id']).assign(groupid='g', runid='r')"
    yield Case(
        f"Check and write a 2013 submission: {size}",
        "python",
        timed(setup, "write_submission('submission.csv', rows, '2013', 'group', 'run')"),
        {"pandas, unchecked": timed(setup, f"{table}.to_csv('peer.csv', index=False)")},
    )
    yield Case(
        f"Validate a 2013 submission: {size}",
        "command",
        program("ltr", "validate", "submission.csv"),
        {"a csv loop": script(_CHECK_BY_ROW)},
    )


def cases(work: Path, large: bool) -> Iterable[Case]:
    if large:
        yield from scoring(work, 1000, 3)
        yield from scoring(work, 10_000, 1)
        yield from comparing(work, 2000, 100, 5)
        yield from submitting(562)
    else:
        yield from scoring(work, 50, 3)
        yield from comparing(work, 200, 30, 10)
        yield from submitting(56)
