"""ltr beside RecBole's LightGCN on Gowalla: `python -m benchmarks.lightgcn_peer PYTHON [BATCHES]`.

PYTHON is that of an environment of its own, with `recbole` and `torch`. Both get the same training
part and one thread, and the times are CPU seconds from loaded data to a model. LightGCN has its
paper's settings. Every batch of it does the same work, so some are timed, and scaled to an epoch.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import ltr
from ltr.core.tables.results import ResultSheet

EPOCHS = 300
"""RecBole's default limit."""
PEER = """
import itertools, sys, time, torch
from recbole.config import Config
from recbole.data import create_dataset, data_preparation
from recbole.model.general_recommender import LightGCN

batches = int(sys.argv.pop())
torch.set_num_threads(1)
config = Config("LightGCN", "split", config_dict={
    "data_path": ".", "load_col": {"inter": ["user_id", "item_id"]}, "use_gpu": False,
    "eval_args": {"split": {"RS": [1.0, 0.0, 0.0]}}, "embedding_size": 64, "n_layers": 3,
    "train_batch_size": 2048, "reg_weight": 1e-4,
})
train = data_preparation(config, create_dataset(config))[0]
model = LightGCN(config, train.dataset)
optimiser = torch.optim.Adam(model.parameters(), config["learning_rate"])
for number, batch in enumerate(itertools.islice(train, 1 + batches)):
    optimiser.zero_grad()
    model.calculate_loss(batch).backward()
    optimiser.step()
    if not number:  # the first pays for setting up
        start = time.process_time()
print("EPOCH", (time.process_time() - start) / number * len(train))
"""


def epoch_seconds(python, visits, batches):
    with tempfile.TemporaryDirectory() as name:
        (folder := Path(name, "split")).mkdir()
        pairs = visits[["user_id", "venue_id"]].set_axis(["user_id:token", "item_id:token"], axis=1)
        pairs.to_csv(folder / "split.inter", sep="\t", index=False)
        said = subprocess.check_output([python, "-c", PEER, str(batches)], cwd=name, text=True)
    return float(said.partition("EPOCH")[2].split()[0])


def main(python, batches=1200):
    study = ltr.open_study("lightgcn/gowalla")
    epoch = epoch_seconds(python, study.loaded.visits, batches)
    with ltr.workers(1):
        start = time.process_time()
        ltr.train(study)
        ours = time.process_time() - start
    seconds = {
        "ensemble": ours,
        "LightGCN, one epoch": epoch,
        f"LightGCN, {EPOCHS} epochs": epoch * EPOCHS,
    }
    rows = [{"training": n, "CPU seconds": s, "times ours": s / ours} for n, s in seconds.items()]
    note = f"LightGCN's times are scaled from {batches} batches."
    print(ResultSheet("", rows, [note], {"CPU seconds": ",.0f", "times ours": ",.1f"}))


if __name__ == "__main__":
    main(*sys.argv[1:])
