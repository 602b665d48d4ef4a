"""People's interests: the mean of P(c|e) over what each one likes (equation 4)."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ltr.core.errors import InputError
from ltr.core.files import StrPath
from ltr.core.settings import Setting
from ltr.core.tables.inputs import TableSource
from ltr.core.tables.results import ResultSheet, ShownAsSheet
from ltr.data.dataset import Dataset
from ltr.data.judgments import is_relevant
from ltr.data.loading import load_if_dataset
from ltr.preferences.dmoz.model import (
    BASES,
    CLASSES,
    InterestModel,
    InterestSettings,
    coverage,
    with_retrieval,
)
from ltr.preferences.likes import read_likes

if TYPE_CHECKING:
    from pyterrier import Transformer

LikesSource = Dataset | TableSource | Sequence[str]
"""A dataset, a table of likes, or one person's titles."""


@dataclass(frozen=True, eq=False, repr=False)
class Interests(ShownAsSheet):
    """Each person's distribution over the DMOZ classes, and what it rests on."""

    people: pd.DataFrame
    """`user_id`, the number of `likes`, how many of them `matched` a page, and the 13 classes."""
    prior: dict[str, float]
    corpus: str
    coverage: dict[str, float]

    def sheet(self) -> ResultSheet:
        """One person's classes from the strongest down, or else one row for each person."""
        shares = ", ".join(f"{source} {share:.0%}" for source, share in self.coverage.items())
        notes = [f"Corpus: {self.corpus}. Likes classified by {shares}."]
        people = self.people.to_dict("records")
        if len(people) > 1:
            return ResultSheet("Interests", people, notes, dict.fromkeys(CLASSES, ".2f"))
        (person,) = people
        rows = [
            {"class": name, "share": person[name], "prior": prior, "lift": person[name] / prior}
            for name, prior in sorted(self.prior.items(), key=lambda item: -person[item[0]])
        ]
        formats = {"share": ".3f", "prior": ".3f", "lift": ".2f"}
        return ResultSheet(f"Interests of {person['user_id']}", rows, notes, formats)

    def to_frame(self) -> pd.DataFrame:
        return self.people.assign(corpus=self.corpus)

    def to_dict(self) -> dict[str, object]:
        people = self.people.set_index("user_id")[list(CLASSES)].to_dict("index")
        return vars(self) | {"people": people}


@dataclass(frozen=True, eq=False)
class Preferences:
    """People's likes (`user_id, title`) and liked venues (`user_id` and the venue's columns)."""

    likes: pd.DataFrame
    venues: pd.DataFrame

    @property
    def users(self) -> list[str]:
        return sorted({*self.likes["user_id"], *self.venues["user_id"]})

    def of(self, users: list[str]) -> Preferences:
        """The preferences of only these people."""
        known = self.users
        if unknown := sorted(set(users) - set(known)):
            sample = ", ".join(known[:5])
            raise InputError(
                f"the user '{unknown[0]}' likes nothing; those who do include {sample}"
            )
        return Preferences(
            *(rows[rows["user_id"].isin(users)] for rows in (self.likes, self.venues))
        )

    def interests(self, model: InterestModel) -> Interests:
        parts = [model.titles(self.likes["title"])]
        if len(self.venues):
            parts.append(model.venues(self.venues))
        bases = np.concatenate([part.bases for part in parts])
        users = pd.concat([self.likes["user_id"], self.venues["user_id"]], ignore_index=True)
        shares = np.concatenate([part.distributions for part in parts], dtype=float)
        matched = pd.Series(bases != BASES.index("prior")).groupby(users)
        people = pd.DataFrame({"likes": matched.size(), "matched": matched.sum()}).join(
            pd.DataFrame(shares, columns=CLASSES).groupby(users).mean()
        )
        prior = dict(zip(CLASSES, model.prior.tolist(), strict=True))
        return Interests(people.reset_index(), prior, model.corpus_name, coverage(bases))


def read_preferences(source: LikesSource, data_dir: StrPath | None = None) -> Preferences:
    """People's preferences from their likes, or from a dataset, its name or its folder."""
    source = load_if_dataset(source, data_dir)
    if isinstance(source, Dataset):
        return _from_dataset(source)
    likes = read_likes(source)
    return Preferences(likes, likes[["user_id"]][:0])


def _from_dataset(dataset: Dataset) -> Preferences:
    """Each person's likes; without any, the venues that they liked; else those they visited."""
    none = pd.DataFrame({name: pd.Series(dtype=str) for name in ("user_id", "title", "venue_id")})
    likes = none if dataset.likes is None else dataset.likes[["user_id", "title"]].drop_duplicates()
    liked = None if dataset.ratings is None else dataset.ratings[is_relevant(dataset.ratings)]
    pairs = none[["user_id", "venue_id"]]
    for table in (liked, dataset.checkins):
        if table is not None:
            served = table["user_id"].isin({*likes["user_id"], *pairs["user_id"]})
            pairs = pd.concat([pairs, table.loc[~served, pairs.columns].drop_duplicates()])
    if likes.empty and pairs.empty:
        raise InputError(f"{dataset.name} has no likes, liked venues or check-ins to go by")
    return Preferences(
        likes, pairs.merge(dataset.venues, on="venue_id", suffixes=("", "_of_venue"))
    )


def infer_interests(
    source: LikesSource,
    settings: InterestSettings | None = None,
    *,
    user: str | None = None,
    data_dir: StrPath | None = None,
    retriever: Transformer | None = None,
    **changes: Setting,
) -> Interests:
    """Infer people's interests from what they like, as shares of the 13 DMOZ classes.

    Parameters
    ----------
    source
        One person's titles; a file or frame of likes (`user_id, title`), or Facebook's export; or a
        dataset, its name or its folder. There, a person without likes goes by their liked venues,
        or else by their check-ins.
    settings
        A whole `InterestSettings`, in place of the defaults.
    user
        Only this person.
    data_dir
        The folder of the known datasets; else `$LTR_DATA`, or the cache.
    retriever
        A PyTerrier retriever, to find a title's pages in place of the corpus's own index.
    **changes
        Single settings. `corpus`: dmoz-pages, bundled, or a file. `retrieval`: dense, bm25, dph or
        lm. `documents`: how many top pages are averaged. `classifier`, `training_pages` and `seed`.

    Returns
    -------
    Interests
        Print it, or take `.people`: a frame with a row for each person and a column for each class.

    Examples
    --------
    >>> interests = infer_interests(["Yankees", "NBA"], corpus="bundled", retrieval="bm25")
    >>> interests.sheet().rows[0]["class"]
    'Sports'
    """
    settings = (settings or InterestSettings()).but(**changes)
    source = load_if_dataset(source, data_dir)
    if isinstance(source, Dataset) and retriever is None:
        settings = with_retrieval(settings, data_dir, data=source)
    preferences = read_preferences(source, data_dir)
    preferences = preferences if user is None else preferences.of([user])
    return preferences.interests(InterestModel(settings, data_dir, retriever))
