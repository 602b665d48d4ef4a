"""When two names of venues or of cities are the same, however they are written."""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ltr.core.arrays import Ints


def name_keys(names: Iterable[str | None]) -> pa.Array:
    """Names without case, accents, spaces, punctuation, `the` or `and`; null if nothing is left."""
    text = pa.array(names, pa.large_string(), from_pandas=True)
    text = text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text
    if not pc.all(pc.string_is_ascii(text)).as_py():
        text = pc.utf8_normalize(text, "NFKD")
    dropped = r"\b(?:the|and)\b|[\x{300}-\x{36f}]|[^\pL\pM\pN]+"
    keys = pc.replace_substring_regex(pc.utf8_lower(text), dropped, "")
    return pc.if_else(pc.equal(keys, ""), None, keys)


def name_codes(names: Iterable[str | None]) -> Ints:
    """A number from 0 for each name, equal for names with the same key; -1 for no name."""
    return np.asarray(name_keys(names).dictionary_encode().indices.fill_null(-1))


@lru_cache(maxsize=1 << 16)
def city_key(city: str) -> tuple[str | None, ...]:
    """The key of a city's name, then those of its state or country if they follow commas."""
    return tuple(name_keys(city.split(",")).to_pylist())


def same_city(one: str, other: str) -> bool:
    """`Portland` may be `Portland, OR`, but `Portland, ME` is not."""
    return all(a == b for a, b in zip(city_key(one), city_key(other), strict=False))


def cities_meant(asked: str, cities: Iterable[str]) -> list[str]:
    """The spellings of one city among these. None, if the name could mean several."""
    alike = [city for city in cities if same_city(city, asked)]
    exact = [city for city in alike if city_key(city) == city_key(asked)]
    return exact or (alike if len(set(map(city_key, alike))) == 1 else [])
