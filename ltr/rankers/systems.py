"""The named systems: what each needs, and how its ranker is made."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING

from ltr.components.settings import CollaborativeSettings
from ltr.core.parallel import parallel_map
from ltr.core.ranges import DEFAULTS, Choice, Space, without_named
from ltr.features.categories import CategoriesFeatures
from ltr.features.context import ContextFeatures
from ltr.features.popularity import PopularityFeatures
from ltr.features.rating import RatingFeatures
from ltr.preferences.wishes import WISH_WEIGHTS
from ltr.rankers.baselines import baselines
from ltr.rankers.click_trees import fit_click_trees
from ltr.rankers.ensemble import best_shares, fit_ensemble
from ltr.rankers.held_out import held_out_parts
from ltr.rankers.labelled import LabelledFeatures
from ltr.rankers.lambdamart import fit_lambdamart
from ltr.rankers.linear import fit_least_squares, fit_linear
from ltr.rankers.network import fit_network
from ltr.rankers.ranker import Ranker

if TYPE_CHECKING:
    from ltr.rankers.trainer import Trainer

ENOUGH_REQUESTS = 600
"""From this many training requests, the ensemble has no use for `linear`."""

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
    """One way to rank.

    It has fixed `weights` of features, or can `learn` from judgments, or is a `recommender` of all
    venues, or a `reranker` of another system's top. With none of those, it is a random order.
    """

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
    recommender: object | None = None
    reranker: object | None = None
    space: Space = field(default_factory=dict)
    """What `--tune` tries for a recommender, a reranker or a user's ranker."""


def _pitt(data: LabelledFeatures, trainer: "Trainer", choice: Choice) -> Ranker:
    return fit_least_squares(data.select([n for n in PITT_WEIGHTS if n in data.table.names]))


def _linear(data: LabelledFeatures, trainer: "Trainer", choice: Choice) -> Ranker:
    return fit_linear(data, trainer.settings.linear.but(**choice))


def _lambdamart(data: LabelledFeatures, trainer: "Trainer", choice: Choice) -> Ranker:
    fit = fit_lambdamart if data.position is None else fit_click_trees
    return fit(data, trainer.settings.lambdamart.but(**choice), trainer.seed)


def _network(data: LabelledFeatures, trainer: "Trainer", choice: Choice) -> Ranker:
    return fit_network(data, trainer.settings.network.but(**choice), trainer.seed)


def ensemble_members(requests: int) -> list[str]:
    """The learners that the ensemble combines, given so many training requests."""
    return ["linear"] * (requests < ENOUGH_REQUESTS) + ["network", "lambdamart"]


def _ensemble(data: LabelledFeatures, trainer: "Trainer", choice: Choice) -> Ranker:
    trainer, parts = trainer.for_members(choice), held_out_parts(data, trainer.seed)
    names = ensemble_members(trainer.requests or int(data.active.sum()))
    if "linear" in names:  # few requests cannot show the trees what is known: more is better
        known = dict.fromkeys(_RISING, 1) | dict.fromkeys(_FALLING, -1)
        monotone = {"lambdamart": {"monotone": known | trainer.settings.lambdamart.monotone}}
        trainer = replace(trainer, settings=trainer.settings.merged(monotone))
        if not parts:  # nor, with none held out, whether a network can be trusted
            names.remove("network")
    members = [*parallel_map(partial(trainer.fit, data=data), names)]
    if not parts:
        return fit_ensemble(members, [1 / len(names)] * len(names), data.table)

    def without_each_part(name: str, member: Ranker) -> Sequence[Ranker]:
        if len(own := member.parts()) == len(parts):
            return own
        chosen = member.tuning.winner if member.tuning else DEFAULTS
        return [trainer.make(name, data.take(~part), chosen) for part in parts]

    unseen = [*map(without_each_part, names, members)]
    return fit_ensemble(members, best_shares(data, parts, unseen, trainer.seed), data.table)


def baseline_systems(settings: CollaborativeSettings) -> dict[str, System]:
    """The baselines of check-ins and visits, with these settings."""
    return {
        each.name: System(
            about, recommender=each, space=without_named(each.space, settings), is_baseline=True
        )
        for each, about in baselines(settings)
    }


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
    "popularity": System(
        "near, and forecast to be busy: P(v|l) · P(v|t')", _FULL[:2], _product(*_FULL[:2])
    ),
    "interestingness": System(
        "the fit with the person's interests: P(v|u)", _FULL[2:], _product(*_FULL[2:])
    ),
    "full": System(
        "the venue-centric paper: interests × nearness × forecast popularity",
        _FULL,
        _product(*_FULL),
        is_baseline=True,
    ),
    "pitt-published": System(
        "the PITT paper's formula, with its printed weights", ("similarity",), PITT_WEIGHTS
    ),
    "pitt": System(
        "the PITT paper's five features, fitted by least squares",
        ("similarity",),
        learn=_pitt,
        is_baseline=True,
    ),
    "profile-only": System("the rating that profiles predict", ("taste",), PROFILE_WEIGHTS),
    "bm25": System("the words of the query, matched by BM25", ("query_bm25",), {"query_bm25": 1.0}),
    "request": System("the query's meaning and words, untrained", ("query_meaning",), WISH_WEIGHTS),
    "blend": System("`full` and `profile-only` together, untrained", ("proximity",), BLEND_WEIGHTS),
    **baseline_systems(CollaborativeSettings()),
    "most-clicked": System(
        "the venues that a log's past shows clicked most when seen",
        ("venue_click_rate",),
        {"venue_click_rate": 1.0},
    ),
    "linear": System(
        "a learned weight for each feature (ridge regression)", learn=_linear, needs_contrast=True
    ),
    "lambdamart": System(
        "learned decision trees (LambdaMART)", learn=_lambdamart, needs_contrast=True
    ),
    "network": System(
        "a small neural network with a listwise loss", learn=_network, needs_contrast=True
    ),
    "ensemble": System(
        "the learners together, each by how it does on held-out requests",
        learn=_ensemble,
        needs_contrast=True,
    ),
}
