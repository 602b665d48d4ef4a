"""Descriptions of suggested venues (section 4.5 of the PITT paper)."""

import pandas as pd

LIMIT = 512


def describe_venues(venues: pd.DataFrame, *, homepages: bool = False) -> list[str]:
    """One line about each venue."""
    rows = venues.reindex(columns=["description", "name"]).astype(object).fillna("").to_numpy()
    return [shorten(text or name or "A venue.") for text, name in rows]


def personalise(description: str, reason: str, limit: int = LIMIT) -> str:
    """A description followed by why it suits the person."""
    return shorten(f"{shorten(description, max(limit - len(reason) - 1, 1))} {reason}", limit)


def shorten(text: str, limit: int = LIMIT) -> str:
    """One line of at most `limit` characters, cut at a word."""
    text = " ".join(text.split())
    return text if len(text) <= limit else text[: limit + 1].rsplit(" ", 1)[0][:limit]
