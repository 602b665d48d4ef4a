"""Measures by name, ir-measures' or trec_eval's, and the input that each one needs."""

import contextlib
import io
import re
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Real
from typing import Any, ClassVar, TypeAlias

import ir_measures
import numpy as np
import pytrec_eval

from ltr.core.arrays import Floats, Ints
from ltr.core.errors import InputError, did_you_mean
from ltr.trec.evaluation.beyond import FAMILIES, parse_beyond
from ltr.trec.evaluation.weighted import WeightedDcg
from ltr.trec.grades import gains_of, whole_gains

PlainMeasure: TypeAlias = ir_measures.Measure
"""One of ir-measures' objects, or a `TrecOnly` or `WeightedDcg` in its shape."""
MeasureNames = str | Iterable[str | PlainMeasure]
"""Names such as `P@5`, in a list or in one string, or ir-measures' own objects."""

DEFAULT_MEASURES = ("P@5", "nDCG@5", "RR")

# What follows a query's last relevant document changes none of these.
_END_AT_LAST_RELEVANT = {"AP", "Bpref", "infAP", "IPrec", "nDCG", "P", "R", "Rprec", "RR", "SetR"}
_END_AT_CUTOFF = {"AP", "ERR", "IPS-DCG", "Judged", "nDCG", "P", "R", "RR", "Success"}
_OLD_NAMES = {r"^P(\d+)$": r"P_\1", "^R-prec$": "Rprec", r"^ircl_prn\.": "iprec_at_recall_"}
_GEOMETRIC = {"gm_map": "map", "gm_ap": "map", "gm_bpref": "bpref"}
_GAINS = r"\d{1,4}=\d{1,4}(\.\d+)?(,\d{1,4}=\d{1,4}(\.\d+)?)*"
_WEIGHT = r"-?\d{1,6}(\.\d+)?"
# The measures of trec_eval that ir-measures lacks, and the parameters that each may have. Any
# others would stop the process.
_TREC_ONLY = {
    "11pt_avg": r"(0(\.\d+)?|1(\.0+)?)(,(0(\.\d+)?|1(\.0+)?))*",
    "binG": "",
    "G": _GAINS,
    "ndcg_rel": _GAINS,
    "num_nonrel_judged_ret": "",
    "relative_P": r"[1-9]\d{0,8}",
    "Rndcg": _GAINS,
    "Rprec_mult": r"(?!0(\.0*)?$)\d{1,3}(\.\d{1,2})?",
    "utility": rf"{_WEIGHT},{_WEIGHT},{_WEIGHT},0",
}
_USUAL_LEVELS = {
    "relative_P": "5,10,15,20,30,100,200,500,1000",
    "Rprec_mult": "0.20,0.40,0.60,0.80,1.00,1.20,1.40,1.60,1.80,2.00",
}
# What papers on recommendation call Success@k.
_SUCCESS = r"(?i)^(Acc|HR|Hits?|HitRate)(?=[(@]|$)"


@dataclass(frozen=True)
class TrecOnly:
    """A measure that only trec_eval has, in the shape of one of ir-measures."""

    NAME: str
    parameters: str = ""
    params: ClassVar[dict[str, object]] = {}

    def __str__(self) -> str:
        separator = "_" if self.NAME in _USUAL_LEVELS else "."
        return separator.join(filter(None, [self.NAME, self.parameters]))


