"""How well level-1 classes are assigned."""

import json
import re
import zlib
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from benchmarks.harness import data_dir
from ltr.core.tables.results import ResultSheet
from ltr.data.loading import load_dataset
from ltr.text.lexicon import lexicon
from ltr.text.taxonomy import CLASSES, broad_classes, category_key, specific_categories

FOOD, ART, NIGHTLIFE, OUTDOOR, SHOPPING, TOUR = CLASSES

# The classes that the authors of the PITT paper (TREC 2013, Table 4) gave to Yelp's aliases.
TABLE_4 = {
    FOOD: """cafes mideastern desserts mediterranean food sandwiches turkish coffee icecream gourmet
        chinese burmese italian localflavor irish tea bbq mexican japanese dimsum sushi vegetarian
        greek korean chicken_wings breweries chocolate""",
    ART: """newamerican ticketsales theater arts galleries arcades venues hindu_temples spas massage
        laser_hair_removal museums jazzandblues musicvenues mini_golf bowling yoga comedyclubs
        pilates sportsteams""",
    NIGHTLIFE: """bars wine_bars juicebars eventplanning danceclubs gastropubs sportsbars lounges
        divebars jazzandblues pubs comedyclubs""",
    OUTDOOR: "zoos parks amusementparks gardens lakes travelservices ticketsales",
    SHOPPING: """homedecor deptstores stationery tobaccoshops icecream gourmet grocery localflavor
        shoppingcenters bookstores farmersmarket fleamarkets hobbyshops tradamerican chocolate toys
        breweries""",
    TOUR: """religiousorgs localflavor airports hindu_temples hotels tours landmarks
        publicservicesgovt lakes travelservices ticketsales""",
}
# The providers' own top levels that answer to one of the six classes.
ROOTS = {
    "Yelp": {"restaurants": FOOD, "food": FOOD, "arts": ART, "nightlife": NIGHTLIFE,
             "active": OUTDOOR, "shopping": SHOPPING},
    "Foursquare": {"Food": FOOD, "Arts & Entertainment": ART, "Nightlife Spot": NIGHTLIFE,
                   "Outdoors & Recreation": OUTDOOR},
    "Overture": {"restaurant": FOOD, "cafe": FOOD, "bar": NIGHTLIFE, "shopping": SHOPPING,
                 "arts_and_entertainment": ART, "active_life": OUTDOOR},
}  # fmt: skip

Labels = dict[str, set[str]]


def agreement(names: str, labels: Labels) -> list[dict]:
    """A row for all of the names, and one for those that are not entries of the lexicon."""
    entries = lexicon().classes.keys() | {(*phrase, "restaurant") for phrase in lexicon().classes}
    unlisted = [name for name in labels if tuple(category_key(name).split()) not in entries]
    rows = []
    for part, chosen in ((names, list(labels)), ("… not in the lexicon", unlisted)):
        pairs = [(set(broad_classes(name)), labels[name]) for name in chosen]
        commonest = Counter(name for _, theirs in pairs for name in theirs).most_common(1)[0][1]
        rows.append(
            {
                "names": part,
                "count": len(pairs),
                "share a class": np.mean([bool(ours & theirs) for ours, theirs in pairs]),
                "same classes": np.mean([ours == theirs for ours, theirs in pairs]),
                "given none": np.mean([not ours for ours, _ in pairs]),
                "commonest class": commonest / len(pairs),
            }
        )
    return rows


def table_4() -> Labels:
    labels = defaultdict(set)
    for name, aliases in TABLE_4.items():
        for alias in aliases.split():
            labels[alias].add(name)
    return labels


def is_held_out(name: str) -> bool:
    """The other half was read to extend the lexicon. Alike names fall in the same half."""
    return zlib.crc32(re.sub("[^a-z]", "", name.lower())[:4].encode()) % 2 == 1


def provider_trees(folder: Path) -> dict[str, Labels]:
    """Each held-out category's bare name, with the classes of its ancestors."""
    yelp = {c["alias"]: c for c in json.loads((folder / "yelp.json").read_text())}

    def above(alias):
        return [a for p in yelp[alias]["parents"] for a in (p, *(above(p) if p in yelp else ()))]

    def below(nodes, path=()):
        for node in nodes:
            yield node["name"], path
            yield from below(node.get("categories", []), (*path, node["name"]))

    lines = (folder / "overture.csv").read_text("utf-8-sig").splitlines()[1:]
    paths = [line.split(";")[1].strip(" []").split(",") for line in lines if ";" in line]
    ancestors = {
        "Yelp": [(c["title"], above(alias)) for alias, c in yelp.items()],
        "Foursquare": below(json.loads((folder / "foursquare-2014.json").read_text())),
        "Overture": [(path[-1], path[:-1]) for path in paths],
    }
    return {
        provider: {
            name: classes
            for name, path in names
            if is_held_out(name)
            if (classes := {ROOTS[provider][a] for a in path if a in ROOTS[provider]})
        }
        for provider, names in ancestors.items()
    }


def taxonomy(data: Path | None) -> ResultSheet:
    rows, notes = agreement("Table 4, as aliases", table_4()), []
    if data:
        yelp = json.loads((data / "taxonomies" / "yelp.json").read_text())
        titles = {category["alias"]: category["title"] for category in yelp}
        rows += agreement("Table 4, as titles", {titles.get(a, a): c for a, c in table_4().items()})
        for provider, labels in provider_trees(data / "taxonomies").items():
            rows += agreement(f"{provider}, held-out half", labels)
        cells = load_dataset("trec-cs-2015", data).venues["categories"].dropna()
        placed = np.mean([any(map(broad_classes, specific_categories(cell))) for cell in cells])
        notes = [f"{placed:.1%} of the {len(cells):,} categorised venues of 2015 get a class."]
    return ResultSheet("Level-1 agreement", rows, notes, dict.fromkeys(rows[0], ".2f"))


if __name__ == "__main__":
    print(taxonomy(data_dir()), end="")
