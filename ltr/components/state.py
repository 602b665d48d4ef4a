"""What a component or a ranker has learned, and how that is written in a model without pickle."""

import math
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from ltr.core.errors import InputError
from ltr.core.settings import Settings

State = dict[str, Any]

_COLLECTIONS = {kind.__name__: kind for kind in (tuple, set, frozenset)}
_MAPPINGS = {kind.__name__: kind for kind in (dict, Counter)}


def learned_by(learner: Any, fit: Callable[[], object]) -> State:
    """Run `fit`, and give the learner's own `state()`, or else the attributes that have changed."""
    import joblib

    def digests() -> dict[str, Any]:
        found = {}
        for name, value in vars(learner).items():
            try:
                found[name] = (
                    None if name == "world" or isinstance(value, Settings) else joblib.hash(value)
                )
            except Exception:  # a function or an open file has no digest, but can be replaced
                found[name] = id(value)
        return found

    if _keeps_own_state(learner):
        fit()
        return {"state": learner.state()}
    before = digests()
    fit()
    changed = (name for name, digest in digests().items() if before.get(name, "") != digest)
    return {name: vars(learner)[name] for name in changed}


def restore(learner: Any, state: State) -> None:
    """Give an unfitted learner what another of its kind has learned."""
    if _keeps_own_state(learner):
        learner.restore(state["state"])
    else:
        vars(learner).update(state)


def is_by_row(state: State, venue_ids: pd.Index) -> bool:
    """Whether it plainly goes by the rows of these venues, and keeps no ids to find them again."""
    own = state.get("state")
    by_row = False
    for value in (own if isinstance(own, dict) else state).values():
        if isinstance(value, pd.Series | pd.DataFrame):
            by_row |= "venue" in value.index.names
            value = next((axis for axis in value.axes if len(axis) == len(venue_ids)), ())
        shape = (
            (len(value),) if isinstance(value, dict | list | tuple) else getattr(value, "shape", ())
        )
        if len(venue_ids) in shape:
            if (
                len(shape) == 1
                and isinstance(first := next(iter(value)), str)
                and first in venue_ids
            ):
                return False
            by_row = True
    return by_row


def _keeps_own_state(learner: Any) -> bool:
    return all(callable(getattr(learner, name, None)) for name in ("state", "restore"))


def to_json(state: State, owner: str) -> dict[str, Any]:
    """A state as JSON values.

    >>> from_json(to_json({"seen": {("a", 1): 0.5}}, "mine"))
    {'seen': {('a', 1): 0.5}}
    """
    written = {}
    for name, value in state.items():
        try:
            written[name] = _encoded(value)
        except TypeError as error:
            raise InputError(
                f"{owner} cannot be saved: `{name}` holds a {error}, and ltr never pickles. Give "
                "it state() and restore(state) methods, for numbers, text, lists, dicts and arrays"
            ) from None
    return written


def from_json(written: dict[str, Any]) -> State:
    """The reverse of `to_json`."""
    return {name: _decoded(value) for name, value in written.items()}


def _encoded(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    kind = type(value)
    if kind is float and not math.isfinite(value):
        return {"float": str(value)}
    if value is None or kind in (bool, int, float, str):
        return value
    if kind is list:
        return list(map(_encoded, value))
    if kind in _COLLECTIONS.values():
        return {kind.__name__: _encoded(list(value) if kind is tuple else sorted(value, key=repr))}
    if kind in _MAPPINGS.values():
        return {kind.__name__: [_encoded(list(item)) for item in value.items()]}
    if kind is np.ndarray:
        return {"array": [value.dtype.str, list(value.shape), _encoded(value.ravel().tolist())]}
    if kind is pd.Series:
        return {"series": _encoded([value.index, value.to_numpy(), value.name])}
    if isinstance(value, pd.Index):
        return {"named index": _encoded([value.tolist(), list(value.names)])}
    raise TypeError(kind.__name__)


def _decoded(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_decoded, value))
    if not isinstance(value, dict):
        return value
    ((kind, content),) = value.items()
    content = _decoded(content)
    if kind == "array":
        return np.array(content[2], content[0]).reshape(content[1])
    if kind == "series":
        index, values, *name = content  # format 2 kept no names
        index = index if isinstance(index, pd.Index) else pd.Index(index)
        return pd.Series(values, index, name=name[0] if name else None)
    if kind == "named index":
        labels, names = content
        if len(names) > 1:
            return pd.MultiIndex.from_tuples(labels, names=names)
        return pd.Index(labels, name=names[0], tupleize_cols=False)
    if kind == "index":
        return pd.Index(content)
    if kind in _MAPPINGS:
        return _MAPPINGS[kind](dict(content))
    return float(content) if kind == "float" else _COLLECTIONS[kind](content)
