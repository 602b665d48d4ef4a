"""The tables that `ltr experiment` prints."""

from ltr.core.sheet import Sheet
from ltr.studies.experiment import Experiment


def summary(experiment: Experiment) -> list[Sheet]:
    """The main table."""
    return [experiment.sheet()]