@dataclass(frozen=True)
class Measure:
    """An ir-measures measure, the name that it was asked for by, and its lowest relevant grade."""

    name: str
    plain: PlainMeasure
    """The measure without `rel` or `gains`: the labels that it is given carry those."""
    threshold: float | None
    gains: dict[float, float] | None

    @property
    def cutoff(self) -> int | None:
        """The rank past which no document matters, if there is one."""
        ends = self.plain.NAME in _END_AT_CUTOFF and not self.plain.params.get("judged_only")
        return self.plain.params.get("cutoff") if ends else None

    @property
    def ends_at_last_relevant(self) -> bool:
        return self.plain.NAME in _END_AT_LAST_RELEVANT

    @property
    def ignores_the_run(self) -> bool:
        return self.plain.NAME in ("NumQ", "NumRel")

    @property
    def is_count(self) -> bool:
        """Counts, such as NumRet, are summed over queries; other measures are averaged."""
        return str(self.plain.NAME).lower().startswith("num")

    def labels(self, grades: Floats, queries: Ints) -> Ints:
        """The grades as this measure is to see them. To trec_eval, a negative one is unjudged."""
        labels: Ints
        if _TREC_ONLY.get(self.plain.NAME) == _GAINS:
            if (grades % 1).any():
                raise InputError(f"{self.name} needs whole grades; round them, or use nDCG")
            labels = grades.astype(np.int64)
        elif self.plain.NAME == "nDCG" and self.plain["dcg"] == "log2":
            labels = whole_gains(gains_of(grades, self.gains), queries)
        elif self.plain.NAME in ("Judged", "NumQ", "NumRet") and self.threshold is None:
            labels = np.zeros(len(grades), np.int64)
        elif self.threshold in (None, 1) and not (grades % 1).any():
            labels = grades.astype(np.int64)
        elif self.threshold is not None:
            labels = (grades >= self.threshold).astype(np.int64)
        else:
            raise InputError(f"{self.name} needs whole grades; round them, or use nDCG")
        return np.where((grades < 0) & (labels <= 0), -1, labels)


def parse_measures(names: MeasureNames, threshold: float | None = None) -> list[Measure]:
    """Look names up. `threshold` is the lowest relevant grade where a name gives no `rel`."""
    if threshold is not None and not 0 < threshold < np.inf:
        raise InputError(f"the relevance threshold must be above 0, not {threshold:g}")
    measures = {}
    for name in (member for asked in split_names(names) for member in _members(asked)):
        found = _look_up(name)
        for measure in found:
            label = name if len(found) == 1 else str(measure)
            measures[label] = _settle(
                label, measure, threshold, bool(re.search(r"\brel\s*=", name))
            )
    if not measures:
        raise InputError(f"name at least one measure, such as {DEFAULT_MEASURES[0]}")
    return list(measures.values())


def _members(name: str) -> list[str]:
    """The measures of one of trec_eval's sets, such as `official`; else the name itself."""
    if name not in ("official", "set", "all_trec"):
        return [name]
    members = sorted(pytrec_eval.supported_nicknames[name] - {"runid", "relstring"})
    return [m if is_geometric(m) else str(found) for m in members for found in _look_up(m)]


def is_geometric(name: str) -> bool:
    """Whether a measure's values are summed up by their geometric mean, as in `gm_map`."""
    return name.lower() in _GEOMETRIC


def split_names(names: MeasureNames) -> list[str]:
    """Names may share a string, but `P.5,10` and `P(rel=2, judged_only=True)@5` are one each."""
    text = names if isinstance(names, str) else " ".join(map(str, names))
    return re.split(r"(?:\s*,\s*|\s+)(?=[^\W\d]|11pt)(?![^(]*\))", text.strip()) if text else []


def canonical(name: str) -> str:
    """One spelling for all of a measure's names: `P_5` and `Precision@5` give `P@5`."""
    if is_geometric(name):
        return f"gm_{_GEOMETRIC[name.lower()]}"
    with contextlib.suppress(InputError):
        return " ".join(map(str, _look_up(name)))
    return name


