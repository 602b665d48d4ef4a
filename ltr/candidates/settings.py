"""The settings of candidate generation."""

from typing import Annotated, Literal

from pydantic import Field

from ltr.components.plugins import Plugins, objects_as_plugins
from ltr.components.settings import OutsideRuns
from ltr.core.geo import DEFAULT_RADIUS_KM
from ltr.core.settings import Flag, Names, Setting, Settings

GIVEN = "given"
"""Stands for the candidates that a request brings, among the names of generators."""


class SelectionSettings(Settings):
    """The venue-centric paper's choice of a city's venues (section 4.1.1), with its values."""

    most_visited: int = Field(default=3000, ge=0)
    """Keep this many of each city's most visited venues."""
    sampled: int = Field(default=1950, ge=0)
    """Add this many of the others, drawn at random."""
    min_visits: int = Field(default=25, ge=0)
    """The visits that a venue needs to be drawn."""
    blocked: tuple[str, ...] = (
        "College & University",
        "Travel & Transport",
        "Travel and Transportation",
    )
    """Leave out venues that have only these categories, or categories below them."""


class CandidateSettings(Settings):
    """Which venues a request's ranker gets to see, unless the request brings its own."""

    generators: Annotated[Names, Flag(commas=True)] = ()
    """The generators whose lists are merged. None named means all that suit the data."""
    plugins: Plugins = ()
    """Your own generators or recommenders, each as "file.py:Class" or "module:Class"."""
    runs: Annotated[OutsideRuns, Flag("candidate_run", metavar="FILE")] = Field({})
    """Run files whose venues are the candidates, together with those of any named generators."""
    run_depth: int = Field(default=1000, ge=1)
    """How many venues each of those runs gives for a request."""
    prefer_given: bool = False
    """A request that brings candidates keeps them, and gets none from our named generators."""
    per_category: int = Field(default=20, ge=1)
    """Venues for each category of the person's rated examples. The PITT runs took 1 and 20."""
    radius_km: Annotated[float | None, Flag(only=("submit", "suggest"))] = Field(None, gt=0)
    """How far a venue may be. Unset: 20, or for check-ins no limit. A five-hour drive is 400."""
    minimum: int = Field(default=50, ge=0)
    """Top up a shorter list with the nearest and the most popular venues."""
    fallback: int = Field(default=1000, ge=1)
    """The length of the list where the person, or most venues in reach, have no categories."""
    per_wish: int = Field(default=50, ge=1)
    """Venues that `meaning` finds for each like or query, and that `bm25` finds for a query."""
    per_query: int | None = Field(default=None, ge=1)
    """Keep only a query's likeliest venues. Unset: all of them, or 100 for a visitor."""
    nearest: int | None = Field(default=None, ge=1)
    """The length of that generator's list. Unset: 200; 30 beside `own`; 1000 for a visitor."""
    own: int = Field(default=200, ge=0)
    """The most of the person's own venues."""
    next: int = Field(default=30, ge=0)
    """The commonest next venues."""
    popular: int | None = Field(default=None, ge=0)
    """The venues with the most visitors for their distance. Unset: 40, or 150 for new-venues."""
    neighbourhood: int | None = Field(default=None, ge=0)
    """The venues closest among the person's own. Unset: 40, or 150 for new-venues."""
    similar_people: int | None = Field(default=None, ge=0)
    """The venues of similar people. Unset: 40, or 150 for new-venues."""
    graph_filter: int = Field(default=160, ge=0)
    """The graph filter's best, for new venues. With 0, `similar-people` takes its place."""
    friends: int = Field(default=30, ge=0)
    """The venues that most friends have been to."""
    recommended: int | None = Field(default=None, ge=0)
    """The best venues of each recommender among the plugins. Unset: 40, or 150 for new-venues."""
    duplicates: Literal["place", "title", "keep"] = "place"
    """One venue stands for those of its name at the same `place`, or anywhere (`title`)."""
    keep_rated: bool = False
    """Also suggest venues that the person has rated."""
    selection: SelectionSettings | None = None
    """Narrow the collection first, by the venue-centric paper's policy."""
    seed: int | None = Field(default=None, ge=0)
    """Seeds the order of tied venues, and the selection's sample. Unset, the experiment's seed."""

    def __init__(self, /, **values: Setting) -> None:
        # Experiment files may have `method`: one generator, for requests that bring no candidates.
        method = values.pop("method", "auto")
        if method not in ("auto", None) and not values.get("generators"):
            values |= {"generators": [method], "prefer_given": True}
        super().__init__(**objects_as_plugins(values, "generators"))

    @property
    def takes_given(self) -> bool:
        """Whether the candidates that a request brings are ranked."""
        return self.prefer_given or not (self.generators or self.runs) or GIVEN in self.generators

    @property
    def reach_km(self) -> float:
        """The radius of a search by category."""
        return self.radius_km or DEFAULT_RADIUS_KM
