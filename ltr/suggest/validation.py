"""Check a run or a submission against the requests of a dataset."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from ltr.core.files import StrPath, format_of, iter_text
from ltr.runs.expected import Expected
from ltr.runs.output import columns_of
from ltr.runs.sources import is_path
from ltr.runs.validation import Validation, validate_file

if TYPE_CHECKING:
    from ltr.datasets.dataset import Dataset

__all__ = ["Expected", "Validation", "expected_of", "requests_of", "validate"]


def expected_of(dataset: Dataset) -> Expected:
    """A dataset's requests and, where they bring them, their candidates."""
    return _expected(dataset.requests, dataset.candidates, dataset.track)


def validate(
    path: StrPath, dataset: Dataset | StrPath | None = None, *, data_dir: StrPath | None = None
) -> Validation:
    """List every problem of a TREC run or a track submission, plain or gzipped.

    `dataset` is a Dataset, a known name, a folder or a file of requests. Without it, only the
    file's form is checked.
    """
    usable = dataset is not None and Path(path).is_file()  # else fail before the slow loading
    return validate_file(path, _expected(*_load(dataset, data_dir)) if usable else None)


def requests_of(source: Dataset | StrPath, data_dir: StrPath | None = None) -> Any:
    """The frame of requests in a Dataset, a known name, a folder or a file of requests."""
    return _load(source, data_dir)[0]


def _load(source: Any, data_dir: StrPath | None) -> tuple[Any, Any, str | None]:
    if is_path(source) and Path(source).is_file():
        return _load_file(Path(source))
    from ltr.datasets.loading import load_dataset

    dataset = load_dataset(source, data_dir) if is_path(source) else source
    return dataset.requests, dataset.candidates, dataset.track


def _load_file(path: Path) -> tuple[Any, Any, str | None]:
    from ltr.core.tables import read_table
    from ltr.datasets.trec_batch import read_candidates, read_requests
    from ltr.evaluation.groups import ANY_REQUESTS

    if format_of(path) in ("json", "jsonl") and '"body"' in next(iter_text(path), ""):
        return read_requests(path), read_candidates(path), None
    return read_table(path, ANY_REQUESTS).to_pandas(), None, None


def _expected(requests: Any, candidates: Any, track: str | None) -> Expected:
    own: dict[str, set[str]] | None = None
    if candidates is not None:
        own = {}
        pairs = zip(
            *(c.to_pylist() for c in columns_of(candidates, ("query_id", "doc_id"), "")),
            strict=True,
        )
        for query, doc in pairs:
            own.setdefault(query, set()).add(doc)
    return Expected(requests["query_id"].tolist(), own, track)