def _look_up(name: str) -> list[PlainMeasure]:
    if weighted := WeightedDcg.named(name):
        return [weighted]
    if found := _look_up_in_trec_eval(name):
        return found
    registry = ir_measures.measures.registry
    failures = (ValueError, NameError, TypeError, KeyError, AttributeError)
    trec_name = name = re.sub(_SUCCESS, "Success", _GEOMETRIC.get(name.lower(), name))
    for old, new in _OLD_NAMES.items():
        trec_name = re.sub(old, new, trec_name)
    # ir-measures would read `P_5x` as `P_5`, print the members of a set that it lacks, and compile
    # a pattern for each of trec_eval's measures to find that `AP` is none of them.
    plain = re.fullmatch(r"([A-Za-z_]+)([._][\d.,]+)?", trec_name)
    if plain and plain[1] in {*pytrec_eval.supported_measures, *pytrec_eval.supported_nicknames}:
        with contextlib.suppress(*failures), contextlib.redirect_stdout(io.StringIO()):
            return list(ir_measures.parse_trec_measure(trec_name))
    family = re.split(r"[(@]", name)[0]
    spelt = {known.lower(): known for known in registry}
    if family.lower() not in spelt:
        if family.upper() == "TBG":
            raise InputError("TBG needs the folder of the 2013 or 2014 judgments as the qrels")
        if parse_beyond(name):
            raise InputError(f"{name} describes the venues, so it needs their dataset (--dataset)")
        hint = did_you_mean(family, [*spelt, *_GEOMETRIC, *_TREC_ONLY, *map(str.lower, FAMILIES)])
        raise InputError(f"there is no measure '{name}'; {hint}")
    try:
        return [ir_measures.parse_measure(spelt[family.lower()] + name[len(family) :])]
    except failures:
        raise InputError(f"cannot read the measure '{name}'; write it like P(rel=2)@5") from None


def _look_up_in_trec_eval(name: str) -> list[PlainMeasure]:
    """trec_eval's measures and parameters that ir-measures cannot read."""
    if name.startswith("ndcg.") and "=" in name:
        if not re.fullmatch(_GAINS, name[5:]):
            raise InputError(f"cannot read the gains of '{name}'; write them like ndcg.1=3,2=9")
        pairs = (pair.split("=") for pair in name[5:].split(","))
        return [ir_measures.nDCG(gains={int(grade): float(gain) for grade, gain in pairs})]
    match = re.fullmatch(rf"({'|'.join(_TREC_ONLY)})(?:[._](.+))?", name)
    if not match:
        return []
    family, given = match[1], match[2] or _USUAL_LEVELS.get(match[1], "")
    each = given.split(",") if family in _USUAL_LEVELS else [given]
    if given and not all(part and re.fullmatch(_TREC_ONLY[family], part) for part in each):
        raise InputError(f"trec_eval's {family} does not take the parameters '{given}'")
    return [TrecOnly(family, parameters) for parameters in each]


def _settle(name: str, measure: PlainMeasure, threshold: float | None, own_rel: bool) -> Measure:
    if isinstance(measure, TrecOnly | WeightedDcg):
        return Measure(name, measure, threshold or 1, None)
    params = dict(measure.params)
    gains = params.pop("gains", None) if "gains" in measure.SUPPORTED_PARAMS else None
    rel = None
    if "rel" in measure.SUPPORTED_PARAMS and (measure["rel"] == 1 or "rel" in params):
        rel = measure["rel"] if own_rel else threshold or 1
        params["rel"] = 1
    plain = type(measure)(**params)
    try:
        able = [p for p in ir_measures.DefaultPipeline.providers if p.supports(plain)]
        _check_ranges(params, rel, gains)
    except (AssertionError, TypeError) as error:
        cause = re.sub(r"invalid param (\w+)=<object.*", r"it needs a \1", str(error))
        raise InputError(f"cannot use the measure '{name}': {cause}") from None
    if not any(provider.is_available() for provider in able):
        remedy = f" as installed; run: {able[0].install_instructions()}" if able else ""
        raise InputError(f"ir-measures cannot compute '{name}'{remedy}")
    return Measure(name, plain, rel, gains)


def _check_ranges(params: dict[str, Any], rel: object, gains: object) -> None:
    """Refuse what trec_eval would round without a word, or stop the process on."""
    cutoff, recall = params.get("cutoff", 1), params.get("recall", 0)
    if cutoff is True or not 0 < cutoff <= 10**9:
        raise TypeError("the cut-off must be above 0, and at most a billion")
    if rel is not None and not (isinstance(rel, Real) and float(rel) > 0):
        raise TypeError("rel must be a number above 0")
    if not 0 <= recall == round(recall, 2) <= 1:
        raise TypeError("recall must be from 0 to 1, with at most two decimals")
    if gains is not None and not (isinstance(gains, dict) and np.isfinite([*gains.items()]).all()):
        raise TypeError("gains must be a dict of numbers")
