"""Ranked venues as the track wants them: for 2013 and 2014, with titles, descriptions and links."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from ltr.components.world import Audience, World
from ltr.core.arrays import Bools
from ltr.core.errors import InputError
from ltr.core.ordering import ranks
from ltr.suggest.descriptions import describe_venues, personalise, shorten
from ltr.suggest.resemblance import resemblances
from ltr.trec.submission_csv import MAX_CHARACTERS, MAX_RANK


def linked(world: World) -> Bools:
    """The venues that can be submitted: those with a name and an http(s) address."""
    venues = world.venues
    usable = venues["url"].str.match(r"(?i)https?://\S+$", na=False) & venues["name"].notna()
    if not usable.any():
        raise InputError("a 2013 or 2014 submission needs venues with a name and an http(s) url")
    return np.asarray(usable, bool)


def presented(
    runs: Iterable[pd.DataFrame], world: World, audience: Audience, homepages: bool
) -> Iterator[pd.DataFrame]:
    """Chunks of a run of `linked` venues, cut to 50 distinct addresses, with their texts."""
    venues = world.venues
    address = pd.factorize(venues["url"])[0]
    titles, descriptions = np.full((2, len(venues)), None)
    for run in runs:
        request, venue = (run[name].cat.codes.to_numpy(int) for name in ("query_id", "doc_id"))
        rows = np.flatnonzero(~pd.Index(request * len(venues) + address[venue]).duplicated())
        rows = rows[ranks(request[rows]) <= MAX_RANK]
        request, venue = request[rows], venue[rows]
        new = np.unique(venue[pd.isna(titles[venue])])
        titles[new] = [shorten(name, MAX_CHARACTERS["title"]) for name in venues["name"].iloc[new]]
        descriptions[new] = describe_venues(venues.iloc[new], homepages=homepages)
        why = resemblances(audience, audience.person[request], venue)
        yield run.iloc[rows].assign(
            rank=ranks(request),
            title=titles[venue],
            description=list(map(personalise, descriptions[venue], why)),
            url=venues["url"].array[venue],
        )
