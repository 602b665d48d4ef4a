"""The base of every part's settings: immutable, checked, and helpful about misspelt keys."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple, Self, TypeAlias

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError
from pydantic.fields import FieldInfo

from ltr.core.errors import InputError, did_you_mean


def as_names(names: Any) -> Any:
    """One name stands for a list of it, and not for its letters."""
    return (names,) if isinstance(names, str) else names


Names = Annotated[tuple[str, ...], BeforeValidator(as_names)]

Setting: TypeAlias = Any
"""The value of a keyword that changes a setting, such as `seed=1` or `features={"history": 49}`.

None changes nothing, and a dict changes only the keys that it names. The settings classes check it.
"""


@dataclass(frozen=True)
class Flag:
    """Marks a setting as an option of the command line too: `folds: Annotated[int, Flag()]`."""

    name: str | None = None
    """The option's name, if it is not the setting's."""
    short: str | None = None
    metavar: str | None = None
    commas: bool = False
    """Whether one option may hold several names, as in `--groups rating,distance`."""
    only: tuple[str, ...] = ()
    """The commands that have the option, if not all do."""


class FlaggedSetting(NamedTuple):
    """A setting that is also an option."""

    name: str
    keys: tuple[str, ...]
    """Where it is in an experiment file, such as `("features", "groups")`."""
    flag: Flag
    field: FieldInfo


class SettingError(InputError):
    """A bad setting. `key` is its dotted name, by which a file's reader finds the line."""

    def __init__(self, key: str, cause: str) -> None:
        super().__init__(f"{key}: {cause}" if key else cause)
        self.key, self.reason = key, cause


class Settings(BaseModel):
    """Each field's docstring is its description in `ltr init` and in the reference."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        defer_build=True,
    )

    def __init__(self, /, **values: Any) -> None:
        known = type(self).model_fields
        for key in values:
            if key not in known:
                raise SettingError(key, f"no such setting; {did_you_mean(key, known)}")
        try:
            super().__init__(**values)
        except ValidationError as failure:
            error = failure.errors()[0]
            key = ".".join(map(str, error["loc"]))
            cause = error.get("ctx", {}).get("error")
            if isinstance(cause, SettingError):
                raise SettingError(f"{key}.{cause.key}".strip("."), cause.reason) from None
            reason = str(cause) if cause else f"{error['msg']}, not {error['input']!r}"
            raise SettingError(key, reason) from None

    @classmethod
    def options(cls, command: str) -> dict[str, FlaggedSetting]:
        """The settings that are options of a command, those of nested tables too, by name."""
        found: dict[str, FlaggedSetting] = {}
        for key, field in cls.model_fields.items():
            if isinstance(table := field.annotation, type) and issubclass(table, Settings):
                inner = table.options(command).items()
                found |= {name: each._replace(keys=(key, *each.keys)) for name, each in inner}
            for flag in field.metadata:
                if isinstance(flag, Flag) and command in (flag.only or [command]):
                    found[flag.name or key] = FlaggedSetting(flag.name or key, (key,), flag, field)
        return found

    def given(self) -> dict[str, Setting]:
        """The settings that were named, and not left to their defaults."""
        return {key: getattr(self, key) for key in self.model_fields_set}

    def but(self, **changes: Any) -> Self:
        """A checked copy with some settings changed. A change to None is no change."""
        given = {key: value for key, value in changes.items() if value is not None}
        return type(self)(**self.given() | given)

    def merged(self, changes: Mapping[str, Any]) -> Self:
        """`but`, in which a dict changes only the named keys of a nested table."""

        def merge(key: str, change: Any) -> Any:
            old = getattr(self, key, None)
            nested = isinstance(old, Settings) and isinstance(change, Mapping)
            return old.merged(change) if old and nested else change

        return self.but(**{key: merge(key, change) for key, change in changes.items()})
