"""LETOR and SVMlight files, `label qid:Q 1:value 2:value … # docid = D`, and folders of them."""

from __future__ import annotations

import json
import mmap
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import ArrayLike, NDArray

from ltr.core.arrays import Ints
from ltr.core.errors import InputError
from ltr.core.files import StrPath, iter_line_blocks, iter_lines, output
from ltr.core.jsonfiles import parse_json
from ltr.core.parallel import parallel_map
from ltr.core.tables.inputs import TableSource
from ltr.data.layouts.listing import Contents, Listing
from ltr.trec.qrels import read_qrels

MAX_CELLS = 2_000_000_000

_KEYS = ["query_id", "doc_id"]
_NAMES_LINE = "# ltr features, version 1: "  # our own files name their features in a JSON list
_WRITTEN_CELLS = 1 << 20
MAX_FEATURES = 10_000

_FORM = "expected 'label qid:Q 1:value 2:value …', with finite numbers and rising feature numbers"
_DOC = re.compile(rb"docid\s*=\s*(\S+)(?:\s+query\s*=\s*(\S+)\s*$)?|^\s*(\S+)\s*$")
_LARGEST_DOUBLE = re.compile(rb"-?1\.797693\d*[eE]\+?308")  # Istella's mark of a missing value
_ONE_PAIR_A_LINE = bytes.maketrans(b" \t", b"\n\n")
_LETOR_FILES = r"(?!readme).*\.(txt|letor|svm|svmlight|libsvm|dat|train|test|vali|valid)"


def _is_letor(path: Path) -> bool:
    """Whether a file's first line of data has the form."""
    first = next((line for _, line in iter_lines(path) if not line.lstrip().startswith("#")), "")
    return bool(re.match(r"\s*\S+\s+(qid|\d+):", first))


def read_letor(*paths: StrPath) -> pd.DataFrame:
    """Read LETOR, SVMlight or LightGBM files as one table of features.

    A feature that a line leaves out is 0. A line that names no document gets the id `Q-N`, where N
    is its place among its query's lines.

    Parameters
    ----------
    *paths
        Files of lines like `2 qid:1 1:0.5 2:3 # docid = a`, plain or gzipped. LightGBM's have no
        `qid`: their queries are numbered by the group sizes in `FILE.query`.

    Returns
    -------
    DataFrame
        `query_id, doc_id, relevance` and a float32 column for each feature, sorted by id. Features
        are `f1`, `f2`, …, unless `write_letor` named them.

    Examples
    --------
    >>> import ltr
    >>> features = ltr.read_letor("Fold1/train.txt", "Fold1/vali.txt")  # doctest: +SKIP
    """
    return _read_parts(paths)[0]


def _read_parts(paths: Sequence[StrPath]) -> tuple[pd.DataFrame, pd.Series]:
    """`read_letor`, and for each of its rows the position in `paths` of the row's file."""
    blocks, count, width = [], 0, 0
    for block in parallel_map(_parse_block, _pieces(paths), "Reading LETOR files"):
        blocks.append(block)
        count, width = count + len(block.rows), max(width, block.values.shape[1])
        if count * width > MAX_CELLS:
            raise InputError(f"is over the limit of {MAX_CELLS:,} rows × features", block.path)
    if width < 2 and not any(block.from_zero for block in blocks):
        raise InputError("has no features; expected LETOR lines", paths[0] if paths else None)
    sizes = [len(block.rows) for block in blocks]
    sources = np.repeat([paths.index(block.path) for block in blocks], sizes)
    rows = _identify(_grouped(pa.concat_tables(block.rows for block in blocks), paths, sources))
    order = pc.sort_indices(rows, [(key, "ascending") for key in _KEYS]).to_numpy()
    rows = rows.take(order).to_pandas()
    part = sources[order]
    for row in np.flatnonzero((rows[_KEYS] == rows[_KEYS].shift()).all(axis=1))[:1]:
        query, doc, _, line = rows.iloc[row]
        message = f"query {query} has the document '{doc}' twice; give each line its own docid"
        raise InputError(message, paths[part[row]], line)
    first = 0 if any(block.from_zero for block in blocks) else 1
    # Each block is freed as it is copied into place, so the values are in memory only once.
    values = np.zeros((count, width - first), np.float32)
    for places in reversed(np.split(np.argsort(order), np.cumsum(sizes)[:-1])):
        block = blocks.pop()
        values[places, : block.values.shape[1] - first] = block.values[:, first:]
    frame = pd.DataFrame(values, columns=_names(paths, range(first, width)), copy=False)
    for position, name in enumerate([*_KEYS, "relevance"]):
        frame.insert(position, name, rows[name])
    return frame, pd.Series(part)


