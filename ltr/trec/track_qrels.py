"""The four judgment files of the 2013 and 2014 tracks: topics, descriptions and two geographies."""

from dataclasses import dataclass
from pathlib import Path
from typing import TypeGuard

from ltr.core.errors import InputError
from ltr.core.files import StrPath, is_path
from ltr.core.tables.schema import Column, Schema

UNJUDGED = -1.0


def _grade(name: str, highest: int) -> Column:
    spellings = (f"{name}_judgment", name)
    return Column(f"{name}_judgement", "number", True, spellings, high=highest)


_PROFILE, _CONTEXT = Column("profile", "id", True), Column("context", "id", True)
_DOCUMENT = Column("document", "id", True, ("url", "doc_id"))
_TOPICS = Schema("topics", (_PROFILE, _CONTEXT))
_GEOGRAPHY = Schema("geographical judgments", (_CONTEXT, _DOCUMENT, _grade("geographical", 2)))
_INTEREST = Schema(
    "description judgments",
    (
        Column("run", "id", True, ("run_id",)),
        _PROFILE,
        _CONTEXT,
        _DOCUMENT,
        _grade("description", 4),
        Column("document_judgement", "number", True, ("document_judgment", "website"), high=4),
    ),
)


@dataclass(frozen=True)
class TrackJudgments:
    """A negative grade means that no judgment was made."""

    topics: dict[str, tuple[str, str]]
    """The profile and context of each query id, `<profile>-<context>`."""
    interest: dict[tuple[str, ...], tuple[float, ...]]
    """The description's and the website's grade, by run id, profile, context and document."""
    nist: dict[tuple[str, ...], tuple[float, ...]]
    users: dict[tuple[str, ...], tuple[float, ...]]

    def grades(self, run_id: str, query_id: str, doc: str) -> tuple[float, ...]:
        """Geography (NIST's, or else the user's), description and website."""
        profile, context = self.topics[query_id]
        geography = self.nist.get((context, doc), (UNJUDGED,))
        if geography[0] < 0:
            geography = self.users.get((context, doc), (UNJUDGED,))
        return geography + self.interest.get((run_id, profile, context, doc), (UNJUDGED,) * 2)


def is_track_judgments(source: object) -> TypeGuard[StrPath]:
    """Whether this is a folder, or the `desc-doc` file that stands for its folder."""
    return is_path(source) and (Path(source).is_dir() or Path(source).name.startswith("desc-doc"))


def read_track_judgments(source: StrPath) -> TrackJudgments:
    """Read the four files, by the names that NIST gives them."""
    folder = Path(source) if Path(source).is_dir() else Path(source).parent
    interest = _find(folder, "desc-doc") if folder == Path(source) else Path(source)
    topics = _read(_find(folder, "topics"), _TOPICS)
    return TrackJudgments(
        {f"{profile}-{context}": (profile, context) for profile, context in topics},
        _read(interest, _INTEREST),
        _read(_find(folder, "geo-nist"), _GEOGRAPHY),
        _read(_find(folder, "geo-user"), _GEOGRAPHY),
    )


def _find(folder: Path, name: str) -> Path:
    found = sorted(path for path in folder.glob("[!.]*") if name in path.name.lower())
    if len(found) != 1:
        raise InputError(
            f"has {len(found) or 'no'} files named {name}*. Give a qrels file, or a folder with "
            "one each of the 2013 or 2014 files: topics, desc-doc, geo-nist and geo-user",
            folder,
        )
    return found[0]


def _read(path: Path, schema: Schema) -> dict[tuple[str, ...], tuple[float, ...]]:
    from ltr.core.tables.files import read_located

    table, origin = read_located(path, schema)
    ids = sum(column.kind == "id" for column in schema.columns)
    rows = zip(*(table[column.name].to_pylist() for column in schema.columns), strict=True)
    judged: dict[tuple[str, ...], tuple[float, ...]] = {}
    for number, row in enumerate(rows):
        key, grades = row[:ids], row[ids:]
        earlier = judged.get(key, grades)
        if any(a != b and min(a, b) >= 0 for a, b in zip(earlier, grades, strict=True)):
            raise origin.error(number, f"{' '.join(key)} is judged twice, differently; keep one")
        judged[key] = tuple(map(max, earlier, grades))
    return judged
