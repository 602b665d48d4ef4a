"""The candidates stage: run the generators that suit the data, and merge their lists."""

import logging
from collections.abc import Sequence

import numpy as np

from ltr.candidates.eligibility import Eligibility
from ltr.candidates.generator import CandidateGenerator, Generate
from ltr.candidates.graph_filter import GraphFilterGenerator, replaced_by_filter
from ltr.candidates.lists import CandidateLists, paired_rows
from ltr.candidates.narrowing import narrowed
from ltr.candidates.outside_run import RunGenerator
from ltr.candidates.recommended import RecommenderGenerator
from ltr.candidates.registry import GENERATORS
from ltr.candidates.settings import GIVEN, CandidateSettings
from ltr.components.future import Answer
from ltr.components.stage import Maker, Stage, makers_of
from ltr.components.world import Audience, World
from ltr.core.arrays import Ints
from ltr.core.errors import InputError, choose
from ltr.data.dataset import Dataset
from ltr.data.ids import is_in
from ltr.history.fitted import with_recommenders

log = logging.getLogger(__name__)

_NONE = np.zeros(0, int)


def _known_generators(
    settings: CandidateSettings, runs: Sequence[RunGenerator] = ()
) -> dict[str, Maker]:
    known = with_recommenders([*GENERATORS, *runs], settings.plugins, RecommenderGenerator)
    return makers_of(*known, CandidateGenerator)


def suitable_generators(world: World, settings: CandidateSettings) -> list[str]:
    """The generators that the data allows and that suit it. Ours only if a request needs them."""
    data, known = world.dataset, _known_generators(settings)
    given = data.features if data.candidates is None else data.candidates
    needed = given is None or not is_in(data.requests["query_id"], given["query_id"]).all()
    replaced = replaced_by_filter(world) if settings.graph_filter else [GraphFilterGenerator.name]
    return [
        name
        for name, maker in known.items()
        if (needed or maker.label) and not maker.lacks(world) and maker.model.suits(world)
        if name not in replaced
    ]


def given_lists(data: Dataset, settings: CandidateSettings) -> dict[int, Ints]:
    """The candidates of the requests that bring their own, unless the settings set those aside."""
    pairs = data.features if data.candidates is None else data.candidates
    return paired_rows(data, pairs) if pairs is not None and settings.takes_given else {}


class CandidateFinder(Stage[CandidateGenerator, Generate]):
    """The generators that some settings name, ready for any requests in a world."""

    def __init__(self, world: World, settings: CandidateSettings) -> None:
        runs = [RunGenerator(name, run) for name, run in settings.runs.items()]
        known = _known_generators(settings, runs)
        named = [*settings.generators, *(run.name for run in runs)]
        if settings.prefer_given:
            named += [n for n in suitable_generators(world, settings) if known[n].label]
        chosen = {}
        for name in (name for name in named if name != GIVEN):
            if not (lack := choose(known, name, "generator").lacks(world)):
                chosen[name] = known[name]
            elif settings.prefer_given:  # it was chosen for other data
                log.warning("The generator %s finds nothing here, as it needs %s.", name, lack)
            else:
                raise InputError(f"the generator {name} needs {lack}")
        super().__init__(world, settings, chosen)
        self.settings = settings

    def lists(self, audience: Audience) -> CandidateLists:
        """The candidates of the audience's requests, made as they are asked for.

        Candidates that are given, or come from a run, are taken as they are.
        """
        data = audience.dataset
        given = given_lists(data, self.settings)
        parts: dict[str, Generate] = {GIVEN: lambda row: given.get(row, _NONE)} if given else {}
        for name in self.makers:
            served = given if self.settings.prefer_given and not self.makers[name].label else {}
            if len(served) < len(data.requests):
                parts[name] = self._eligible(name, audience, served)
        if self.settings.runs or not self.world.may_bring(
            "query", "categories", "likes", "dislikes"
        ):
            return CandidateLists.merged(data, parts)

        def kept(row: int, venues: Ints) -> Ints | slice:
            if row in given:
                return slice(None)
            return narrowed(audience, self.settings.per_query, row, venues)

        return CandidateLists.merged(data, parts, kept)

    def _eligible(self, name: str, audience: Audience, served: dict[int, Ints]) -> Generate:
        generate, rules = self.prepared(name, audience), audience.shared(Eligibility, self.settings)
        as_it_is = self.makers[name].model.follows_rules

        def eligible(row: int) -> Ints:
            if row in served:
                return _NONE
            venues = generate(row)
            return venues if as_it_is else np.unique(venues[rules.keeps(row, venues)])

        return eligible

    def _checked(self, name: str, function: Generate) -> Generate:
        maker, count = self.makers[name], len(self.world.venues)

        def checked(row: int) -> Ints:
            with maker.blamed():
                rows = np.asarray(function(row))
            if not rows.size:
                return _NONE
            if (
                rows.ndim != 1
                or rows.dtype.kind not in "iu"
                or rows.min() < 0
                or rows.max() >= count
            ):
                raise InputError(
                    f"{maker.label} must give rows of world.venues, from 0 to {count - 1}; "
                    "world.venue_ids.get_indexer(ids) finds the rows of ids"
                )
            return rows.astype(int)

        return checked

    def _unknown(self, name: str) -> Answer:
        return lambda row, venues: _NONE

    def _one_by_one(self, name: str, function: Generate, audience: Audience) -> Answer:
        return lambda row, venues: np.unique(function(row))

    def _from_answers(self, name: str, answer: Answer) -> Generate:
        return lambda row: answer(row, _NONE)
