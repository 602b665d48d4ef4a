"""A saved model: a ranker, with the settings under which its features were made, as JSON."""

import json
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import NonNegativeInt, TypeAdapter, ValidationError

from ltr import __version__
from ltr.core.errors import InputError
from ltr.core.files import StrPath, is_path, write_text
from ltr.core.jsonfiles import read_json
from ltr.features.settings import FeatureSettings
from ltr.rankers.ensemble import dump_ranker, restore_ranker
from ltr.rankers.ranker import Ranker

FORMAT, VERSION = "ltr-model", 1


@dataclass(frozen=True)
class Model:
    """What `train` gives and `rank` takes."""

    system: str
    ranker: Ranker
    features: FeatureSettings = field(default_factory=FeatureSettings)
    seed: int = 0
    trained_on: str = ""
    file: Path | None = field(default=None, compare=False)
    """Where it was loaded from."""

    def save(self, path: StrPath) -> None:
        content = {
            "format": FORMAT,
            "version": VERSION,
            "written_by": f"ltr {__version__}",
            "system": self.system,
            "trained_on": self.trained_on,
            "seed": self.seed,
            # Opening a model must never run code, so the user names any plugins again.
            "features": self.features.model_dump(mode="json", exclude={"plugins", "groups"}),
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
    if content.get("version") != VERSION:
        raise InputError(f"is in model format {content.get('version')}; upgrade ltr", path)
    try:
        ranker, features = restore_ranker(content["ranker"]), FeatureSettings(**content["features"])
        about = TypeAdapter(tuple[str, NonNegativeInt, str])
        system, seed, origin = about.validate_python(
            [content[key] for key in ("system", "seed", "trained_on")]
        )
        return Model(system, ranker, features, seed, origin, Path(path))
    except ValidationError as error:
        first = error.errors()[0]
        cause = f"{first['msg']}, not {first['input']!r:.40}"
    except KeyError as error:
        cause = f"{error} is missing or unknown"
    except (AttributeError, RecursionError, TypeError, ValueError) as error:
        cause = str(error)
    raise InputError(f"is damaged ({cause}); train the model again", path)
