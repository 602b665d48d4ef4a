"""People's rated examples as arrays, with the liked and disliked sets of PITT section 4.3.3."""

import numpy as np
import pandas as pd
from scipy import sparse

from ltr.core.arrays import Bools, Floats, Ints

POSITIVE, NEUTRAL, NEGATIVE = 3, 2, 1


class Profiles:
    """One entry for each example that one of `people` rated, ordered by person and venue."""

    def __init__(self, ratings: pd.DataFrame | None, people: pd.Index, venues: pd.Index) -> None:
        columns = ["user_id", "venue_id", "rating", "website_rating"]
        table = pd.DataFrame() if ratings is None else ratings
        table = table if all(name in table for name in columns) else table.reindex(columns=columns)
        person, venue = people.get_indexer(table["user_id"]), venues.get_indexer(table["venue_id"])
        given = np.column_stack([table[n].to_numpy(float, na_value=np.nan) for n in columns[2:]])
        rows = np.flatnonzero((person >= 0) & ~np.isnan(given).all(axis=1))
        rows = rows[np.lexsort((venue[rows], person[rows]))]
        given = given[rows]
        positive, negative = (given >= POSITIVE).any(axis=1), (given <= NEGATIVE).any(axis=1)

        self.shape = (len(people), len(venues))
        self.person: Ints = person[rows]
        self._starts: list[int] = np.searchsorted(self.person, np.arange(len(people) + 1)).tolist()
        self.venue: Ints = venue[rows]
        self.liked: Bools = np.asarray(positive & ~negative)
        self.disliked: Bools = np.asarray(negative & ~positive)
        self.rating: Floats = np.nanmean(given, axis=1)
        self.centred = self.rating - self.usual(self.rating)
        """Each rating less its person's usual one, as some people like everything."""

    def __len__(self) -> int:
        return len(self.person)

    def of(self, person: int) -> slice:
        """Where one person's entries lie."""
        return slice(self._starts[person], self._starts[person + 1]) if person >= 0 else slice(0, 0)

    def matrix(self, values: Floats | float) -> sparse.csr_array:
        """People × venues, holding one value for each entry."""
        entries = np.full(len(self), values, float), self.venue.copy(), np.array(self._starts)
        return sparse.csr_array(entries, shape=self.shape)

    def usual(self, values: Floats) -> Floats:
        """For each rating, its person's mean of `values`, counting one more rating that is neutral.

        Without that one, a profile of only favourites would centre to nothing.
        """
        totals = np.bincount(self.person, values, self.shape[0]) + NEUTRAL
        counts = np.bincount(self.person, minlength=self.shape[0]) + 1
        return np.asarray(totals / counts)[self.person]
