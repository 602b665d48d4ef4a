"""Check a run or a submission against the requests of a dataset."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from ltr.core.files import StrPath
from ltr.trec.columns import columns_of
from ltr.trec.expected import Expected
from ltr.trec.validation import Validation, validate_file

if TYPE_CHECKING:
    from ltr.data.asked import Asked
    from ltr.data.dataset import Dataset


def validate(
    path: StrPath, dataset: Dataset | StrPath | None = None, *, data_dir: StrPath | None = None
) -> Validation:
    """List every problem of a TREC run or a track submission, each with its line.

    Parameters
    ----------
    path
        The file, plain or gzipped.
    dataset
        The requests that it must answer: a Dataset, a known name, a folder or a file of requests.
        Without it, only the file's form is checked.
    data_dir
        The folder of the known datasets; else `$LTR_DATA`, or the cache.

    Returns
    -------
    Validation
        Print it, or read `.valid`, `.problems` and `.notes`.

    Examples
    --------
    >>> import ltr
    >>> ltr.validate("submission.json", "trec-cs-2015").valid  # doctest: +SKIP
    True
    """
    if dataset is None or not Path(path).is_file():  # so as to fail before the slow loading
        return validate_file(path)
    from ltr.data.asked import read_asked

    return validate_file(path, expected_of(read_asked(dataset, data_dir)))


def expected_of(dataset: Dataset | Asked) -> Expected:
    """A dataset's requests and, where they bring them, their candidates."""
    own: dict[str, set[str]] = {}
    if dataset.candidates is not None:
        queries, docs = columns_of(dataset.candidates, ("query_id", "doc_id"), "")
        for query, doc in zip(queries.to_pylist(), docs.to_pylist(), strict=True):
            own.setdefault(query, set()).add(doc)
    return Expected(dataset.requests["query_id"].tolist(), own or None, dataset.track)
