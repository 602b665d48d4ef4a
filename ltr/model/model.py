"""A saved model: a ranker, with how its features were made and what they learned, as JSON."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import NonNegativeInt, TypeAdapter, ValidationError

from ltr import __version__
from ltr.candidates.settings import CandidateSettings
from ltr.components.state import State, from_json, to_json
from ltr.core.errors import InputError
from ltr.core.files import StrPath, is_path, write_text
from ltr.core.jsonfiles import read_json
from ltr.features.settings import FeatureSettings
from ltr.rankers import systems  # noqa: F401  (it brings every kind of ranker)
from ltr.rankers.ranker import Ranker, dump_ranker, restore_ranker

FORMAT, VERSION = "ltr-model", 2
"""Version 1 has no `generators` and no `learned`, and its features saw whole histories."""
_NOT_SAVED = {"plugins", "retriever", "groups", "runs"}


@dataclass(frozen=True, repr=False)
class Model:
    """What `train` gives and `rank` takes."""

    system: str
    ranker: Ranker
    features: FeatureSettings = field(default_factory=FeatureSettings)
    seed: int = 0
    trained_on: str = ""
    candidates: CandidateSettings = field(default_factory=CandidateSettings)
    """The generators that were chosen for it, if any were."""
    learned: Mapping[str, Mapping[str, State]] = field(default_factory=dict, repr=False)
    """What its generators and feature groups have learned, by stage and by name."""
    file: Path | None = field(default=None, compare=False)
    """Where it was loaded from."""

    def __repr__(self) -> str:
        return f"<Model {self.system} of {self.trained_on}: {len(self.ranker.features)} features>"

    def save(self, path: StrPath) -> None:
        content = {
            "format": FORMAT,
            "version": VERSION,
            "written_by": f"ltr {__version__}",
            "system": self.system,
            "trained_on": self.trained_on,
            "seed": self.seed,
            # Opening a model must never run code, so the user names any plugins again.
            "features": self.features.model_dump(mode="json", exclude=_NOT_SAVED),
            "generators": self.candidates.generators,
            "learned": {
                stage: {name: to_json(state, name) for name, state in states.items()}
                for stage, states in self.learned.items()
            },
            "ranker": dump_ranker(self.ranker),
        }
        write_text(path, json.dumps(content, indent=1, ensure_ascii=False, allow_nan=False) + "\n")


def load_model(path: StrPath | Model) -> Model:
    """Open a model that `Model.save` or `ltr train` wrote."""
    if isinstance(path, Model):
        return path
    if not is_path(path):
        raise InputError(f"expected a model or its file, not a {type(path).__name__}")
    if not Path(path).is_file():
        raise InputError("is not a model's file; make one with `ltr train`", path)
    content = read_json(path)
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise InputError("is not an ltr model; make one with `ltr train`", path)
    if content.get("version") not in (1, VERSION):
        raise InputError(f"is in model format {content.get('version')}; upgrade ltr", path)
    try:
        saved = {key: value for key, value in content["features"].items() if key not in _NOT_SAVED}
        saved.setdefault("history", 10**9)
        ranker, features = restore_ranker(content["ranker"]), FeatureSettings(**saved)
        about = TypeAdapter(tuple[str, NonNegativeInt, str])
        system, seed, origin = about.validate_python(
            [content[key] for key in ("system", "seed", "trained_on")]
        )
        candidates = CandidateSettings(generators=content.get("generators", ()))
        learned = {
            stage: {name: from_json(state) for name, state in states.items()}
            for stage, states in content.get("learned", {}).items()
        }
        return Model(system, ranker, features, seed, origin, candidates, learned, Path(path))
    except ValidationError as error:
        first = error.errors()[0]
        cause = f"{first['msg']}, not {first['input']!r:.40}"
    except KeyError as error:
        cause = f"{error} is missing or unknown"
    except (AttributeError, RecursionError, TypeError, ValueError) as error:
        cause = str(error)
    raise InputError(f"is damaged ({cause}); train the model again", path)
