"""The requests that a run answers, from a whole dataset or from just a table of them."""

from pathlib import Path
from typing import NamedTuple

import pandas as pd

from ltr.core.files import StrPath, is_path
from ltr.core.tables.files import as_table
from ltr.core.tables.inputs import Frame, TableSource
from ltr.data.dataset import Dataset
from ltr.data.layouts.trec_batch import is_batch, read_requests
from ltr.data.loading import files_of, load_if_dataset
from ltr.trec.evaluation.breakdown import ANY_REQUESTS


class Asked(NamedTuple):
    """Requests, with their own candidates if they have any, and the dataset that they are from."""

    requests: pd.DataFrame
    candidates: Frame | None
    track: str | None
    files: tuple[Path, ...]
    dataset: Dataset | None = None

    @property
    def people(self) -> dict[str, str] | None:
        """The person of each request that has one."""
        known = self.requests.reindex(columns=["query_id", "user_id"]).dropna()
        return dict(zip(known["query_id"], known["user_id"], strict=True)) or None


def read_asked(source: Dataset | TableSource, data_dir: StrPath | None = None) -> Asked:
    """The requests in a Dataset, a known name, a folder, a file or a frame."""
    given = load_if_dataset(source, data_dir)
    if isinstance(given, Dataset):
        return Asked(given.requests, given.candidates, given.track, files_of(given), given)
    if is_path(given) and is_batch(given):
        return Asked(*read_requests(given), None, files_of(given))
    return Asked(as_table(given, ANY_REQUESTS).to_pandas(), None, None, files_of(given))
