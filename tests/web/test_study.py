import io
import json
import re
import sqlite3
import zipfile
from contextlib import closing
from dataclasses import replace

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ltr
from ltr.core.cache import fingerprint
from ltr.core.tables.files import read_table, write_table
from ltr.core.tables.schema import LIKES
from ltr.trec.runs import read_run
from ltr.web.userstudy.judging import Profile
from ltr.web.userstudy.store import JudgmentStore

PAPER = ["full", "popularity", "interestingness", "nearby"]
ODD_LIKES = ['=1+1, "quoted"', "NA", "null", "#1", "東京; tab\there"]


@pytest.fixture
def situation(evening):
    return evening | {"knowledge": "visited"}


def lists(run):
    run = run.to_pandas() if hasattr(run, "to_pandas") else run
    best = run.sort_values("score", ascending=False).astype({"query_id": str, "doc_id": str})
    return {query: ids.tolist()[:10] for query, ids in best.groupby("query_id")["doc_id"]}


def test_the_pool_is_each_systems_top_ten_and_nothing_tells_the_system(start, store, situation):
    server = start()
    progress = server.begin(situation, likes=["Pizza"])
    assert not [word for word in [*PAPER, "blend", "score", "rank"] if f"'{word}'" in str(progress)]
    shown = server.finish(progress)
    (pool,) = JudgmentStore(store).everything()[1]
    assert set(shown) == {venue for ranking in pool.rankings.values() for venue in ranking}
    assert [*pool.rankings] == ["blend", *PAPER]
    for system in ("blend", "full", "popularity", "interestingness"):
        question = {key: situation[key] for key in ("lat", "lon", "time")}
        answer = server.post("suggestions", json=question | {"likes": ["Pizza"], "system": system})
        scores = {s["venue_id"]: s["score"] for s in answer.json()["suggestions"]}
        above_ties = [venue for venue, score in scores.items() if score > min(scores.values())]
        assert len(pool.rankings[system]) == 10
        assert set(above_ties) <= set(pool.rankings[system])


def test_undo_a_repeated_call_and_a_restart(start, situation):
    server = start()
    first = server.begin(situation, likes=["Pizza"])
    resent = {"params": {"revision": ""}}  # as if the reply had been lost
    assert server.post("requests", json=situation, **resent).json() == first
    elsewhere = situation | {"knowledge": "never been"}
    assert server.post("requests", json=elsewhere, **resent).status_code == 409
    second = server.judge(first, 2)
    assert server.judge(first, 2) == second
    third = server.judge(second, 0)
    assert (third["judged"], third["last"]) == (2, 2)
    assert server.delete("requests/judge-001-1/judgments/2").json() == second
    again = start()
    standing = again.get("participant", headers=server.headers).json()
    assert standing == {
        "user_id": "judge-001",
        "likes": ["Pizza"],
        "ratings": {},
        "request": second,
    }


def test_refusals(start, situation):
    server = start()
    assert "something that you like" in server.post("participants", json={"likes": [" "]}).text
    assert server.post("participants", json={"ratings": {"nowhere": 1}}).status_code == 422
    assert server.get("participant", headers={"X-Participant": "guess"}).status_code == 404
    server.begin(situation, likes=["Pizza"])
    assert "in reach" in server.post("requests", json=situation | {"lat": 0}).text
    for change in (
        {"knowledge": "a bit"},
        {"time": None},
        {"time": "1900-01-01T00:00+14:00"},
        {"lon": None},
    ):
        assert server.post("requests", json=situation | change).status_code == 422
    for grade in (3, -1, True, "2", None):
        assert (
            server.put("requests/judge-001-1/judgments/1", json={"grade": grade}).status_code == 422
        )
    server.begin(situation, likes=["Opera"])
    assert server.put("requests/judge-001-1/judgments/1", json={"grade": 1}).status_code == 404


