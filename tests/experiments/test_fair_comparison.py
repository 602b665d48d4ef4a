"""Baselines rank all venues, all systems are tuned alike, and a user's model is one class."""

import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest

import ltr
from ltr.core.errors import InputError
from ltr.experiments.wording.notes import what_ranked_what
from ltr.rankers.search import search
from ltr.trec.runs import read_run

NEW = {"protocol": "new-venues", "features": {"collaborative": {"factors": 4}}}
FEW = {"groups": ["favourites", "geography"]}


@dataclass
class Covisits(ltr.Recommender):
    damping: float = 0.5

    name = "covisits"
    space: ClassVar = {"damping": ltr.Range(0.0, 2.0)}

    def fit(self, visits):
        self.together = (visits.visited.T @ visits.visited).toarray()
        self.together /= (1 + visits.visitors) ** self.damping

    def score(self, batch):
        return batch.visited @ self.together


class Alphabet(ltr.Reranker):
    name, base, top = "alphabet", "most-visited", 4
    space: ClassVar = {"top": [2, 3]}

    def score(self, request, venues):
        return [-sorted(venues).index(venue) for venue in venues]


class FirstThree(ltr.CandidateGenerator):
    name = "first-three"

    def prepare(self, audience):
        return lambda request: np.arange(3)


@pytest.fixture(scope="module")
def folder(town, tmp_path_factory):
    return ltr.write_dataset(town, tmp_path_factory.mktemp("data") / "town")


def lists(run):
    return run.astype({"query_id": str}).groupby("query_id")["doc_id"].agg(list).to_dict()


def test_a_baseline_lists_every_unvisited_venue_whatever_the_generators(town, tmp_path):
    town = replace(town, venues=town.venues.assign(opening_hours=None))
    systems = ["most-visited", "knn", "als", "autoencoder", "geographic"]
    plain = ltr.run_experiment(town, systems, **NEW)
    other = ltr.run_experiment(
        town,
        [*systems, "random"],
        candidates={"generators": [FirstThree, "popular"], "popular": 9},
        **NEW,
    )
    data = plain.study.dataset
    visited = data.visits.groupby("user_id")["venue_id"].agg(set)
    visitors = data.visits["venue_id"].value_counts()
    person = data.requests.set_index("query_id")["user_id"]
    for system in systems:
        assert lists(plain.run(system)) == lists(other.run(system))
        for query, venues in lists(plain.run(system)).items():
            assert {*venues} == {*data.venues["venue_id"]} - visited[person[query]]
    for venues in lists(plain.run("most-visited")).values():
        assert visitors.reindex(venues, fill_value=0).is_monotonic_decreasing
    whole, part = what_ranked_what(other)
    assert whole.startswith("Ranking all 196 venues")
    assert (whole.endswith("geographic."), part.endswith("miss: random.")) == (True, True)
    plain.save(tmp_path)
    assert "lists" not in vars(plain.study)  # it made no candidates


def test_a_short_list_is_whole_again_among_new_venues(town):
    short, long = (
        ltr.run_experiment(town, "most-frequent", protocol="next-move", folds=2, depth=depth)
        for depth in (10, 1000)
    )
    assert short.run("most-frequent").groupby("query_id", observed=True).size().max() == 10
    assert short.discovery.mean("most-frequent", "nDCG@10") > 0
    assert short.discovery.mean("most-frequent", "nDCG@10") == long.discovery.mean(
        "most-frequent", "nDCG@10"
    )


def test_a_recommender_sees_no_check_in_from_after_a_request(town):
    class Spy(ltr.Recommender):
        name = "spy"

        def fit(self, visits):
            self.latest, self.total = visits.checkins["time"].max(), visits.counts.sum()
            assert self.total == len(visits.checkins.drop_duplicates())

        def score(self, batch):
            gaps.append((batch.requests["time"] - self.latest).min())
            return batch.counts

    gaps = []
    ltr.run_experiment(town, Spy, protocol="next-move", folds=2)
    assert len(gaps) > 1
    assert min(gaps) > pd.Timedelta(0)


