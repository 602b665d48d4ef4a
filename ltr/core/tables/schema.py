"""The table contracts: each table's columns, their kinds and ranges, and their common names."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Literal

Kind = Literal["id", "text", "number", "count", "price", "time", "any"]
"""`any` is numbers, times or categories, whichever the cells show."""


@lru_cache(4096)
def plain_name(header: str) -> str:
    """A column name without case, spaces or punctuation: `User ID` and `userId` are `userid`."""
    return re.sub(
        r":(token|float)([_ ]seq)?\s*$|[\W_]", "", header.casefold()
    )  # RecBole adds a type


@dataclass(frozen=True)
class Declaration:
    """What a user says about a table, where its file alone leaves room for doubt."""

    table: str = ""
    """The name under which it is declared. Without one, errors offer no declaration."""
    file: str | None = None
    """The table's file within the folder, or "" if there is none."""
    sheet: str | None = None
    encoding: str = "utf-8"
    header: tuple[str, ...] = ()
    """The names of the columns, for a file that has no row of them."""
    columns: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """The file's name for each of our columns. A time may be in several, and any in none."""
    ignore: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    """Features that would pass for labels, ids or row numbers, or for a log's outcomes."""
    categorical: tuple[str, ...] = ()
    """Own columns whose numbers are codes of categories, and no quantities."""
    time_format: str | None = None
    decimal: Literal[".", ","] | None = None
    scale: tuple[float, float] | None = None
    """The worst and the best rating."""
    exact_ids: bool = False
    """Ids that differ only in case or in leading zeros are different ids."""

    def remedy(self, *settings: str) -> str:
        """The end of an error message, which offers settings such as `scale=1-5`."""
        options = [f"{self.table}.{setting}" for setting in settings if self.table]
        quoted = (o if re.fullmatch(r"[\w.,=-]+", o) else f'"{o}"' for o in options)
        return f" (or settle it: --declare {' or '.join(quoted)})" if options else ""


@dataclass(frozen=True)
class Column:
    """A column. A required one must be present and, unless `blanks`, filled in on every row."""

    name: str
    kind: Kind = "text"
    required: bool = False
    aliases: tuple[str, ...] = ()
    low: float = -math.inf
    high: float = math.inf
    blanks: bool = False
    hint: str = ""
    """The likely remedy for a value out of range."""
    loose: tuple[str, ...] = ()
    """Names that often mean something else, and so count only if no other is there."""
    wide: bool = False
    """The values may instead come in one column for each venue."""
    compass: str = ""
    """The letters that may stand for a coordinate's sign, the positive one first."""

    @property
    def is_rating(self) -> bool:
        return self.name in ("rating", "website_rating")

    @property
    def sure_names(self) -> list[str]:
        """The plain names that leave no doubt."""
        names = map(plain_name, (self.name, *self.aliases))
        return [name for name in names if name not in self.loose]


@dataclass(frozen=True)
class Schema:
    """A table. Rows that repeat a `key` merge if they are equal and are an error otherwise."""

    name: str
    columns: tuple[Column, ...]
    key: tuple[str, ...] = ()
    extras: Kind = "text"
    """How cells of text are read in columns that the schema does not name."""
    declared: Declaration = field(default_factory=Declaration)
    is_aside: Callable[[str], bool] | None = None
    """Tells by its name a column that is text, whatever `extras` says."""

    def match(self, headers: Sequence[str]) -> dict[int, Column]:
        """The column at each header position that has one.

        A declared name beats the proper one, which beats an alias, which beats a loose name.
        """
        declared, ignored = (
            self.declared.columns,
            set(map(plain_name, (*self.declared.ignore, *self.declared.keep))),
        )
        free = {at: name for at, h in enumerate(headers) if (name := plain_name(h)) not in ignored}
        found: dict[int, Column] = {}
        for column in sorted(self.columns, key=lambda column: column.name not in declared):
            names = declared.get(column.name, (*column.sure_names, *column.loose))
            places = [at for name in map(plain_name, names) for at in free if free[at] == name]
            if places:
                at = next((at for at in places if headers[at] == column.name), places[0])
                found[at] = column
                del free[at]
        return found

    def lacking(self, headers: Sequence[str]) -> list[str]:
        """The required columns that these headers do not give."""
        present = self.match(headers).values()
        absent = (c for c in self.columns if c.required and c not in present)
        return [
            c.name for c in absent if not (c.blanks and self.declared.columns.get(c.name) == ())
        ]


