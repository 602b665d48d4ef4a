"""What was measured is what is saved and served: every interface gives a model's very lists."""

import json
from dataclasses import replace

import pandas as pd
import pytest
from fastapi.testclient import TestClient

import ltr
from benchmarks.generated_logs import generate_log
from ltr import terrier
from ltr.data.protocols.registry import PROTOCOLS
from ltr.trec.runs import read_run

pytestmark = pytest.mark.usefixtures("toy_embeddings")

SETTINGS = {
    "rankers": {"lambdamart": {"trees": 5}},
    "candidates": {"per_category": 2, "minimum": 12, "popular": 5, "similar_people": 5},
    "features": {"history": 20},
}
AS_JSON = {"orient": "records", "date_format": "iso", "date_unit": "us", "double_precision": 15}


@pytest.fixture(scope="module")
def folder(town, tmp_path_factory):
    return ltr.write_dataset(town, tmp_path_factory.mktemp("data") / "town")


def lists(run, among=None):
    run = run.rename(columns={"qid": "query_id", "docno": "doc_id"}).astype({"query_id": str})
    found = {query: rows["doc_id"].tolist() for query, rows in run.groupby("query_id")}
    return {query: found[query] for query in among or found}


def calls(data, query_ids):
    """Requests as a caller would send them: their columns, and any candidates of theirs."""

    def records(table, query_id):
        return json.loads(table[table["query_id"] == query_id].to_json(**AS_JSON))

    for query_id in query_ids:
        call = {"request": records(data.requests, query_id)[0]}
        if data.candidates is not None:
            pairs = data.candidates.rename(columns={"doc_id": "venue_id"})
            call["candidates"] = records(pairs, query_id)
        yield call


def assert_served(experiment, system, model, source, **settings):
    """The server and the Python call give tested requests the experiment's venues and scores."""
    study, run = experiment.study, experiment.run(system).astype({"query_id": str, "doc_id": str})
    tested = study.dataset.requests["query_id"][study.folds()[0].test].tolist()
    service = ltr.open_service(model, source, **settings)
    app = ltr.create_app(source, model=model, pages=False, **settings)
    with TestClient(app, "http://127.0.0.1", client=("127.0.0.1", 1)) as server:
        for call in calls(study.dataset, [tested[0], tested[-1]]):
            ranked = run[run["query_id"] == call["request"]["query_id"]]
            ranking = ranked[["doc_id", "score"]].rename(columns={"doc_id": "venue_id"})
            reply = server.post("/api/rank", json=call).json()
            assert reply["ranking"] == ranking.to_dict("records") != []
            assert service.rank(**call) == reply
            brought = (call.get("candidates") or [*ranked["doc_id"]])[::-1]
            assert service.rank(call["request"], brought)["ranking"] == reply["ranking"]


@pytest.mark.parametrize(
    "protocol",
    ["given", "held-out-ratings", "next-move", "last-checkin", "trajectories", "new-venues"],
)
def test_each_interface_repeats_the_experiment(protocol, folder, cli):
    study = ltr.open_study(folder, protocol=protocol, folds=2, **SETTINGS)
    experiment = ltr.run_experiment(study, "ensemble")
    tested = study.dataset.requests["query_id"][study.folds()[0].test].tolist()
    expected = lists(experiment.run("ensemble"), tested)
    assert len({*map(tuple, expected.values())}) > 2

    experiment.model("ensemble").save("model.json")
    if PROTOCOLS[protocol].fixed_split:
        ltr.train(folder, "ensemble", protocol=protocol, **SETTINGS).save("trained.json")
        assert lists(ltr.rank("trained.json", folder, protocol=protocol)) == expected
    assert lists(ltr.rank("model.json", folder, protocol=protocol), tested) == expected
    cli("rank", "model.json", folder, "--protocol", protocol, "--out", "ranked.run")
    assert lists(read_run("ranked.run").to_pandas(), tested) == expected
    plain = ltr.open_study(folder, protocol=protocol)
    ranker = terrier.Ranker(plain, ltr.load_model("model.json"))
    assert lists(ranker(terrier.topics(plain, tested=True)), tested) == expected
    assert_served(experiment, "ensemble", "model.json", folder, protocol=protocol)


