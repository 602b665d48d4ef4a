"""Export a user study as a folder that `ltr experiment` reads.

A request's candidates are its judged venues and no others. Each pooled system's best venues are
among them, and no learner is taught that a venue is bad because nobody saw it.
"""

import shutil
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import quote

import pandas as pd

from ltr.core.errors import InputError
from ltr.core.files import StrPath, check_new_folder, new_folder
from ltr.core.settings import Setting
from ltr.core.tables.files import write_table
from ltr.core.tables.results import ResultSheet, ShownAsSheet
from ltr.data.assembly import make_dataset
from ltr.data.dataset import Dataset
from ltr.data.folders import write_dataset
from ltr.experiments.study import DatasetLike, Study, open_study
from ltr.rankers.ranker import as_run
from ltr.rankers.systems import SYSTEMS
from ltr.suggest.directory import credits_of
from ltr.suggest.suggesting import open_city
from ltr.trec.evaluation.scoring import Evaluation, evaluate
from ltr.trec.runs import write_run
from ltr.web.userstudy.judging import open_store
from ltr.web.userstudy.participation import participation, requests_of
from ltr.web.userstudy.pooling import evident_depth
from ltr.web.userstudy.store import JudgmentStore, Participant, Pool, Record

RUNS = "pooled-runs"
MEASURES = ("nDCG@10", "P@10")
_KEPT_TABLES = ("checkins", "attendance", "visits", "friends", "dislikes", "appropriateness")
_ID_COLUMNS = ("venue_id", "doc_id")


@dataclass(frozen=True, repr=False)
class Export(ShownAsSheet):
    """What was written. Print it for the paper's Tables 3 and 4."""

    folder: Path
    dataset: Dataset
    participation: ResultSheet
    evaluation: Evaluation | None
    """Of the rankings as they were judged, for the systems that took part in every pool."""

    def sheets(self) -> list[ResultSheet]:
        scores = [self.evaluation.sheet("The systems as judged")] if self.evaluation else []
        *first, last = self.participation, *scores
        return [*first, replace(last, notes=[*last.notes, *self.dataset.notes])]

    def sheet(self) -> ResultSheet:
        return self.sheets()[-1]

    def __str__(self) -> str:
        return "\n".join(map(str, self.sheets()))


def export_judgments(
    source: DatasetLike,
    folder: StrPath,
    *,
    store: StrPath | None = None,
    unfinished: bool = False,
    **changes: Setting,
) -> Export:
    """Save what people judged on `ltr serve`'s page as a dataset, for `ltr experiment` to read.

    Parameters
    ----------
    source
        What was served: a known name, a folder, an experiment file, a Dataset or a Study.
    folder
        A new or empty folder. It gets the tables, `pooled-runs/` and the study's log in `study/`.
    store
        The file of judgments, if the server was given one with `--store`.
    unfinished
        Keep the judged part of unfinished pools, which is sound for training. By default they are
        left out, as they would mark a system down for venues that nobody saw.
    **changes
        Settings, as in `ltr.open_study`.

    Returns
    -------
    Export
        Print it for who took part and how the systems scored. It has the `.dataset` too.

    Examples
    --------
    >>> import ltr
    >>> print(ltr.export_judgments("demo", "my-study"))  # doctest: +SKIP
    """
    folder = Path(folder)
    check_new_folder(folder)
    study = open_city(source, **changes)
    judgments = open_store(study.loaded, store)
    people, everything = judgments.everything()
    pools = _chosen(everything, unfinished, judgments)
    dataset = _judged_dataset(study.loaded, people, pools, judgments.venues())
    runs = _pooled_runs(pools)
    whole = {name: run for name, run in runs.items() if all(name in p.rankings for p in pools)}
    again = open_study(dataset, data_dir=study.settings.data)
    notes = _notes(everything, pools, [*runs], [*whole], _departing(again, whole))
    dataset = replace(dataset, notes=(*credits_of(study.loaded), *dataset.notes, *notes))
    table = participation(pools, sum(len(pool.grades) for pool in pools))

    with new_folder(folder) as draft:
        write_dataset(dataset, draft)
        for name, run in runs.items():
            write_run(
                draft / RUNS / ("" if name in whole else "partial") / f"{name}.run", [run], name
            )
        table.save(draft / "study" / "participation.csv")
        write_table(draft / "study" / "judgments.csv", _judgment_log(everything))
        if comments := [
            {"query_id": p.query_id, "comment": p.comment} for p in everything if p.comment
        ]:
            write_table(draft / "study" / "comments.csv", pd.DataFrame(comments))
    judges = {pool.query_id: pool.user_id for pool in pools}
    assert dataset.qrels is not None
    scored = evaluate(dataset.qrels, whole, MEASURES, people=judges) if whole else None
    return Export(folder, dataset, table, scored)


