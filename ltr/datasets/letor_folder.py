"""A folder of LETOR files as a dataset with ready-made features."""

from dataclasses import replace
from typing import Any

import pandas as pd

from ltr.core.errors import InputError
from ltr.datasets.assembly import make_dataset
from ltr.datasets.dataset import Dataset
from ltr.datasets.letor import is_letor, read_parts
from ltr.datasets.listing import Listing

_LETOR_FILES = r"(?!readme).*\.(txt|letor|svm|svmlight|libsvm|dat|train|test)"


def read_letor_folder(listing: Listing, qrels: Any) -> Dataset:
    """LETOR's five parts or five folds keep their folds. Other files are pooled."""
    # Fold 1 tests on S5, fold 2 on S1, and so on.
    parts = [path for n in (5, 1, 2, 3, 4) for path in listing.peek(rf"S{n}\.txt")]
    folds = [path for n in range(1, 6) for path in listing.peek(r"test\.txt", f"Fold{n}")]
    official = next((paths for paths in (parts, folds) if len(paths) == 5), None)
    paths = official or list(filter(is_letor, listing.peek(_LETOR_FILES)))
    if not paths:
        raise InputError(
            "holds no dataset; expected tables such as venues.csv and ratings.csv, the track's "
            "own files, or LETOR files",
            listing.folder,
        )
    features, part = read_parts(paths)
    labels = features[["query_id", "doc_id"]].assign(relevance=features.pop("relevance"))
    requests = labels[["query_id"]].assign(user_id=labels["query_id"])
    requests = (requests.assign(fold=part) if official else requests).drop_duplicates()
    for row in requests.index[requests["query_id"].duplicated()][:1]:
        message = f"query {requests['query_id'][row]} is in the test sets of two folds; keep one"
        raise InputError(message, paths[part[row]])
    pooled = [f"The queries of {', '.join(path.name for path in paths)} are pooled."]
    dataset = make_dataset(
        listing.folder.resolve().name,
        notes=pooled if len(paths) > 1 and not official else [],
        venues=None
        if qrels is None
        else pd.DataFrame({"venue_id": labels["doc_id"], "name": None}),
        requests=requests,
        qrels=labels if qrels is None else qrels,
    )
    # The features are checked and sorted already, and too large to copy.
    return replace(dataset, features=features, files=(*paths, *dataset.files))
