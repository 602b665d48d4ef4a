"""What every generator, feature group and ranker must keep to: ours, future ones, and users'."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRanker
from sklearn.linear_model import Ridge
from xgboost import XGBRanker

import ltr
from ltr.candidates.registry import GENERATORS
from ltr.data.contracts import TABLES
from ltr.features import chunks
from ltr.features.registry import GROUPS
from ltr.rankers.systems import SYSTEMS


class Visited(ltr.FeatureGroup):
    """Counts over all the check-ins that it is shown, as a careless user would."""

    name, features = "visited", ("times_visited",)

    def prepare(self, audience):
        counts = self.world.dataset.checkins.value_counts(["user_id", "venue_id"])

        def extract(pairs):
            keys = [audience.people[pairs.person], self.world.venue_ids[pairs.venue]]
            return {"times_visited": counts.reindex(pd.MultiIndex.from_arrays(keys), fill_value=0)}

        return extract


class Busiest(ltr.CandidateGenerator):
    name = "busiest"

    def __init__(self, count=5):
        self.count = count

    def prepare(self, audience):
        counts = Counter(self.world.dataset.checkins["venue_id"])
        rows = self.world.venue_ids.get_indexer([v for v, _ in counts.most_common(self.count)])
        return lambda row: rows


class MeanGrade(ltr.FeatureGroup):
    name, features = "mean-grade", ("mean_grade",)

    def fit(self, audience, qrels):
        self.means = qrels.groupby("doc_id")["relevance"].mean()

    def prepare(self, audience):
        means = self.means.reindex(self.world.venue_ids).to_numpy()
        return lambda pairs: {"mean_grade": means[pairs.venue]}


class Favourites(ltr.CandidateGenerator):
    name = "favourites"

    def __init__(self):
        self.votes = Counter()

    def fit(self, audience, qrels):
        self.votes.update(qrels["doc_id"][qrels["relevance"] > 0])

    def prepare(self, audience):
        rows = self.world.venue_ids.get_indexer([v for v, _ in self.votes.most_common(20)])
        return lambda row: rows


class Differences:
    """Weights from how the best candidates of each request differ from the others."""

    def fit(self, x, y, group):
        assert x.groupby("query_id", sort=False).size().tolist() == list(group)
        centred = x - x.groupby("query_id").transform("mean")
        self.weights = (centred.mul(y, axis=0).mean() / (centred.var() + 1e-9)).to_dict()

    def predict(self, x):
        return sum(x[name] * weight for name, weight in self.weights.items())


RANKERS = {
    "xendcg": LGBMRanker(objective="rank_xendcg", n_estimators=5),
    "xgboost": XGBRanker(n_estimators=5),
    "differences": Differences,
    "ridge": Ridge(),
}
LEARNING = {
    "features": {"groups": ["distance", MeanGrade]},
    "candidates": {"generators": ["nearest", Favourites], "nearest": 10},
}


pytestmark = pytest.mark.usefixtures("toy_embeddings")


def with_wishes(data):
    queries = np.resize(["cheap sushi", "a museum, no bars", "fancy coffee"], len(data.requests))
    return replace(
        data,
        requests=data.requests.assign(query=queries, categories="Food|Museum"),
        reviews=data.venues[["venue_id"]].assign(text=data.venues["name"], time=pd.NaT),
        venues=data.venues.assign(price=np.arange(len(data.venues)) % 4 + 1.0),
    )


def with_friends(data):
    people = data.checkins["user_id"].drop_duplicates().sort_values(ignore_index=True)
    return replace(data, friends=pd.DataFrame({"user_id": people, "friend_id": np.roll(people, 1)}))


@pytest.fixture(scope="module")
def city(town):
    """The generated city, in which people also stand at a venue and have rated some of its own."""
    visits = town.checkins[["user_id", "venue_id"]].drop_duplicates()
    here = town.requests["user_id"].map(visits.groupby("user_id")["venue_id"].first())
    rated = visits.groupby("user_id").tail(4)
    rated = rated.assign(rating=np.arange(len(rated)) % 5.0)
    ratings = pd.concat([town.ratings, rated]).drop_duplicates(["user_id", "venue_id"])
    ratings = ratings.sort_values(["user_id", "venue_id"], ignore_index=True)
    soon = town.requests["user_id"].map(town.checkins.groupby("user_id")["time"].max())
    odd = town.requests.index % 2 == 1
    times = town.requests["time"].mask(odd, soon + pd.Timedelta(minutes=50))
    requests = town.requests.assign(venue_id=here.mask(odd), time=times)
    venues = town.venues.assign(notability=town.venues.index % 3)
    data = replace(town, venues=venues, requests=requests, ratings=ratings)
    return replace(with_wishes(with_friends(data)), candidates=ltr.generate_candidates(data))


@pytest.fixture(scope="module")
def moves(town):
    """Requests that are moments in the check-in history."""
    study = ltr.open_study(replace(town, qrels=None, ratings=None, likes=None), max_requests=60)
    return with_friends(study.dataset)


def features(data):
    only_if_named = ["graph_step", "factor_score", "lead_best", "next_door", "liked_embedding"]
    return ltr.extract_features(data, features={"plugins": [Visited], "recompute": only_if_named})


def candidates(data, generator):
    data = replace(data, requests=data.requests.assign(query="coffee"))
    return ltr.generate_candidates(replace(data, candidates=None), generators=[generator])


@pytest.fixture(scope="module")
def whole(city):
    return features(city)


def test_the_city_feeds_every_feature(whole):
    groups = [group for group in (*GROUPS, Visited) if group.name != "travel"]  # for two cities
    assert [*whole][2:] == [name for group in groups for name in group.features]
    assert [*whole.columns[whole.nunique() < 2]] == []


def test_chunks_and_cores_change_nothing(city, whole, monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_PAIRS", 300)
    with ltr.workers(3):
        pd.testing.assert_frame_equal(features(city), whole, check_exact=True)


def test_other_requests_change_no_feature(city, whole):
    alone = replace(city, requests=city.requests.iloc[[7]].reset_index(drop=True))
    expected = whole[whole["query_id"] == city.requests["query_id"][7]].reset_index(drop=True)
    pd.testing.assert_frame_equal(features(alone), expected, check_exact=True)


def test_ids_tell_nothing(city, whole):
    rng = np.random.default_rng(0)
    people = pd.concat([t["user_id"] for t in (city.requests, city.ratings, city.checkins)])

    def renaming(ids):
        return dict(zip(ids, map("x{}".format, rng.permutation(len(ids))), strict=True))

    venues, users = renaming(city.venues["venue_id"]), renaming(people.unique())
    new = {"venue_id": venues, "doc_id": venues, "user_id": users, "friend_id": users}
    new["query_id"] = renaming(city.requests["query_id"])

    def renamed(table):
        return table.assign(**{name: table[name].map(new[name]) for name in new if name in table})

    tables = {name: renamed(t) for name in TABLES if (t := getattr(city, name)) is not None}
    found = features(
        replace(ltr.make_dataset("renamed", timezone=city.timezone, **tables), generated=True)
    )
    expected = renamed(whole).sort_values(["query_id", "doc_id"], ignore_index=True)
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, atol=1e-4)


def test_a_stranger_without_a_time_gets_features(town):
    requests = town.requests[:1].assign(user_id="stranger", time=town.requests["time"][:1].shift())
    found = features(replace(town, requests=requests))
    personal = ["similarity", "category_l2", "taste", "similar_people", "visits", "times_visited"]
    assert not found[personal].to_numpy().any()
    assert found[["popularity", "interestingness"]].notna().all(axis=None)


@pytest.fixture(scope="module")
def two_futures(moves):
    checkins, now = moves.checkins, moves.requests["time"].quantile(0.7, "lower")
    past = replace(moves, requests=moves.requests[moves.requests["time"] <= now])
    later = checkins["time"] >= now
    elsewhere = checkins["venue_id"].mask(later, checkins["venue_id"].shift(-1).ffill())
    return past, replace(past, checkins=checkins.assign(venue_id=elsewhere))


def test_later_check_ins_change_no_feature(two_futures):
    before, after = map(features, two_futures)
    varied = ["popularity", "proximity", "interestingness", "visits", "times_visited"]
    assert before[varied].nunique().min() > 1
    pd.testing.assert_frame_equal(before, after, check_exact=True)


@pytest.mark.parametrize("generator", [*(g.name for g in GENERATORS), Busiest(3)])
def test_later_check_ins_change_no_candidates(two_futures, generator):
    before, after = (candidates(data, generator) for data in two_futures)
    assert len(before)
    assert before.equals(after)


@pytest.mark.parametrize("generator", [g.name for g in GENERATORS])
def test_other_requests_change_no_candidates(two_futures, generator):
    before = candidates(two_futures[0], generator)
    last = two_futures[0].requests[-1:].reset_index(drop=True)
    alone = candidates(replace(two_futures[0], requests=last), generator)
    assert alone["doc_id"].tolist() == [
        *before["doc_id"][before["query_id"] == last["query_id"][0]]
    ]


def test_a_careless_group_counts_the_check_ins_before_the_week(moves):
    study = ltr.open_study(moves, features={"groups": [Visited]})
    found = study.table.to_frame().merge(moves.requests[["query_id", "user_id", "time"]])
    week = found["time"].dt.to_period("W").dt.start_time
    visits = moves.checkins.rename(columns={"venue_id": "doc_id", "time": "visited"})
    joined = found.assign(week=week).merge(visits)
    assert found["times_visited"].sum() == (joined["visited"] < joined["week"]).sum() > 0
    assert "visited reads check-ins from after a request" in " ".join(study.notes())


def test_a_careful_group_keeps_its_own_values(moves):
    class Careful(ltr.FeatureGroup):
        name, features = "careful", ("earlier",)

        def prepare(self, audience):
            counts = self.world.dataset.checkins["time"].searchsorted(audience.requests["time"])
            return lambda pairs: {"earlier": counts[pairs.request]}

    found = ltr.extract_features(moves, features={"groups": [Careful]})
    expected = [(moves.checkins["time"] < time).sum() for time in moves.requests["time"]]
    assert found.groupby("query_id")["earlier"].first().tolist() == expected


def test_a_group_that_reads_later_requests_is_refused(moves):
    class Peeking(ltr.FeatureGroup):
        name, features = "peeking", ("next_request_is_here",)

        def prepare(self, audience):
            later = self.world.venue_ids.get_indexer(audience.requests["venue_id"].shift(-1))
            return lambda pairs: {"next_request_is_here": later[pairs.request] == pairs.venue}

    with pytest.raises(ltr.InputError, match="once later requests are taken away"):
        ltr.extract_features(moves, features={"groups": [Peeking]})


def test_learning_sees_no_check_in_after_the_first_request_that_it_serves(moves):
    class Latest(ltr.FeatureGroup):
        name, features = "latest", ("hours_since_fit",)

        def fit(self, audience, qrels):
            self.latest = self.world.dataset.checkins["time"].max().timestamp()

        def prepare(self, audience):
            return lambda p: {"hours_since_fit": (audience.seconds[p.request] - self.latest) / 3600}

    assert ltr.extract_features(moves, features={"groups": [Latest]})["hours_since_fit"].min() > 0


@pytest.mark.parametrize("learning", [{}, LEARNING], ids=["fixed", "learning"])
def test_a_folds_judgments_do_not_touch_its_runs(town, learning):
    rankers = {"lambdamart": {"trees": 5}, "plugins": RANKERS}
    rankers["search"] = {"linear": {"strength": [1, 1000]}}
    before = ltr.run_experiment(town, rankers=rankers, folds=3, **learning)
    assert learning or {*before.outcomes, *before.skipped} == {*SYSTEMS, *RANKERS}
    tested = town.requests["query_id"][before.validation.folds[0].test]
    grades = town.qrels["relevance"]
    flipped = grades.mask(town.qrels["query_id"].isin(tested), grades.max() - grades)
    changed = replace(town, qrels=town.qrels.assign(relevance=flipped))
    after = ltr.run_experiment(changed, rankers=rankers, folds=3, **learning)
    for system in before.outcomes:
        first, second = (e.run(system).set_index("query_id") for e in (before, after))
        assert first[first.index.isin(tested)].equals(second[second.index.isin(tested)])
    assert not before.run("linear").equals(after.run("linear"))


def test_a_ranker_never_trains_on_values_learned_from_its_own_request(ranking):
    class Memory(ltr.FeatureGroup):
        name, features = "memory", ("remembered",)

        def fit(self, audience, qrels):
            self.asked = set(qrels["query_id"])

        def prepare(self, audience):
            known = audience.requests["query_id"].isin(self.asked).to_numpy()
            return lambda pairs: {"remembered": np.where(known[pairs.request], -1, len(self.asked))}

    validation = ltr.open_study(ranking(25), features={"plugins": [Memory]}).validation()
    assert {*validation.tested.table.column("remembered")} == {20}
    assert {*validation.training(0).table.column("remembered")} == {16}


@pytest.mark.parametrize("system", RANKERS)
def test_a_model_keeps_all_that_was_learned(town, system, tmp_path):
    model = ltr.train(town, system, rankers={"plugins": RANKERS}, **LEARNING)
    expected = ltr.rank(model, town)
    assert expected.groupby("query_id").size().max() > 10
    model.save(tmp_path / "model.json")
    found = ltr.rank(tmp_path / "model.json", town, rankers={"plugins": RANKERS}, **LEARNING)
    pd.testing.assert_frame_equal(found, expected)
    with pytest.raises(ltr.InputError, match="favourites"):
        ltr.rank(
            tmp_path / "model.json",
            town,
            rankers={"plugins": RANKERS},
            features=LEARNING["features"],
        )
    visit = ltr.Visit(lat=town.requests["lat"][0], lon=town.requests["lon"][0])
    assert len(ltr.open_suggester(town, model=model).suggest(visit)) == 10


def test_rankers_go_as_objects_or_classes(ranking):
    experiment = ltr.run_experiment(ranking(grades=(-1, 0, 0.5, 31)), ["random", *RANKERS.values()])
    assert [*experiment.outcomes] == ["random", "LGBMRanker", "XGBRanker", "Differences", "Ridge"]
    assert min(m["nDCG@10"] for m in [*experiment.evaluation.means().values()][1:]) > 0.9
    assert [*ltr.run_experiment(ranking(), {"mine": Ridge(2)}).outcomes] == ["mine"]
    assert [*ltr.ablate(ranking(), ["linear", Ridge()], repeats=1).full] == ["linear", "Ridge"]
    with pytest.raises(ltr.InputError, match="two systems have one name"):
        ltr.run_experiment(ranking(), [Ridge(1), Ridge(2)])


def test_a_ranker_may_learn_from_judged_pairs_alone(ranking):
    class Counting:
        def __init__(self, judged_only=False):
            self.judged_only = judged_only

        def fit(self, x, y):
            self.rows = len(x)

        def predict(self, x):
            return x["good"]

    data = ranking()
    data = replace(data, qrels=data.qrels[::2])

    def rows(ranker, **settings):
        return ltr.train(data, ranker, rankers=settings).ranker.estimator.rows

    assert (rows(Counting()), rows(Counting(True))) == (200, 100)
    assert rows(Counting(), judged_only="Counting") == 100


class Factorised(Visited):
    """Like most models, it cannot be fitted to nothing."""

    least = 1

    def prepare(self, audience):
        if len(self.world.dataset.checkins) < self.least:
            raise ValueError("too few rows")
        return super().prepare(audience)


def test_a_component_may_fail_while_the_past_is_short(town):
    def study(group):
        return ltr.open_study(town, protocol="last-checkin", features={"groups": [group]})

    fragile, sturdy = study(Factorised), study(Visited)
    found, expected = (s.table.column("times_visited") for s in (fragile, sturdy))
    unknown = np.isnan(found)
    assert 0 < unknown.mean() < 0.5
    assert not expected[unknown].any()
    assert found[~unknown].tolist() == expected[~unknown].tolist()
    assert "visited fails on the few check-ins" in " ".join(fragile.notes())

    demanding = Factorised()
    demanding.least = len(sturdy.dataset.checkins)
    with pytest.raises(ltr.InputError, match=r"too few rows.*only the \d+ check-ins before"):
        ltr.extract_features(study(demanding))


def test_a_careful_group_that_fails_on_no_check_ins_keeps_its_values(moves):
    class Careful(ltr.FeatureGroup):
        name, features = "careful", ("age",)

        def prepare(self, audience):
            ages = audience.seconds - self.world.timeline.seconds[0]
            return lambda pairs: {"age": ages[pairs.request]}

    times = moves.requests["time"].mask(moves.requests.index == 0, moves.checkins["time"][0])
    data = replace(moves, requests=moves.requests.assign(time=times))
    assert ltr.extract_features(data, features={"groups": [Careful]})["age"].notna().all()


def test_later_reviews_are_part_of_the_future(moves):
    class Reviewed(ltr.FeatureGroup):
        name, features = "reviewed", ("reviews_seen",)

        def prepare(self, audience):
            seen = len(self.world.dataset.reviews) + len(audience.dataset.reviews)
            return lambda pairs: {"reviews_seen": np.full(len(pairs.venue), seen / 2)}

    reviews = moves.checkins[-2:].assign(text="good").reset_index(drop=True)
    data = replace(moves, reviews=reviews.assign(time=reviews["time"].shift()))
    older = {"known_before": "reviews"}
    found = ltr.extract_features(data, features={"groups": [Reviewed]}, split=older)
    assert {*found["reviews_seen"]} == {1}  # the one without a time


def test_a_protocols_model_learns_what_its_experiment_does(town):
    class Counting(MeanGrade):
        def fit(self, audience, qrels):
            self.seen = len(self.world.own_checkins), len(self.world.dataset.requests)

    study = ltr.open_study(town, protocol="last-checkin", features={"groups": [Counting]})
    data = study.dataset
    first = data.requests.query("split == 'test'")["time"].min()
    assert study.train("random").learned == study.fold_models[0].learned
    expected = (data.own_checkins["time"] < first).sum(), (data.requests["time"] <= first).sum()
    assert study.fold_models[0].learned["features"]["mean-grade"]["seen"] == expected


class ByRow(ltr.FeatureGroup):
    name, features = "by-row", ("votes",)

    def fit(self, audience, qrels):
        self.votes = np.bincount(qrels["venue"], qrels["relevance"], len(self.world.venues))

    def prepare(self, audience):
        return lambda pairs: {"votes": self.votes[pairs.venue]}


class ByRowAndId(ByRow):
    def fit(self, audience, qrels):
        super().fit(audience, qrels)
        self.ids = self.world.venue_ids

    def prepare(self, audience):
        votes = self.votes[self.ids.get_indexer(self.world.venue_ids)]
        return lambda pairs: {"votes": votes[pairs.venue]}


def test_what_was_learned_by_row_does_not_serve_other_venues(town, tmp_path):
    def rank(group, data):
        own = {"features": {"groups": [group]}}
        ltr.train(town, "linear", **own).save(tmp_path / "model.json")
        return ltr.rank(tmp_path / "model.json", data, **own)

    venues = town.venues[town.venues["venue_id"].isin(town.qrels["doc_id"])]
    fewer = ltr.make_dataset("fewer", venues=venues[1:], requests=town.requests)
    assert len(rank(ByRow, town))
    assert len(rank(ByRowAndId, fewer))
    with pytest.raises(ltr.InputError, match="by-row has learned by the rows of other venues"):
        rank(ByRow, fewer)


def test_a_scikit_learn_estimator_may_take_unknown_values(ranking):
    class Gaps(Ridge):
        takes_unknown = True

        def fit(self, x, y):
            self.gaps = int(np.isnan(x).sum())

    data = ranking(patchy=lambda frame: frame["noise"].mask(frame.index < 7))
    assert ltr.train(data, Gaps).ranker.estimator.gaps == 7
