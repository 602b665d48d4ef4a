"""The two real cities of the quality benchmarks, with each venue's labels from its source."""

import json
from collections import Counter
from pathlib import Path

import osmium

CITIES = {
    "helsinki": ("helsinki.osm.pbf", 60.1699, 24.9384),
    "boston": ("yelp-dataset-2014", 42.3601, -71.0589),
}
CHAIN = 3  # venues of one name


def source_labels(source: Path, ids: set[str]) -> dict[str, set[str]]:
    """Each venue's OpenStreetMap tags, or its Yelp categories and attributes, and `chain`.

    They are read here, and not by ltr, so that a fault in its readers cannot hide.
    """
    read = _yelp if source.is_dir() else _osm
    venues = {venue: found for venue, found in read(source).items() if venue in ids}
    branches = Counter(name for name, _ in venues.values())
    return {
        venue: {*labels, f"name~{name.lower()}", *["chain"] * (branches[name] >= CHAIN)}
        for venue, (name, labels) in venues.items()
    }


def has(labels: set[str], rule: str) -> bool:
    """Whether labels meet a rule, in which `|` is or, ` + ` and, and `name~x` a name with x."""

    def holds(label: str) -> bool:
        if label.startswith("name~"):
            return any(own.startswith("name~") and label[5:].lower() in own[5:] for own in labels)
        return label in labels

    return any(all(map(holds, choice.split(" + "))) for choice in rule.split("|") if choice)


def _osm(source: Path) -> dict[str, tuple[str, set[str]]]:
    named = osmium.FileProcessor(source).with_filter(osmium.filter.KeyFilter("name"))
    return {
        f"osm-{item.type_str()}{item.id}": (
            item.tags["name"],
            {f"{key}={value.strip()}" for key, values in item.tags for value in values.split(";")},
        )
        for item in named
    }


def _yelp(source: Path) -> dict[str, tuple[str, set[str]]]:
    venues = {}
    for record in map(json.loads, (source / "business.json").read_text("utf-8").splitlines()):
        labels = set(record["categories"])
        for key, value in record["attributes"].items():
            parts = value.items() if isinstance(value, dict) else ()
            labels |= {f"{key}.{name}={holds}" for name, holds in parts} or {f"{key}={value}"}
        venues[record["business_id"]] = record["name"], labels
    return venues
