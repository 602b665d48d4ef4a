"""Apply a saved model to a study's dataset: which requests it answers, and with which settings."""

import logging
from dataclasses import replace

from ltr.components.world import Audience, World
from ltr.core.errors import InputError
from ltr.data.dataset import Dataset
from ltr.data.ids import is_in
from ltr.data.protocols.registry import PROTOCOLS
from ltr.experiments.study import Study, mention
from ltr.model.model import Model
from ltr.rankers.estimator import EstimatorRanker
from ltr.rankers.recommender import RecommenderRanker

log = logging.getLogger(__name__)


def ready_model(
    study: Study, saved: Model, data: Dataset, visitors: bool = False
) -> tuple[Model, World]:
    """A saved model that is ready for a dataset's requests or for `visitors`, and its world there.

    It takes the plugins and the candidate settings that the study names. All else is its own.
    """
    if data is study.loaded and saved.protocol != "auto":
        data = replace(data, protocol=PROTOCOLS[saved.protocol](saved.split))
    model, world = study.settled(_with_own_settings(study, saved), data, visitors)
    model.check(world)
    if lack := _lacking_run(study, saved):
        log.warning("Requests that bring no candidates get ltr's own, though %s.", lack)
    return model, world


def requests_to_rank(study: Study, saved: Model) -> tuple[Model, Audience]:
    """A ready model, with the requests that `ltr rank` answers: the dataset's own, or test ones.

    Test requests come from the model's protocol, with its settings, unless the study names another.
    Of a log, the requests are all that the model has not learned from.
    """
    loaded = study.loaded
    if loaded.impressions is not None and loaded.candidates is not None:
        data = _not_learned_from(loaded, saved)
        model, world = ready_model(study, saved, data)
        return model, Audience(world, data)
    study = _under_its_protocol(study, saved)
    data = study.requests()
    if (lack := _lacking_run(study, saved)) and data.candidates is None and data.features is None:
        raise InputError(f"{lack}; name such a run with --candidate-run, or else --generators")
    model, world = ready_model(study, saved, data)
    if data is loaded:
        return model, Audience(world, replace(data, protocol=world.dataset.protocol))
    mention(data.notes)
    return model, Audience(world, study.protocol.to_rank(data))


def _lacking_run(study: Study, saved: Model) -> str:
    """Words for a message, if a run gave the model's candidates and nothing takes its place."""
    named = study.settings.candidates
    if not saved.candidate_runs or named.runs or named.generators:
        return ""
    return f"the model was trained on the candidates of the run {saved.candidate_runs[0]}"


def _not_learned_from(data: Dataset, saved: Model) -> Dataset:
    """A log with only the requests that are new to a model, or with all if none is."""
    assert data.candidates is not None
    listed = is_in(data.requests["query_id"], data.candidates["query_id"])
    new = listed & saved.own.new_requests(data)
    requests = data.requests[new if new.any() else listed].reset_index(drop=True)
    if len(requests) < listed.sum():
        mention([f"Ranking the {len(requests):,} requests that were not learned from."])
    return replace(data, requests=requests)


def _under_its_protocol(study: Study, saved: Model) -> Study:
    """The study with the model's protocol, if requests must be derived and no other is chosen."""
    chosen = study.settings
    is_open = chosen.protocol == "auto" and not study.loaded.protocol.fixed_split
    agrees = study.protocol.name == saved.protocol or (is_open and saved.protocol != "auto")
    if not agrees or study.protocol.ranks_own_requests(study.loaded):
        return study
    split, seed = saved.split.merged(chosen.split.given()), chosen.given().get("seed", saved.seed)
    return replace(study, settings=chosen.but(protocol=saved.protocol, split=split, seed=seed))


def _with_own_settings(study: Study, saved: Model) -> Model:
    """Opening a model runs no code, so a user's components and runs must be named again."""
    own, ranker, candidates = study.settings, saved.ranker, saved.candidates
    reranking, known = saved.reranking, study.trainer().systems()
    system = reranking.base if reranking else saved.system

    def needed(kind: str, name: str, plugin: object) -> object:
        if plugin is None:
            raise InputError(f"the model needs the {kind} {name}; name it as a plugin")
        return plugin

    if isinstance(ranker, EstimatorRanker) and ranker.estimator is None:
        plugin = needed("ranker", system, own.rankers.plugins.get(system))
        ranker = ranker.attached(plugin, saved.seed)
    if isinstance(ranker, RecommenderRanker) and ranker.recommender is None:
        plugin = known[system].recommender if system in known else None
        ranker = ranker.attached(needed("recommender", system, plugin), saved.seed)
    if reranking and reranking.reranker is None:
        plugin = known[saved.system].reranker if saved.system in known else None
        reranking = reranking.attached(needed("reranker", saved.system, plugin), saved.seed)
    if candidates.prefer_given and (own.candidates.generators or own.candidates.runs):
        candidates = candidates.but(generators=(), prefer_given=False)
    features = saved.features.but(
        plugins=own.features.plugins or None,
        runs=own.features.runs or None,
        retriever=own.features.retriever,
    )
    return replace(
        saved,
        ranker=ranker,
        reranking=reranking,
        features=features,
        candidates=candidates.merged(own.candidates.given()),
        variety=saved.variety if own.variety is None else own.variety,
    )
