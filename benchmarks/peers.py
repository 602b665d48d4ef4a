"""What a researcher would write without ltr, for the same job."""

import lightgbm
import numpy as np
import pandas as pd
import pyterrier as pt
from ir_measures import nDCG
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge
from sklearn.metrics.pairwise import cosine_similarity, haversine_distances
from sklearn.model_selection import GroupKFold


def parameters(requests):
    """LightGBM as ltr 0.1.0 set it, on all rows and all cores."""
    trees, rate = (150, 0.06) if requests >= 1000 else (200, 0.03)
    return {
        "objective": "lambdarank",
        "num_iterations": trees,
        "learning_rate": rate,
        "num_leaves": int(np.clip(np.sqrt(requests) / 2, 7, 63)),
        "extra_trees": True,
        "max_bin": 63,
        "deterministic": True,
        "force_row_wise": True,
        "verbosity": -1,
    }


def read(folder):
    table = pd.read_parquet(folder / "features.parquet").merge(pd.read_csv(folder / "qrels.csv"))
    return table.rename(columns={"query_id": "qid", "doc_id": "docno", "relevance": "label"})


def out_of_fold(table, names, learner):
    scores = np.zeros(len(table))
    for train, test in GroupKFold(5).split(table, groups=table["qid"]):
        part = table.iloc[train]
        if learner == "linear":
            model = Ridge().fit(part[names], part["label"])
        else:
            sizes = part.groupby("qid", sort=False).size()
            examples = lightgbm.Dataset(part[names], part["label"], group=sizes)
            model = lightgbm.train(parameters(len(sizes)), examples)
        scores[test] = model.predict(table.iloc[test][names])
    return table[["qid", "docno"]].assign(score=scores)


def pt_experiment(table, runs):
    topics = table[["qid"]].drop_duplicates().assign(query="")
    qrels = table[["qid", "docno", "label"]]
    return pt.Experiment(runs, topics, qrels, [nDCG @ 10], baseline=0, correction="holm")


def experiment(folder):
    table = read(folder)
    names = [name for name in table if name.startswith("f")]
    return pt_experiment(table, [out_of_fold(table, names, m) for m in ("linear", "lambdamart")])


def ablation(folder):
    table = read(folder)
    names = [name for name in table if name.startswith("f")]
    sets = [names, *([n for n in names if n != left] for left in names), *([n] for n in names)]
    learners = ("linear", "lambdamart")
    return [pt_experiment(table, [out_of_fold(table, s, m) for s in sets]) for m in learners]


def rank_each_request(dataset, candidates):
    """PITT's five features and a weighted sum, request by request, with the vectors made once."""
    venues = dataset.venues.set_index("venue_id")
    text = TfidfVectorizer(stop_words="english").fit_transform(
        venues["name"] + " " + venues["description"]
    )
    broad = venues["categories"].str.split(" > ").str[0]
    ratings, requests = dataset.ratings.groupby("user_id"), dataset.requests.set_index("query_id")
    yield
    for query, docs in candidates.groupby("query_id")["doc_id"]:
        request, rows = requests.loc[query], venues.index.get_indexer(docs)
        own, found = ratings.get_group(request["user_id"]), venues.iloc[rows]
        sets = [
            venues.index.get_indexer(own["venue_id"][m])
            for m in (own["rating"] > 2, own["rating"] < 2)
        ]
        liked, disliked = (
            cosine_similarity(text[rows], text[s]).mean(1) if len(s) else 0 for s in sets
        )
        matches = [
            np.select([level.iloc[rows].isin(level.iloc[s]) for s in sets], [1, -1])
            for level in (broad, venues["categories"])
        ]
        here = np.radians([[request["lat"], request["lon"]]])
        km = 6371 * haversine_distances(np.radians(found[["lat", "lon"]]), here)[:, 0]
        score = liked - disliked + sum(matches) + found["rating"].fillna(3.5) - km / 10
        yield score.nlargest(50)
