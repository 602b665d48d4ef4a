"""Train and measure the taggers that read requests: `python -m benchmarks.tagger`.

It needs PyTorch, and writes ltr/preferences/tagger-*.npz. It then trains both again without one
fifth of the phrasings, and measures them on requests that are made of that fifth alone.
"""

import random
from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

import numpy as np
import torch
from torch import nn

from benchmarks.tagger.generation import PARTS, Example, generate
from ltr.preferences import tagger
from ltr.preferences.tagger import OTHER, REFUSED, TAGS, WANTED
from ltr.text.embeddings import DEFAULT_MODEL, find_embedder

REQUESTS = 24_000
EMBEDDED = 10_000  # of those, for the tagger that reads vectors
HELD_OUT = 1  # the part that is measured on; the design was chosen on part 0
EPOCHS = 6
BATCH = 48
LEAST_COUNT = 4  # of a word in the vocabulary
RARE = 40
"""A word with this count is shown as unknown half of the time, as new phrasings' words will be."""


class Network(nn.Module):
    """What `ltr.preferences.tagger.Tagger` computes."""

    def __init__(self, words: int, vector_size: int) -> None:
        super().__init__()
        self.words, self.dropout = nn.Embedding(words, 32), nn.Dropout(0.25)
        nn.init.normal_(self.words.weight, std=0.2)
        self.context = nn.Linear(vector_size, 96) if vector_size else None
        inputs = 32 + tagger.traits_of(["a"]).shape[1] + 96 * bool(vector_size)
        self.gru = nn.GRU(inputs, 64, batch_first=True, bidirectional=True)
        self.tags = nn.Linear(128, len(TAGS))

    def forward(self, numbers, traits, vectors):
        parts = [self.dropout(self.words(numbers)), traits]
        if self.context:
            parts.append(torch.tanh(self.context(self.dropout(vectors))))
        return self.tags(self.dropout(self.gru(torch.cat(parts, 2))[0]))


def train(examples: Sequence[Example], vectors: Sequence[np.ndarray]) -> dict[str, np.ndarray]:
    torch.manual_seed(0)
    counts = Counter(tagger.word_key(token) for each in examples for token in each.tokens)
    vocabulary = ["", *sorted(word for word, count in counts.items() if count >= LEAST_COUNT)]
    numbers = {word: at for at, word in enumerate(vocabulary)}
    rows = [
        (tagger.numbers_of(each.tokens, numbers), tagger.traits_of(each.tokens), own, each.tags)
        for each, own in zip(examples, vectors, strict=True)
    ]
    rows.sort(key=lambda row: len(row[0]))  # a batch has one length, and needs no padding
    alike = [list(same) for _, same in groupby(rows, lambda row: len(row[0]))]
    batches = [
        [torch.tensor(np.array(column)) for column in zip(*same[at : at + BATCH], strict=True)]
        for same in alike
        for at in range(0, len(same), BATCH)
    ]
    network, rng = Network(len(vocabulary), vectors[0].shape[1]), random.Random(0)
    forgotten = torch.tensor([RARE / (RARE + counts[word]) for word in vocabulary])
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    rates = torch.optim.lr_scheduler.OneCycleLR(optimiser, 8e-3, EPOCHS * len(batches))
    for _ in range(EPOCHS):
        for words, *inputs, tags in rng.sample(batches, len(batches)):
            known = torch.rand(words.shape) > forgotten[words]
            odds = network(words * known, *inputs).transpose(1, 2)
            optimiser.zero_grad()
            loss = nn.functional.cross_entropy(odds, tags, label_smoothing=0.02)
            (loss * len(tags) / BATCH).backward()
            optimiser.step()
            rates.step()
    weights = {name: array.half().numpy() for name, array in network.state_dict().items()}
    return weights | {"vocabulary": np.array(vocabulary)}


def measure(examples: list[Example], guesses: list[list[int]]) -> str:
    """A thing gets the tag that most of its tokens get."""
    counts: Counter[tuple[int, int]] = Counter()
    for example, guess in zip(examples, guesses, strict=True):
        for tag, pairs in groupby(zip(example.tags, guess, strict=True), lambda pair: pair[0]):
            if tag != OTHER:
                counts[tag, Counter(given for _, given in pairs).most_common(1)[0][0]] += 1

    def share(tag: int, given: int) -> str:
        return f"{counts[tag, given] / sum(counts[tag, other] for other in TAGS):.1%}"

    return (
        f"refusals caught {share(REFUSED, REFUSED)}, taken for wishes {share(REFUSED, WANTED)}; "
        f"wishes kept {share(WANTED, WANTED)}, taken for refusals {share(WANTED, REFUSED)}"
    )


def main() -> None:
    torch.set_num_threads(1)
    vectors_of = find_embedder(DEFAULT_MODEL).word_vectors
    examples, unseen = generate(REQUESTS, set(range(PARTS)), 0), generate(1000, {HELD_OUT}, 1)
    rows = {
        "words": [(each, np.zeros((len(each.tokens), 0), np.float32)) for each in examples],
        "vectors": [(each, vectors_of(each.tokens)) for each in examples[:EMBEDDED]],
    }
    chances = {}
    for name, own in rows.items():
        path = Path(tagger.__file__).with_name(f"tagger-{name}.npz")
        np.savez_compressed(path, **train(*zip(*own, strict=True)))
        seen = [row for row in own if HELD_OUT not in row[0].parts]
        network = tagger.Tagger(train(*zip(*seen, strict=True)))
        chances[name] = [
            network(each.tokens, vectors_of(each.tokens) if name == "vectors" else None)
            for each in unseen
        ]
    chances["both"] = [*map(np.add, *chances.values())]
    for name, found in chances.items():
        print(f"{name}: {measure(unseen, [each.argmax(axis=1) for each in found])}")


if __name__ == "__main__":
    main()
