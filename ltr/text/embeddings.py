"""Sentence embeddings: texts as vectors whose dot product says how alike their meanings are.

A text has one vector, whatever is embedded beside it, and is embedded once.
"""

import functools
import os
import re
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ltr.core.arrays import Floats
from ltr.core.cache import fingerprint, recall, remember
from ltr.core.errors import InputError, LtrError, import_extra
from ltr.core.files import sha256
from ltr.text.onnx_encoder import MAX_TOKENS, TOKENISER, WEIGHTS, OnnxEncoder, pooling_of, prefix_of

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"

_FEWEST_DIMENSIONS = 8
_MAX_CHARACTERS = 8 * MAX_TOKENS
_BATCH = 32
_KEPT = 100_000  # vectors in memory, at 0.8 KB each
_GRID = 2.0**11
"""Vectors are rounded to multiples of 1 / _GRID. Their dot products are then exact in float32, so
no score depends on the order in which a matrix product adds them up."""

_LOADING = threading.Lock()


@dataclass(frozen=True)
class Embedder:
    """A model that is on this machine. It is loaded only when a text is not in the cache."""

    name: str
    folder: Path
    version: str
    """A hub's commit, or the hash of a folder's files."""

    def __str__(self) -> str:
        return f"{self.name}@{self.version}"

    def __call__(self, texts: Iterable[str], *, store: bool = True) -> Floats:
        """A row of length 1 for each text, or of zeros for an empty one.

        Without `store`, as for a person's own words, nothing is written to disk.
        """
        texts = [" ".join(text[:_MAX_CHARACTERS].split()) for text in texts]
        recent = _recent(self.version)
        found = {text: recent.get(text) for text in texts or [""]}
        if new := [text for text, vector in found.items() if vector is None]:
            vectors = dict(zip(new, self._stored(new) if store else self._embed(new), strict=True))
            found |= vectors
            recent.update(vectors)
            for _ in range(len(recent) - _KEPT):
                recent.popitem(last=False)
        rows = np.frombuffer(b"".join(found[text] or b"" for text in texts or [""]), np.float16)
        return rows.reshape(len(texts) or 1, -1)[: len(texts)].astype(np.float32)

    def word_vectors(self, words: Sequence[str]) -> Floats | None:
        """A vector for each word of a sentence, in its context. Only the default model has them."""
        if (self.name, self.version) != (DEFAULT_MODEL, _REVISION):
            return None
        with _LOADING:
            model = _load(self.name, self.folder)
        return model.word_vectors(words) if isinstance(model, OnnxEncoder) else None

    def _stored(self, texts: list[str]) -> list[bytes]:
        recipe = self.version, MAX_TOKENS, pooling_of(self.name, self.folder)
        prefix = prefix_of(self.name, self.folder)
        keys = [fingerprint("vector", *recipe, prefix + text) for text in texts]
        found = recall(keys)
        if new := {key: text for key, text in zip(keys, texts, strict=True) if key not in found}:
            made = dict(zip(new, self._embed([*new.values()]), strict=True))
            remember(made)
            found |= made
        return [found[key] for key in keys]

    def _embed(self, texts: list[str]) -> list[bytes]:
        # Half of a surrogate pair, which a command line can hold, is no text to a tokeniser.
        with _LOADING:
            model = _load(self.name, self.folder)
        vectors = model([text.encode(errors="ignore").decode() for text in texts])
        vectors[[not text for text in texts]] = 0
        return [row.tobytes() for row in on_grid(vectors).astype(np.float16)]


def on_grid(vectors: Floats) -> Floats:
    """Rows at length 1, rounded so that their dot products are exact. Zeros stay zeros."""
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)
    return np.asarray(np.round(vectors / lengths * _GRID) / _GRID, np.float32)


def model_name(setting: str) -> str:
    """`auto` is `$LTR_EMBEDDINGS`, or else the default model."""
    return (os.environ.get("LTR_EMBEDDINGS") or DEFAULT_MODEL) if setting == "auto" else setting


def find_embedder(setting: str = "auto") -> Embedder:
    """The model in a folder, or of a name on the Hugging Face hub, which is fetched if need be.

    A name may end in `@COMMIT`.
    """
    if isinstance(found := _find(model_name(setting)), str):
        raise InputError(found)
    return found


def why_no_embedder(setting: str = "auto") -> str | None:
    """Why work must go on without a model, if it must. A model that a user named is insisted on."""
    name = model_name(setting)
    if name == "none" or (setting, name) == ("auto", DEFAULT_MODEL):
        return found if isinstance(found := _find(name), str) else None
    return None