def _pieces(paths: Sequence[StrPath]) -> Iterator[tuple[StrPath, int, bytes]]:
    for path in paths:
        for line, text in iter_line_blocks(path):
            yield path, line, text.encode()


def _sizes_file(path: StrPath) -> Path | None:
    names = (f"{str(path).removesuffix('.gz')}.{end}" for end in ("query", "group"))
    return next(filter(Path.is_file, map(Path, names)), None)


def _grouped(rows: pa.Table, paths: Sequence[StrPath], sources: Ints) -> pa.Table:
    """The rows, with queries for the files that give them as group sizes."""
    if not rows["query_id"].null_count:
        return rows
    lacking, numbers, count = rows["query_id"].is_null().to_numpy(), np.zeros(len(rows), int), 0
    for source in np.unique(sources[lacking]):
        own, path = sources == source, paths[source]
        if not (file := _sizes_file(path)) or not lacking[own].all():
            remedy = f"add qid:Q after the label, or put the group sizes in {Path(path).name}.query"
            line = rows["line"][int((own & lacking).argmax())].as_py()
            raise InputError(f"the line names no query; {remedy}", path, line)
        sizes = []
        for line, text in iter_lines(file):
            if not re.fullmatch(r"\s*[0-9]{1,9}\s*", text):
                raise InputError(f"expected a group's size, not '{text[:60]}'", file, line)
            sizes.append(int(text))
        if sum(sizes) != own.sum():
            cause = (
                f"the sizes add up to {sum(sizes):,}, but {Path(path).name} has {own.sum():,} rows"
            )
            raise InputError(cause, file)
        numbers[own] = count + np.repeat(np.arange(1, len(sizes) + 1), sizes)
        count += len(sizes)
    made = pa.array(numbers).cast(pa.string())
    if not lacking.all():  # so that they differ from the other files' own
        made = pc.binary_join_element_wise("group", made, "")
    return rows.set_column(0, "query_id", pc.coalesce(rows["query_id"], made))


def _identify(rows: pa.Table) -> pa.Table:
    """RankLib's comments start with an id, which shows in that no query has one word twice."""
    words = rows.select(["query_id", "word"])
    rows = rows.drop_columns("word")
    if not rows["doc_id"].null_count:
        return rows
    if not words["word"].null_count and len(
        words.group_by(words.column_names).aggregate([])
    ) == len(words):
        return rows.set_column(1, "doc_id", pc.coalesce(rows["doc_id"], words["word"]))
    queries = rows["query_id"].to_pandas()
    places = pa.array(queries.groupby(queries).cumcount() + 1).cast(pa.string())
    # Padded, so that sorting by id moves few rows.
    made = pc.binary_join_element_wise(rows["query_id"], pc.utf8_lpad(places, 4, "0"), "-")
    return rows.set_column(1, "doc_id", pc.coalesce(rows["doc_id"], made))


def _names(paths: Sequence[StrPath], numbers: range) -> list[str]:
    """The names that the files give their features, or else f1, f2, …."""
    tops = [next(iter_lines(path), (0, ""))[1] for path in paths]
    named = [top.removeprefix(_NAMES_LINE) for top in tops if top.startswith(_NAMES_LINE)]
    if not named:
        return [f"f{number}" for number in numbers]
    names = parse_json(named[0], paths[0])
    if len(set(named)) > 1 or not isinstance(names, list) or len(names) != len(numbers):
        message = f"the first line of each file must name the same {len(numbers)} features"
        raise InputError(message, paths[0], 1)
    return [str(name) for name in names]


