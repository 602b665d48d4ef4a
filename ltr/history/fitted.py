"""Run a recommender: fit it to the visits that each request may see, and score in batches."""

import copy
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import repeat
from typing import NamedTuple, TypeVar, cast

import numpy as np
from scipy import sparse

from ltr.components.component import Component
from ltr.components.plugins import blamed, label_of, load_plugin
from ltr.components.world import Audience
from ltr.core.arrays import Floats, Ints
from ltr.core.errors import InputError, choose
from ltr.core.parallel import one_blas_thread
from ltr.core.ranges import Choice
from ltr.history.collaborative import RequestVisits
from ltr.history.recommender import Batch, Recommender, Visits
from ltr.history.shortlists import Shortlist, Shortlisting, alike_together

R = TypeVar("R", bound=Recommender)
T = TypeVar("T")

MANY_VENUES = 100_000
"""From here, a search for the best venues is quicker than a score for each."""
_SHORTLISTS_AT_ONCE = 256
_REQUESTS_AT_ONCE = 256
_SCORES_AT_ONCE = 16_000_000  # 64 MB, however many venues there are


class Scores(NamedTuple):
    """The scores of a batch of requests."""

    rows: Ints
    """The requests' rows."""
    values: Floats
    """Requests × venues. NaN for a venue that is not to be suggested."""
    visits: Visits
    """What the recommender was fitted to."""


def is_kind(plugin: object, kind: type) -> bool:
    """Whether a plugin, given as a class, an object or the name of either, is of this kind."""
    loaded = load_plugin(plugin)
    return issubclass(loaded if isinstance(loaded, type) else type(loaded), kind)


def configured(plugin: object, kind: type[T], choice: Choice, seed: int) -> T:
    """A fresh object of a plugin, with some attributes changed and a seed where it has None."""
    loaded = load_plugin(plugin)
    with blamed(label_of(plugin)):
        made = loaded() if isinstance(loaded, type) else copy.deepcopy(loaded)
    assert isinstance(made, kind)
    if not isinstance(getattr(made, "name", None), str):
        raise InputError(f'{label_of(plugin)} must have a name, as name = "mine"')
    public = (name for name in dir(made) if name[0] != "_" and name not in ("name", "space"))
    settings = [
        name for name in public if hasattr(made, name) and not callable(getattr(made, name))
    ]
    for name in choice:
        choose(dict.fromkeys(settings), name, f"setting of {type(made).__name__}:")
    unset = (name for name in ("seed", "random_state") if getattr(made, name, 0) is None)
    vars(made).update(dict.fromkeys(unset, seed), **choice)
    return made


def with_recommenders(
    ours: Sequence[type[Component] | Component],
    plugins: Sequence[object],
    adapter: Callable[[Recommender], Component],
) -> tuple[list[type[Component] | Component], list[object]]:
    """Our components and the plugins, with each recommender moved to ours in an `adapter`.

    It counts as ours because it cannot see the future, and so need not be tested for that.
    """
    components, others = [*ours], []
    for plugin in plugins:
        if is_kind(plugin, Recommender):
            made = adapter(configured(plugin, Recommender, {}, 0))  # type: ignore[type-abstract]
        elif type(plugin) is adapter:
            made = cast(Component, plugin)
        else:
            others.append(plugin)
            continue
        if any(made.name == each.name for each in components):
            raise InputError(f"{label_of(plugin)} uses the name '{made.name}', which is taken")
        components.append(made)
    return components, others


def plain_settings(made: object) -> Choice:
    """An unfitted object's public attributes that are numbers or texts, to be saved with it."""
    plain = str | int | float
    return {k: v for k, v in vars(made).items() if k[0] != "_" and isinstance(v, plain)}


