"""An Evaluation: each system's value of each measure on each query, and its summaries."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from ltr.core.arrays import Floats, Ints
from ltr.core.errors import InputError, choose, did_you_mean
from ltr.core.files import StrPath
from ltr.core.tables.results import ResultSheet, ShownAsSheet
from ltr.trec.evaluation.beyond import SuggestedVenues, family_of, lower_is_better, parse_beyond
from ltr.trec.evaluation.intervals import mean_interval
from ltr.trec.evaluation.measures import canonical, is_geometric

if TYPE_CHECKING:
    from ltr.core.drawing import Figure

_LEAST_FOR_LOGARITHM = 0.00001  # as in trec_eval


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(ShownAsSheet):
    """Each system's value of each measure on each judged query. Print it for the means.

    Every array is aligned with `query_ids`. NaN marks a query that does not count for a run.
    """

    query_ids: Sequence[str]
    scores: Mapping[str, Mapping[str, Floats]]
    """By system, then by measure."""
    judged: Mapping[str, Floats]
    """By system, the judged share of each query's top `judged_depth` documents."""
    judged_depth: int
    people: Mapping[str, str] | None = None
    counts: frozenset[str] = frozenset()
    """The measures, such as NumRet, that are summed over the queries."""
    notes: tuple[str, ...] = ()
    contexts: Mapping[str, str] | None = None
    """Each query's context, where the judgments tell it."""
    tops: Mapping[str, SuggestedVenues] = field(default_factory=dict)
    """By system, its first venues, from which the coverage of any subset is found anew."""

    @property
    def systems(self) -> list[str]:
        return list(self.scores)

    @property
    def measures(self) -> list[str]:
        return list(next(iter(self.scores.values())))

    @cached_property
    def clusters(self) -> Ints | None:
        """A number for each query's person, if people are known. An unknown person is unique."""
        if self.people is None:
            return None
        numbers: dict[object, int] = {}
        people = (self.people.get(query, (query,)) for query in self.query_ids)
        return np.array([numbers.setdefault(person, len(numbers)) for person in people])

    def values(self, system: str, measure: str) -> Floats:
        """One value for each of `query_ids`."""
        return choose(self.scores, system, "system")[self._name(measure)]

    def paired_values(self, system: str, measure: str) -> Floats:
        """The values that intervals and tests work on: for a geometric mean, their logarithms.

        They are NaN for coverage, which no single query has.
        """
        values, name = self.values(system, measure), self._name(measure)
        if family_of(name) == "Coverage":
            return np.full(len(values), np.nan)
        return np.log(values.clip(_LEAST_FOR_LOGARITHM)) if is_geometric(name) else values

    def mean(self, system: str, measure: str) -> float:
        """The mean over the queries. As in trec_eval, a count is summed and `gm_` is geometric."""
        values, name = self.values(system, measure), self._name(measure)
        if is_geometric(name):
            return float(np.exp(_mean(self.paired_values(system, name))))
        return float(np.nansum(values)) if name in self.counts else _mean(values)

    def interval(self, system: str, measure: str) -> tuple[float, float]:
        """The mean's 95% interval, by person where they are known, within the measure's range."""
        values, name = self.values(system, measure), self._name(measure)
        ends = np.array(mean_interval(self.paired_values(system, name), self.clusters))
        is_share = name not in {"TBG", *self.counts} and family_of(name) in (None, "ILD")
        lowest, highest = 0.0, 1.0 if is_share and not (values > 1).any() else np.inf
        if name.startswith("utility"):
            lowest, highest = -np.inf, np.inf
        low, high = np.clip(np.exp(ends) if is_geometric(name) else ends, lowest, highest)
        return float(low), float(high)

    def judged_share(self, system: str) -> float:
        """How much of the top of the run was judged. Unjudged documents count as not relevant."""
        return _mean(choose(self.judged, system, "system"))

    def subset(self, query_ids: Iterable[str]) -> Self:
        """This evaluation on only those of these queries that are judged."""
        wanted = set(map(str, query_ids))
        return self.at(np.flatnonzero([query in wanted for query in self.query_ids]))

    def at(self, rows: Ints) -> Self:
        """This evaluation on only the queries at these positions of `query_ids`."""
        tops = {system: top.at(rows) for system, top in self.tops.items()}

        def part(system: str, name: str) -> Floats:
            measure = parse_beyond(name)
            if not measure or measure.family != "Coverage":
                return self.scores[system][name][rows]
            known = system in tops
            return tops[system].coverage(measure.cutoff) if known else np.full(len(rows), np.nan)

        return replace(
            self,
            query_ids=[self.query_ids[row] for row in rows],
            scores={s: {m: part(s, m) for m in by} for s, by in self.scores.items()},
            judged={system: shares[rows] for system, shares in self.judged.items()},
            notes=(),
            tops=tops,
        )

    def best_first(self) -> list[str]:
        """The systems from best to worst by the first measure. The next ones break ties."""

        def standing(system: str) -> list[float]:
            means = [
                self.mean(system, m) * (1 if lower_is_better(m) else -1) for m in self.measures
            ]
            return list(np.nan_to_num(np.round(means, 12), nan=np.inf))

        return sorted(self.systems, key=standing)

    def only(self, systems: Iterable[str]) -> Self:
        """This evaluation of only these systems, in this order."""
        return self.renamed({system: system for system in systems})

    def renamed(self, names: Mapping[str, str]) -> Self:
        """Only these systems, each under its new name."""
        return replace(
            self,
            scores={new: choose(self.scores, old, "system") for old, new in names.items()},
            judged={new: self.judged[old] for old, new in names.items()},
            tops={new: self.tops[old] for old, new in names.items() if old in self.tops},
        )

    def beside(self, other: "Evaluation") -> Self:
        """This evaluation with the systems of another one, of the same queries, added."""
        if list(other.query_ids) != list(self.query_ids):
            raise InputError("the runs must be scored on the same judgments")
        return replace(
            self,
            scores={**self.scores, **other.scores},
            judged={**self.judged, **other.judged},
            tops={**self.tops, **other.tops},
        )

    def means(self) -> dict[str, dict[str, float]]:
        """`{system: {measure: mean}}`."""
        return {s: {m: self.mean(s, m) for m in self.measures} for s in self.systems}

    def per_query(self) -> dict[str, dict[str, dict[str, float]]]:
        """`{system: {measure: {query_id: value}}}`."""
        return {
            system: {
                measure: {
                    q: v for q, v in zip(self.query_ids, values.tolist(), strict=True) if v == v
                }
                for measure, values in by_measure.items()
                if family_of(measure) != "Coverage"
            }
            for system, by_measure in self.scores.items()
        }

    def sheet(self, title: str = "") -> ResultSheet:
        """A row for each system: its means, their intervals and its judged share."""
        rows = []
        for system in self.systems:
            row: dict[str, object] = {"system": system}
            for measure in self.measures:
                if measure in self.counts:
                    row[measure] = round(self.mean(system, measure))
                else:
                    row[measure] = self.mean(system, measure)
                if measure not in self.counts and family_of(measure) != "Coverage":
                    row[f"{measure} 95%"] = self.interval(system, measure)
            rows.append(row | {self._judged_column: self.judged_share(system)})
        formats = {f"{m} 95%": ".3f" for m in self.measures} | {self._judged_column: ".1%"}
        for measure, spec in self.formats.items():
            formats |= {measure: spec, f"{measure} 95%": spec}
        return ResultSheet(title, rows, [self.extent(), *self.notes], formats)

    @property
    def formats(self) -> dict[str, str]:
        """The formats of the measures that are no shares, and so need fewer decimals."""
        specs = {"Popularity": ".1f", "Novelty": ".2f", "Distance": ".2f"}
        beyond = {m: spec for m in self.measures if (spec := specs.get(family_of(m) or ""))}
        return beyond | dict.fromkeys(self.counts, ".0f")

    def query_sheet(self) -> ResultSheet:
        """A row for each system and query."""
        names = [name for name in self.measures if family_of(name) != "Coverage"]
        rows = [
            {"system": system, "query_id": query} | dict(zip(names, values, strict=True))
            for system, by_measure in self.scores.items()
            for query, *values in zip(
                self.query_ids, *(by_measure[name].tolist() for name in names), strict=True
            )
            if any(value == value for value in values)
        ]
        return ResultSheet("By query", rows, formats=self.formats)

    def plot(
        self,
        path: StrPath | None = None,
        *,
        measure: str | None = None,
        baseline: str | None = None,
    ) -> "Figure":
        """The means of a measure, by default the first, with intervals. `path` saves it too."""
        from ltr.trec.evaluation.plots import means_figure

        return means_figure(self, measure, baseline).save(path)

    def caveats(self) -> list[str]:
        """The notes, and the judged share of each run that was not judged in full."""
        shares = {system: self.judged_share(system) for system in self.systems}
        return [*self.notes] + [
            f"{system}: {share:.1%} of the top {self.judged_depth} is judged."
            for system, share in shares.items()
            if share < 1
        ]

    def extent(self) -> str:
        """A sentence on what the means and intervals rest on."""
        queries = f"{len(self.query_ids):,} judged quer{'y' if len(self.query_ids) == 1 else 'ies'}"
        if self.people is None or all(query == person for query, person in self.people.items()):
            return f"{queries}, taken as independent."
        people = len({self.people.get(query, (query,)) for query in self.query_ids})
        return f"{queries} of {people:,} {'person' if people == 1 else 'people'}, taken by person."

    def __repr__(self) -> str:
        sizes = f"{len(self.systems):,} systems on {len(self.query_ids):,} queries"
        measures = ", ".join(self.measures[:5]) + ", ..." * (len(self.measures) > 5)
        return f"<{type(self).__name__} of {sizes}: {measures}>"

    @property
    def _judged_column(self) -> str:
        return f"judged@{self.judged_depth}"

    def _name(self, measure: str) -> str:
        if measure in self.measures:
            return measure
        for name in self.measures:
            if canonical(name) == canonical(str(measure)):
                return name
        raise InputError(f"'{measure}' was not measured; {did_you_mean(measure, self.measures)}")


def mean_name(measure: str) -> str:
    """What a measure's mean is called."""
    return "MRR" if measure == "RR" else measure


def _mean(values: Floats) -> float:
    known = values[~np.isnan(values)]
    return float(known.mean()) if len(known) else np.nan