@pytest.mark.parametrize("protocol", ["own-split", "next-checkin", "out-of-town"])
def test_a_saved_model_repeats_the_experiment_on_other_splits(protocol, town, tmp_path):
    is_late = town.checkins.index > 0.9 * len(town.checkins)
    halves = (town.venues["lon"] > town.venues["lon"].median()).map({True: "East", False: "West"})
    data = replace(
        town,
        checkins=town.checkins.assign(split=["test" if late else "train" for late in is_late]),
        venues=town.venues.assign(city=halves),
    )
    settings = {"protocol": protocol, "features": {"groups": ["favourites", "clientele"]}}
    ltr.train(data, "linear", **settings).save(path := tmp_path / "model.json")
    experiment = ltr.run_experiment(data, "linear", **settings)
    assert lists(ltr.rank(path, data, protocol=protocol)) == lists(experiment.run("linear"))
    assert_served(experiment, "linear", path, data, protocol=protocol)

    study = experiment.study
    topics, tested = terrier.topics(study), terrier.topics(study, tested=True)
    pipeline = (
        terrier.Candidates(study) >> terrier.Features(study) >> terrier.Ranker(study, "linear")
    )
    pipeline.fit(topics.drop(tested.index), terrier.qrels(study))
    assert lists(pipeline(tested)) == lists(experiment.run("linear"))


def test_the_model_of_a_log_is_served_as_it_was_measured():
    log, _ = generate_log("terraces", searches=200, length=8, venues=40)
    data = ltr.make_dataset("generated", impressions=log)
    experiment = ltr.run_experiment(data, "ensemble", rankers=SETTINGS["rankers"])
    assert_served(experiment, "ensemble", experiment.model("ensemble"), data)


def test_a_model_brings_its_protocol_to_data_without_requests(town):
    data = replace(town, requests=town.requests[:0], qrels=None)
    settings = {"protocol": "trajectories", "split": {"tell_time": True}}
    expected = ltr.run_experiment(data, "linear", **settings).run("linear")
    assert lists(ltr.rank(ltr.train(data, "linear", **settings), data)) == lists(expected)


@pytest.mark.parametrize("variety", [False, True])
def test_a_visitor_gets_the_list_that_the_experiment_gave_their_request(town, variety, tmp_path):
    words = pd.Series(["sushi", "a museum, no bars", None] * len(town.requests))
    data = replace(town, requests=town.requests.assign(query=words))
    experiment = ltr.run_experiment(data, "linear", variety=variety, **SETTINGS)
    experiment.model("linear").save(path := tmp_path / "model.json")
    requests = data.requests[experiment.study.folds()[0].test][:4]
    expected = lists(experiment.run("linear"), requests["query_id"].tolist())
    assert lists(ltr.rank(path, data), [*expected]) == expected
    study = ltr.open_study(data)
    assert (
        lists(terrier.Ranker(study, ltr.load_model(path))(terrier.topics(study)), [*expected])
        == expected
    )

    suggester = ltr.open_suggester(data, model=path)
    app = ltr.create_app(data, model=path, store=tmp_path / "judgments.sqlite")
    with TestClient(app, "http://127.0.0.1", client=("127.0.0.1", 1)) as server:
        for request in requests.to_dict("records"):
            given = {
                k: v for k, v in request.items() if k in ltr.Visit.model_fields and pd.notna(v)
            }
            visit = ltr.Visit(**given | {"time": request["time"].isoformat()})
            found = [each.venue_id for each in suggester.suggest(visit, 5)]
            assert found
            assert found == expected[request["query_id"]][: len(found)]
            reply = server.post(
                "/api/suggestions", json=visit.model_dump(mode="json") | {"count": 5}
            )
            assert [each["venue_id"] for each in reply.json()["suggestions"]] == found


def test_a_model_keeps_its_generators_and_their_settings(town, tmp_path):
    near = {"generators": ["nearest"], "nearest": 20}
    ltr.train(town, "linear", candidates=near).save(path := tmp_path / "model.json")
    assert ltr.rank(path, town).groupby("query_id").size().max() == 20
    assert ltr.rank(path, town, candidates={"nearest": 7}).groupby("query_id").size().max() == 7
    visit = ltr.Visit(lat=town.requests["lat"][0], lon=town.requests["lon"][0])
    assert len(ltr.open_suggester(town, model=path, variety=False).suggest(visit, 100)) == 20


