"""What the systems were asked to do, in the words of someone who is new to the dataset."""

from dataclasses import dataclass

from ltr.data.dataset import Dataset
from ltr.data.protocols.held_out_ratings import HeldOutRatings
from ltr.data.protocols.protocol import Protocol
from ltr.experiments.wording.phrases import joined


@dataclass(frozen=True)
class Task:
    """The phrases from which the sentences on a result are made."""

    given: str = ""
    """What a system knows. It follows the word "Given"."""
    answers: str = "relevant venues"
    """What a system should put first, in the plural."""
    answer: str = "a relevant venue"
    """One of those."""
    has_one_answer: bool = False
    """The top of a list is then a guess, which is right or wrong."""
    description: str = ""
    """Whole sentences on what a request is, what is done for it, and what is relevant."""


def task_of(data: Dataset) -> Task:
    """The task of a dataset that its protocol has cut."""
    protocol = data.protocol
    if protocol.has_positions:
        return Task(
            "the venues that each list of a log showed",
            "clicked venues",
            "a clicked venue",
            description="A request is one list of the log. A system reorders the venues that were "
            "shown in it, and those that were clicked or booked are relevant.",
        )
    if protocol.predicts_next_venue:
        return _next_venue(protocol)
    if protocol.keeps_to_city:
        return Task(
            "a person's visits in other cities",
            "venues that they visit in a new city",
            "a venue that they visit in a new city",
            description="A request is a person's trip to a city that is new to them. A system "
            "ranks that city's venues to predict which they visit, and those are relevant.",
        )
    if protocol.predicts_visits:
        return Task(
            "some of the venues that a person has visited",
            "other venues that they visit",
            "another venue that they visit",
            description="A request is a person, some of whose venues are hidden. A system ranks "
            "the venues that they are not known to have visited, to predict the hidden ones, and "
            "those are relevant.",
        )
    if isinstance(protocol, HeldOutRatings):
        return Task(
            "half of a person's ratings",
            "venues that they like",
            "a venue that they like",
            description="A request is a person, half of whose ratings are hidden. A system ranks "
            "the venues of that half, and those that the person rated highly are relevant.",
        )
    return _judged(data)


def _next_venue(protocol: Protocol) -> Task:
    is_a_move = protocol.bars_present_venue
    hides_time = is_a_move or ("tell_time" in protocol.options and not protocol.split.tell_time)
    return Task(
        "a person's past check-ins" + ("" if hides_time else " and the time"),
        answer="their next venue",
        has_one_answer=True,
        description="A request is a moment in a person's history. A system ranks venues to "
        f"predict where they check in next, which {'is never' if is_a_move else 'may be'} where "
        "they are. Only that next venue is relevant, and the top of a list is the system's guess.",
    )


def _judged(data: Dataset) -> Task:
    """A test collection's task, by the tables and columns that it has."""
    requests = data.requests
    context = requests.filter(["lat", "city", "time", "season", "group", "trip_type", "duration"])
    known = {
        "a person's ratings": data.ratings is not None,
        "a person's likes": data.likes is not None and data.ratings is None,
        "past visits": data.checkins is not None or data.visits is not None,
        "a request in words": requests["query"].notna().any(),
        "the context": context.notna().any(axis=None),
    }
    given = joined([what for what, is_known in known.items() if is_known])
    if given or data.features is None:
        return Task(
            given,
            description="A request is a person who wants suggestions. A system ranks venues for "
            "it, and the dataset's judgments say which are relevant.",
        )
    return Task(
        "each candidate's features",
        "relevant candidates",
        "a relevant candidate",
        description="A request is a list of candidates, each with ready-made features. A system "
        "puts them in order, and the dataset's judgments say which are relevant.",
    )
