"""A model's file: versioned JSON, whose opening never runs code.

Format 3 has the candidate settings, the protocol, `variety` and the `own` features. Format 2 names
only the generators that the user chose, knew no graph filter, and always learned from the most
active people. Format 1 has nothing `learned`, and its features saw whole histories.
"""

import json
from pathlib import Path

from pydantic import NonNegativeInt, TypeAdapter, ValidationError

from ltr import __version__
from ltr.candidates.settings import CandidateSettings
from ltr.components.settings import MOST_ACTIVE
from ltr.components.state import from_json, to_json
from ltr.core.errors import InputError
from ltr.core.files import StrPath, is_path, write_text
from ltr.core.jsonfiles import read_json
from ltr.data.protocols.settings import ProtocolName, SplitSettings
from ltr.features.own import OwnFeatures, SavedOwnFeatures
from ltr.features.settings import FeatureSettings
from ltr.model.model import Model
from ltr.model.reranking import Reranking
from ltr.rankers import trainer  # noqa: F401  (it brings every kind of ranker)
from ltr.rankers.ranker import dump_ranker, restore_ranker

FORMAT, VERSION = "ltr-model", 3
_NOT_SAVED = {"plugins", "retriever", "groups", "runs"}
"""Settings that name code or files. The user names those again."""


def write_model(path: StrPath, model: Model) -> None:
    """See `Model.save`."""
    content = {
        "format": FORMAT,
        "version": VERSION,
        "written_by": f"ltr {__version__}",
        "system": model.system,
        "trained_on": model.trained_on,
        "seed": model.seed,
        "protocol": model.protocol,
        "variety": model.variety,
        "split": model.split.model_dump(mode="json", exclude_defaults=True),
        "candidates": model.candidates.model_dump(mode="json", exclude=_NOT_SAVED),
        "features": model.features.model_dump(mode="json", exclude=_NOT_SAVED),
        "candidate_runs": [*(model.candidates.runs or model.candidate_runs)],
        "learned": {
            stage: {name: to_json(state, name) for name, state in states.items()}
            for stage, states in model.learned.items()
        },
        "own": model.own.saved().model_dump(mode="json", exclude_defaults=True),
        "ranker": dump_ranker(model.ranker),
    }
    if reranking := model.reranking:
        settings = to_json(dict(reranking.settings), model.system)
        content["reranking"] = {"base": reranking.base, "settings": settings}
    write_text(path, json.dumps(content, indent=1, ensure_ascii=False, allow_nan=False) + "\n")


def load_model(path: StrPath | Model) -> Model:
    """Open a model that `Model.save` or `ltr train` wrote, in this release or an earlier one.

    Parameters
    ----------
    path
        The model's file. A Model is given back as it is.

    Returns
    -------
    Model
        Opening runs no code, so name any components of your own again where you use it.

    Examples
    --------
    >>> run = ltr.rank(ltr.load_model("model.json"), "demo")  # doctest: +SKIP
    """
    if isinstance(path, Model):
        return path
    if not is_path(path):
        raise InputError(f"expected a model or its file, not a {type(path).__name__}")
    if not Path(path).is_file():
        raise InputError("is not a model's file; make one with `ltr train`", path)
    content = read_json(path)
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise InputError("is not an ltr model; make one with `ltr train`", path)
    if content.get("version") not in range(1, VERSION + 1):
        raise InputError(f"is in model format {content.get('version')}; upgrade ltr", path)
    try:
        if content["version"] < 3:
            content["candidates"] = {"generators": content.get("generators", ()), "graph_filter": 0}
            content["features"] = {"history": 10**9} | content["features"]
            content["features"].setdefault("collaborative", {})["people"] = MOST_ACTIVE
            content = {"protocol": "auto", "variety": None, "split": {}, "learned": {}} | content
        candidates, features = (
            {key: value for key, value in content[stage].items() if key not in _NOT_SAVED}
            for stage in ("candidates", "features")
        )
        plain = TypeAdapter(tuple[str, NonNegativeInt, str, ProtocolName, bool | None])
        system, seed, origin, protocol, variety = plain.validate_python(
            [content[key] for key in ("system", "seed", "trained_on", "protocol", "variety")]
        )
        kept = content.get("reranking")
        return Model(
            system,
            restore_ranker(content["ranker"]),
            FeatureSettings(**features),
            seed,
            origin,
            CandidateSettings(**candidates),
            {
                stage: {name: from_json(state) for name, state in states.items()}
                for stage, states in content["learned"].items()
            },
            protocol,
            SplitSettings(**content["split"]),
            variety,
            Path(path),
            OwnFeatures(**dict(SavedOwnFeatures.model_validate(content.get("own", {})))),
            reranking=kept and Reranking(str(kept["base"]), from_json(kept["settings"])),
            candidate_runs=tuple(map(str, content.get("candidate_runs", ()))),
        )
    except ValidationError as error:
        first = error.errors()[0]
        cause = f"{first['msg']}, not {first['input']!r:.40}"
    except KeyError as error:
        cause = f"{error} is missing or unknown"
    except (AttributeError, RecursionError, TypeError, ValueError) as error:
        cause = str(error)
    raise InputError(f"is damaged ({cause}); train the model again", path)
