"""For each word of a request, the chance that it is wanted, refused, or a place to be near.

A tagger is a small bidirectional GRU (Cho et al. 2014) over the words. There are two. One needs no
model. The other also reads the default embedding model's vector of each word, and so copes better
with words that it was never shown. `python -m benchmarks.tagger` trains and measures both.
"""

import re
import tomllib
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from importlib import resources

import numpy as np

from ltr.core.arrays import Floats, Ints
from ltr.preferences.glosses import known_phrases
from ltr.text.embeddings import Embedder
from ltr.text.lexicon import lexicon
from ltr.text.terms import stem, terms, words

OTHER, WANTED, REFUSED, PLACE = TAGS = range(4)
TOKEN = re.compile(r"\b(?:St|Mt)\.|\w+(?:['’&]\w+)*|[^\w\s\ud800-\udfff]")
"""A word or a mark."""

REFUSING = ("negation", "exception", "avoidance", "aversion")
"""The classes of word in `cues.toml` that may mark a refusal."""

_LONGEST = 60  # tokens that are read together; the training requests are no longer


class Tagger:
    """The network, with weights named as PyTorch names them."""

    def __init__(self, arrays: Mapping[str, np.ndarray]) -> None:
        self._numbers = {word: at for at, word in enumerate(arrays["vocabulary"].tolist())}
        self._weights = {k: v.astype(np.float32) for k, v in arrays.items() if k != "vocabulary"}

    def __call__(self, tokens: Sequence[str], vectors: Floats | None = None) -> Floats:
        """Tokens × TAGS: the chance of each tag."""
        weights = self._weights
        parts = [weights["words.weight"][numbers_of(tokens, self._numbers)], traits_of(tokens)]
        if vectors is not None:
            parts.append(np.tanh(vectors @ weights["context.weight"].T + weights["context.bias"]))
        inputs = np.hstack(parts)
        states = np.hstack([self._gru(inputs, "l0"), self._gru(inputs[::-1], "l0_reverse")[::-1]])
        odds = np.exp(states @ weights["tags.weight"].T + weights["tags.bias"])
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))

    def _gru(self, inputs: Floats, layer: str) -> Floats:
        names = ("weight_ih", "bias_ih", "weight_hh", "bias_hh")
        of_input, input_bias, of_state, state_bias = (
            self._weights[f"gru.{name}_{layer}"] for name in names
        )
        state, states = np.zeros(of_state.shape[1], np.float32), []
        for new in (inputs @ of_input.T + input_bias).reshape(len(inputs), 3, -1):
            old = (of_state @ state + state_bias).reshape(3, -1)
            reset, kept = (1 + np.tanh((new[:2] + old[:2]) / 2)) / 2  # the logistic function
            state = kept * state + (1 - kept) * np.tanh(new[2] + reset * old[2])
            states.append(state)
        return np.array(states)


def tag(tokens: Sequence[str], embedder: Embedder | None = None) -> Floats:
    """The chance of each tag for each token, by one tagger or, if the embedder allows, both."""
    chances: list[Floats] = [np.zeros((0, len(TAGS)))]
    start = 0
    while piece := tokens[start : start + _LONGEST]:
        if start + len(piece) < len(tokens):  # end at a sentence, or else at a clause
            marks = [(mark in ".!?;", at) for at, mark in enumerate(piece, 1) if mark in ".!?;,"]
            piece = piece[: max(marks)[1]] if marks else piece
        found = _shipped("words")(piece)
        if embedder and (vectors := embedder.word_vectors(piece)) is not None:
            found = (found + _shipped("vectors")(piece, vectors)) / 2
        chances.append(found)
        start += len(piece)
    return np.concatenate(chances)


@lru_cache(maxsize=1 << 14)
def word_key(token: str) -> str:
    """A token as the tagger's vocabulary has it: `Don't` and `dont` are one, and so are numbers."""
    return "0" if token[0].isdigit() else stem("".join(words(token))) or token


def numbers_of(tokens: Sequence[str], vocabulary: Mapping[str, int]) -> Ints:
    """Each token's place in the vocabulary, which begins with the unknown word."""
    return np.array([vocabulary.get(word_key(token), 0) for token in tokens])


def traits_of(tokens: Sequence[str]) -> Floats:
    """Whether each token is capitalised, ends in -ing or -ed, and is of each class of word."""
    rows = [
        (
            at > 0 and token.istitle() and token != "I",
            token.endswith("ing"),
            token.endswith("ed"),
            *(word_key(token) in members for members in _word_classes().values()),
        )
        for at, token in enumerate(tokens)
    ]
    return np.array(rows, np.float32)


def is_cue(token: str, *classes: str) -> bool:
    """Whether a token is of one of these classes in `cues.toml`, or of any if none is named."""
    known, key = _word_classes(), word_key(token)
    is_kind = lexicon().classes.get((key,))  # `barring` has the stem of `bars`
    return not is_kind and any(key in known[name] for name in classes or known.keys() - {"thing"})


@cache
def _word_classes() -> dict[str, frozenset[str]]:
    cues = tomllib.loads(resources.files(__package__).joinpath("cues.toml").read_text("utf-8"))
    classes = {name: frozenset(map(word_key, text.split())) for name, text in cues.items()}
    phrases = [*known_phrases(), *map(" ".join, lexicon().classes)]
    return classes | {"thing": frozenset(term for each in phrases for term in terms(each)[-1:])}


@cache
def _shipped(name: str) -> Tagger:
    with resources.files(__package__).joinpath(f"tagger-{name}.npz").open("rb") as file:
        return Tagger(dict(np.load(file, allow_pickle=False)))