@dataclass(frozen=True)
class Scorer:
    """A recommender, ready to score any requests. Two with equal settings share their fits."""

    recommender: Recommender = field(compare=False)
    """It stays unfitted: copies of it are fitted."""
    keeps_fits: bool = True
    """Whether a fit stays with its visits. A trial's, or a very large one, is dropped after use."""
    _key: tuple[type, object] = field(init=False)
    _latest: dict[float, Recommender] = field(default_factory=dict, init=False, compare=False)

    def __post_init__(self) -> None:
        import joblib

        try:
            settings: object = joblib.hash(vars(self.recommender))
        except Exception:  # a function or an open file has no digest
            settings = id(self.recommender)
        object.__setattr__(self, "_key", (type(self.recommender), settings))

    def fitted(self, visits: Visits) -> Recommender:
        """A copy of the recommender that is fitted to these visits."""
        if self.keeps_fits:
            return visits.shared(_fit, self)
        if len(visits.venues) < MANY_VENUES:
            return _fit(visits, self)
        # Such a model takes up to a gigabyte, which must go with this scorer, and not stay shared.
        if visits._until not in self._latest:
            self._latest.clear()
            self._latest[visits._until] = _fit(visits._apart(), self)
        return self._latest[visits._until]

    def scores(self, audience: Audience, rows: Ints) -> Iterator[Scores]:
        """All venues' scores for some requests, in batches that share a period."""
        name, width = self.recommender.name, len(audience.world.venues)
        if lack := self.recommender.lacks(audience.world):
            raise InputError(f"{name} needs {lack}, which {audience.dataset.name} lacks")
        most = int(np.clip(_SCORES_AT_ONCE // width, 1, _REQUESTS_AT_ONCE))
        latest, model = None, self.recommender
        for at, visits in audience.shared(RequestVisits).blocks(rows, most):
            values = np.zeros((1, width), np.float32)  # no model can be fitted to no visits
            if visits.visited.nnz or not self.recommender.needs_visits:
                if visits is not latest:
                    latest, model = visits, self.fitted(visits)
                with blamed(name), one_blas_thread():
                    found = model.score(Batch(audience, rows[at], visits))
                values = _checked(found, name, (len(at), width))
            yield Scores(rows[at], np.broadcast_to(values, (len(at), width)), visits)

    def shortlists(
        self, audience: Audience, rows: Ints, counts: Ints
    ) -> Iterator[tuple[int, Shortlist, Visits]]:
        """About `counts` of each request's best venues, with its row and what the model has seen.

        There are none where it is as quick, or the only way, to score all venues.
        """
        world, requests = audience.world, audience.shared(RequestVisits)
        is_able = isinstance(self.recommender, Shortlisting) and not self.recommender.lacks(world)
        if not is_able or len(world.venues) < MANY_VENUES:
            return
        for period, visits in requests.blocks(rows, max(len(rows), 1)):
            if not visits.visited.nnz:
                continue
            model = cast(Shortlisting, self.fitted(visits))
            if len(period) > _SHORTLISTS_AT_ONCE:
                period = period[alike_together(visits, requests.histories[rows[period]])]
            for at in np.array_split(period, -(-len(period) // _SHORTLISTS_AT_ONCE)):
                with one_blas_thread():
                    found = [*model.shortlists(Batch(audience, rows[at], visits), counts[at])]
                yield from zip(rows[at].tolist(), found, repeat(visits))


def fitted(recommender: R, visits: Visits) -> R:
    """A fitted copy of a recommender, made once for all who ask with the same settings."""
    return cast(R, Scorer(recommender).fitted(visits))


def _fit(visits: Visits, scorer: Scorer) -> Recommender:
    with blamed(scorer.recommender.name), one_blas_thread():
        model = copy.deepcopy(scorer.recommender)
        model.fit(visits)
    return model


def _checked(found: object, name: str, shape: tuple[int, int]) -> Floats:
    with blamed(name):
        dense = cast(sparse.sparray, found).toarray() if sparse.issparse(found) else found
        values = np.asarray(dense, np.float32, order="C")
    if values.shape not in (shape, shape[1:], (1, shape[1])):
        raise InputError(
            f"{name} must score {shape[0]:,} requests × {shape[1]:,} venues, not an array of "
            f"shape {values.shape}"
        )
    if np.fmax.reduce(values, axis=None) == np.inf:
        raise InputError(f"{name} gave a score above 3e38")
    return values