@dataclass(frozen=True)
class _Block:
    """Some lines of a file: `query_id, doc_id, relevance, line, word`, and their values."""

    path: StrPath
    rows: pa.Table
    values: NDArray[np.float32]
    """Feature N is in column N."""
    from_zero: bool
    """Whether a line has a feature 0, as scikit-learn's files do."""


def _parse_block(piece: tuple[StrPath, int, bytes]) -> _Block:
    """Parse a path's lines, given with the number of the first."""
    path, first, data = piece
    lines = (_LARGEST_DOUBLE.sub(b"NaN", data) if b"1.797693" in data else data).split(b"\n")
    try:
        return _parse_lines(path, first, lines)
    except ValueError:
        pass
    while len(lines) > 1:  # halve the block until the first bad line is left
        half = len(lines) // 2
        try:
            _parse_lines(path, first, lines[:half])
            first, lines = first + half, lines[half:]
        except ValueError:
            lines = lines[:half]
    raise InputError(
        f"{_FORM} up to {MAX_FEATURES:,}; found '{lines[0].decode()[:60]}'", path, first
    )


def _parse_lines(path: StrPath, first: int, lines: list[bytes]) -> _Block:
    """Python splits off each line's head and comment. Arrow reads the pairs as a CSV file."""
    heads, bodies = [], []
    for number, line in enumerate(lines, first):
        data, _, comment = line.partition(b"#")
        if not (fields := data.split(None, 2)):
            continue
        label, query, body = fields if len(fields) == 3 else (*fields, b"")
        if not query.startswith(b"qid:"):
            query, body = b"", b"%s %s" % (query, body)
        elif query == b"qid:":
            raise ValueError
        doc, own_query, alone = found.groups() if (found := _DOC.search(comment)) else (None,) * 3
        word = doc or alone or next(iter(comment.split(None, 1)), None)
        heads.append((own_query or query[4:] or None, doc or alone, float(label), number, word))
        bodies.append(body)
    types = {"query_id": "string", "doc_id": "string", "relevance": "float64", "line": "int64"}
    rows = pa.table(
        list(zip(*heads, strict=True)) or [()] * 5, schema=pa.schema(types | {"word": "string"})
    )
    text = b"\n".join([b"feature:value", *bodies, b""]).translate(_ONE_PAIR_A_LINE)
    pairs = pyarrow.csv.read_csv(
        pa.BufferReader(text),
        pyarrow.csv.ReadOptions(use_threads=False, block_size=1 << 17),  # fits the CPU cache
        pyarrow.csv.ParseOptions(delimiter=":", quote_char=False),
        pyarrow.csv.ConvertOptions(
            column_types={"feature": pa.uint16(), "value": pa.float32()}, null_values=[]
        ),
    )
    feature, value = (column.to_numpy() for column in pairs.columns)
    width = int(feature.max(initial=0))
    if width > MAX_FEATURES or np.isinf(value).any() or not np.isfinite(rows["relevance"]).all():
        raise ValueError
    # Zeros mapped from the system go back to it when freed; the allocator's would not.
    size = len(bodies) * (width + 1)
    zeros = mmap.mmap(-1, 4 * size + 4, access=mmap.ACCESS_COPY)
    values = np.frombuffer(zeros, np.float32, size).reshape(-1, width + 1)
    cell = (
        np.repeat(np.arange(len(bodies)) * (width + 1), [b.count(b":") for b in bodies]) + feature
    )
    if (cell[1:] <= cell[:-1]).any():
        raise ValueError
    values.ravel()[cell] = value
    return _Block(path, rows, values, not feature.all())


