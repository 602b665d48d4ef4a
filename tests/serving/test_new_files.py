"""A service takes up a new model and new tables, and never a bad or half-written file."""

import hashlib
from pathlib import Path

import pytest

import ltr
from ltr.rankers.formulas import FormulaRanker
from ltr.serving import service as services
from ltr.serving import watching

CALL = {"request": {"lat": 60, "lon": 24}, "candidates": ["v00", "v01", "v19"]}
VENUES = "venue_id,name,lat,lon,rating\n" + "".join(
    f"v{n:02},Venue {n},{60 + n / 100},24,{1 + n / 5}\n" for n in range(20)
)


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """The text of a model that prefers what is near, and of one that prefers stars."""
    path, texts = tmp_path_factory.mktemp("models") / "model.json", {}
    for name, weights in (("distance", {"distance_km": -1}), ("rating", {"rating": 1})):
        ltr.Model(name, FormulaRanker(weights)).save(path)
        texts[name] = path.read_text()
    return texts


@pytest.fixture
def service(models, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(watching, "QUIET_SECONDS", 0)
    Path("city").mkdir()
    Path("city/venues.csv").write_text(VENUES)
    Path("model.json").write_text(models["distance"])
    return ltr.open_service("model.json", "city")


def best(service):
    """After one look that sees a change, and one that sees none."""
    service.poll()
    service.poll()
    return service.rank(**CALL)["ranking"][0]["venue_id"]


def test_a_new_model_is_taken_up_once_it_is_whole(service, models):
    first = service.health()
    assert first["model"]["version"] == hashlib.sha256(models["distance"].encode()).hexdigest()[:12]
    for bad in (models["rating"][:500], "", "{}"):
        Path("model.json").write_text(bad)
        assert best(service) == "v00"
        health = service.health()
        assert (health["status"], health["model"]) == ("stale", first["model"])
        assert health["problems"][0].startswith("model.json")
    Path("model.json").unlink()
    assert best(service) == "v00"
    Path("model.json").write_text(models["rating"])
    assert best(service) == "v19"
    health = service.health()
    assert (health["status"], health["model"]["system"]) == ("ok", "rating")
    assert service.rank(**CALL)["model"] == health["model"]["version"] != first["model"]["version"]


def test_new_tables_are_taken_up_unless_they_are_bad(service):
    Path("city/venues.csv").write_text(VENUES.replace("60.0,", "north,"))
    assert best(service) == "v00"
    assert "venues.csv, line 2: lat 'north'" in service.health()["problems"][0]
    Path("city/venues.csv").write_text(VENUES.replace("60.0,", "61.0,"))
    assert (best(service), service.health()["problems"]) == ("v01", [])
    Path("city/likes.csv").write_text("user_id,title\n7,sushi\n")
    best(service)
    assert len(service.study.loaded.likes) == 1


def test_a_file_that_keeps_changing_is_not_read_and_holds_up_no_model(service, models):
    Path("model.json").write_text(models["rating"])
    for n in range(3):
        Path("city/venues.csv").write_text(VENUES + "w,W,60,24,5\n" * n + "\n")
        service.poll()
    assert (service.health()["venues"], service.model.system) == (20, "rating")


def test_a_file_that_changes_while_it_is_read_is_read_again(service, models, monkeypatch):
    def load_and_change(path):
        monkeypatch.setattr(services, "load_model", ltr.load_model)
        model = ltr.load_model(path)
        Path(path).write_text(models["distance"] + "\n")
        return model

    monkeypatch.setattr(services, "load_model", load_and_change)
    Path("model.json").write_text(models["rating"])
    assert [best(service), best(service)] == ["v00", "v00"]
    assert service.health()["status"] == "ok"


def test_a_table_that_has_shrunk_must_stay_so_for_longer(service, monkeypatch):
    Path("city/venues.csv").write_text(VENUES[: VENUES.index("v10")])
    best(service)
    assert service.health()["venues"] == 20
    assert "from 20 rows to 10, and may be half written" in service.health()["problems"][0]
    monkeypatch.setattr(watching, "DOUBTFUL_SECONDS", 0)
    Path("city/venues.csv").write_text(VENUES[: VENUES.index("v09")])
    best(service)
    best(service)
    assert (service.health()["venues"], service.rank(**CALL)["unknown"]) == (9, ["v19"])


def test_a_model_waits_for_the_tables_that_it_needs(service, models):
    Path("city/venues.csv").write_text(VENUES.replace("rating", "rooms"))
    best(service)
    Path("model.json").write_text(models["rating"])
    assert best(service) == "v00"
    assert "needs features that city lacks: rating" in service.health()["problems"][0]
    Path("city/venues.csv").write_text(VENUES)
    assert (best(service), service.health()["status"]) == ("v19", "ok")
