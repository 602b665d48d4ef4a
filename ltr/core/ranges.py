"""The values that tuning may try for a system's settings."""

from collections.abc import Mapping, Sequence
from typing import Self

from pydantic import JsonValue, model_validator

from ltr.core.settings import Settings


class Range(Settings):
    """All numbers from `low` to `high`. They are whole numbers if both ends are written so.

    Parameters
    ----------
    low, high
        The ends, which may be tried too.
    log
        Whether to try each order of magnitude as often, as suits a penalty or a learning rate.

    Examples
    --------
    >>> Range(16, 512, log=True)
    Range(low=16, high=512, log=True)
    """

    low: int | float
    high: int | float
    log: bool = False

    def __init__(self, low: float | None = None, high: float | None = None, **more: bool) -> None:
        ends = {"low": low, "high": high}
        super().__init__(**{key: end for key, end in ends.items() if end is not None}, **more)

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.low > self.high or (self.log and self.low <= 0):
            raise ValueError("low must not be above high, and with log it must be above 0")
        return self


Space = Mapping[str, Range | Sequence[JsonValue]]
"""For each of a system's settings, a range or a list of values."""
Choice = Mapping[str, JsonValue]
"""A value for some of a system's settings."""
DEFAULTS: Choice = {}


def without_named(space: Space, settings: Settings) -> Space:
    """A space less the settings that the user has named, which tuning leaves alone."""
    return {name: values for name, values in space.items() if name not in settings.given()}


def checked_values(given: object) -> Range | list[JsonValue]:
    """One setting's part of a space. A table with `low` and `high` is a range."""
    if isinstance(given, Range | Mapping):
        return given if isinstance(given, Range) else Range(**given)
    if isinstance(given, list | tuple | range) and len(given):
        return list(given)
    raise ValueError(f"give a list of values, as [1, 2], or low and high; not {given!r}")
