"""A venue's price, and whether it is what the person asked for or is used to."""

from typing import ClassVar

import numpy as np

from ltr.components.world import Audience, World
from ltr.core.arrays import Floats
from ltr.features.group import Extract, FeatureGroup, Pairs
from ltr.preferences.wishes import wishes_of

_MODERATE = 2
_LEANS = {"cheap": -1, "moderate": -1, None: 0, "upmarket": 1}


class PriceFeatures(FeatureGroup):
    """A venue's price, from 1 to 4, beside what the person asks for and is used to."""

    name = "price"
    meanings: ClassVar = {
        "price": "the venue's price, from 1 to 4",
        "price_fit": "how far the price leans the way that the request asks, cheap or dear",
        "price_gap": "how far the price is from the mean of the person's liked examples",
    }
    features = tuple(meanings)

    def __init__(self, world: World) -> None:
        super().__init__(world)
        self._prices = world.number("price")

    @staticmethod
    def lacks(world: World) -> str | None:
        return None if world.knows("price") else "prices"

    def prepare(self, audience: Audience) -> Extract:
        lean = np.array([_LEANS[wishes.price] for wishes in audience.shared(wishes_of)])
        profiles, people = audience.profiles, len(audience.people)
        known = profiles.liked & ~np.isnan(self._prices[profiles.venue])
        totals = np.bincount(profiles.person[known], self._prices[profiles.venue[known]], people)
        counts = np.bincount(profiles.person[known], minlength=people)
        usual = totals / np.where(counts, counts, np.nan)

        def extract(pairs: Pairs) -> dict[str, Floats]:
            price = self._prices[pairs.venue]
            return {
                "price": price,
                "price_fit": lean[pairs.request] * np.nan_to_num(price - _MODERATE),
                "price_gap": np.abs(price - usual[pairs.person]),
            }

        return extract
