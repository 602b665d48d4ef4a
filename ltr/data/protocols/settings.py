"""The settings of a protocol's split."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from ltr.core.settings import Flag, Settings, as_names

USUAL_FOLDS = 5
"""With this many asked for, a dataset's own folds are taken, however many they are."""
ProtocolName = Literal[
    "auto",
    "given",
    "log",
    "held-out-ratings",
    "next-move",
    "last-checkin",
    "trajectories",
    "new-venues",
    "out-of-town",
    "own-split",
    "next-checkin",
]
"""The keys of `registry.PROTOCOLS`, spelt here so that `ltr --help` need not import pandas."""
TRAINING_REQUESTS = 30_000
UntimedTable = Literal["venues", "ratings", "likes", "dislikes", "friends", "visits", "reviews"]


class SplitSettings(Settings):
    """How a protocol cuts the check-ins, the visits or a log."""

    validation: Annotated[bool, Flag()] = False
    """Score questions cut from the training part by the same rule, and leave the test unseen."""
    tell_time: Annotated[bool, Flag()] = False
    """With trajectories, tell the systems when the check-in that they must guess was made."""
    test_file: Annotated[
        str | None, BeforeValidator(lambda path: path and str(path)), Flag(metavar="FILE")
    ] = None
    """With trajectories, a published test file, such as GETNext's NYC_test.csv."""
    sees: Annotated[Literal["all", "training", "trajectory"], Flag()] = "all"
    """With trajectories, a person's history: `all` of it (STHGCN), the `training` part and the
    present trajectory (LLM4POI), or that `trajectory` alone (GETNext)."""
    questions: Annotated[Literal["sthgcn", "getnext", "llm4poi"], Flag()] = "sthgcn"
    """With trajectories, whose rule says what is asked: sthgcn, getnext or llm4poi."""
    keep_repeats: Annotated[bool, Flag()] = False
    """Keep every row of a repeated check-in, as published splits do. It flatters the scores."""
    known_before: Annotated[
        tuple[UntimedTable, ...], BeforeValidator(as_names), Flag(metavar="TABLE", commas=True)
    ] = ()
    """Tables without times that are older than what is held out, so that systems may see them."""
    min_person_checkins: Annotated[int, Flag()] = Field(1, ge=1)
    """Leave out people with fewer check-ins, counted once the rare venues have gone."""
    min_venue_checkins: Annotated[int, Flag()] = Field(1, ge=1)
    """Leave out venues with fewer check-ins. The New York splits take 10 for both."""
    test_share: Annotated[float, Flag()] = Field(0.2, ge=0, lt=1)
    """With a log, the share of its requests, the latest, that is tested. 0 trains on all."""
    click_gain: Annotated[float, Flag()] = Field(1, ge=0, le=10_000)
    """With a log, the grade of a venue that was clicked."""
    booking_gain: Annotated[float, Flag()] = Field(2, ge=0, le=10_000)
    """With a log, the grade of a venue that was booked."""
    correct_position: Annotated[bool, Flag()] = True
    """With a log, allow for the chance of being seen at each position."""
    training_requests: int | None = Field(None, ge=1)
    """The most requests that the rankers learn from. Unset: 30,000, or 10,000 for new venues."""
    seed: int | None = Field(None, ge=0, lt=2**31)
    """Seeds which requests and judgments are drawn. Unset, the experiment's seed."""
