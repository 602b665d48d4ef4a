"""A Dataset: the tables that one experiment works on, and where they came from."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

from ltr.core.tables.results import ResultSheet
from ltr.core.tables.schema import Declaration
from ltr.data.protocols.given import GivenJudgments
from ltr.data.protocols.protocol import Protocol
from ltr.data.times import wall_times, zones_of_rows


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """The checked tables of one collection of venues, as pandas frames. Absent tables are None.

    Get one from `ltr.load_dataset`, `ltr.make_dataset` or `ltr.load_city`, and change one with
    `dataclasses.replace`. Every table has a fresh 0..n-1 index, and every venue that a table names
    is in `venues`. docs/data.md lists the columns.

    Attributes
    ----------
    venues, requests
        Sorted by id, with every optional column, missing where unknown.
    ratings, likes, dislikes, reviews, friends
        What people have said, and whom they know. Ratings run from 0 to 4.
    checkins, visits, attendance
        Who went where and when; the same without times; and venues' counts of visitors.
    candidates, features, qrels, impressions
        The requests' own candidates, ready-made features, judgments, and a log of what was shown.
    timezone
        The zone of all `time` columns. If None, they are local times without a zone.
    notes
        What a reader of the results must know, such as how the judgments were derived.

    Examples
    --------
    >>> import ltr
    >>> ltr.make_dataset("town", venues=[{"venue_id": "a", "name": "Harbour Sauna"}])
    <Dataset town: 1 venues, 0 requests>
    """

    name: str
    venues: pd.DataFrame
    requests: pd.DataFrame
    ratings: pd.DataFrame | None = None
    """Profiles, from 0 to 4. Unrated is NaN; `website_rating` and `tags` are always columns."""
    likes: pd.DataFrame | None = None
    checkins: pd.DataFrame | None = None
    """In time order. One person's equal times keep the order that they came in."""
    own_checkins: pd.DataFrame | None = None
    """Under a protocol, those after the training part. Only their own person sees them."""
    attendance: pd.DataFrame | None = None
    candidates: pd.DataFrame | None = None
    """The requests' own candidates, sorted by id so that their given order tells nothing."""
    features: pd.DataFrame | None = None
    """Ready-made features, as in LETOR files."""
    qrels: pd.DataFrame | None = None
    appropriateness: pd.DataFrame | None = None
    """`category, facet, value, score`: how well a category suits, say, the `group` `family`."""
    timezone: str | None = None
    track: str | None = None
    """The TREC year, `2013` to `2016`, whose formats the requests came in."""
    protocol: Protocol = field(default_factory=GivenJudgments)
    """The protocol that gave the requests, or that a published split is for."""
    training_share: float | None = None
    """The share of the check-ins that a published split trains on."""
    generated: bool = False
    notes: tuple[str, ...] = ()
    files: tuple[Path, ...] = ()
    official_runs: Mapping[str, Path] = field(default_factory=dict)
    reviews: pd.DataFrame | None = None
    """`venue_id, text, user_id, rating, time`; the last three may be missing."""
    dislikes: pd.DataFrame | None = None
    visits: pd.DataFrame | None = None
    """`user_id, venue_id, count`: visits without times, in one row for each pair."""
    friends: pd.DataFrame | None = None
    """`user_id, friend_id`, as given: a friendship may be listed one way or both."""
    own_clocks: bool = False
    """The venues lie in several zones. The hour at each is given by `local_times`."""
    impressions: pd.DataFrame | None = None
    """A log: `query_id, venue_id, position, click, booking`, and its other columns of pairs.

    Positions are from 1. Lists that are only to be ranked have no outcomes. Its pairs, with the
    columns that were known beforehand, are the `candidates`.
    """
    declared: Mapping[str, Declaration] = field(default_factory=dict)
    """What the user declared of each table."""

    def with_tables(self, tables: Mapping[str, pd.DataFrame | None]) -> "Dataset":
        """A copy in which the tables of these names are replaced."""
        return replace(self, **tables)  # type: ignore[arg-type]

    def zones_of(self, table: pd.DataFrame) -> pd.Categorical | None:
        """The zone of each of some requests or records, if the venues have several."""
        if not (self.own_clocks and self.timezone):
            return None
        return zones_of_rows(table, self.venues, self.timezone)

    def local_times(self, table: pd.DataFrame) -> pd.Series:
        """The `time` of some requests or records, as the clock at each one's place shows it."""
        return wall_times(table["time"], self.zones_of(table))

    def __repr__(self) -> str:
        return (
            f"<Dataset {self.name}: {len(self.venues):,} venues, {len(self.requests):,} requests>"
        )

    def _repr_html_(self) -> str:
        rows = [
            {"table": name, "rows": len(table), "columns with values": ", ".join(map(str, used))}
            for name, table in vars(self).items()
            if isinstance(table, pd.DataFrame) and len(used := table.columns[table.notna().any()])
        ]
        return ResultSheet(self.name, rows, self.notes).to_html()