ID_NAME = r"(^|[\W_])(?i:id)$|[a-z]I[dD]$"
CLOCK_NAMES = (
    *("time", "checkintime", "visittime", "localtime", "utctime", "starttime"),
    *("hour", "hr", "hourofday", "hourday"),
)
DATE_NAMES = ("date", "checkindate", "visitdate", "localdate", "utcdate", "startdate", "day")

_SWAPPED = "are latitude and longitude swapped?"
_VENUE_IDS = ("business_id", "place_id", "poi_id", "item_id", "attraction_id")
VENUE_NAMES = ("venue_name", "business_name", "place_name", "poi_name", "item_name")
_VENUE = Column("venue_id", "id", True, _VENUE_IDS, loose=("docid", "locationid", "venue"))
_USER = Column(
    "user_id", "id", True, ("person_id", "profile_id"), loose=("user", "person", "profile")
)
_QUERY = Column("query_id", "id", True, ("qid", "request_id"), loose=("request", "topic", "query"))
# Beside `docno`, PyTerrier's `docid` is a position in its index.
_DOC = Column(
    "doc_id", "id", True, ("docno", "document_id"), loose=("docid", "venueid", "document", "venue")
)
_TIME = Column(
    "time",
    "time",
    True,
    ("timestamp", "datetime", "utc_timestamp", "utc_time", "checkin_time", "visit_time"),
    loose=("localtime", "starttime", *DATE_NAMES[:-1]),
)
_PLACE = (
    Column("city", aliases=("town", "locality", "venue_city")),
    Column("lat", "number", aliases=("latitude",), low=-90, high=90, hint=_SWAPPED, compass="NS"),
    Column("lon", "number", aliases=("longitude", "lng", "long"), low=-180, high=180, compass="EW"),
)
_STARS = Column("rating", "number", aliases=("stars",), low=0, high=5, hint="halve one out of 10")
_REVIEW_COUNTS = ("reviews", "itemreviewcount")
_PROFILE_SCALE = "profile ratings run from 0 to 4, with -1 for unrated"

VENUES = Schema(
    "venues",
    (
        replace(_VENUE, loose=("docid", "id", "locationid", "venue")),
        Column("name", "text", True, VENUE_NAMES, blanks=True, loose=("title", "venue")),
        Column("categories", aliases=("category", "venue_category", "venue_category_name")),
        Column("tags"),
        Column("description"),
        Column("url", aliases=("website", "homepage")),
        *_PLACE,
        replace(_STARS, loose=("itemstars",)),
        Column("review_count", "count", False, ("num_reviews",), 0, loose=_REVIEW_COUNTS),
        Column("opening_hours"),
        Column("price", "price", aliases=("price_level", "price_tier"), low=1, high=4),
        Column("other_names"),
    ),
    key=("venue_id",),
)
REQUESTS = Schema(
    "requests",
    (
        replace(_QUERY, loose=("topicid", "id", *_QUERY.loose)),
        _USER,
        *_PLACE,
        replace(_TIME, required=False),
        *(Column(name) for name in ("season", "group", "trip_type", "duration")),
        Column("query", aliases=("query_text", "request_text"), loose=("request",)),
        Column("categories", aliases=("category",)),
    ),
    key=("query_id",),
)
RATINGS = Schema(
    "ratings",
    (
        _USER,
        _VENUE,
        Column("rating", "number", True, ("stars",), -1, 4, True, _PROFILE_SCALE, ("description",)),
        Column("website_rating", "number", False, ("website",), -1, 4, hint=_PROFILE_SCALE),
        Column("tags"),
    ),
    key=("user_id", "venue_id"),
)
LIKES = Schema("likes", (_USER, Column("title", "text", True, loose=("like", "page", "name"))))
DISLIKES = Schema("dislikes", (_USER, replace(LIKES.columns[1], loose=("dislike", "page", "name"))))
REVIEWS = Schema(
    "reviews",
    (
        _VENUE,
        Column("text", "text", True, ("review_text",), blanks=True, loose=("review", "tip")),
        replace(_USER, required=False),
        _STARS,
        replace(_TIME, required=False),
    ),
)
_VISITS = Column("count", "count", False, ("visits", "visit_count", "click_times", "num_repeat"), 0)
VISITS = Schema("visits", (_USER, _VENUE, _VISITS))
FRIENDS = Schema(
    "friends",
    (_USER, Column("friend_id", "id", True, loose=("friend",))),
    key=("user_id", "friend_id"),
)
CHECKINS = Schema("checkins", (_USER, _VENUE, _TIME))
_COUNTS = ("visitors", "attendance", "visits", "counts", "hourly_count", "hourly_counts")
ATTENDANCE = Schema(
    "attendance",
    (
        replace(_VENUE, loose=("docid", "sensorid", "locationid", "venue", "sensor", "location")),
        _TIME,
        Column("count", "count", True, _COUNTS, 0, blanks=True, wide=True),
    ),
)
_PAIR = ("query_id", "doc_id")
_GRADE = Column("relevance", "number", True, ("label", "grade", "rel", "relevant", "is_relevant"))
_LABEL = replace(_GRADE, required=False, loose=("judgment", "judgement", "qrel", "target"))
_BOOKKEEPING = (
    r"(unnamed\d*|level\d|index(level\d)?|idx|row(id|index|idx|no|num|number)?|line(no|number)?"
    r"|(k|cv)?fold(id|no|number)?|split|partition|subset|set|is(train|test)|qid|docno|user|query"
    r"|(is|true|binary)?(relevance|relevant|label|grade|rel|judge?ment|qrel|target)s?"
    r"|relevance(label|grade|level)|groundtruth|ytrue|(is)?clicked)"
)


