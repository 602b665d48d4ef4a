"""Whether suggestions fit a person's likes: `python -m benchmarks.quality_likes [LIST] [MODEL]`.

LIST is `development`, on which the matching was tuned, or `test`. Both are model-labelled. Each
like is asked alone; its score is the share of the five suggestions that fit, or of all that could.
With `--unknown-names`, no dish, artist or brand is looked up by its spelling.
"""

import argparse
from pathlib import Path

import pandas as pd

import ltr
from benchmarks.harness import data_dir
from benchmarks.places import CITIES, has, source_labels
from ltr.preferences import glosses
from ltr.suggest.visit import Visit


def scores(data: Path, name: str, model: str = "auto") -> pd.DataFrame:
    likes, rows = pd.read_csv(Path(__file__).with_name("likes") / f"{name}.tsv", sep="\t"), []
    for city, (file, lat, lon) in CITIES.items():
        suggester = ltr.open_suggester(
            source := data / "places" / file, features={"embeddings": model}
        )
        labels = source_labels(source, set(suggester.dataset.venues["venue_id"]))
        for like, fits in likes.loc[likes["city"] == city, ["like", "fits"]].to_numpy():
            fitting = {venue for venue, own in labels.items() if has(own, fits)}
            found = suggester.suggest(Visit(lat=lat, lon=lon, likes=[like]), 5)
            hits = [s.venue_id in fitting for s in found]
            claims = [hit for hit, s in zip(hits, found, strict=True) if "“" in "".join(s.reasons)]
            score = sum(hits) / min(5, len(fitting))
            rows.append(
                (city, like, score, len(claims), sum(claims), [s.categories for s in found])
            )
    return pd.DataFrame(rows, columns=["city", "like", "score", "claims", "fit", "found"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("list", nargs="?", default="development")
    parser.add_argument("model", nargs="?", default="auto")
    parser.add_argument("--unknown-names", action="store_true")
    options = parser.parse_args()
    if not (data := data_dir()):
        raise SystemExit("These figures need the real data: set LTR_DATA.")
    if options.unknown_names:
        glosses._names = dict
    table = scores(data, options.list, options.model)
    print(*(f"{c} {s:.3f}" for c, s in table.groupby("city")["score"].mean().items()), sep=", ")
    print(f"All {len(table)} likes: {table['score'].mean():.3f}")
    claims, fit = table["claims"].sum(), table["fit"].sum()
    print(f"Of the {claims} suggestions whose reason names the like, {fit / claims:.0%} fit.")


if __name__ == "__main__":
    main()