def zipped_export(source: Study, store: StrPath, unfinished: bool = False) -> bytes:
    """The folder of `export_judgments` as a zip file."""
    with TemporaryDirectory() as scratch:
        folder = Path(scratch, f"{source.name}-study")
        export_judgments(source, folder, store=store, unfinished=unfinished)
        return Path(shutil.make_archive(str(folder), "zip", scratch, folder.name)).read_bytes()


def _chosen(pools: Sequence[Pool], unfinished: bool, store: JudgmentStore) -> list[Pool]:
    if chosen := [pool for pool in pools if pool.finished or (unfinished and pool.grades)]:
        return chosen
    if judged := sum(len(pool.grades) for pool in pools):
        raise InputError(
            f"no pool is finished; judge one to its end, or export the {judged:,} judgments "
            "so far with --unfinished"
        )
    raise InputError(
        f"{store.path.name} has no judgments; make some on the Judge page of `ltr serve`, or name "
        "their file with --store"
    )


def _departing(study: Study, runs: Mapping[str, pd.DataFrame]) -> list[str]:
    """The systems whose order, worked out afresh from the export, is not the one judged."""
    trainer, table, keys = study.trainer(), study.table, ["query_id", "doc_id", "rank"]

    def repeats(name: str) -> bool:
        system = SYSTEMS.get(name)
        if not system or system.learn or system.recommender or trainer.lacking(name, table.names):
            return False
        again = as_run(table, trainer.fixed(name, table.names).score(table), study.settings.seed)
        return len(runs[name][keys].merge(again[keys])) == len(runs[name])

    return [name for name in runs if not repeats(name)]


def _notes(
    everything: Sequence[Pool],
    pools: Sequence[Pool],
    systems: Sequence[str],
    whole: Sequence[str],
    departing: Sequence[str],
) -> Iterator[str]:
    yield (
        f"The candidates are the judged pools of {', '.join(systems)}. Any other system only "
        "reorders a pool, so its scores do not tell how it would rank the whole city."
    )
    if departing:
        yield (
            f"An experiment does not repeat the judged order of {', '.join(departing)}; "
            f"for that, score the files in {RUNS}/."
        )
    if partial := [name for name in systems if name not in whole]:
        yield f"In only some of the pools, and so in {RUNS}/partial/: {', '.join(partial)}."
    depths = Counter(filter(None, (evident_depth(pool.rankings) for pool in pools)))
    if len(depths) > 1:
        counts = ", ".join(f"{count:,} of depth {depth}" for depth, count in sorted(depths.items()))
        yield f"The pools differ ({counts}); compare systems only down to rank {min(depths)}."
    if kept := sum(not pool.finished for pool in pools):
        yield f"Unfinished pools, whose unjudged venues are taken out of every ranking: {kept:,}."
    elif left := sum(not pool.finished and bool(pool.grades) for pool in everything):
        yield f"Unfinished pools, which are left out (--unfinished keeps them): {left:,}."
    if len({pool.user_id for pool in pools}) < 2:
        yield "One person judged. That will do for `ltr train`; `ltr experiment` needs two or more."


