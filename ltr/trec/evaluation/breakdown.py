"""Results by groups of requests, and against the median of a field of runs (Jiang et al., 5.2)."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from ltr.core.arrays import Floats, Ints
from ltr.core.errors import InputError, did_you_mean
from ltr.core.tables.cells import CellError, parse_cells
from ltr.core.tables.files import as_table
from ltr.core.tables.inputs import TableSource
from ltr.core.tables.results import ResultSheet
from ltr.core.tables.schema import REQUESTS, Column, Schema, plain_name
from ltr.trec.columns import texts, to_numpy
from ltr.trec.evaluation.beyond import family_of, lower_is_better
from ltr.trec.evaluation.evaluator import natural
from ltr.trec.evaluation.results import Evaluation
from ltr.trec.evaluation.significance import DECIMALS
from ltr.trec.problems import some

UNKNOWN = "unknown"
ANY_REQUESTS = replace(
    REQUESTS,
    columns=(REQUESTS.columns[0], *(replace(c, required=False) for c in REQUESTS.columns[1:])),
)
"""Requests, of which only the ids need be known."""
_CONTEXTS = Schema(
    "contexts", (Column("context", "id", True, ("context_id", "id", "city")),), key=("context",)
)

Facets = dict[str, Mapping[str, object]]
"""What requests can be grouped by: `{"season": {query_id: "summer"}}`. Unknowns are left out."""


def facets_of(
    evaluation: Evaluation, requests: TableSource | None = None, contexts: TableSource | None = None
) -> Facets:
    """`request`, `person`, `context`, and the columns of tables of requests and of contexts.

    A request's context is that of its judgments in 2013 and 2014; else its `context` or `city`.
    """
    columns = {} if requests is None else _columns(requests, ANY_REQUESTS)
    places = (
        values for name, values in columns.items() if plain_name(name) in ("context", "contextid")
    )
    context = evaluation.contexts or next(places, None) or columns.get("city")
    if contexts is not None:
        if not context:
            raise InputError("a table of contexts needs requests with a context or city column")
        keys = {query: _text(value).casefold() for query, value in context.items()}
        for name, values in _columns(contexts, _CONTEXTS).items():
            folded = {key.casefold(): value for key, value in values.items()}
            columns[name] = {query: folded[key] for query, key in keys.items() if key in folded}
            if name == "context" and not columns[name]:
                both = f"{some(list(values))}, and the requests' {some(sorted(set(keys.values())))}"
                raise InputError(f"no context matches: the table's are {both}; name them alike")
    basic = {
        "request": {query: query for query in evaluation.query_ids},
        "person": evaluation.people or columns.get("user_id"),
        "context": context,
    }
    return {name: values for name, values in (columns | basic).items() if values}


def _columns(source: TableSource, schema: Schema) -> Facets:
    table = as_table(source, schema)
    keys = table[schema.key[0]].to_pylist()
    return {
        name: {k: v for k, v in zip(keys, table[name].to_pylist(), strict=True) if v is not None}
        for name in table.column_names
    }


def group_requests(evaluation: Evaluation, by: str, facets: Facets) -> dict[str, Ints]:
    """The positions of each group's queries. `age:30,50` cuts a facet's numbers at those values."""
    name, _, cuts = by.partition(":")
    proper = [column.name for column in REQUESTS.match([name]).values()]
    named = {plain_name(facet): values for facet, values in facets.items()}
    values = next(filter(None, (named.get(plain_name(n)) for n in [name, *proper])), None)
    if values is None:
        hint = did_you_mean(name, facets) if len(facets) > 1 else "give the requests (--requests)"
        raise InputError(f"cannot group by '{name}', which no request has; {hint}")
    cells = [values.get(query) for query in evaluation.query_ids]
    if cuts:
        labels, order = _bands(cells, cuts, name)
    else:
        labels = [UNKNOWN if cell is None else _text(cell) for cell in cells]
        order = sorted(set(labels) - {UNKNOWN}, key=natural)
    members: dict[str, list[int]] = {label: [] for label in [*order, UNKNOWN]}
    for position, label in enumerate(labels):
        members[label].append(position)
    return {label: np.array(rows) for label, rows in members.items() if rows}


def _text(cell: object) -> str:
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def _bands(cells: Sequence[object], edges: str, name: str) -> tuple[list[str], list[str]]:
    """Each cell's band, and the bands in order."""
    cuts = _numbers(edges.split(","), name)
    if not (np.diff(cuts, prepend=-np.inf) > 0).all():
        raise InputError(f"give the cuts in ascending order, as {name}:50000,100000")
    numbers = _numbers(["" if cell is None else str(cell) for cell in cells], name)
    ends = [f"{cut:,.15g}" for cut in cuts]
    middle = (f"over {low}, up to {high}" for low, high in pairwise(ends))
    bands = [f"up to {ends[0]}", *middle, f"over {ends[-1]}"]
    places = np.where(np.isnan(numbers), len(bands), np.searchsorted(cuts, numbers))
    return [[*bands, UNKNOWN][place] for place in places], bands


