"""What each measure, generator and fusion is, in a phrase. A system has its own `about`."""

import re

from ltr.trec.evaluation.beyond import parse_beyond
from ltr.trec.evaluation.measures import canonical
from ltr.trec.evaluation.results import mean_name

_WHOLE_LIST = {
    "RR": "the mean of 1 / the rank of the first relevant venue",
    "AP": "the mean precision at the ranks of the relevant venues",
    "nDCG": "how near the list is to the ideal order, from 0 to 1",
    "Rprec": "the relevant share of the top R, where R venues are relevant",
    "Bpref": "how seldom venues that are judged not relevant come before relevant ones",
}
_AT_A_CUTOFF = {
    "P": "the share of the top {} that is relevant",
    "R": "the share of the relevant venues that is in the top {}",
    "Success": "the share of requests with a relevant venue in the top {}",
    "nDCG": "how near the top {} is to the ideal order, from 0 to 1",
    "RR": "the mean of 1 / the rank of the first relevant venue, or 0 past rank {}",
    "AP": "the mean precision at the ranks of the relevant venues, or 0 past rank {}",
    "ERR": "the expected 1 / rank at which a reader of the top {} is satisfied",
    "Judged": "the share of the top {} that has a judgment",
    "IPS-DCG": "the clicks that the top {} would earn, corrected for where each venue was shown",
    "ILD": "how much the categories of the top {} differ, from 0 to 1",
    "Coverage": "the share of all venues that is in some request's top {}",
    "Novelty": "how little known the top {} are, in bits",
    "Popularity": "how well known the top {} are on average; lower is better",
    "Distance": "the mean distance to the top {} in km; lower is better",
}

GENERATORS = {
    "given": "the candidates that came with the request",
    "categories": "the top venues of each category that the person has rated",
    "nearest": "the nearest venues",
    "meaning": "the best matches in meaning of the person's likes and words",
    "bm25": "the best matches of the request's very words",
    "own": "the venues that the person has visited",
    "next": "the venues that most often follow the present one",
    "popular": "the venues with most visitors for their distance",
    "neighbourhood": "the venues around the person's own",
    "similar-people": "the venues of people with similar visits",
    "graph-filter": "the best venues of the graph-filter baseline",
    "friends": "the venues that most friends have visited",
    "all": "these together, each venue once",
}
"""What each proposes."""

FUSION_METHODS = {
    "combsum": "the sum of the runs' scaled scores",
    "combmnz": "the sum of the scaled scores, times the number of runs that list the venue",
    "rrf": "the sum of 1 / (60 + rank) over the runs",
    "borda": "the sum of points for each run's rank",
    "weighted-sum": "the sum of the scaled scores, with weights chosen from a grid",
    "linear": "a learned weight for each run (ridge regression)",
    "lambdamart": "learned decision trees over the runs' scores",
}


def family_and_cutoff(measure: str) -> tuple[str, int]:
    """A measure's usual name, and its cut-off or 0. One with other parameters has no family.

    >>> [family_and_cutoff(name) for name in ("Acc@1", "P_5", "map", "P(rel=2)@5")]
    [('Success', 1), ('P', 5), ('AP', 0), ('', 0)]
    """
    if beyond := parse_beyond(measure):
        return beyond
    plain = re.fullmatch(r"([\w-]+)(?:@(\d+))?", canonical(measure))
    return (plain[1], int(plain[2] or 0)) if plain else ("", 0)


def definition(measure: str) -> str:
    """A sentence on what a measure's mean is.

    >>> definition("P@5")
    'P@5 is the share of the top 5 that is relevant.'
    """
    family, cutoff = family_and_cutoff(measure)
    meaning = (_AT_A_CUTOFF if cutoff else _WHOLE_LIST).get(family, "").format(cutoff)
    if cutoff == 1 and family in ("P", "Success"):
        meaning = "the share of requests whose first venue is relevant"
    return f"{mean_name(measure)} is {meaning or 'as ir-measures or trec_eval defines it'}."