def test_one_class_is_a_system_a_generator_and_a_feature(town, tmp_path):
    own = {
        "protocol": "new-venues",
        "candidates": {"generators": [Covisits], "recommended": 30},
        "features": {"groups": [Covisits, "favourites"]},
    }
    experiment = ltr.run_experiment(town, [Covisits, "linear"], **own)
    data, run = experiment.study.dataset, experiment.run("covisits")
    visited = pd.crosstab(data.visits["user_id"], data.visits["venue_id"])
    expected = (visited @ (visited.T @ visited) / np.sqrt(1 + visited.sum())).stack()
    table = experiment.tested.table.to_frame().merge(data.requests[["query_id", "user_id"]])
    pairs = pd.MultiIndex.from_frame(table[["user_id", "doc_id"]])
    assert table["covisits_score"].tolist() == pytest.approx(
        expected.reindex(pairs, fill_value=0).tolist()
    )
    best = {query: sorted(venues[:30]) for query, venues in lists(run).items()}
    assert {query: sorted(venues) for query, venues in lists(table).items()} == best

    for system in ("covisits", "linear"):
        experiment.model(system).save(path := tmp_path / "model.json")
        ranked = ltr.rank(path, town, systems=Covisits, **own)
        assert lists(ranked) == lists(experiment.run(system))
    experiment.model("covisits").save(path)
    with pytest.raises(InputError, match="needs the recommender covisits; name it as a plugin"):
        ltr.rank(path, town)


@pytest.mark.parametrize(
    ("score", "message"),
    [
        (lambda self, batch: np.ones((2, 3)), r"must score 15 requests × 196 venues"),
        (lambda self, batch: 1 / 0, "covisits failed with ZeroDivisionError"),
        (lambda self, batch: np.full(196, np.inf), "above 3e38"),
    ],
)
def test_a_recommenders_mistakes_are_named(town, score, message):
    with pytest.raises(InputError, match=message):
        ltr.run_experiment(town, type("Broken", (Covisits,), {"score": score}), **NEW)


def test_a_reranker_reorders_only_the_top_by_its_texts(town, tmp_path):
    class Reader(Alphabet):
        def score(self, request, venues):
            asked.append(request)
            return super().score(request, venues)

    asked = []
    town = replace(town, requests=town.requests.assign(query="a quiet  place"))
    experiment = ltr.run_experiment(town, Reader)
    names = town.venues.set_index("venue_id")["name"]
    before, after = (lists(experiment.run(system)) for system in ("most-visited", "alphabet"))
    assert before != after
    for query, venues in after.items():
        assert ({*venues[:4]}, venues[4:]) == ({*before[query][:4]}, before[query][4:])
        assert names[venues[:4]].is_monotonic_increasing
    assert "alphabet reorders the first 4 of most-visited." in str(experiment)
    assert len(asked) == len(after)
    assert all(text.startswith("Request: a quiet place\n") for text in asked)
    assert any("Rated well: " in text for text in asked)

    ltr.train(town, Reader).save(path := tmp_path / "model.json")
    assert lists(ltr.rank(path, town, systems=Reader)) == after
    with pytest.raises(InputError, match="needs the reranker alphabet"):
        ltr.rank(path, town)


def test_a_search_is_seeded_and_finds_a_peak():
    def tried(seed):
        space = {"x": ltr.Range(0.01, 100.0, log=True), "n": ltr.Range(1, 3), "k": [[1], [2]]}
        return search("peak", space, lambda c: -abs(np.log(c["x"] / 5)), 20, seed)

    trials = tried(0)
    assert trials == tried(0) != tried(1)
    assert len(trials.choices) == 20
    assert 3 < trials.winner["x"] < 8
    assert {choice["n"] for choice in trials.choices} <= {1, 2, 3}


