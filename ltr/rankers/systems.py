"""The named systems: what each needs, and how its ranker is made."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from ltr.components.plugins import label_of
from ltr.core.errors import InputError, choose
from ltr.core.ordering import hash_ids
from ltr.core.parallel import parallel_map
from ltr.features.categories import CategoriesFeatures
from ltr.features.context import ContextFeatures
from ltr.features.popularity import PopularityFeatures
from ltr.features.rating import RatingFeatures
from ltr.rankers.click_trees import fit_click_trees
from ltr.rankers.ensemble import fit_ensemble
from ltr.rankers.estimator import fit_estimator
from ltr.rankers.formulas import FormulaRanker, RandomRanker
from ltr.rankers.labelled import LabelledFeatures
from ltr.rankers.lambdamart import fit_lambdamart
from ltr.rankers.linear import fit_least_squares, fit_linear
from ltr.rankers.network import fit_network
from ltr.rankers.ranker import Ranker
from ltr.rankers.search import best_choice
from ltr.rankers.settings import RankerSettings

Choice = Mapping[str, Any]
"""Values for some of a learner's settings."""

NETWORK_REQUESTS = 600
"""From this many training requests, the ensemble takes the network in place of `linear`."""

# Jiang and He (2013), equation 2.
PITT_WEIGHTS = {
    "similarity": -8.660,
    "category_l1": 0.351,
    "category_l2": 0.013,
    "rating": -0.086,
    "distance_km": 0.0,
}
# These add up to a predicted rating.
_RATED = dict.fromkeys(("crowd_prior", "crowd_residual", "taste", "similar_people"), 1.0)
_RATED |= {"visit_share": 2.0, "category_share": 1.0}  # a visit is a rating too, in such points
# Set by judgement, in the units of `proximity`: a match that is 0.1 better is worth a longer way.
WISH_WEIGHTS = {
    "likes_meaning": 12.0,
    "dislikes_meaning": -6.0,
    "query_meaning": 12.0,
    "query_embedding": 4.0,
    "query_reviews": 2.0,
    "query_bm25": 0.5,
    "wanted_category": 3.0,
    "wanted_branch": 3.0,
    "price_fit": 1.5,
}
PROFILE_WEIGHTS = _RATED | {name: weight / 3 for name, weight in WISH_WEIGHTS.items()}
# Set by judgement, not fitted: what `ltr suggest` uses until there is a model.
BLEND_WEIGHTS = {
    **dict.fromkeys(("proximity", "popularity", "rating"), 1.0),
    "appeal": 1.0,
    "notability": 0.6,
    "interestingness": 0.3,  # a small corpus misplaces many likes, and must not decide alone
    **{name: 3 * weight for name, weight in _RATED.items()},
    **WISH_WEIGHTS,
}


@dataclass(frozen=True)
class System:
    """A system has either fixed `weights`, or `learn`, or neither and is a random order."""

    about: str
    needs: tuple[str, ...] = ()
    weights: Mapping[str, float] = field(default_factory=dict)
    """Of these features, it uses those that the data has."""
    learn: Callable[[LabelledFeatures, "Trainer", Choice], Ranker] | None = None
    within_km: float | None = None
    is_baseline: bool = False
    """Whether papers compare with it. By default, systems are tested against the best such one."""
    needs_contrast: bool = False
    """Whether it learns only from requests whose candidates differ in grade."""


def _pitt(data: LabelledFeatures, trainer: "Trainer", choice: Choice) -> Ranker:
    return fit_least_squares(data.select([n for n in PITT_WEIGHTS if n in data.table.names]))


def _linear(data: LabelledFeatures, trainer: "Trainer", choice: Choice) -> Ranker:
    return fit_linear(data, trainer.settings.linear.but(**choice))


def _lambdamart(data: LabelledFeatures, trainer: "Trainer", choice: Choice) -> Ranker:
    fit = fit_lambdamart if data.position is None else fit_click_trees
    return fit(data, trainer.settings.lambdamart.but(**choice), trainer.seed)


def _network(data: LabelledFeatures, trainer: "Trainer", choice: Choice) -> Ranker:
    return fit_network(data, trainer.settings.network.but(**choice), trainer.seed)


def _ensemble(data: LabelledFeatures, trainer: "Trainer", choice: Choice) -> Ranker:
    if data.active.sum() >= NETWORK_REQUESTS:
        members = [*parallel_map(partial(trainer.fit, data=data), ["network", "lambdamart"])]
        return fit_ensemble(
            members, (0.7, 0.3) if data.position is None else (0.4, 0.6), data.table
        )
    # So few requests cannot show the trees what is known already: that more is better.
    known = dict.fromkeys(_RISING, 1) | dict.fromkeys(_FALLING, -1)
    monotone = {"lambdamart": {"monotone": known | trainer.settings.lambdamart.monotone}}
    trees = replace(trainer, settings=trainer.settings.merged(monotone))
    members = [trainer.fit("linear", data), trees.fit("lambdamart", data)]
    return fit_ensemble(members, (0.5, 0.5), data.table)


def _baseline(about: str, **weights: float) -> System:
    """It needs its first feature. Ties go to the venue with more visitors."""
    return System(about, (next(iter(weights)),), {"known_by": 1e-5} | weights, is_baseline=True)


def _product(*features: str) -> dict[str, float]:
    """The venue-centric features are logarithms, so their sum ranks as the paper's product."""
    return dict.fromkeys(features, 1.0)