def test_the_experiment_scores_the_rankings_that_were_judged(
    start, city, store, situation, tmp_path
):
    server, rated = start(), city.venues["venue_id"][3]
    morning = situation | {"time": "2024-06-06T14:00Z", "knowledge": "never been"}  # 9:00 there
    grades = [
        server.finish(server.begin(situation, likes=["Pizza", *ODD_LIKES])),
        server.finish(server.begin(morning)),
        server.finish(server.begin(situation | {"knowledge": "live/lived in"}, ratings={rated: 4})),
    ]
    server.put("requests/judge-002-1/comment", json={"text": "=HYPERLINK(1)"})
    server.judge(server.begin(situation, likes=["Left early"]), 2)
    export = ltr.export_judgments(city, folder := tmp_path / "study", store=store)

    data, queries = ltr.load_dataset(folder), ["judge-001-1", "judge-001-2", "judge-002-1"]
    qrels = {
        q: dict(rows[["doc_id", "relevance"]].values) for q, rows in data.qrels.groupby("query_id")
    }
    assert qrels == dict(zip(queries, grades, strict=True))
    assert data.candidates.equals(data.qrels[["query_id", "doc_id"]])
    assert data.requests["user_id"].tolist() == ["judge-001", "judge-001", "judge-002"]
    assert data.requests["time_of_day"].tolist() == ["evening", "morning", "evening"]
    assert data.requests["knowledge"].tolist() == ["visited", "never been", "live/lived in"]
    assert set(data.likes["title"]) == {"Pizza", *(" ".join(t.split()) for t in ODD_LIKES)}
    assert data.ratings[["user_id", "venue_id", "rating"]].values.tolist() == [
        ["judge-002", rated, 4]
    ]
    assert data.generated
    assert "'=HYPERLINK" in (folder / "study" / "comments.csv").read_text()
    assert len(pd.read_csv(folder / "study" / "judgments.csv")) == len(data.qrels) + 1
    assert [row["total"] for row in export.participation.rows] == [1, 1, 1, 1, 0, 2, 0, 3]
    assert "left out (--unfinished keeps them): 1." in str(export)

    experiment = ltr.run_experiment(folder, [*PAPER, "blend", "linear"])
    scored, pools = experiment.evaluation, JudgmentStore(store).everything()[1][:3]
    assert tuple(scored.measures[:2]) == ("nDCG@10", "P@10")
    for system in PAPER:
        judged = {pool.query_id: pool.rankings[system] for pool in pools if pool.rankings[system]}
        assert lists(experiment.run(system)) == judged
        assert lists(read_run(folder / "pooled-runs" / f"{system}.run")) == judged
        hits = sum(qrels[query][venue] > 0 for query in judged for venue in judged[query])
        assert scored.mean(system, "P@10") == pytest.approx(hits / 30)
        assert export.evaluation.mean(system, "P@10") == pytest.approx(hits / 30)
    repeated = lists(experiment.run("blend")) == {p.query_id: p.rankings["blend"] for p in pools}
    assert repeated != any("judged order of blend;" in note for note in data.notes)
    assert {"By knowledge", "By time of day"} <= {sheet.title for sheet in experiment.breakdowns()}

    # Served again, the export's participants are not taken for the new ones.
    later = start(folder, store=tmp_path / "later.sqlite")
    assert later.begin(situation, likes=["Opera"])["query_id"] == "judge2-001-1"


@given(st.lists(st.text(st.sampled_from(' \t\r\x00\xa0\u200b\u2028\ufeff",;=-#.a\\'), max_size=4)))
def test_no_like_that_is_accepted_can_spoil_the_export(tmp_path_factory, titles):
    titles, path = (
        Profile(likes=["Jazz", *titles]).likes,
        tmp_path_factory.mktemp("x") / "likes.csv",
    )
    write_table(path, pd.DataFrame({"user_id": "judge-001", "title": titles}))
    assert tuple(read_table(path, LIKES)["title"].to_pylist()) == titles


