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

LEARNERS = ("linear", "lambdamart")
TREES = 100


def booster(part, names):
    """A fixed number of trees, on all rows and cores: as many as reach ltr's quality here."""
    sizes = part.groupby("qid", sort=False).size()
    leaves = int(np.clip(np.sqrt(len(sizes)) / 2, 7, 40))
    parameters = {"objective": "lambdarank", "num_leaves": leaves, "extra_trees": True}
    examples = lightgbm.Dataset(part[names], part["label"], group=sizes)
    return lightgbm.train(parameters | {"force_row_wise": True, "verbosity": -1}, examples, TREES)


def fitted(part, names, learner):
    """A function from features to scores."""
    if learner == "linear":
        return Ridge().fit(part[names], part["label"]).predict
    return booster(part, names).predict


def read(folder):
    table = pd.read_parquet(folder / "features.parquet").merge(pd.read_csv(folder / "qrels.csv"))
    table = table.rename(columns={"query_id": "qid", "doc_id": "docno", "relevance": "label"})
    return table, [name for name in table if name.startswith("f")]


def folds(table):
    return GroupKFold(5).split(table, groups=table["qid"])


def out_of_fold(table, names, learner, share=1.0):
    scores = np.zeros(len(table))
    for train, test in folds(table):
        part = table.iloc[train]
        part = part[part["qid"].isin(part["qid"].drop_duplicates().sample(frac=share))]
        scores[test] = fitted(part, names, learner)(table.iloc[test][names])
    return table[["qid", "docno"]].assign(score=scores)


def pt_experiment(table, runs):
    topics = table[["qid"]].drop_duplicates().assign(query="")
    qrels = table[["qid", "docno", "label"]]
    return pt.Experiment(runs, topics, qrels, [nDCG @ 10], baseline=0, correction="holm")


def experiment(folder):
    table, names = read(folder)
    return pt_experiment(table, [out_of_fold(table, names, m) for m in LEARNERS])


def ablation(folder):
    table, names = read(folder)
    sets = [names, *([n for n in names if n != left] for left in names), *([n] for n in names)]
    return [pt_experiment(table, [out_of_fold(table, s, m) for s in sets]) for m in LEARNERS]


def curve(folder):
    table, names = read(folder)
    shares = [0.5**k for k in range(6) if 0.5**k * 0.8 * table["qid"].nunique() >= 8]
    each = ([out_of_fold(table, names, m, share) for share in shares] for m in LEARNERS)
    return [pt_experiment(table, runs) for runs in each]


def weights(folder):
    """Held-out SHAP values of 10,000 rows, and three shuffles of each feature."""
    table, names = read(folder)
    shap, found = [], []
    for learner in LEARNERS:
        scores = np.zeros((1 + 3 * len(names), len(table)))
        for train, test in folds(table):
            predict, held = fitted(table.iloc[train], names, learner), table.iloc[test]
            if learner == "lambdamart":
                shap.append(predict(held[names][:2000], pred_contrib=True))
            scores[0, test] = predict(held[names])
            for at, name in enumerate(3 * names, 1):
                moved = held.groupby("qid", sort=False)[name].sample(frac=1).to_numpy()
                scores[at, test] = predict(held[names].assign(**{name: moved}))
        found.append(
            pt_experiment(table, [table[["qid", "docno"]].assign(score=s) for s in scores])
        )
    return np.abs(np.vstack(shap)).mean(axis=0), found


def fusion(folder):
    """Each run's min-max scores as a feature, for CombSUM and the two learners."""
    table, names = read(folder)
    table = table[["qid", "docno", "label"]]
    for name in names:
        columns = {"names": ["qid", "docno", name], "usecols": [0, 2, 4]}
        run = pd.read_csv(folder.parent / "inputs" / f"{name}.run", sep=" ", **columns)
        low, high = (run.groupby("qid")[name].transform(how) for how in ("min", "max"))
        table = table.merge(run.assign(**{name: (run[name] - low) / (high - low)}))
    runs = [table[["qid", "docno"]].assign(score=table[names].sum(axis=1))]
    return pt_experiment(table, runs + [out_of_fold(table, names, m) for m in LEARNERS])


def training(folder):
    booster(*read(folder)).save_model("trees.txt")


def ranking(folder):
    table = pd.read_parquet(folder / "features.parquet")
    table["score"] = lightgbm.Booster(model_file="trees.txt").predict(table.filter(regex="^f"))
    run = table.rename(columns={"query_id": "qid", "doc_id": "docno"})[["qid", "docno", "score"]]
    pt.io.write_results(pt.model.add_ranks(run), "peer.run")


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
