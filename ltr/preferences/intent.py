"""A request as a structure: what is wanted, what is excluded, what a venue must have, and when."""

import json
from collections.abc import Callable
from typing import Annotated, Literal, get_args

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, field_validator

from ltr.core.errors import InputError, did_you_mean
from ltr.core.settings import Settings, as_names
from ltr.preferences.vocabulary import phrase_of, vocabulary

MAX_QUERY = 2000
"""The characters of a request in words."""

Weekday = Literal["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]
WEEKDAYS: tuple[Weekday, ...] = get_args(Weekday)


def _distinct(texts: tuple[str, ...]) -> tuple[str, ...]:
    firsts: dict[str, str] = {}
    for text in filter(None, (" ".join(text.split()) for text in texts)):
        firsts.setdefault(text.casefold(), text)
    if sum(map(len, firsts)) > 2 * MAX_QUERY:
        raise ValueError(f"give at most {2 * MAX_QUERY:,} characters")
    return tuple(firsts.values())


Words = Annotated[str, Field(max_length=MAX_QUERY)]
Items = Annotated[
    tuple[Words, ...],
    Field(max_length=MAX_QUERY // 2),
    BeforeValidator(as_names),
    AfterValidator(_distinct),
]


class Intent(Settings):
    """What a request asks for. `ltr.read_request` fills one in from words; a form may too.

    Every field is an optional keyword: `wanted`, `excluded`, `unsure`, `needs`, `occasions` and
    `unused` are lists of texts, and `price`, `day`, `time` and `near` are texts.

    Examples
    --------
    >>> print(Intent(wanted=["coffee"], excluded=["Starbucks"], needs=["Wi-Fi"]))
    wanted: coffee; excluded: Starbucks; needs: wifi
    """

    wanted: Items = ()
    """Kinds of place, dishes or names. A venue that answers several comes first."""
    excluded: Items = ()
    """Kinds of place, dishes or names that are left out."""
    unsure: Items = ()
    """What may be wanted or refused. It is allowed, but comes last."""
    needs: Items = ()
    """Such as wifi. A venue known to lack one is left out, and one known to have it comes first."""
    occasions: Items = ()
    """Such as rain. They decide the kinds of place, where none is wanted by name."""
    price: Literal["cheap", "moderate", "upmarket"] | None = None
    day: Weekday | Literal["tomorrow"] | None = None
    time: Annotated[str, Field(pattern=r"^([01]\d|2[0-3]):[0-5]\d$")] | None = None
    """The local time of day, as 19:30."""
    near: Words | None = None
    """A landmark, a street or a neighbourhood."""
    unused: Items = ()
    """The words that were not understood. They can at most tilt the order."""

    @field_validator("needs", "occasions")
    @classmethod
    def _known(cls, texts: tuple[str, ...], info: ValidationInfo) -> tuple[str, ...]:
        names = []
        for text in texts:
            found = vocabulary().says.get(phrase_of(text))
            if not found or found.part != info.field_name:
                known = vocabulary().names(info.field_name or "")
                raise ValueError(f"'{text}' is not known; {did_you_mean(text, known)}")
            names.append(found.name)
        return tuple(dict.fromkeys(names))

    def __str__(self) -> str:
        values = ((field, as_names(getattr(self, field))) for field in type(self).model_fields)
        return "; ".join(f"{field}: {', '.join(value)}" for field, value in values if value)


Reader = Callable[[str], Intent | dict[str, object]]
"""What turns a request's words into an Intent, or into a dict of its fields."""


def parse_intent(text: str) -> Intent:
    """An Intent from its JSON, as `{"wanted": ["coffee"], "needs": ["wifi"]}`."""
    try:
        fields = json.loads(text)
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        raise InputError('an intent is a JSON object, such as {"wanted": ["coffee"]}')
    return Intent(**fields)