def test_unfinished_pools_and_folders_that_exist(start, city, store, situation, tmp_path):
    folder, server = tmp_path / "study", start()
    with pytest.raises(ltr.InputError, match="has no judgments"):
        ltr.export_judgments(city, folder, store=store)
    server.judge(server.judge(server.begin(situation, likes=["Pizza"]), 2), 0)
    assert "export the 2 judgments so far with --unfinished" in server.get("study/export").text
    assert [*tmp_path.iterdir()] == [store]

    archive = server.get("study/export", params={"unfinished": True}).content
    zipfile.ZipFile(io.BytesIO(archive)).extractall(tmp_path)
    data = ltr.load_dataset(tmp_path / "demo-study")
    assert (len(data.candidates), sorted(data.qrels["relevance"])) == (2, [0, 2])
    assert "One person judged" in data.notes[-1]
    with pytest.raises(ltr.InputError, match="exists already"):
        ltr.export_judgments(city, tmp_path / "demo-study", store=store, unfinished=True)


def test_a_system_that_joined_late_is_not_scored_on_pools_that_it_missed(
    start, city, store, situation, tmp_path
):
    for systems in (["full"], ["full", "distance"]):
        server = start(city, systems, pool_depth=3)
        server.finish(server.begin(situation, likes=["Pizza"]))
    export = ltr.export_judgments(city, tmp_path / "study", store=store)
    assert [*export.evaluation.systems] == ["full"]
    assert (export.folder / "pooled-runs" / "partial" / "distance.run").exists()


def test_a_restart_keeps_the_studys_systems_model_and_depth(
    start, town, store, situation, tmp_path
):
    model, other = (ltr.train(town, system) for system in ("linear", "pitt"))
    model.save(file := tmp_path / "model.json")
    start(town, ["distance"], model=file, pool_depth=2).begin(situation, likes=["Pizza"])
    for systems, named, cause in [
        ((), None, f"judge a model; carry on with --model {file}"),
        ((), other, "judge another model"),
        ((), replace(model, variety=True), "judge another model"),
        (["full"], file, "judge distance; carry on with --system distance"),
    ]:
        with pytest.raises(ltr.InputError, match=re.escape(cause)):
            ltr.create_app(town, systems, model=named, store=store)
    with pytest.raises(ltr.InputError, match="best 2, not 5; carry on with --depth 2, or begin"):
        ltr.create_app(town, model=file, store=store, pool_depth=5)
    start(town, model=model).begin(situation, likes=["Opera"])
    for pool in JudgmentStore(store).everything()[1]:
        assert {name: len(ids) for name, ids in pool.rankings.items()} == {
            "model": 2,
            "distance": 2,
        }


def test_format_1_shows_its_depth_and_an_export_tells_of_mixed_depths(
    start, city, store, situation, tmp_path
):
    def forget_the_design():
        with closing(sqlite3.connect(store)) as db:
            db.executescript("DROP TABLE design; PRAGMA user_version = 1")

    server = start(city, ["full", "distance"], pool_depth=2)
    server.finish(server.begin(situation, likes=["Pizza"]))
    forget_the_design()
    with pytest.raises(ltr.InputError, match="best 2, not 10"):
        ltr.create_app(city, store=store, pool_depth=10)

    # Earlier releases let the depth change.
    judgments, ids = JudgmentStore(store), city.venues["venue_id"].tolist()[:4]
    (pool,), rankings = judgments.everything()[1], {"full": ids[:3], "distance": ids[1:]}
    shown = [{"venue_id": venue} for venue in ids]
    judgments.add_pool("judge-001-2", "judge-001", pool.context, rankings, shown)
    for position in range(1, 5):
        judgments.judge("judge-001", "judge-001-2", position, 1)
    export = ltr.export_judgments(city, tmp_path / "study", store=store)
    assert "(1 of depth 2, 1 of depth 3); compare systems only down to rank 2" in str(export)