def read_letor_folder(listing: Listing) -> Contents | None:
    """LETOR's five parts or five folds keep their folds. Other files are pooled."""
    if set(listing.tables) - {"qrels"}:
        return None
    # Fold 1 tests on S5, fold 2 on S1, and so on.
    parts = [path for n in (5, 1, 2, 3, 4) for path in listing.peek(rf"S{n}\.txt")]
    folds = [path for n in range(1, 6) for path in listing.peek(r"test\.txt", f"Fold{n}")]
    official = next((paths for paths in (parts, folds) if len(paths) == 5), None)
    if not (paths := official or list(filter(_is_letor, listing.peek(_LETOR_FILES)))):
        return None
    listing.used += [*paths, *filter(None, map(_sizes_file, paths))]
    features, part = _read_parts(paths)
    labels = features[_KEYS].assign(relevance=features.pop("relevance"))
    requests = labels[["query_id"]].assign(user_id=labels["query_id"])
    requests = (requests.assign(fold=part) if official else requests).drop_duplicates()
    for row in requests.index[requests["query_id"].duplicated()][:1]:
        message = f"query {requests['query_id'][row]} is in the test sets of two folds; keep one"
        raise InputError(message, paths[part[row]])
    venues = pd.DataFrame({"venue_id": labels["doc_id"].unique(), "name": None})
    pooled = [f"The queries of {', '.join(path.name for path in paths)} are pooled."]
    return Contents(
        {"venues": venues, "requests": requests, "qrels": labels},
        notes=pooled if len(paths) > 1 and not official else [],
        fields={"features": features},  # checked and sorted already, and too large to copy
    )


def write_letor(
    path: StrPath, features: pd.DataFrame | Iterable[pd.DataFrame], qrels: TableSource | None = None
) -> None:
    """Write a table of features as a LETOR file, for RankLib, SVMrank and the like.

    Those tools need numbers as query ids, so queries are numbered. A comment keeps both real ids.

    Parameters
    ----------
    path
        The file to write. It is gzipped if its name ends in `.gz`.
    features
        `query_id, doc_id` and a column for each feature, or chunks of whole queries like that.
    qrels
        The judgments that give the labels; else a `relevance` column does. An unjudged pair is 0.

    Examples
    --------
    >>> import ltr
    >>> pairs = pd.DataFrame({"query_id": ["q"], "doc_id": "a", "relevance": 1, "bm25": 7.5})
    >>> ltr.write_letor("features.txt", pairs)  # doctest: +SKIP
    """
    judged = None if qrels is None else read_qrels(qrels).to_pandas().set_index(_KEYS)["relevance"]
    numbers: dict[str, int] = {}
    names: list[str] = []
    with output(path) as stream:
        for chunk in [features] if isinstance(features, pd.DataFrame) else features:
            if not numbers and len(chunk):
                names = [name for name in chunk if name not in (*_KEYS, "relevance")]
                stream.write(f"{_NAMES_LINE}{json.dumps(names)}\n".encode())
            chunk = chunk.astype(dict.fromkeys(_KEYS, str))
            if judged is not None:
                chunk["relevance"] = judged.reindex(pd.MultiIndex.from_frame(chunk[_KEYS])).array
            codes, queries = pd.factorize(chunk["query_id"])
            known = np.array([numbers.setdefault(query, len(numbers) + 1) for query in queries])
            order, step = np.argsort(codes, kind="stable"), _WRITTEN_CELLS // (len(names) + 1) + 1
            pieces = (order[start : start + step] for start in range(0, len(order), step))
            jobs = ((chunk.iloc[rows], known[codes[rows]], names) for rows in pieces)
            stream.writelines(parallel_map(_format, jobs))


def _format(job: tuple[pd.DataFrame, Ints, list[str]]) -> bytes:
    rows, numbers, names = job

    def text(values: ArrayLike) -> pa.Array:
        return pa.array(np.asarray(values), from_pandas=True).cast(pa.string())

    query, doc = text(rows["query_id"]), text(rows["doc_id"])
    for ids in (query, doc):
        for spaced in ids.filter(pc.match_substring_regex(ids, r"\s"))[:1]:
            raise InputError(f"the id '{spaced}' has a space, which a LETOR file cannot hold")
    labels = rows["relevance"].fillna(0) if "relevance" in rows else np.zeros(len(rows))
    parts = [text(labels), " qid:", text(numbers)]
    for number, name in enumerate(names, 1):
        parts += [f" {number}:", text(rows[name].to_numpy(np.float32)).fill_null("NaN")]
    lines = pc.binary_join_element_wise(*parts, " # docid = ", doc, " query = ", query, "\n", "")
    return "".join(lines.to_pylist()).encode()
