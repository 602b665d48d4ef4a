"""All that is written about each venue: names, categories, tags, description and reviews."""

from functools import cached_property

import numpy as np

from ltr.components.world import World
from ltr.core.arrays import Ints
from ltr.preferences.glosses import (
    key_terms,
)
from ltr.text.retrieval import Index, build_index
from ltr.text.taxonomy import (
    specific_categories,
)


class VenueTexts:
    """The venues' texts, and their BM25 index. Each is made when it is first needed."""

    def __init__(self, world: World) -> None:
        self._world = world

    @cached_property
    def fields(self) -> dict[str, np.ndarray]:
        """Each kind of text by its column's name. What is unknown is empty."""
        columns = ["name", "other_names", "categories", "tags", "description"]
        cells = self._world.venues[columns].astype(object).fillna("")
        spelt = {c: ", ".join(specific_categories(c)) for c in cells["categories"].unique()}
        return {
            "name": cells["name"].to_numpy(),
            "other_names": cells["other_names"].to_numpy(),
            "categories": cells["categories"].map(spelt).to_numpy(object),
            "tags": cells["tags"].to_numpy(),
            "description": cells["description"].to_numpy(),
            "reviews": self._reviews(),
        }

    def of(self, venues: Ints | slice, *fields: str) -> list[str]:
        """These fields, or all, as one text for each venue."""
        rows = zip(*(self.fields[name][venues] for name in fields or self.fields), strict=True)
        return [". ".join(filter(None, dict.fromkeys(row))).replace("|", ", ") for row in rows]

    def field_with(self, phrase: str, venue: int) -> str | None:
        """The first of a venue's fields in which the phrase's terms stand together."""
        spelt = f" {' '.join(key_terms(phrase))} "
        found = (
            name
            for name, texts in self.fields.items()
            if spelt in f" {' '.join(key_terms(texts[venue]))} "
        )
        return next(found, None)

    def summaries(self, venues: Ints) -> list[str]:
        """What is embedded for each venue. A model reads only the first fifty words or so."""
        return self.of(venues, "name", "categories", "description")

    @cached_property
    def index(self) -> Index:
        return Index(build_index(self.of(slice(None))), "bm25")

    def _reviews(self) -> np.ndarray:
        data = self._world.dataset
        texts = np.full(len(data.venues), "", object)
        if (reviews := data.reviews) is not None:
            # None may come from a request's future.
            if data.protocol.time_ordered and reviews["time"].notna().any():
                reviews = reviews[~(reviews["time"] >= data.requests["time"].min())]
            joined = reviews.dropna(subset="text").groupby("venue_id")["text"].agg(" ".join)
            texts[self._world.venue_ids.get_indexer(joined.index)] = joined.to_numpy(object)
        return texts
