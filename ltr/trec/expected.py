"""The requests that a run or a submission is to answer."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ltr.trec.problems import Problems, quoted, some
from ltr.trec.scored import ScoredDocs


@dataclass(frozen=True)
class Expected:
    """For 2013 and 2014, a request's id is `<profile>-<context>`."""

    query_ids: Sequence[str]
    candidates: Mapping[str, Collection[str]] | None = None
    """Each request's own candidates, if it brings them."""
    track: str | None = None

    def check(self, answers: ScoredDocs, problems: Problems) -> None:
        """Every request must be answered, no other, and only with its own candidates."""
        answered, asked = answers.query_ids.to_pylist(), set(self.query_ids)
        if answered and asked.isdisjoint(answered):
            both = f"it answers {some(answered)}, and the requests are {some(self.query_ids)}"
            problems.add(None, f"answers none of the requests: {both}; is it the right dataset?")
            return
        first_rows = np.unique(answers.queries, return_index=True)[1]
        problems.add_rows(
            first_rows[[query not in asked for query in answered]],
            answers.line_of,
            lambda row: f"there is no request {quoted(answered[answers.queries[row]])}; remove it",
        )
        for query in sorted(asked.difference(answered)):
            problems.add(None, f"request {quoted(query)} has no suggestions; each needs some")
        if self.candidates is not None:
            allowed = [self.candidates.get(query) for query in answered]
            pairs = zip(answers.queries.tolist(), answers.docs.to_pylist(), strict=True)
            problems.add_rows(
                np.flatnonzero([doc not in (allowed[query] or [doc]) for query, doc in pairs]),
                answers.line_of,
                lambda row: f"{answers.describe(row)} is not one of its candidates; remove it",
            )

    def left_out(self, answers: ScoredDocs) -> dict[str, list[str]]:
        """The candidates that each answered request lacks, if it lacks any."""
        if self.candidates is None:
            return {}
        answered = answers.query_ids.to_pylist()
        lacking = [set(self.candidates.get(query, ())) for query in answered]
        for query, doc in zip(answers.queries.tolist(), answers.docs.to_pylist(), strict=True):
            lacking[query].discard(doc)
        return {query: sorted(docs) for query, docs in zip(answered, lacking, strict=True) if docs}