def test_all_get_the_same_trials_and_the_test_has_no_say(town):
    systems = ["most-visited", "geographic", Covisits, "linear"]
    study = ltr.open_study(town, protocol="new-venues", features=FEW, tune=4)
    tuning = ltr.run_experiment(study, systems).tuning
    assert tuning.untuned == ["most-visited"]
    for system in ("geographic", "covisits", "linear"):
        (trials,) = tuning.folds[system]
        assert (len(trials.choices), trials.choices[0]) == (4, {})
        assert len({*trials.values}) > 1

    cut = study.dataset
    is_test = cut.qrels["query_id"].isin(cut.requests["query_id"][cut.requests["split"] == "test"])
    spoilt = cut.qrels.copy()
    spoilt.loc[is_test, "doc_id"] = spoilt.loc[is_test, "doc_id"].to_numpy()[::-1]
    spoilt = replace(cut, qrels=spoilt.drop_duplicates(["query_id", "doc_id"]))
    assert ltr.run_experiment(spoilt, systems, features=FEW, tune=4).tuning == tuning


def test_a_trial_scores_what_validation_requests_would(town):
    """The value of a trial is the measure of that choice's run on the training requests."""
    study = ltr.open_study(town, protocol="new-venues")
    grid = {"search": {"covisits": {"damping": [0.0, 2.0]}}}
    trials = ltr.train(study, Covisits, rankers=grid).tuning
    cut = study.dataset
    swapped = cut.requests["split"].map({"train": "test", "test": "train"})
    for choice, value in zip(trials.choices, trials.values, strict=True):
        found = ltr.run_experiment(
            replace(cut, requests=cut.requests.assign(split=swapped)), Covisits(**choice)
        )
        assert found.evaluation.mean("covisits", "nDCG@10") == pytest.approx(value)


def test_winners_are_printed_saved_and_trained_with(cli, folder):
    Path("own.toml").write_text(
        f"dataset = '{folder}'\nprotocol = 'new-venues'\nfeatures.groups = ['geography']\n"
        f"rankers.plugins.alphabet = '{__file__}:Alphabet'\n"
        "rankers.lambdamart.trees = 3\n"
        "rankers.search.geographic.width_km = { low = 0.1, high = 9.0, log = true }\n"
    )
    systems = ["geographic", "ensemble", "alphabet"]
    out = cli(
        "experiment", "own.toml", "-s", ",".join(systems), "--tune", 3, "--no-studies", "-v"
    ).out
    assert "Tuning: nDCG@10 on validation" in out
    assert "width_km=" in out
    home = Path("runs/town-new-venues")
    trials = pd.read_csv(home / "tables/trials.csv")
    assert trials["system"].value_counts().to_dict() == dict.fromkeys(systems, 3)
    assert not trials["settings"].str.contains("trees").any()  # the user has set those
    for system in systems:
        measured = lists(read_run(home / f"{system}.run").to_pandas())
        cli("train", home / "tuned.toml", "--system", system)
        assert lists(ltr.rank("model.json", "own.toml")) == measured
    assert "width_km=" in cli("train", "own.toml", "--system", "geographic", "--tune", 3).err
    assert lists(ltr.rank("model.json", "own.toml")) == lists(
        read_run(home / "geographic.run").to_pandas()
    )


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"neighbors": [1, 2]}, "setting of .* 'neighbors'.*neighbours"),
        ({"neighbours": {"low": 1, "high": 9}}, "has a range; say how many to try, with --tune"),
        ({"neighbours": {"low": 9, "high": 1}}, "low must not be above high"),
        ({"neighbours": 5}, "give a list of values"),
    ],
)
def test_a_bad_search_is_refused(town, values, message):
    with pytest.raises(InputError, match=message):
        ltr.run_experiment(town, "knn", rankers={"search": {"knn": values}}, **NEW)


def test_optuna_is_imported_only_to_tune():
    code = "import sys, ltr.experiments.running; sys.exit('optuna' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
