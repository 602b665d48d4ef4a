"""The `facilities` column: what a venue is known to have, and known to lack.

A cell is like `wheelchair access=yes|wifi=no`. What it does not name is unknown.
"""

from collections.abc import Iterable


def facilities_cell(facts: Iterable[tuple[str, bool]]) -> str | None:
    """The cell for some facilities, each had or lacked. Where two facts disagree, it is lacked.

    >>> facilities_cell([("wifi", True), ("dogs", True), ("dogs", False)])
    'dogs=no|wifi=yes'
    """
    known = dict(sorted(facts, reverse=True))
    return "|".join(f"{name}={'yes' if known[name] else 'no'}" for name in sorted(known)) or None


def read_facilities(cell: str) -> dict[str, bool]:
    """The facts in a cell. A name alone is had, and an answer but yes or no says nothing.

    >>> read_facilities("WiFi = no | dogs | wheelchair_access=limited")
    {'wifi': False, 'dogs': True}
    """
    answers = {"": True, "yes": True, "true": True, "no": False, "false": False}
    parts = (part.partition("=") for part in cell.lower().replace("_", " ").split("|"))
    return {
        name.strip(): answers[answer.strip()]
        for name, _, answer in parts
        if name.strip() and answer.strip() in answers
    }
