"""What the API adds to the package's own types. The docstrings are its OpenAPI descriptions."""

from collections.abc import Callable
from typing import Annotated, Any, Self

from pydantic import BaseModel, Field, model_validator

from ltr.core.settings import Settings
from ltr.preferences.intent import Intent
from ltr.suggest.cities import City
from ltr.suggest.directory import VenueCard
from ltr.suggest.visit import Text, Visit
from ltr.web.guard import NotOrganiser
from ltr.web.userstudy.judging import Profile, Situation
from ltr.web.userstudy.store import MAX_COMMENT

MAX_COUNT = 1000

CommentText = Annotated[str, Field(max_length=MAX_COMMENT)]


class Body(Settings, defer_build=False):
    """What a client sends. A field that it does not name is refused, as it may be misspelt."""

    @model_validator(mode="wrap")
    @classmethod
    def _plain_names(cls, given: Any, validate: Callable[[Any], Self]) -> Self:
        # JSON can spell half of a character, on which pydantic fails if it is in a field's name.
        tables = [given, given.get("intent")] if isinstance(given, dict) else []
        if not all(name.isascii() for each in tables if isinstance(each, dict) for name in each):
            raise ValueError("the names of fields are in ASCII")
        return validate(given)


class Message(BaseModel, use_attribute_docstrings=True):
    """What the server sends."""


class Problem(Message):
    """Why a request was refused."""

    detail: str


class Suggested(VenueCard):
    """A ranked venue."""

    rank: int
    score: float
    rating: float | None
    """Stars out of 5."""
    review_count: int | None
    reasons: list[str]
    contributions: dict[str, float]
    """How much each feature lifts the score above the mean of the candidates."""
    forecast: list[float] | None
    """The day's 24 hours in the source's own counts, which need not be people. It needs a time."""
    forecast_hour: int | None
    """The hour of `forecast` that the ranking went by."""
    hours: str | None
    """Its opening hours on the day, or for the week if there is no time. Null if unknown."""
    open_chance: float | None
    """The chance that it is open: 1 if its hours say so. Null if the question has no time."""
    probably_shut: bool


class Question(Visit, Body):
    """A person at a place and time. Give coordinates, or else a city."""

    count: int = Field(10, ge=1, le=MAX_COUNT)
    system: Text | None = None
    """One of the collection's `systems`; the first by default."""


class Answer(Message):
    """The best venues first. There are none if nothing is open within reach."""

    system: str
    intent: Intent
    """What the question was understood to ask for. To mend it, send a changed copy back."""
    suggestions: list[Suggested]
    notes: list[str]
    """What the person should know, such as a like that matched nothing."""


class Tiles(Message):
    """Street tiles, which the browser fetches from their own host."""

    url: str
    credit: str


class Overview(Message):
    """What is being served."""

    name: str
    venues: int
    cities: list[City]
    systems: dict[str, str]
    """Each system's name and what it does. The first is the default."""
    groups: list[str]
    """The feature groups that the data allows."""
    classes: list[str]
    kinds: list[str]
    """The commonest categories, as a question's `categories` takes them."""
    needs: list[str]
    """What an intent's `needs` may hold."""
    occasions: list[str]
    """What its `occasions` may hold."""
    credits: list[str]
    """Whose data this is. Show it wherever you show the venues."""
    tiles: Tiles | None
    streets: bool
    """Whether `/streets` has any to give."""
    exports: bool = False
    """Whether the caller is the organiser, who may download the judgments and ask as a person."""
    not_organiser: NotOrganiser | None = None
    """Why the caller is not: the server has no organiser's secret, or it was not sent."""


class Streets(Message):
    """A piece of a street map."""

    shapes: dict[str, Any]
    """A GeoJSON geometry for each kind, such as `water` or `road`, in the order of drawing."""
    names: list[tuple[str, float, float, float]]
    """A street's name, its latitude and longitude, and its slope in degrees clockwise."""


class NewParticipant(Profile, Body):
    """At least one like or rating. They hold for all of the participant's requests."""


class NewRequest(Situation, Body):
    """Where and when a participant imagines being."""


class Joined(Message):
    """A new participant."""

    key: str
    """Send it as the X-Participant header. It cannot be shown again."""


class Grade(Body):
    """How likely the participant is to visit the venue."""

    grade: Annotated[int, Field(ge=0, le=2, strict=True)]
    """0 is not likely, 1 likely, and 2 highly likely."""


class Comment(Body):
    """A participant's own words on a request."""

    text: CommentText
    replaces: CommentText | None = None
    """The comment as the sender last saw it. If it has changed since, both texts are kept."""
    unanswered: list[CommentText] = Field([])
    """Texts that the sender has sent since then, with no reply. They are replaced too."""

    @property
    def known(self) -> list[str]:
        """What the sender means to replace; nothing in particular if the list is empty."""
        return [] if self.replaces is None else [self.replaces, *self.unanswered]


class Table(Message):
    """Text cells, with the header as the first row."""

    title: str
    cells: list[list[str]]
    notes: list[str]