def test_a_model_of_a_runs_candidates_asks_for_a_run(town, tmp_path):
    run = town.qrels.rename(columns={"relevance": "score"})
    settings = {"candidates": {"runs": {"first": run}}, "features": {"groups": ["distance"]}}
    (model := ltr.train(town, "linear", **settings)).save(path := tmp_path / "model.json")
    ltr.load_model(path).save(path)
    with pytest.raises(ltr.InputError, match="candidates of the run first"):
        ltr.rank(path, town)
    assert lists(ltr.rank(path, town, **settings)) == lists(ltr.rank(model, town))


def test_a_model_of_given_candidates_finds_its_own_for_a_visitor(town):
    data = replace(town, candidates=town.qrels[["query_id", "doc_id"]])
    model = ltr.train(data, "linear")
    assert model.candidates.generators == ()
    served = ltr.open_suggester(data, model=model).models["model"].candidates
    assert ("nearest" in served.generators, served.nearest) == (True, 1000)


def test_a_formula_is_one_method_with_and_without_a_model(town):
    real = replace(town, generated=False)
    model = ltr.train(real, "linear", features={"interests": {"retrieval": "dph"}})
    served = [
        ltr.open_suggester(real, "interestingness", model=each).models["interestingness"]
        for each in (None, model)
    ]
    measured = ltr.run_experiment(real, "interestingness").model("interestingness")
    assert [each.features.interests for each in served] == [measured.features.interests] * 2


@pytest.mark.parametrize("variety", [False, True])
def test_hard_filters_hold_with_and_without_variety(town, variety):
    suggester = ltr.open_suggester(town, variety=variety)
    here = ltr.Visit(lat=town.requests["lat"][0], lon=town.requests["lon"][0])
    museums = suggester.suggest(here.but(categories=["museum"]), 50)
    assert museums
    assert all("Museum" in each.categories for each in museums)
    assert not any(
        "Museum" in e.categories for e in suggester.suggest(here.but(dislikes=["museum"]), 120)
    )


def test_a_person_who_does_not_exist_is_refused_even_with_likes(cli, folder, tmp_path):
    asked = ["suggest", folder, "--near", "40,-100", "--user", "nobody"]
    assert "has no person 'nobody'" in cli(*asked, "--like", "sushi", status=2).err
    (tmp_path / "likes.csv").write_text("user_id,title\nnobody,sushi\nother,pizza\n")
    assert "sushi" in cli(*asked, "--likes", "likes.csv").out


@pytest.mark.parametrize(
    ("protocol", "system"),
    [("next-move", "markov"), ("last-checkin", "most-frequent"), ("new-venues", "als")],
)
def test_each_interface_repeats_a_baselines_list_of_all_venues(protocol, system, folder, tmp_path):
    study = ltr.open_study(folder, protocol=protocol, **SETTINGS)
    experiment = ltr.run_experiment(study, system)
    expected = lists(experiment.run(system))
    ltr.train(study, system).save(path := tmp_path / "model.json")
    assert lists(ltr.rank(path, folder, protocol=protocol), [*expected]) == expected
    assert_served(experiment, system, path, folder, protocol=protocol)
    topics = terrier.topics(study, tested=True)
    assert lists(terrier.Ranker(study, system)(topics)) == expected


def test_a_visitor_gets_a_baselines_list(town, tmp_path):
    expected = lists(ltr.run_experiment(town, "knn").run("knn"))
    ltr.train(town, "knn").save(path := tmp_path / "model.json")
    app = ltr.create_app(town, model=path, store=tmp_path / "judgments.sqlite", variety=False)
    with TestClient(app, "http://127.0.0.1", client=("127.0.0.1", 1)) as server:
        for request in town.requests[:3].to_dict("records"):
            visit = {key: request[key] for key in ("user_id", "lat", "lon")}
            visit |= {"time": request["time"].isoformat(), "count": 10}
            found = server.post("/api/suggestions", json=visit).json()["suggestions"]
            assert [each["venue_id"] for each in found] == expected[request["query_id"]][:10]
