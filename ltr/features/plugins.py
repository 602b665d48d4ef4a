"""Users' own code at work: whatever goes wrong in it is reported with its file and line."""

import sys
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from ltr.core.arrays import Floats
from ltr.core.errors import InputError, LtrError
from ltr.core.plugins import load_plugin
from ltr.features.group import Extract, FeatureGroup, Pairs
from ltr.features.world import Audience, World

_NOT_THEIRS = (f"{Path(__file__).parents[1]}/", f"{sys.prefix}/lib", f"{sys.base_prefix}/lib", "<")


@contextmanager
def blamed(reference: str) -> Iterator[None]:
    """Turn any failure of a plugin into an InputError, whose cause keeps the traceback."""
    try:
        yield
    except LtrError:
        raise
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        places = [(f.filename, f.lineno) for f in frames if not f.filename.startswith(_NOT_THEIRS)]
        message = f"{reference} failed with {type(error).__name__}: {error}"
        raise InputError(message, *(places[-1] if places else ())) from error


def plugin_group(reference: str) -> type[FeatureGroup]:
    """A user's feature group, with its declaration and all that it returns checked."""
    with blamed(reference):
        kind: type[FeatureGroup] = load_plugin(reference)
    if not (isinstance(kind, type) and issubclass(kind, FeatureGroup) and _is_declared(kind)):
        raise InputError(
            f"{reference} must be a FeatureGroup with a name and distinct features, "
            'as name, features = "chains", ("branches",)'
        )

    class Plugin(FeatureGroup):
        name, features = kind.name, tuple(kind.features)

        def __init__(self, world: World) -> None:
            super().__init__(world)
            with blamed(reference):
                self._group = kind(world)

        @staticmethod
        def lacks(world: World) -> str | None:
            with blamed(reference):
                return kind.lacks(world)

        def prepare(self, audience: Audience) -> Extract:
            with blamed(reference):
                extract = self._group.prepare(audience)
            if not callable(extract):
                raise InputError(f"{reference}: prepare must return a function of the pairs")

            def checked(pairs: Pairs) -> dict[str, Floats]:
                with blamed(reference):
                    found = extract(pairs)
                return {name: _numbers(found, name, pairs) for name in self.features}

            return checked

        def note(self) -> str | None:
            with blamed(reference):
                return self._group.note()

    return Plugin


def _is_declared(kind: type[FeatureGroup]) -> bool:
    features = getattr(kind, "features", None)
    if not (isinstance(features, tuple | list) and features):
        return False
    names = [getattr(kind, "name", None), *features]
    return all(isinstance(n, str) and n for n in names) and len({*features}) == len(features)


def _numbers(found: Mapping[str, object], name: str, pairs: Pairs) -> Floats:
    try:
        return np.asarray(found[name], float).reshape(len(pairs.venue))
    except (LookupError, TypeError, ValueError):
        raise InputError(
            f"the feature {name} needs a number or NaN for each pair, as {{'{name}': array}}"
        ) from None