def test_a_study_begun_with_a_released_model_goes_on(start, town, store, situation, tmp_path):
    """ltr 0.2 stored a hash of the ranker as its file had it, without today's keys."""
    ltr.train(town, "linear", features={"groups": ["distance"]}).save(file := tmp_path / "m.json")
    content = json.loads(file.read_text())
    content["ranker"] = {
        k: v for k, v in content["ranker"].items() if k not in ("effects", "bounds")
    }
    file.write_text(json.dumps(content))
    start(town, ["distance"], model=file, pool_depth=2).begin(situation, likes=["Pizza"])
    with closing(sqlite3.connect(store)) as db, db:
        db.execute(
            "UPDATE design SET value = ? WHERE name = 'model'", [fingerprint(content["ranker"])]
        )
    start(town, model=file).begin(situation, likes=["Opera"])
    assert len(JudgmentStore(store).everything()[1]) == 2


def test_ids_that_the_source_declared_exact_are_exported(start, store, tmp_path):
    town = ltr.make_dataset(
        "town",
        venues=[{"venue_id": n, "name": f"Cafe {n}", "city": "Oulu"} for n in "abc"],
        likes=[{"user_id": "U1", "title": "Jazz"}],
        dislikes=[{"user_id": "u1", "title": "Golf"}],
        declare="likes.exact_ids=true",
    )
    server = start(town)
    server.finish(
        server.begin(
            {"city": "Oulu", "time": "2026-05-02T12:00", "knowledge": "visited"}, ratings={"c": 4}
        )
    )
    export = ltr.export_judgments(town, tmp_path / "study", store=store)
    assert ltr.load_dataset(export.folder).dislikes["user_id"].tolist() == ["u1"]


def test_judgments_outlive_a_change_of_the_source_but_refuse_another(start, store, tmp_path):
    def town(numbers):
        rows = [{"venue_id": f"No {n}", "name": f"Cafe {n}", "city": "Oulu"} for n in numbers]
        reviews = [{"venue_id": row["venue_id"], "text": "Good"} for row in rows]
        return ltr.make_dataset("town", venues=rows, reviews=reviews)

    server = start(town(range(4)))
    situation = {"city": "OULU", "time": "2026-05-02T12:00", "knowledge": "visited"}
    assert len(server.finish(server.begin(situation, ratings={"No 3": 4}))) == 3
    export = ltr.export_judgments(town(range(1, 4)), tmp_path / "study", store=store)
    data = ltr.load_dataset(export.folder)
    assert dict(data.venues[["venue_id", "name"]].values)["No%200"] == "Cafe 0"
    assert data.requests["city"].tolist() == ["Oulu"]
    assert sorted(data.reviews["venue_id"]) == [f"No%20{n}" for n in range(4)]
    assert sorted(data.qrels["doc_id"]) == ["No%200", "No%201", "No%202"]
    with pytest.raises(ltr.InputError, match="venues that town lacks"):
        start(town(range(5, 9)))


def test_a_store_that_cannot_be_written_saves_nothing_and_tells_no_path(start, tmp_path, caplog):
    (tmp_path / "file").touch()
    reply = start(store=tmp_path / "file" / "study.sqlite").post(
        "participants", json={"likes": ["a"]}
    )
    assert reply.status_code == 503
    assert str(tmp_path) not in reply.text
    assert str(tmp_path) in caplog.text


def test_the_sources_own_requests_and_judgments_stay_out(start, city, store, situation, tmp_path):
    own = pd.DataFrame(
        {"query_id": city.requests["query_id"], "doc_id": city.venues["venue_id"][0]}
    )
    source = replace(city, qrels=own.assign(relevance=1), candidates=own)
    server = start(source, ["full"], pool_depth=2)
    server.finish(server.begin(situation, likes=["Pizza"]))
    data = ltr.export_judgments(source, tmp_path / "study", store=store).dataset
    assert {*data.requests["query_id"], *data.qrels["query_id"]} == {"judge-001-1"}