def is_bookkeeping(header: str) -> bool:
    """Whether a column beside features is, by its name, a label, an id, a fold or a row number."""
    return bool(re.fullmatch(_BOOKKEEPING, plain_name(header)) or re.search(ID_NAME, header))


CANDIDATES = Schema("candidates", (_QUERY, _DOC, _LABEL), _PAIR)
FEATURES = Schema("features", (_QUERY, _DOC, _LABEL), _PAIR, "number", is_aside=is_bookkeeping)
RUN = Schema("run", (_QUERY, _DOC, Column("score", "number", True)))
QRELS = Schema("qrels", (_QUERY, _DOC, _GRADE), _PAIR)
_SHOWN = ("hotel", "property", "listing", "restaurant", "product", "item", "venue", "place")
_ASKED = ("search", "request", "list", "slate", "ranking", "serp", "session", "query")
_ASKERS = ("user", "visitor", "customer", "guest", "traveller", "traveler")
_DONE = ("{}", "is_{}", "was_{}", "has_{}", "did_{}", "{}_bool", "{}_flag")


def _flags(*words: str) -> tuple[str, ...]:
    return tuple(form.format(word) for word in words for form in _DONE)


IMPRESSIONS = Schema(
    "impressions",
    (
        replace(
            _QUERY,
            aliases=("search_id", "srch_id", *_QUERY.aliases),
            loose=(*(f"{word}id" for word in _ASKED[2:-1]), "impressionid", *_ASKED),
        ),
        replace(
            _VENUE,
            aliases=(),
            loose=(
                *(f"{word}id" for word in (*_SHOWN, "prop", "business", "poi", "doc", "result")),
                *("attractionid", "offerid", *_SHOWN),
            ),
        ),
        Column(
            "position",
            "count",
            aliases=("display_position", "list_position", "result_position", "shown_position"),
            low=0,
            high=100_000,
            loose=("pos", "displayrank", "shownrank", "rankshown", "slot", "rank"),
        ),
        Column("click", "number", False, _flags("click", "clicked"), 0, loose=("clicks", "tapped")),
        Column(
            "booking",
            "number",
            aliases=_flags("booking", "booked", "book", "purchase", "purchased"),
            low=0,
            loose=("converted", "conversion", "reserved", "reservation", "ordered", "bought"),
        ),
        Column(
            "shuffled",
            "number",
            aliases=_flags("shuffled", "random", "randomised", "randomized"),
            low=0,
            high=1,
            loose=("randomorder", "shuffle", "explore", "exploration"),
        ),
        replace(
            _USER,
            required=False,
            aliases=(*_USER.aliases, "member_id", *(f"{word}_id" for word in _ASKERS[1:])),
            loose=(*_ASKERS, "person", "uid"),
        ),
        replace(
            _TIME,
            required=False,
            aliases=("timestamp", "datetime", "searched_at", "search_time", "utc_timestamp"),
            loose=(
                *("requestedat", "requesttime", "shownat", "eventtime", "loggedat", "ts"),
                *("searchdate", "date"),
            ),
        ),
    ),
    extras="any",
)
"""A log: what was shown for each request, where, and what came of it."""
APPROPRIATENESS = Schema(
    "appropriateness",
    (
        *(Column(name, "text", True) for name in ("category", "facet", "value")),
        Column("score", "number", True, low=-1, high=1),
    ),
)

TABLES = {
    table.name: table
    for table in (
        *(VENUES, REQUESTS, RATINGS, LIKES, CHECKINS, ATTENDANCE, CANDIDATES, FEATURES, QRELS),
        *(APPROPRIATENESS, REVIEWS, DISLIKES, VISITS, FRIENDS, IMPRESSIONS),
    )
}
"""The tables that a dataset may have."""
