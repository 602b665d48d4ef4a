"""A sentence transformer that was exported to ONNX, run with its own pooling and prefix."""

import re
from collections.abc import Callable, Sequence
from functools import cache
from itertools import groupby
from pathlib import Path

import numpy as np

from ltr.core.arrays import Floats
from ltr.core.jsonfiles import read_json
from ltr.core.parallel import parallel_map

# The 8-bit form is a quarter of the size, but gives a text another vector in another batch.
WEIGHTS = "onnx/model.onnx"
TOKENISER = "tokenizer.json"
MAX_TOKENS = 64

_MAX_WORD_TOKENS = 256  # of a sentence whose words each get a vector
_FEW = 32  # texts, which are not worth spreading over threads
_POOLINGS: dict[str, Callable[[Floats], Floats]] = {
    "mean": lambda layer: layer.mean(axis=1),
    "cls": lambda layer: layer[:, 0],
    "max": lambda layer: layer.max(axis=1),
    "lasttoken": lambda layer: layer[:, -1],
}


@cache
def prefix_of(name: str, folder: Path) -> str:
    """What a model expects before a text: its default prompt, or else that for queries.

    A like and a category are both short phrases, so both count as queries. A model with a prompt
    for queries alone, such as BGE, is meant to compare such texts without it. E5 states its prompts
    only in its description, and is known by its name.
    """
    config = _config(folder / "config_sentence_transformers.json")
    prompts = config.get("prompts")
    prompts = prompts if isinstance(prompts, dict) else {}
    if default := prompts.get(config.get("default_prompt_name")):
        return str(default)
    if prompts.get("query") and (prompts.get("document") or prompts.get("passage")):
        return str(prompts["query"])
    return "query: " if _is_of_family("e5", name, folder) else ""


@cache
def pooling_of(name: str, folder: Path) -> str:
    """How a model makes one vector of its tokens'. An export that does not say takes their mean."""
    config = _config(folder / "1_Pooling" / "config.json")
    chosen = [key for key, on in config.items() if key.startswith("pooling_mode_") and on]
    modes = [re.sub("^pooling_mode_|_tokens?$", "", key) for key in chosen]
    stated = str(config.get("pooling_mode") or "+".join(modes))
    return stated or ("cls" if _is_of_family("bge", name, folder) else "mean")


def _is_of_family(family: str, name: str, folder: Path) -> bool:
    origin = str(_config(folder / "config.json").get("_name_or_path", ""))
    return any(family in re.split("[-_]", Path(each).name.lower()) for each in (name, origin))


def _config(path: Path) -> dict[str, object]:
    content = read_json(path) if path.is_file() else {}
    return content if isinstance(content, dict) else {}


class OnnxEncoder:
    """Turns texts into vectors. A model that it cannot run as its makers meant is a ValueError."""

    def __init__(self, name: str, folder: Path, batch: int) -> None:
        import onnxruntime
        from tokenizers import Tokenizer

        self._batch, self._prefix = batch, prefix_of(name, folder)
        self._pooling = pooling_of(name, folder)
        self._tokeniser = Tokenizer.from_file(str(folder / TOKENISER))
        self._tokeniser.no_padding()
        self._tokeniser.enable_truncation(_MAX_WORD_TOKENS)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # batches run side by side instead, as --jobs allows
        options.log_severity_level = 4  # its errors are raised, and need not be printed too
        self._session = onnxruntime.InferenceSession(folder / WEIGHTS, options)
        self._inputs = [given.name for given in self._session.get_inputs()]
        outputs = [made.name for made in self._session.get_outputs()]
        self._output = "sentence_embedding" if "sentence_embedding" in outputs else outputs[0]
        if unknown := set(self._inputs) - set(_inputs([[0]])):
            raise ValueError(f"it takes {', '.join(sorted(unknown))}, and not just a text's tokens")
        if self._output != "sentence_embedding" and any(folder.glob("*_Dense")):
            raise ValueError("its last, dense layer is not in the export")

    def __call__(self, texts: Sequence[str]) -> Floats:
        tokens = [self._tokens(self._prefix + text) for text in texts]
        order = np.argsort([*map(len, tokens)], kind="stable")
        # A batch holds texts of one length, so that no padding touches a vector or costs time.
        alike = [list(same) for _, same in groupby((tokens[i] for i in order), len)]
        size = self._batch
        batches = [same[at : at + size] for same in alike for at in range(0, len(same), size)]
        few = len(texts) < _FEW
        rows = map(self._run, batches) if few else parallel_map(self._run, batches, "embedding")
        return np.concatenate(list(rows))[np.argsort(order)]

    def word_vectors(self, words: Sequence[str]) -> Floats:
        """The mean of each word's tokens in the last layer."""
        encoded = self._tokeniser.encode(list(words), is_pretokenized=True)
        owns = np.array(encoded.word_ids) == np.arange(len(words))[:, None]
        sums = owns @ self._layer([encoded.ids])[0]
        return np.asarray(sums / owns.sum(axis=1, keepdims=True).clip(1), np.float32)

    def _tokens(self, text: str) -> list[int]:
        """A long text keeps its first tokens, and the one that marks its end."""
        ids: list[int] = self._tokeniser.encode(text).ids
        return ids if len(ids) <= MAX_TOKENS else [*ids[: MAX_TOKENS - 1], ids[-1]]

    def _layer(self, batch: list[list[int]]) -> Floats:
        given = _inputs(batch)
        return np.asarray(self._session.run([self._output], {n: given[n] for n in self._inputs})[0])

    def _run(self, batch: list[list[int]]) -> Floats:
        if (layer := self._layer(batch)).ndim == 2:  # the model has pooled them itself
            return layer
        if layer.ndim != 3 or self._output == "logits":
            raise ValueError(f"its output, {self._output}, is not a vector for each token or text")
        if self._pooling not in _POOLINGS:
            raise ValueError(f"its pooling is {self._pooling}, not one of {', '.join(_POOLINGS)}")
        return _POOLINGS[self._pooling](layer)


def _inputs(batch: list[list[int]]) -> dict[str, np.ndarray]:
    ids = np.array(batch, np.int64)
    return {
        "input_ids": ids,
        "attention_mask": np.ones_like(ids),
        "token_type_ids": np.zeros_like(ids),
        "position_ids": np.ones_like(ids).cumsum(axis=1) - 1,
    }
