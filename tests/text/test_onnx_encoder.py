import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import ltr
from ltr.text import embeddings


def copy_of(minilm, folder, **files):
    shutil.copytree(minilm.folder, folder, copy_function=lambda a, b: Path(b).symlink_to(a))
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).unlink(missing_ok=True)
        (folder / name).write_text(json.dumps(content))
    return embeddings.find_embedder(str(folder))


def test_an_export_follows_its_own_pooling_and_prefix(minilm, tmp_path):
    pooling = {"1_Pooling/config.json": {"pooling_mode_cls_token": True}}
    first_token = copy_of(minilm, tmp_path / "e5-like", **pooling)
    encoder = embeddings._load(minilm.name, minilm.folder)
    layer = encoder._layer([encoder._tokens("query: sushi")])
    assert np.array_equal(first_token(["sushi"]), embeddings.on_grid(layer[:, 0]))


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"onnx/model.onnx": "not a model"}, "cannot be run as"),
        (
            {"1_Pooling/config.json": {"pooling_mode": "weightedmean"}},
            "its pooling is weightedmean",
        ),
    ],
)
def test_an_export_that_cannot_be_run_is_refused(minilm, tmp_path, files, cause):
    with pytest.raises(ltr.InputError, match=cause):
        copy_of(minilm, tmp_path / "model", **files)(["sushi"])
