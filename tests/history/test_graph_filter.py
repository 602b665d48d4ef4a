"""The models and features of new venues, against their formulas on dense matrices."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import ltr
from ltr.components.world import Audience
from ltr.experiments.applying import requests_to_rank
from ltr.features.comparing import Visitors
from ltr.history import collaborative, spectrum
from ltr.history.collaborative import VisitMatrix
from ltr.history.fitted import Scorer
from ltr.history.graph_filter import GraphFilter
from ltr.history.spectrum import leading_spectrum

PEOPLE, VENUES = 90, 60
SETTINGS = {"collaborative": {"factors": 6, "vectors": 8, "regularisation": 3}}


@pytest.fixture(scope="module")
def been():
    """Generated: three towns whose people seldom leave. No venue has under five visitors."""
    rng = np.random.default_rng(0)
    at_home = np.arange(PEOPLE)[:, None] % 3 == np.arange(VENUES) % 3
    matrix = rng.random((PEOPLE, VENUES)) < np.where(at_home, rng.uniform(0.3, 0.7, VENUES), 0.02)
    assert matrix.sum(axis=0).min() >= 5
    return matrix.astype(float)


def split(folder, train):
    """A study whose test asks each person for the first venue that they have not been to."""
    test = np.eye(train.shape[1])[train.argmin(axis=1)]
    for name, part in {"train": train, "test": test}.items():
        people, venues = part.nonzero()
        rows = {"user_id": [f"p{p:03}" for p in people], "venue_id": [f"v{v:03}" for v in venues]}
        pd.DataFrame(rows).to_csv(folder / f"{name}.csv", index=False)
    return ltr.open_study(folder, features=SETTINGS)


@pytest.fixture(scope="module")
def study(been, tmp_path_factory):
    return split(tmp_path_factory.mktemp("towns"), been)


def scores(recommender, study):
    (batch,) = Scorer(recommender).scores(Audience(study.world, study.dataset), np.arange(PEOPLE))
    return batch.values


@pytest.mark.parametrize("shape", [(300, 200), (200, 300)])
@pytest.mark.parametrize("exact_up_to", [0, 1500])
def test_spectrum_is_near_numpys(monkeypatch, shape, exact_up_to):
    monkeypatch.setattr(spectrum, "_EXACT_UP_TO", exact_up_to)
    rng = np.random.default_rng(1)
    dense = rng.random(shape) < 0.02 + 0.4 * (np.c_[: shape[0]] % 12 == np.r_[: shape[1]] % 12)
    left, values, _ = np.linalg.svd(dense.astype(float))
    found = leading_spectrum(sparse.csr_array(dense), 12)
    assert found.values == pytest.approx(values[:12], rel=1e-3)
    assert np.linalg.svd(left[:, :12].T @ found.vectors)[1] == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("exact_up_to", [0, 1500])
def test_spectrum_leaves_out_zeros_and_a_tie_at_the_cut(monkeypatch, exact_up_to):
    monkeypatch.setattr(spectrum, "_EXACT_UP_TO", exact_up_to)
    matrix = sparse.csr_array(np.diag([3.0, 2, 2, *[0] * 40]))
    assert leading_spectrum(matrix, 2).values == pytest.approx([3])
    assert leading_spectrum(matrix, 8).values == pytest.approx([3, 2, 2])


@pytest.mark.parametrize("reach", [7, 1000])
def test_filter_follows_its_formula(been, study, reach):
    visitors = been.sum(axis=0)
    graph = been / np.sqrt(been.sum(axis=1))[:, None] / np.sqrt(visitors)
    smooth, signal = np.linalg.svd(graph)[2][:3], been * visitors**-0.4
    reached = signal @ graph.T * (1 - np.eye(PEOPLE))
    reached[reached < np.sort(reached)[:, -min(reach, PEOPLE), None]] = 0
    expected = (reached @ graph + 0.5 * signal @ smooth.T @ smooth) * visitors**0.4
    assert scores(GraphFilter(3, 0.5, 0.4, reach), study) == pytest.approx(expected, abs=1e-5)


def test_features_follow_their_definitions(been, study):
    rows = study.table.to_frame().query("query_id == 'p000'")
    venues, own = rows["doc_id"].str[1:].astype(int), been[0] > 0
    assert sorted(venues) == np.flatnonzero(~own).tolist()
    theirs, visitors, sizes = been[:, venues], been.sum(axis=0), been.sum(axis=1)
    both = theirs.T @ been[:, own]
    cosines = theirs * (been @ been[0] / np.sqrt(sizes * sizes[0]))[:, None]
    matrix = VisitMatrix(study.world, np.inf)
    everyone, person = matrix.people_factors(), matrix.factors(matrix.visited[[0]])[0]
    alike = everyone @ person / np.linalg.norm(everyone, axis=1) / np.linalg.norm(person)
    filtered = scores(GraphFilter(8, 0.3, 0.3, PEOPLE), study)[0, venues]
    light = been / np.sqrt(sizes)[:, None]
    light /= np.linalg.norm(light, axis=0)
    graph = been / np.sqrt(sizes)[:, None] / np.sqrt(visitors)
    values, vectors = (part[:8] for part in np.linalg.svd(graph)[1:])
    places = vectors.T * values / np.linalg.norm(vectors.T * values, axis=1)[:, None]
    signal = been[0] * visitors**-0.3 / np.sqrt((visitors[own] ** -0.3).sum())
    two_steps = signal @ vectors.T @ vectors @ np.linalg.matrix_power(graph.T @ graph, 2)
    expected = {
        "bond_best": (light.T @ light[:, own]).max(axis=1)[venues],
        "graph_match_mean": (places @ places[own].T).clip(0).mean(axis=1)[venues],
        "graph_two_steps": (two_steps * visitors**0.3)[venues],
        "lead_best": (both / (visitors[own] + 3)).max(axis=1),
        "lead_back_peak": np.sqrt((both**2).sum(axis=1)) / (visitors[venues] + 3),
        "linked_twice": (both >= 2).mean(axis=1),
        "own_fame": np.full(len(rows), np.log1p(visitors[own]).mean()),
        "overlap_best": cosines.max(axis=0),
        "overlap_share": (cosines > 0).sum(axis=0) / visitors[venues],
        "likeness": alike.clip(0) @ theirs / visitors[venues],
        "factor_score": matrix.venue_factors(venues.to_numpy()) @ person,
        "filtered": filtered / np.sqrt((visitors[own] ** -0.3).sum()),
    }
    rows["filtered"] = rows["graph_step"] + 0.3 * rows["graph_smooth"]
    for name, values in expected.items():
        assert rows[name].to_numpy() == pytest.approx(values, abs=1e-5), name


def test_a_venue_without_visitors_gets_zero():
    by_venue = sparse.csr_array([[0, 0, 0], [1, 0, 1], [0, 0, 0], [0, 1, 0]])
    visitors = Visitors(by_venue, np.array([0, 1, 2, 3, 2]))
    weights = np.array([1.0, 10, 100])[visitors.people]
    assert visitors.total(weights).tolist() == [0, 101, 0, 10, 0]
    assert visitors.most(weights).tolist() == [0, 100, 0, 10, 0]
    assert visitors.mean(weights).tolist() == [0, 50.5, 0, 10, 0]


def test_other_ids_give_the_same_features(been, study, tmp_path):
    def features(study, turn):
        rows = study.table.to_frame()
        rows = rows[rows["query_id"].str.startswith("p")]
        return rows.sort_values(["query_id", "doc_id"], ascending=not turn).iloc[:, 2:].to_numpy()

    turned = features(split(tmp_path, been[::-1, ::-1]), True)
    np.testing.assert_allclose(turned, features(study, False), atol=2e-3)


def test_many_people_get_nearly_the_exact_models(been, study, monkeypatch):
    own = sparse.csr_array(been)

    def models():
        matrix = VisitMatrix(study.world, np.inf)
        als = matrix.factors(own) @ matrix.venue_factors(np.arange(VENUES)).T
        return matrix.autoencoder(own) @ been, als

    exact = models()
    monkeypatch.setattr(collaborative, "MAX_EXACT_PEOPLE", 10)
    monkeypatch.setattr(collaborative, "_AUTOENCODER_VECTORS", 20)
    for near, wanted in zip(models(), exact, strict=True):
        assert near == pytest.approx(wanted, abs=0.01)


def test_models_learn_from_everyone_for_new_venues_alone(study):
    assert study.model.features.collaborative.people > 10**8
    assert ltr.open_study("demo").model.features.collaborative.people == 8000
    few = ltr.open_study(study, features={"collaborative": {"people": 20}})
    assert len(VisitMatrix(few.world, np.inf).learned_from) == 20


def test_a_model_of_format_2_keeps_its_generators_features_and_people(study, tmp_path):
    path = tmp_path / "model.json"
    ltr.train(study, "linear", features={"groups": ["collaborative"]}).save(path)
    content = json.loads(path.read_text()) | {"version": 2}
    del content["candidates"], content["features"]["collaborative"]["people"]
    path.write_text(json.dumps(content))
    model, _ = requests_to_rank(study, ltr.load_model(path))
    assert model.candidates.generators == ("popular", "similar-people")
    assert model.features.collaborative.people == 8000
    assert study.model.candidates.generators == ("graph-filter",)


@pytest.mark.parametrize(("fewest", "least_learned_from"), [(5, 6), (1, 1)])
def test_rankers_do_not_learn_from_venues_that_a_filter_gives_away(
    tmp_path, fewest, least_learned_from
):
    """Half the venues have the fewest visitors. With 5, rarer ones must have been filtered out."""
    rng, visitors = np.random.default_rng(0), [fewest] * 30 + [*range(6, 36)]
    study = split(tmp_path, np.array([rng.permutation(50) < n for n in visitors], float).T)
    seen = study.protocol.training_view(study.dataset).visits["venue_id"].value_counts()
    rows = study.table.to_frame()
    is_training = rows["query_id"].str.startswith("tune-")
    assert rows["doc_id"][is_training].map(seen).min() == least_learned_from
    assert rows["doc_id"][~is_training].nunique() == VENUES
