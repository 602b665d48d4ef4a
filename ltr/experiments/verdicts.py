"""How one request went, in words: what the person did, what the system said, and where they part.

Each task has its own words. A visit is guessed, a click is earned, and a suggestion is judged.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Literal

import numpy as np
import pandas as pd

from ltr.candidates.own import OwnGenerator
from ltr.experiments.backgrounds import MOST_VISITED, as_span
from ltr.experiments.diagnosis import Case, Diagnosis, Placed
from ltr.experiments.wording.phrases import counted

Tone = Literal["right", "wrong", "neutral"]
Remark = tuple[Tone, str]


@dataclass(frozen=True)
class Verdicts:
    """The words for judged suggestions. `name` writes a venue into a sentence."""

    diagnosis: Diagnosis
    name: Callable[[int], str]

    headings: ClassVar = ("Ranked first, with each one's grade", "Relevant, but missed")
    """Over the top venues, and over the others that are shown."""
    unanswerable: ClassVar = "with nothing relevant"
    """The requests on which every system scores 0."""

    def headline(self, case: Case) -> Remark:
        """The outcome, in one short sentence."""
        if not case.relevant:
            return "neutral", "No venue is judged relevant, so every system scores 0."
        hits, top = len(self._hits(case)), case.top
        if not top:
            return "wrong", "No venue was ranked."
        tone: Tone = "right" if hits == min(len(top), case.relevant) else "neutral"
        found = f"{hits or 'None'} of the first {len(top)} {'are' if hits > 1 else 'is'} relevant."
        return tone if hits else "wrong", found

    def story(self, case: Case) -> Iterator[str]:
        """The sentences that follow the headline."""
        if not case.relevant:
            return
        verb = "is" if case.relevant == 1 else "are"
        if case.relevant == case.relevant_listed and not self.diagnosis.lists_all:
            yield f"{case.relevant:,} of the {counted(case.listed, 'candidate')} {verb} relevant."
        else:
            yield f"In all, {counted(case.relevant, 'venue')} {verb} relevant."
            yield from self._unlisted(case)
        if wrong := next((p for p in case.top if not self._is_right(p)), None):
            why = f"was judged not relevant (grade {wrong.grade:g})"
            if np.isnan(wrong.grade):
                why = "is unjudged, which counts as not relevant"
            yield f"At rank {wrong.rank}, {self.name(wrong.venue)} {why}.{self._taste(wrong)}"
        if wrong and (missed := case.best_missed):
            yield (
                f"The best that was missed is {self.name(missed.venue)}, with grade "
                f"{missed.grade:g}; it {self._fate(case, missed)}.{self._taste(missed)}"
            )

    def mark(self, case: Case, placed: Placed) -> Remark:
        """What stands beside a venue in a list."""
        if np.isnan(placed.grade):
            return "neutral", "unjudged"
        return "right" if self._is_right(placed) else "wrong", f"{placed.grade:g}"

    def note(self, placed: Placed) -> str:
        """What else a reader of the list should know of a venue."""
        return ""

    def _is_right(self, placed: Placed) -> bool:
        return placed.grade >= self.diagnosis.level

    def _hits(self, case: Case) -> list[Placed]:
        return list(filter(self._is_right, case.top))

    def _fate(self, case: Case, placed: Placed) -> str:
        """What became of a venue, to follow "it"."""
        if placed.rank:
            among = "" if self.diagnosis.lists_all else f" of {case.listed:,}"
            return f"was ranked {placed.rank:,}{among}"
        if not self.diagnosis.is_known(placed.venue):
            return "was unknown to every system"
        if self.diagnosis.lists_all:
            return f"was not among the {case.listed:,} that the system listed"
        return (
            "was a candidate that the system left out" if placed.is_listed else "was no candidate"
        )

    def _unlisted(self, case: Case) -> Iterator[str]:
        if count := case.relevant - case.relevant_listed:
            some = "It" if case.relevant == 1 else f"Of those, {count:,}"
            if self.diagnosis.lists_all:
                verb = "was" if count == 1 else "were"
                yield f"{some} {verb} not among the {case.listed:,} that the system listed."
            else:
                verb = "was no candidate" if count == 1 else "were no candidates"
                yield f"{some} {verb}, and so beyond any ranker's reach."

    def _taste(self, placed: Placed) -> str:
        """A venue's kind is all those that share a category with it."""
        liked, disliked = placed.known.liked, placed.known.disliked
        if not (liked or disliked):
            return ""
        some = counted(liked, "venue") if liked else "no venue"
        return f" The person had liked {some} of its kind, and disliked {disliked or 'none'}."


class NextVenueVerdicts(Verdicts):
    """One venue is the answer, and the first of the ranking is the guess."""

    headings = ("The first guesses", "Where they went")

    def headline(self, case: Case) -> Remark:
        if not (case.relevant and case.top):
            return super().headline(case)
        if self._is_right(case.top[0]):
            return "right", "The first guess was right."
        return "wrong", "The first guess was wrong."

    def story(self, case: Case) -> Iterator[str]:
        if not (answer := next(filter(self._is_right, case.ranking), None)):
            return
        went = f"They went to {self.name(answer.venue)}, " + (
            self._visits(answer) or "where they had never been"
        )
        if answer.rank == 1:
            yield f"{went}."
            return
        if answer.rank or answer.is_listed or answer.known.visits or not self._proposes_visited:
            yield f"{went}. It {self._fate(case, answer)}."
        elif self.diagnosis.is_known(answer.venue):
            yield f"{went}, so it was no candidate."
        else:
            yield f"{went}. Nor had anyone in the training part, so it was no candidate."
        for guess in case.top[:1]:
            visits = self._visits(guess) or "where they had never been"
            yield f"The guess was {self.name(guess.venue)}, {visits}."

    def mark(self, case: Case, placed: Placed) -> Remark:
        if self._is_right(placed):
            return "right", "went here"
        is_needless = any(hit.rank < placed.rank for hit in self._hits(case))
        return ("neutral", "") if is_needless else ("wrong", "wrong")

    def note(self, placed: Placed) -> str:
        return self._visits(placed) or "never visited"

    @cached_property
    def _proposes_visited(self) -> bool:
        """Whether a person's own venues are candidates, which makes a first visit a handicap."""
        study = self.diagnosis.experiment.study
        return not self.diagnosis.lists_all and OwnGenerator.name in study.lists.parts

    def _visits(self, placed: Placed) -> str:
        visits, age = placed.known.visits, placed.known.age
        if not visits:
            return ""
        text = "visited " + {1: "once", 2: "twice"}.get(visits, f"{visits:,} times")
        if np.isnan(age):
            return text
        return f"{text}, {'last ' * (visits > 1)}{f'{as_span(age)} before' if age else 'just then'}"


