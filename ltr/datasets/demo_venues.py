"""What a directory would show of the generated venues: names, words, stars and places."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from ltr.core.arrays import Floats, Ints
from ltr.core.geo import EARTH_RADIUS_KM
from ltr.datasets.contracts import SEASON_COLUMNS, TRAVELLER_COLUMNS
from ltr.datasets.demo_world import World, suits, vocabulary

_CITIES_IN_A_ROW = 40


def numbered(prefix: str, count: int) -> pa.Array:
    """`v001`, `v002`, …, which sort in the order of their numbers."""
    numbers = pa.array(np.arange(1, count + 1)).cast(pa.string())
    return _joined(prefix, pc.utf8_lpad(numbers, len(str(count)), "0"))


def located(world: World, city: Ints, place: Floats) -> dict[str, ArrayLike]:
    """The `city`, `lat` and `lon` columns. Cities lie a degree apart, on no real map."""
    (visited, home), count = vocabulary()["cities"], int(world.city[-1])
    names = [visited] if count == 1 else [f"{visited} {n}" for n in range(1, count + 1)]
    east, north = np.degrees(place / EARTH_RADIUS_KM).T
    lat = 40 - city // _CITIES_IN_A_ROW + north
    lon = -100 + city % _CITIES_IN_A_ROW + east / np.cos(np.radians(lat))
    return {"city": pa.array([*names, home]).take(city), "lat": lat.round(5), "lon": lon.round(5)}


def venue_table(world: World, rng: np.random.Generator) -> pa.Table:
    """The venues. Few reviews make for noisy stars, and some venues have neither."""
    words, count = vocabulary(), len(world.kind)
    kinds = words["kinds"]

    def any_of(options: list[str]) -> pa.Array:
        return pa.array(options).take(rng.integers(len(options), size=count))

    def of_kind(column: str) -> pa.Array:
        options = pa.array([option for cell in kinds[column] for option in cell.split("|")])
        return options.take(2 * world.kind + rng.integers(2, size=count))

    ids = numbered("v", count)
    reviews = rng.poisson(np.exp(3.6 + 1.1 * world.fame))
    stars = 3.7 + 0.4 * world.quality + rng.normal(size=count) * (0.2 + 1 / np.sqrt(reviews + 1))
    unlisted = (reviews == 0) | (rng.random(count) < 0.05)
    manners = (
        pa.array(phrases).take(world.traits[:, trait].astype(int) + 1)
        for trait, phrases in enumerate(words["traits"])
    )
    rhythms = map(words["rhythms"].get, kinds["rhythm"])
    hours = [f"{r['opens']:02}:00-{(r['closes'] - 1) % 24 + 1:02}:00" for r in rhythms]
    name = any_of(words["name_starts"]), " ", any_of(words["name_ends"]), " ", of_kind("names")
    return pa.table(
        {
            "venue_id": ids,
            "name": _joined(*name),
            "categories": pa.array(kinds["category"].tolist()).take(world.kind),
            "tags": of_kind("tags"),
            "description": _joined(of_kind("descriptions"), *manners),
            "url": _joined("https://example.org/venues/", ids),
            **located(world, world.city, world.place),
            "rating": pa.array(stars.clip(1, 5).round(1), mask=unlisted),
            "review_count": pa.array(reviews, mask=unlisted),
            "opening_hours": pa.array(hours).take(world.kind),
        }
    )


def with_reviewers(venues: pa.Table, world: World, rng: np.random.Generator) -> pa.Table:
    """`venues` with their reviews counted by season and by traveller, and awards for the best."""
    unlisted = venues["review_count"].is_null().to_numpy()
    reviews = venues["review_count"].fill_null(0).to_numpy()
    columns = {"certificate": (world.quality + rng.normal(size=len(reviews)) > 1.2).astype(int)}
    for names, values in (
        (SEASON_COLUMNS, ("spring", "summer", "autumn", "winter")),
        (TRAVELLER_COLUMNS, ("family", "couple", "alone", "business", "friends")),
    ):
        weights = 1 + suits(values).T[world.kind]
        counts = rng.multinomial(reviews, weights / weights.sum(axis=1, keepdims=True))
        columns |= zip(names, counts.T, strict=True)
    for name, column in columns.items():
        venues = venues.append_column(name, pa.array(column, mask=unlisted))
    return venues


def _joined(*parts: pa.Array | str) -> pa.Array:
    return pc.binary_join_element_wise(*parts, "")
