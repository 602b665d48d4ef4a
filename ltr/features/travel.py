"""What people from out of town do in a city, and what kind of traveller the person is."""

from typing import ClassVar

import numpy as np
import pandas as pd
from scipy import sparse

from ltr.components.world import Audience, World
from ltr.core.arrays import Floats, Ints
from ltr.core.geo import arc_km
from ltr.features.group import Extract, FeatureGroup, Pairs
from ltr.history.histories import Histories
from ltr.text.vectors import mean_rows

_PRIOR_PEOPLE = 3
"""A share of few people is shrunk as if this many more had been counted."""


class TravelFeatures(FeatureGroup):
    """A person's home is the city with most of their venues. Elsewhere they are a traveller."""

    name = "travel"
    meanings: ClassVar = {
        "travellers": "the log count of people from out of town who have been here",
        "traveller_share": "the share of the city's travellers who have been here",
        "out_of_towners": "the share of the venue's visitors who are from out of town",
        "km_to_sights": "the log distance to the middle of where the city's travellers go",
        "same_home": "the share of the city's travellers from the person's home who came here",
        "follows_crowd": "the mean log count of visitors to the venues that the person knows",
        "follows_travellers": "the mean share of out-of-towners at the venues that they know",
    }
    features = tuple(meanings)

    def __init__(self, world: World) -> None:
        super().__init__(world)
        visits = world.dataset.visits
        assert visits is not None
        self._city, cities = pd.factorize(world.venues["city"], use_na_sentinel=False)
        count, venue = len(self._city), world.venue_ids.get_indexer(visits["venue_id"])
        person, people = pd.factorize(visits["user_id"])
        self._in_city = sparse.csr_array((np.ones(count), (np.arange(count), self._city)))
        been = sparse.csr_array((np.ones(len(venue)), (person, venue)), (len(people), count))
        home = self._homes(been)
        away = home[person] != self._city[venue]
        trips = pd.DataFrame({"person": person, "city": self._city[venue]})[away].drop_duplicates()
        shape = len(cities), len(cities)
        self._trips = sparse.csr_array(
            (np.ones(len(trips)), (home[trips["person"]], trips["city"])), shape
        )
        """Homes × cities: the people who have travelled from one to the other."""
        self._from_home = sparse.csr_array(
            (np.ones(away.sum()), (home[person[away]], venue[away])), (len(cities), count)
        )
        self._visitors, travellers = been.sum(axis=0), self._from_home.sum(axis=0)
        placed = np.nan_to_num(world.places) * (travellers[:, None] + 0.01)
        middles = self._in_city.T @ placed
        middles /= np.maximum(np.linalg.norm(middles, axis=1, keepdims=True), 1e-12)
        self._of_venues = {
            "travellers": np.log1p(travellers),
            "traveller_share": travellers / (self._trips.sum(axis=0)[self._city] + _PRIOR_PEOPLE),
            "out_of_towners": travellers / (self._visitors + _PRIOR_PEOPLE),
            "km_to_sights": np.log(0.1 + arc_km(world.places, middles[self._city])),
        }

    @staticmethod
    def lacks(world: World) -> str | None:
        return None if world.dataset.protocol.keeps_to_city else "trips to other cities"

    def _homes(self, visited: sparse.csr_array) -> Ints:
        """The city with most of each row's venues."""
        return np.asarray((visited @ self._in_city).argmax(axis=1)).ravel()

    def prepare(self, audience: Audience) -> Extract:
        known = audience.shared(Histories).counts.sign()
        home, own = self._homes(known), mean_rows(known)
        of_requests = {
            "follows_crowd": own @ np.log1p(self._visitors),
            "follows_travellers": own @ self._of_venues["out_of_towners"],
        }

        def extract(pairs: Pairs) -> dict[str, Floats]:
            values = {name: column[pairs.venue] for name, column in self._of_venues.items()}
            values |= {name: column[pairs.request] for name, column in of_requests.items()}
            homes = home[pairs.request]
            came = self._from_home[homes, pairs.venue] + _PRIOR_PEOPLE * values["traveller_share"]
            travelled = self._trips[homes, self._city[pairs.venue]] + _PRIOR_PEOPLE
            return values | {"same_home": came / travelled}

        return extract