def _judged_dataset(
    source: Dataset, people: Sequence[Participant], pools: Sequence[Pool], shown: Sequence[Record]
) -> Dataset:
    """The source's venues and past, with the study's requests and judgments in place of its own."""
    judges = {pool.user_id for pool in pools}
    people = [person for person in people if person.user_id in judges]
    qrels = pd.DataFrame(
        [(pool.query_id, *judgment) for pool in pools for judgment in pool.grades.items()],
        columns=["query_id", "doc_id", "relevance"],
    )
    known = set(source.venues["venue_id"])
    gone = [venue for venue in shown if venue["venue_id"] not in known]
    reviews = [
        {"venue_id": venue["venue_id"], "text": text}
        for venue in gone
        for text in venue.pop("reviews", ())
    ]
    likes = [{"user_id": p.user_id, "title": title} for p in people for title in p.likes]
    ratings = [
        {"user_id": person.user_id, "venue_id": venue, "rating": rating}
        for person in people
        for venue, rating in person.ratings.items()
    ]
    tables = {
        "venues": _extended(source.venues, gone),
        "requests": requests_of(pools),
        "likes": _extended(source.likes, likes),
        "ratings": _extended(source.ratings, ratings),
        "reviews": _extended(source.reviews, reviews),
        "candidates": qrels[["query_id", "doc_id"]],
        "qrels": qrels,
        **{name: getattr(source, name) for name in _KEPT_TABLES},
    }
    tables = {name: _for_trec(table) for name, table in tables.items() if table is not None}
    notes = [f"Venues that the source no longer has, kept as they were shown: {len(gone):,}."]
    dataset = make_dataset(
        source.name,
        timezone=source.timezone,
        own_clocks=source.own_clocks,
        notes=notes if gone else [],
        declare=["ratings.scale=0-4", *(f"{name}.exact_ids=true" for name in tables)],
        **tables,
    )
    return replace(dataset, generated=source.generated)


def _pooled_runs(pools: Sequence[Pool]) -> dict[str, pd.DataFrame]:
    """Each system's rankings as they were pooled, less any venue that is not judged yet."""
    rows: dict[str, list[tuple[str, str, int, float]]] = {}
    for pool in pools:
        grades = pool.grades
        for system, ranking in pool.rankings.items():
            judged = enumerate(filter(grades.__contains__, ranking), 1)
            rows.setdefault(system, []).extend((pool.query_id, v, r, -float(r)) for r, v in judged)
    columns = ["query_id", "doc_id", "rank", "score"]
    return {
        name: _for_trec(pd.DataFrame(run, columns=columns)) for name, run in rows.items() if run
    }


def _judgment_log(pools: Sequence[Pool]) -> pd.DataFrame:
    """Every judgment, those of unfinished pools too, with its place in the order shown."""
    rows = [
        (pool.query_id, pool.user_id, position, *judgment, pool.finished)
        for pool in pools
        for position, judgment in enumerate(pool.judgments, 1)
        if judgment.grade is not None
    ]
    columns = ["query_id", "user_id", "position", "doc_id", "relevance", "judged_at", "finished"]
    return _for_trec(pd.DataFrame(rows, columns=columns))


def _extended(table: pd.DataFrame | None, rows: list[dict[str, Any]]) -> pd.DataFrame | None:
    return pd.concat([table, pd.DataFrame(rows)], ignore_index=True) if rows else table


def _for_trec(table: pd.DataFrame) -> pd.DataFrame:
    """Qrels and runs are split on white space, so in an id it is spelt as in a URL."""
    columns = {name: table[name].astype(str) for name in _ID_COLUMNS if name in table}
    spaced = {name: ids for name, ids in columns.items() if ids.str.contains("[\0- ]").any()}
    escapes = {code: quote(chr(code)) for code in range(ord(" ") + 1)}
    return table.assign(**{name: ids.str.translate(escapes) for name, ids in spaced.items()})
