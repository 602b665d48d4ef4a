"""One row for each venue, however many sources list it."""

import numpy as np
import pandas as pd

from ltr.core.arrays import Ints
from ltr.core.errors import InputError
from ltr.core.geo import distance_km
from ltr.data.sources.duplicates import SAME_PLACE_KM, duplicate_groups
from ltr.text.taxonomy import broad_classes, category_key, specific_categories
from ltr.text.terms import words


def merge_venues(venues: pd.DataFrame, repeating: set[str]) -> tuple[pd.DataFrame, dict[str, str]]:
    """The merged rows, and for each id that has gone, the id that took its place.

    Rows merge by id, or by name and distance. Within one source they merge only if it is among
    the `repeating`, since other sources' distinct ids are distinct venues. Earlier rows win.
    """
    venues = venues.reset_index(drop=True)
    several = venues["source"].nunique() > 1
    moved: dict[str, str] = {}
    if several:
        _check_ids(venues)
    venues = _collapse(venues, pd.factorize(venues["venue_id"])[0], moved)
    if several or repeating:
        groups = duplicate_groups(venues, "place")
        venues = _collapse(venues, _permitted(groups, venues["source"], repeating), moved)
    if several:
        names = list(map(_proper_name, venues["name"].fillna(""), venues["categories"].fillna("")))
        groups = duplicate_groups(venues.assign(name=names), "place")
        venues = _collapse(venues, _permitted(groups, venues["source"], set()), moved)
    return venues, {old: moved.get(new, new) for old, new in moved.items()}


def _check_ids(venues: pd.DataFrame) -> None:
    """Two tables that both count from 1 must not have their venues taken for the same."""
    first = venues.groupby("venue_id")[["name", "lat", "lon", "source"]].transform("first")
    apart = distance_km(venues["lat"], venues["lon"], first["lat"], first["lon"])
    renamed = (venues["name"] != first["name"]).fillna(False)
    if (clash := renamed & ~(apart <= SAME_PLACE_KM) & (venues["source"] != first["source"])).any():
        row = clash.idxmax()
        raise InputError(
            f"the id '{venues['venue_id'][row]}' is '{first['name'][row]}' in one source and "
            f"'{venues['name'][row]}' in another; put a prefix on one source's ids"
        )


def _proper_name(name: str, categories: str) -> str:
    """A name less the words for its own kind, with its class: `Luna Café` is `Luna`, for food."""
    keys = specific_categories(categories)
    kinds = {*keys, *" ".join(keys).split(), "restaurant"}
    proper = [word for word in words(name) if category_key(word) not in kinds]
    classes = sorted({name for key in keys for name in broad_classes(key)})
    return " ".join([*proper, classes[0]]) if proper and classes else ""


def _permitted(groups: Ints, sources: pd.Series, repeating: set[str]) -> Ints:
    mixed = sources.groupby(groups).transform("nunique") > 1
    return np.where(mixed | sources.isin(repeating), groups, -1 - np.arange(len(groups)))


def _collapse(venues: pd.DataFrame, groups: Ints, moved: dict[str, str]) -> pd.DataFrame:
    shared = pd.Series(groups).duplicated(keep=False).to_numpy()
    if not shared.any():
        return venues
    twins = venues[shared].set_index(groups[shared])
    grouped = twins.groupby(level=0, sort=False)
    merged = grouped.first()
    for column in ("categories", "tags", "other_names", "source"):
        merged[column] = grouped[column].agg(_union).astype("string")
    # A rating and its count belong together; those that rest on the most reviews are kept.
    rated = twins.dropna(subset="rating").sort_values(
        "review_count", ascending=False, kind="stable"
    )
    rated = rated[~rated.index.duplicated()][["rating", "review_count"]]
    merged.loc[rated.index, rated.columns] = rated
    pairs = zip(twins["venue_id"], merged["venue_id"][twins.index], strict=True)
    moved.update((old, new) for old, new in pairs if old != new)
    merged.index = venues.index[shared][~twins.index.duplicated()]
    return pd.concat([venues[~shared], merged]).sort_index(ignore_index=True)


def _union(cells: pd.Series) -> str | None:
    parts = (part for cell in cells.tolist() if isinstance(cell, str) for part in cell.split("|"))
    return "|".join(dict.fromkeys(parts)) or None
