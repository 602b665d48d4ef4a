"""ltr beside RecBole's SASRec on GNPR-SID's split: `python -m benchmarks.neural_peer PYTHON`.

PYTHON is that of an environment of its own, with `recbole` and `torch`. Both get the same training
part and the same questions, and one thread. The times are CPU seconds from loaded data to a model.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

import ltr
from ltr.core.tables.results import ResultSheet

LENGTH = 50
PEER = """
import sys, time, torch
from recbole.config import Config
from recbole.data import create_dataset, data_preparation
from recbole.model.sequential_recommender import SASRec
from recbole.trainer import Trainer
from recbole.utils import init_logger, init_seed

torch.set_num_threads(1)
config = Config("SASRec", "split", config_dict={
    "data_path": ".", "benchmark_filename": ["train", "valid", "test"], "load_col": None,
    "USER_ID_FIELD": "query", "alias_of_item_id": ["item_id_list"], "train_neg_sample_args": None,
    "epochs": 100, "stopping_step": 2, "train_batch_size": 256, "learning_rate": 0.002,
    "hidden_dropout_prob": 0.2, "attn_dropout_prob": 0.0, "show_progress": False,
})
init_seed(0, True)
init_logger(config)
data = create_dataset(config)
train, valid, test = data_preparation(config, data)
model = SASRec(config, train.dataset)
trainer, start = Trainer(config, model), time.process_time()
trainer.fit(train, valid)
print("SECONDS", time.process_time() - start)
model.load_state_dict(torch.load(trainer.saved_model_file, weights_only=False)["state_dict"])
asked = test.dataset.inter_feat
scores, best = model.eval().full_sort_predict(asked)[:, 1:].topk(1000)
with open("peer.run", "w") as run:
    for query, items, values in zip(data.id2token("query", asked["query"]), best + 1, scores):
        for item, value in zip(data.id2token("item_id", items), values.tolist()):
            print(query, "Q0", item, 0, value, "sasrec", file=run)
"""


def write_split(data, folder):
    """RecBole's files. Each person's last training check-in is its validation, for stopping."""

    def recent(venues, stop):
        return " ".join(venues[max(stop - LENGTH, 0) : stop])

    trained = data.checkins.groupby("user_id")["venue_id"].agg(list)
    parts = {"train": [], "valid": []}
    for person, venues in trained.items():
        for at in range(1, len(venues)):
            part = "valid" if at == len(venues) - 1 else "train"
            parts[part].append((f"{person}-{at}", recent(venues, at), venues[at]))
    known = pd.concat([data.checkins, data.own_checkins]).groupby("user_id")["venue_id"].agg(list)
    people = data.requests["user_id"][data.requests["split"] == "test"]
    parts["test"] = [(p, recent(known[p], len(known[p])), known[p][-1]) for p in people]
    (folder / "split").mkdir()
    for part, rows in parts.items():
        frame = pd.DataFrame(
            rows, columns=["query:token", "item_id_list:token_seq", "item_id:token"]
        )
        frame.to_csv(folder / "split" / f"split.{part}.inter", sep="\t", index=False)


def main(python):
    study = ltr.open_study("next-venue/gnpr-sid")
    with tempfile.TemporaryDirectory() as name, ltr.workers(1):
        write_split(study.dataset, folder := Path(name))
        said = subprocess.check_output([python, "-c", PEER], cwd=folder, text=True)
        seconds = {"SASRec": float(said.partition("SECONDS")[2].split()[0])}
        start = time.process_time()
        model = ltr.train(study)
        seconds["ensemble"] = time.process_time() - start
        runs = {"SASRec": folder / "peer.run", "ensemble": ltr.rank(model, study)}
        qrels = study.dataset.qrels[
            study.dataset.qrels["query_id"].isin(
                study.protocol.to_rank(study.dataset).requests["query_id"]
            )
        ]
        scored = ltr.evaluate(qrels, runs, study.measures)
    rows = [{"system": s, "CPU seconds": seconds[s]} | found for s, found in scored.means().items()]
    print(ResultSheet("", rows, formats={"CPU seconds": ",.0f"}), ltr.compare(scored, "SASRec"))


if __name__ == "__main__":
    main(sys.argv[1])