@functools.cache
def _find(name: str) -> Embedder | str:
    """The model, or why it cannot be had: a process tries the network once."""
    if name == "none":
        return "embeddings are turned off"
    pinned = re.fullmatch(r"(.+)@([0-9a-f]{40})", name)
    repository, revision = pinned.groups() if pinned else (name, "")
    if (folder := Path(repository)).is_dir():
        files = sorted(p for p in folder.rglob("[!.]*.*") if p.is_file())
        version = fingerprint([*map(sha256, files)])[:40]
        if revision not in ("", version):
            return f"the embedding model in {folder} has changed; train again"
        return Embedder(str(folder.resolve()), folder.resolve(), version)
    if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", repository):
        return f"the embedding model '{repository}' is no folder, nor a name like {DEFAULT_MODEL}"
    revision = revision or (_REVISION if repository == DEFAULT_MODEL else "main")
    try:
        folder = _download(repository, revision)
    except LtrError:
        raise
    except Exception as error:  # the hub's client lets through those of its HTTP library
        remedy = (
            "go online once" if repository == DEFAULT_MODEL else "check its name and the network"
        )
        return (
            f"the embedding model {repository} could not be fetched ({type(error).__name__}); "
            f"{remedy}, or set LTR_EMBEDDINGS to a folder that holds it"
        )
    return Embedder(repository, folder, folder.name)


def _download(repository: str, revision: str) -> Path:
    import huggingface_hub as hub

    def fetch(file: str) -> Path:
        path = hub.try_to_load_from_cache(repository, file, revision=revision)
        if not isinstance(path, str):
            if path is not None:
                raise hub.errors.EntryNotFoundError(file)
            # This fails at once on a machine that is offline, where a download retries for 20 s.
            hub.get_hf_file_metadata(hub.hf_hub_url(repository, "config.json", revision=revision))
            path = hub.hf_hub_download(repository, file, revision=revision)
        return Path(path).parents[file.count("/")]

    if repository != DEFAULT_MODEL:
        try:
            folder = fetch("modules.json")
        except hub.errors.EntryNotFoundError:  # an export to ONNX, without sentence-transformers
            pass
        else:
            if not any(folder.glob("*.safetensors")):
                _sentence_transformer(repository, revision=revision)
            return folder
    fetch(TOKENISER)
    return fetch(WEIGHTS)


@functools.cache
def _recent(version: str) -> OrderedDict[str, bytes]:
    return OrderedDict()


@functools.cache
def _load(name: str, folder: Path) -> Callable[[Sequence[str]], Floats]:
    """The model as a function of texts, once it has been seen to work."""
    try:
        encode: Callable[[Sequence[str]], Floats]
        if _is_onnx(folder):
            encode = OnnxEncoder(name, folder, _BATCH if name == DEFAULT_MODEL else 1)
        else:
            # One at a time, since PyTorch's rounding follows the size of the batch.
            model = _sentence_transformer(str(folder))
            encode = functools.partial(model.encode, batch_size=1, prompt=prefix_of(name, folder))
        if name != DEFAULT_MODEL:
            _check(encode(["a museum", "something to eat"]))
    except LtrError:
        raise
    except Exception as error:  # both libraries raise plain exceptions
        kinds = f"a sentence-transformers model, or as {WEIGHTS} with {TOKENISER}"
        cause = " ".join(str(error).split())
        raise InputError(f"cannot be run as {kinds}: {cause}", folder) from None
    return encode


def _is_onnx(folder: Path) -> bool:
    """A sentence-transformers folder may hold an export in place of its PyTorch weights."""
    for_torch = any(folder.glob("*.safetensors")) or (folder / "pytorch_model.bin").exists()
    return not (for_torch and (folder / "modules.json").exists())


def _check(vectors: Floats) -> None:
    if vectors.shape[1] < _FEWEST_DIMENSIONS:
        raise ValueError(f"it gives {vectors.shape[1]} numbers for a text, as a classifier does")
    if not np.isfinite(vectors).all() or np.array_equal(*vectors):
        raise ValueError("its vectors are not finite, or are the same for any text")


def _sentence_transformer(name: str, revision: str | None = None) -> Any:
    library = import_extra("sentence_transformers", "sentence-transformers")
    model = library.SentenceTransformer(name, revision=revision)
    model.max_seq_length = MAX_TOKENS
    return model
