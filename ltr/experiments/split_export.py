"""Write a protocol's training, validation and test parts, for models that are trained elsewhere."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from ltr.components.world import Audience, World
from ltr.core.errors import InputError
from ltr.core.files import StrPath, check_new_folder, new_folder, write_text
from ltr.core.settings import Setting
from ltr.core.tables.files import write_table
from ltr.data.dataset import Dataset
from ltr.data.ids import is_in
from ltr.data.layouts.recbole import write_recbole
from ltr.data.protocols.held_out_venues import answers
from ltr.data.protocols.protocol import BOOKKEEPING
from ltr.experiments.study import DatasetLike, open_study
from ltr.trec.qrels import write_qrels

_SIDE_TABLES = ("venues", "friends", "reviews", "ratings", "likes", "dislikes")
_ABOUT = """{task}

{notes}

train.{kind}, valid.{kind}   the training part; a system may learn from both
test_requests.{kind}   what a system is told, and `barred`, the venues that it may not offer
{history}test.{kind}, qrels/test.qrels   the answers, for scoring alone
recbole/   the same parts as RecBole's atomic files, with their settings

Give the run's queries the `query_id` of test_requests.{kind}. To score it beside ltr's systems, run
`ltr experiment` with the dataset and options that `ltr split` had, and `--run FILE`.
"""
_HISTORY = "test_history.{kind}   the person's check-ins that each request may see, oldest first\n"


@dataclass(frozen=True)
class _Parts:
    """Rows of `user_id, venue_id`. Those of `test` and `history` also have a `query_id`."""

    train: pd.DataFrame
    valid: pd.DataFrame
    test: pd.DataFrame
    history: pd.DataFrame | None = None


def write_split(
    source: DatasetLike, folder: StrPath, format: str = "csv", **settings: Setting
) -> dict[str, int]:
    """Write a protocol's parts as tables and as RecBole's files, with just what a system may see.

    Parameters
    ----------
    source
        A dataset's name or folder, an experiment file, a Dataset or a Study.
    folder
        A new folder. Its README.txt says what each file is.
    format
        That of the tables: `csv`, `tsv`, `jsonl` or `parquet`.
    **settings
        As for `run_experiment`. The protocol must have one fixed split.

    Returns
    -------
    dict
        The number of rows in `train`, `valid` and `test`.

    Examples
    --------
    >>> ltr.write_split("demo", "parts", protocol="last-checkin")  # doctest: +SKIP
    """
    check_new_folder(Path(folder))
    study = open_study(source, **settings)
    protocol = study.protocol
    if not (protocol.fixed_split and protocol.predicts_visits):
        raise InputError(
            f"the protocol {protocol.name} has no fixed split of visits to write; name one that "
            "has, as --protocol last-checkin, trajectories, new-venues or out-of-town"
        )
    data = study.dataset
    tested = protocol.to_rank(data)
    if protocol.predicts_next_venue:
        parts = _of_checkins(tested, World(data, study.settings.features))
    else:
        parts = _of_visits(data)
    rows = {"train": parts.train, "valid": parts.valid, "test": parts.test}
    tables = rows | {name: getattr(data, name) for name in _SIDE_TABLES}
    tables |= {"test_requests": _requests(tested), "test_history": parts.history}
    about = _ABOUT.format(
        task=protocol.task,
        notes="\n".join(data.notes),
        kind=format,
        history=_HISTORY.format(kind=format) * (parts.history is not None),
    )
    with new_folder(folder) as draft:
        for name, table in tables.items():
            if table is not None:
                write_table(draft / f"{name}.{format}", _without_empty_columns(table))
        qrels = parts.test[["query_id"]].assign(doc_id=parts.test["venue_id"], relevance=1.0)
        write_qrels(draft / "qrels" / "test.qrels", qrels)
        write_recbole(draft / "recbole", study.name, rows, data.venues, parts.history)
        write_text(draft / "README.txt", about)
    return {name: len(table) for name, table in rows.items()}


def _of_visits(data: Dataset) -> _Parts:
    """What ltr's rankers learn to find is the validation part."""
    visits = data.protocol.training_view(data).visits
    assert visits is not None
    return _Parts(visits, answers(data, "train").drop(columns="query_id"), answers(data, "test"))


def _of_checkins(tested: Dataset, world: World) -> _Parts:
    """Each person's last training check-in is for validation, if they have another."""
    checkins, audience = tested.checkins, Audience(world, tested)
    assert checkins is not None
    person = checkins["user_id"]
    is_valid = ~person.duplicated(keep="last") & person.duplicated()
    ids = tested.requests["query_id"]
    history = pd.concat([audience.history(row) for row in range(len(ids))], keys=ids)
    history = history.droplevel(1).reset_index()
    # Where the time is not told, a request is made at the very moment of its present check-in.
    present = tested.requests[tested.requests["arrived"] >= tested.requests["time"]]
    history = pd.concat([history, present[history.columns]]).sort_values("query_id", kind="stable")
    return _Parts(checkins[~is_valid], checkins[is_valid], answers(tested, "test"), history)


def _requests(tested: Dataset) -> pd.DataFrame:
    """The test requests, with every venue that each may not offer in `barred`."""
    requests = tested.requests.drop(columns=[*BOOKKEEPING], errors="ignore")
    if not tested.protocol.bars_visited_venues:
        return requests
    assert tested.visits is not None
    own = tested.visits[is_in(tested.visits["user_id"], requests["user_id"])]
    visited = requests["user_id"].map(own.groupby("user_id")["venue_id"].agg("|".join))
    also = tested.requests.get("barred", pd.Series(np.nan, requests.index))
    both = visited.astype(object).fillna("") + "|" + also.astype(object).fillna("")
    return requests.assign(barred=both.str.strip("|"))


def _without_empty_columns(table: pd.DataFrame) -> pd.DataFrame:
    """A venues table must have `name`, even if it is empty."""
    return table.loc[:, table.notna().any() | (table.columns == "name") | table.empty]
