"""Whether suggestions answer requests in words: `python -m benchmarks.quality_requests [LIST]`.

LIST is `development`, on which the reading and matching were tuned, `held-out`, or the path of such
a file. Both are model-labelled. A request's score is the share of its five suggestions that fit, or
of all that could. Its list fails if it holds anything that the request rules out.
"""

import argparse
from pathlib import Path

import pandas as pd

import ltr
from benchmarks.harness import data_dir
from benchmarks.places import CITIES, has, source_labels

COUNT = 5


def scores(data: Path, path: Path, model: str = "auto") -> pd.DataFrame:
    requests, rows = pd.read_csv(path, sep="\t", keep_default_na=False, quoting=3), []
    for city, (file, lat, lon) in CITIES.items():
        source = data / "places" / file
        suggester = ltr.open_suggester(source, features={"embeddings": model})
        labels = source_labels(source, set(suggester.dataset.venues["venue_id"]))
        for _, request, fits, never in requests[requests["city"] == city].to_numpy():
            barred = {venue for venue, own in labels.items() if has(own, never)}
            fitting = {venue for venue, own in labels.items() if has(own, fits)} - barred
            found = suggester.suggest(ltr.Visit(lat=lat, lon=lon, query=request), COUNT)
            ids = {each.venue_id for each in found}
            score = len(ids & fitting) / min(COUNT, len(fitting))
            misses = [f"{s.name} ({s.categories})" for s in found if s.venue_id not in fitting]
            rows.append((city, request, score, bool(ids & barred), misses))
    return pd.DataFrame(rows, columns=["city", "request", "score", "fails", "misses"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("list", nargs="?", default="development")
    parser.add_argument("model", nargs="?", default="auto")
    parser.add_argument("--misses", action="store_true", help="print what does not fit")
    options = parser.parse_args()
    if not (data := data_dir()):
        raise SystemExit("These figures need the real data: set LTR_DATA.")
    ours = Path(__file__).with_name("requests") / f"{options.list}.tsv"
    table = scores(data, ours if ours.exists() else Path(options.list), options.model)
    if options.misses:
        for row in table[(table["score"] < 1) | table["fails"]].itertuples():
            print(f"{row.score:.1f}{' fails' * row.fails} {row.request}: {'; '.join(row.misses)}")
    print(*(f"{c} {s:.3f}" for c, s in table.groupby("city")["score"].mean().items()), sep=", ")
    print(f"All {len(table)}: {table['score'].mean():.3f}; {table['fails'].sum()} lists fail.")


if __name__ == "__main__":
    main()
