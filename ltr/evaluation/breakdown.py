"""Results by groups of requests, and against the median of a field of runs (Jiang et al., 5.2)."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ltr.core.arrays import Floats, Ints
from ltr.core.errors import InputError, did_you_mean
from ltr.core.schema import REQUESTS, plain_name
from ltr.core.sheet import Sheet
from ltr.evaluation.evaluator import natural
from ltr.evaluation.results import Evaluation
from ltr.evaluation.significance import DECIMALS

_UNKNOWN = "unknown"

Groups = dict[str, Ints]
"""The positions, among an evaluation's queries, of each group's members."""


def group_requests(evaluation: Evaluation, by: str, requests: Any = None) -> Groups:
    """Group the judged queries by `request`, `person`, `context` or a column of `requests`.

    `population:50000,100000` cuts a column of numbers at those values.
    """
    name, _, edges = by.partition(":")
    values = _values(evaluation, name, requests)
    if values is None:
        if requests is None:
            raise InputError(f"grouping by {name} needs the requests; give them with --requests")
        columns = ["request", "person", *map(str, requests.columns)]
        raise InputError(f"the requests have no column '{name}'; {did_you_mean(name, columns)}")
    cells = [values.get(query) for query in evaluation.query_ids]
    if edges:
        labels, order = _bands(cells, edges, name)
    else:
        labels = [_UNKNOWN if cell is None else _text(cell) for cell in cells]
        order = sorted(set(labels) - {_UNKNOWN}, key=natural)
    members: dict[str, list[int]] = {label: [] for label in [*order, _UNKNOWN]}
    for position, label in enumerate(labels):
        members[label].append(position)
    return {label: np.array(rows) for label, rows in members.items() if rows}


def _values(evaluation: Evaluation, name: str, requests: Any) -> Mapping[str, Any] | None:
    if name == "request":
        return {query: query for query in evaluation.query_ids}
    if name == "person" and evaluation.people:
        return evaluation.people
    if name == "context" and evaluation.contexts:
        return evaluation.contexts
    columns = {} if requests is None else {plain_name(str(c)): c for c in requests.columns}
    proper = [column.name for column in REQUESTS.match([name]).values()]
    for wanted in [name, *proper, *(["context_id", "city"] if name == "context" else [])]:
        if (column := columns.get(plain_name(wanted))) is not None:
            known = requests[requests[column].notna()]
            return dict(zip(map(str, known["query_id"]), known[column], strict=True)) or None
    return None


def _text(cell: Any) -> str:
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def _bands(cells: Sequence[Any], edges: str, name: str) -> tuple[list[str], list[str]]:
    from ltr.core.cells import CellError, parse_cells
    from ltr.runs.columns import texts, to_numpy

    written = [*edges.split(","), *("" if cell is None else str(cell) for cell in cells)]
    try:
        parsed = to_numpy(parse_cells(texts(written), "number"), np.nan)
    except CellError as error:
        raise InputError(
            f"cannot cut {name} into bands: '{written[error.index]}' {error}"
        ) from None
    cuts, numbers = np.split(parsed, [len(written) - len(cells)])
    if not (np.diff(cuts, prepend=-np.inf) > 0).all():
        raise InputError(f"give the cuts in ascending order, as {name}:50000,100000")
    ends = [f"{cut:,.15g}" for cut in cuts]
    bands = [f"up to {ends[0]}"] + [f"over {end}" for end in ends]
    bands[1:-1] = [f"{band}, up to {end}" for band, end in zip(bands[1:-1], ends[1:], strict=True)]
    places = np.where(np.isnan(numbers), len(bands), np.searchsorted(cuts, numbers))
    return [[*bands, _UNKNOWN][place] for place in places], bands


def breakdown(evaluation: Evaluation, by: str, requests: Any = None) -> Sheet:
    """Each system's means within each group of requests."""
    rows = []
    for label, members in group_requests(evaluation, by, requests).items():
        part = evaluation.at(members)
        rows += [
            {by.partition(":")[0]: label, "requests": len(members), "system": system} | means
            for system, means in part.means().items()
        ]
    return Sheet(
        f"By {by.partition(':')[0]}", rows, formats=dict.fromkeys(evaluation.counts, ".0f")
    )


def against_median(
    evaluation: Evaluation,
    field: Evaluation | None = None,
    by: str | None = None,
    requests: Any = None,
) -> Sheet:
    """How often each system is above, at or below the field's median, and level with its best.

    The median and the best are taken on each request. Without `by`, requests, people and contexts
    are counted, the last two by their means. With it, the requests of each group are counted.
    The field is the evaluation's own systems unless given; it must rest on the same judgments.
    """
    field = field or evaluation
    if list(field.query_ids) != list(evaluation.query_ids):
        raise InputError("the runs and the field must be scored on the same judgments")
    if len(field.systems) < 2:
        raise InputError("a median needs a field of two runs or more")
    heading = by.partition(":")[0] if by else "per"
    if by:
        units = {
            label: [[m] for m in members]
            for label, members in group_requests(evaluation, by, requests).items()
        }
    else:
        known = [u for u in ("request", "person", "context") if _values(evaluation, u, requests)]
        groups = {unit: group_requests(evaluation, unit, requests) for unit in known}
        units = {u: [g for label, g in groups[u].items() if label != _UNKNOWN] for u in known}
    rows = []
    for measure in evaluation.measures:
        others = np.ma.masked_invalid([field.values(system, measure) for system in field.systems])
        median, best = np.ma.median(others, 0).filled(np.nan), others.max(0).filled(np.nan)
        for system in evaluation.systems:
            columns = np.c_[evaluation.values(system, measure), median, best]
            rows += [
                {"measure": measure, "system": system, heading: label} | _standing(columns, members)
                for label, members in units.items()
            ]
    note = f"The field has {len(field.systems)} runs. 'best': level with its best, or above."
    title = "Against the median" + (f", by {heading}" if by else "")
    return Sheet(title, rows, [note], {"Δ": "+.4f"})


def _standing(columns: Floats, units: Sequence[Any]) -> dict[str, Any]:
    """`columns` are the system's, the median and the best value; each unit is a list of rows."""
    rows, unit = np.concatenate(units), np.repeat(np.arange(len(units)), list(map(len, units)))
    known = ~np.isnan(columns[rows]).any(1)
    if not known.any():
        return {"count": 0}
    unit = np.unique(unit[known], return_inverse=True)[1]
    own, median, best = (np.bincount(unit, c) / np.bincount(unit) for c in columns[rows[known]].T)
    lead = np.round(own - median, DECIMALS)
    return {
        "count": len(own),
        "mean": float(own.mean()),
        "median": float(median.mean()),
        "Δ": float(lead.mean()),
        "above": int((lead > 0).sum()),
        "at": int((lead == 0).sum()),
        "below": int((lead < 0).sum()),
        "best": int((np.round(own - best, DECIMALS) >= 0).sum()),
    }