def _numbers(cells: list[str], name: str) -> Floats:
    # Two marks in one number, as in 1,619,000, show that the column's commas group thousands.
    grouped = any(cell.count(",") > 1 for cell in cells)
    try:
        return to_numpy(parse_cells(texts(cells), "count" if grouped else "number"), np.nan)
    except CellError as error:
        raise InputError(f"cannot cut {name} into bands: '{cells[error.index]}' {error}") from None


def breakdown(
    evaluation: Evaluation,
    by: str,
    requests: TableSource | None = None,
    contexts: TableSource | None = None,
) -> ResultSheet:
    """Each system's means within each group of requests.

    `by` is `person`, `context`, or a column of the table of `requests` or of `contexts`.
    `population:50000,100000` cuts a column of numbers into bands.
    """
    heading = by.partition(":")[0]
    groups = group_requests(evaluation, by, facets_of(evaluation, requests, contexts))
    rows = [
        {_column(heading): label, "requests": len(members), "system": system} | means
        for label, members in groups.items()
        for system, means in evaluation.at(members).means().items()
    ]
    return ResultSheet(f"By {heading}", rows, formats=evaluation.formats)


def against_median(
    evaluation: Evaluation,
    field: Evaluation | None = None,
    by: str | None = None,
    requests: TableSource | None = None,
    contexts: TableSource | None = None,
) -> ResultSheet:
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
    facets = facets_of(evaluation, requests, contexts)
    heading = by.partition(":")[0] if by else "per"
    units: dict[str, tuple[Ints, Ints]]
    if by:
        groups = group_requests(evaluation, by, facets)
        units = {label: (rows, np.arange(len(rows))) for label, rows in groups.items()}
    else:
        units = {
            unit: _units(
                [g for k, g in group_requests(evaluation, unit, facets).items() if k != UNKNOWN]
            )
            for unit in ("request", "person", "context")
            if unit in facets
        }
    table = []
    for measure in (m for m in evaluation.measures if family_of(m) != "Coverage"):
        sign = -1 if lower_is_better(measure) else 1
        others = [field.values(system, measure) for system in field.systems]
        with warnings.catch_warnings(action="ignore"):  # a topic that no run answers stays NaN
            median = np.nanmedian(others, 0)
            best = sign * np.nanmax(sign * np.array(others), 0)
        for system in evaluation.systems:
            columns = np.c_[evaluation.values(system, measure), median, best]
            table += [
                {"measure": measure, "system": system, _column(heading): label}
                | _standing(columns[rows], unit, sign)
                for label, (rows, unit) in units.items()
            ]
    note = f"The field has {len(field.systems)} runs. 'best': level with its best, or above."
    title = "Against the median" + (f", by {heading}" if by else "")
    return ResultSheet(title, table, [note], {"Δ": "+.4f"})


def _column(heading: str) -> str:
    taken = ("requests", "system", "measure", "count", "mean", "median", "best")
    return f"by {heading}" if heading in taken else heading


def _units(groups: Sequence[Ints]) -> tuple[Ints, Ints]:
    """The groups' rows, and the number of each row's group."""
    rows = np.concatenate([np.empty(0, int), *groups])
    return rows, np.repeat(np.arange(len(groups)), [len(group) for group in groups])


def _standing(columns: Floats, units: Ints, sign: int) -> dict[str, object]:
    """How a system compares with the field, counted in `units`: requests, people or contexts.

    `columns` hold the system's, the median and the best value of each request. `sign` is -1 if the
    best is the lowest.
    """
    known = ~np.isnan(columns).any(1)
    if not known.any():
        return {"count": 0}
    units = np.unique(units[known], return_inverse=True)[1]
    own, median, best = (np.bincount(units, c) / np.bincount(units) for c in columns[known].T)
    lead = np.round(own - median, DECIMALS)
    return {
        "count": len(own),
        "mean": float(own.mean()),
        "median": float(median.mean()),
        "Δ": float(lead.mean()),
        "above": int((lead > 0).sum()),
        "at": int((lead == 0).sum()),
        "below": int((lead < 0).sum()),
        "best": int((np.round(sign * (own - best), DECIMALS) >= 0).sum()),
    }
