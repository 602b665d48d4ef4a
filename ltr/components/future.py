"""Keep the future from users' components.

A component is asked about some requests twice: with all check-ins, and with none from after those
requests. If its answers differ, it reads the future. It is then made anew for each week, from the
check-ins before that week. Ours count up to each request's own moment, and pass the same test.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ltr.components.world import Audience, World
from ltr.core.arrays import Ints
from ltr.data.timeline import cut_offs, seconds

Answer = Callable[[int, Ints], NDArray[Any]]
"""A component's answer for one request, by its row. A feature group's is about these venues."""
Build = Callable[[Audience], Answer | None]
"""Makes a component in the audience's world, and prepares it. None if that past is too short."""

_MOMENTS = 6  # spread over the requests' times; each costs one more making of the component
_REQUESTS = 12  # the latest before each moment, which would gain most from a leak
_VENUES = 300  # of each sort that `_telling_venues` asks about


def history_end(world: World) -> float:
    """The moment of the last check-in or count."""
    counts = world.dataset.attendance
    last = -np.inf if counts is None else seconds(counts["time"]).max(initial=-np.inf)
    return max(world.timeline.end, float(last))


def reads_future(answer: Answer, build: Build, audience: Audience) -> bool:
    """Whether any of a sample of `answer`s changes once all that came later is taken away."""
    world, moments = audience.world, audience.seconds
    inside = np.unique(moments[np.isfinite(moments)])
    for moment in (
        {*np.quantile(inside, np.linspace(0, 1, _MOMENTS), method="lower")} if len(inside) else ()
    ):
        rows = np.flatnonzero(moments <= moment)
        if (past := build(audience.part(rows, world.before(moment)))) is None:
            continue
        for at in np.argsort(moments[rows], kind="stable")[-_REQUESTS:]:
            venues = _telling_venues(audience, rows[at])
            then, now = past(at, venues), answer(rows[at], venues)
            if then.shape != now.shape or not np.allclose(then, now, 1e-6, 1e-9, equal_nan=True):
                return True
    return False


def week_by_week(build: Build, unknown: Answer, end: float, audience: Audience) -> Answer:
    """Answers from a component that has seen only what came before each request's week."""
    starts = cut_offs(audience.seconds, end)

    @lru_cache(64)
    def week(start: float) -> tuple[Ints, Answer]:
        rows = np.flatnonzero(starts == start)
        return rows, build(audience.part(rows, audience.world.before(start))) or unknown

    def answer(row: int, venues: Ints) -> NDArray[Any]:
        rows, of_week = week(starts[row])
        return of_week(int(np.searchsorted(rows, row)), venues)

    return answer


def _telling_venues(audience: Audience, row: int) -> Ints:
    """Where this person and others go next, which a leak would favour, and a spread of the rest."""
    line, count = audience.world.timeline, len(audience.world.venues)
    later = slice(int(line.count_before(audience.seconds[row])), None)
    person = line.people.get_indexer([audience.requests["user_id"].iloc[row]])[0]
    own = line.venue[later][line.person[later] == person]
    spread = np.arange(0, count, 1 + count // _VENUES)
    return np.unique(np.r_[own[:_VENUES], line.venue[later][:_VENUES], spread])