class NewVenueVerdicts(Verdicts):
    """The answers are the venues, new to the person, that they went on to visit."""

    headings = ("Ranked first", "Visited, but missed")
    unanswerable = "with no new venue"

    def headline(self, case: Case) -> Remark:
        tone, text = super().headline(case)
        if case.relevant and case.top:
            text = f"They went to {len(self._hits(case)) or 'none'} of the first {len(case.top)}."
        return tone, text

    def story(self, case: Case) -> Iterator[str]:
        if not case.relevant:
            return
        known = next((each.total for each in case.examples if each.kind == MOST_VISITED), 0)
        yield (
            f"They were known to have been to {counted(known, 'venue')}, and went to "
            f"{counted(case.relevant, 'new one')}."
        )
        yield from self._unlisted(case)
        for guess in case.top[:1]:
            went = "went" if self._is_right(guess) else "did not go"
            yield f"They {went} to the first guess, {self.name(guess.venue)} ({self.note(guess)})."
        if (missed := case.best_missed) and missed.rank:
            yield (
                f"The nearest miss is {self.name(missed.venue)} ({self.note(missed)}), which "
                f"{self._fate(case, missed)}."
            )

    def mark(self, case: Case, placed: Placed) -> Remark:
        return ("right", "went here") if self._is_right(placed) else ("wrong", "did not go")

    def note(self, placed: Placed) -> str:
        known = self.diagnosis.is_known(placed.venue)
        return counted(self._visitors[placed.venue] if known else 0, "other visitor")

    @cached_property
    def _visitors(self) -> Sequence[int]:
        """How many people each venue was known to have had."""
        data, pair = self.diagnosis.experiment.study.dataset, ["user_id", "venue_id"]
        tables = [table[pair] for table in (data.visits, data.checkins) if table is not None]
        counts = pd.concat(tables).drop_duplicates()["venue_id"].value_counts()
        return list(counts.reindex(data.venues["venue_id"], fill_value=0))


class LogVerdicts(Verdicts):
    """The system reorders a list that was shown. No click is no proof of a wrong guess."""

    headings = ("Ranked first", "Chosen, but ranked lower")
    unanswerable = "in which nothing was chosen"

    def headline(self, case: Case) -> Remark:
        if not (chosen := self._chosen(case)):
            return "neutral", "Nothing that counts was chosen, so every order scores 0."
        best = chosen[0]
        if not best.rank:
            return "wrong", f"What they {best.action} was left out."
        if best.rank == best.position:
            return "neutral", f"What they {best.action} stays at {best.rank}."
        is_up = best.rank < best.position
        move = f"{'up' if is_up else 'down'} from {best.position} to {best.rank}"
        return "right" if is_up else "wrong", f"What they {best.action} moves {move}."

    def story(self, case: Case) -> Iterator[str]:
        if not (chosen := self._chosen(case)):
            return
        best, *others = chosen
        yield (
            f"Of the {counted(case.listed, 'venue')} shown, they {best.action} "
            f"{self.name(best.venue)}, at position {best.position}."
        )
        for other in others[:2]:
            yield (
                f"They also {other.action} {self.name(other.venue)}, at position "
                f"{other.position}; it {self._fate(case, other)}."
            )
        if more := case.relevant - len(chosen[:3]):
            yield f"They chose {more:,} more."
        for first in (p for p in case.top[:1] if not p.action):
            yield (
                f"The system puts {self.name(first.venue)} first, which got no click at position "
                f"{first.position}.{self._chance(first)}"
            )

    def mark(self, case: Case, placed: Placed) -> Remark:
        return "right" if self._is_right(placed) else "neutral", placed.action or "no click"

    def note(self, placed: Placed) -> str:
        return f"shown at {placed.position}"

    def _chosen(self, case: Case) -> list[Placed]:
        """Bookings before clicks, and then in the system's order."""
        return sorted(filter(self._is_right, case.ranking), key=lambda placed: -placed.grade)

    def _chance(self, placed: Placed) -> str:
        curve = self.diagnosis.experiment.tested.curve
        if (seen := curve.seen(np.array([placed.position]))[0]) > 0.5:
            return ""
        return f" They may have missed it: that position is seen {seen:.0%} as often as the first."


def verdicts_for(diagnosis: Diagnosis, name: Callable[[int], str]) -> Verdicts:
    """The words that suit the experiment's task."""
    protocol = diagnosis.experiment.study.dataset.protocol
    if protocol.has_positions:
        return LogVerdicts(diagnosis, name)
    if protocol.predicts_next_venue:
        return NextVenueVerdicts(diagnosis, name)
    return (NewVenueVerdicts if protocol.predicts_visits else Verdicts)(diagnosis, name)