_FALLING = ("dislikes_meaning", "disliked_embedding", "similarity_disliked", "distance_km")
_RISING = (
    *(
        name
        for group in (CategoriesFeatures, RatingFeatures, PopularityFeatures, ContextFeatures)
        for name in group.features
    ),
    *(name for name, weight in BLEND_WEIGHTS.items() if weight > 0),
    *("likes_similarity", "likes_bm25", "wanted_meaning", "liked_embedding", "embedding_taste"),
    *("similarity", "similarity_liked"),
)
_FULL = ("proximity", "popularity", "interestingness")
SYSTEMS = {
    "random": System("a seeded random order"),
    "distance": System("nearest first", ("distance_km",), {"distance_km": -1.0}),
    "nearby": System("within 500 m, in random order", ("distance_km",), within_km=0.5),
    "popularity": System("P(v|l) · P(v|t')", _FULL[:2], _product(*_FULL[:2])),
    "interestingness": System("P(v|u)", _FULL[2:], _product(*_FULL[2:])),
    "full": System("P(v|u) · P(v|l) · P(v|t')", _FULL, _product(*_FULL), is_baseline=True),
    "pitt-published": System("PITT's printed weights", ("similarity",), PITT_WEIGHTS),
    "pitt": System(
        "least squares on PITT's five features", ("similarity",), learn=_pitt, is_baseline=True
    ),
    "profile-only": System("the rating that profiles predict", ("taste",), PROFILE_WEIGHTS),
    "bm25": System("BM25 of the query", ("query_bm25",), {"query_bm25": 1.0}),
    "request": System("the query's meaning and words, untrained", ("query_meaning",), WISH_WEIGHTS),
    "blend": System("`full` and `profile-only` together, untrained", ("proximity",), BLEND_WEIGHTS),
    "most-visited": _baseline("the venues with the most visitors", known_by=1),
    "most-frequent": _baseline("the person's most visited venues", visit_share=1, recency=1e-4),
    "last-venue": _baseline("the person's latest venues", recency=1),
    "markov": _baseline(
        "what follows the present venue", share_after=1, next_share=0.3, visit_share=2
    ),
    "knn": _baseline("the venues of similar people", knn=1),
    "als": _baseline("matrix factorisation", als=1),
    "autoencoder": _baseline("a linear autoencoder", autoencoder=1),
    "geographic": _baseline("popular venues among the person's own", own_district=1, known_by=0.7),
    "most-clicked": System(
        "the venues that a log's past shows clicked most when seen",
        ("venue_click_rate",),
        {"venue_click_rate": 1.0},
    ),
    "linear": System("standardised ridge regression", learn=_linear, needs_contrast=True),
    "lambdamart": System("boosted trees", learn=_lambdamart, needs_contrast=True),
    "network": System(
        "a small neural network with a listwise loss", learn=_network, needs_contrast=True
    ),
    "ensemble": System(
        "lambdamart with network or, on few requests, with linear",
        learn=_ensemble,
        needs_contrast=True,
    ),
}


@dataclass(frozen=True)
class Trainer:
    """Makes the ranker of any system, under one set of settings and one seed."""

    settings: RankerSettings = field(default_factory=RankerSettings)
    seed: int = 0

    def systems(self) -> dict[str, System]:
        """Ours and the user's."""
        own = {name: _plugin(plugin) for name, plugin in self.settings.plugins.items()}
        if taken := set(own) & set(SYSTEMS):
            raise InputError(f"the system name '{taken.pop()}' is taken; choose another")
        for name in own:
            if not re.fullmatch(r"\w[\w.+-]*", name):
                raise InputError(f"the system name '{name}' must be one word, as it names a run")
        for name in self.settings.search:
            choose(
                dict.fromkeys(["linear", "lambdamart", "network", *own]), name, "system to search:"
            )
        for name in self.settings.judged_only:
            choose(SYSTEMS | own, name, "system in judged_only:")
        return SYSTEMS | own

    def system(self, name: str) -> System:
        if not isinstance(name, str):
            raise InputError(f"expected one system's name, not a {type(name).__name__}")
        return choose(self.systems(), name, "system")

    def lacking(self, name: str, features: Sequence[str]) -> list[str]:
        """The features that a system needs and that are not among these."""
        return [need for need in self.system(name).needs if need not in features]

    def fixed(self, name: str, features: Sequence[str]) -> Ranker:
        """The ranker of a system that learns nothing."""
        system = self._usable(name, features)
        if system.weights:
            return FormulaRanker({f: w for f, w in system.weights.items() if f in features})
        # Each draws its own lots. Else `random`, and every system's ties, would follow the lots
        # that put `nearby`'s venues in a user study's pool, or that held out a person's visits.
        return RandomRanker(int(hash_ids([name], self.seed)[0] >> np.uint64(33)), system.within_km)

    def fit(self, name: str, data: LabelledFeatures) -> Ranker:
        """A system's ranker. All that it learns, the choice of settings too, comes from `data`."""
        learn = self._usable(name, data.table.names).learn
        if learn is None:
            return self.fixed(name, data.table.names)
        grid = self.settings.search.get(name, {})

        def fit(choice: Choice, part: LabelledFeatures) -> Ranker:
            return learn(
                part.judged_only() if name in self.settings.judged_only else part, self, choice
            )

        return fit(best_choice(grid, data, fit, self.seed), data)

    def _usable(self, name: str, features: Sequence[str]) -> System:
        if lacking := self.lacking(name, features):
            raise InputError(
                f"the system {name} needs {' and '.join(lacking)}, which this data or the chosen "
                "--groups do not give"
            )
        return self.system(name)


def _plugin(plugin: Any) -> System:
    def learn(data: LabelledFeatures, trainer: Trainer, choice: Choice) -> Ranker:
        return fit_estimator(data, plugin, choice, trainer.seed)

    return System(label_of(plugin), learn=learn)
