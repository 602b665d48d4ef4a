"""A saved model: a ranker, with the settings under which its features were made, as JSON."""

import json
from dataclasses import dataclass, field

from ltr import __version__
from ltr.core.errors import InputError
from ltr.core.files import StrPath, write_text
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
    content = read_json(path)
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise InputError("is not an ltr model; make one with `ltr train`", path)
    if content.get("version") != VERSION:
        raise InputError(f"is in model format {content.get('version')}; upgrade ltr", path)
    try:
        ranker, features = restore_ranker(content["ranker"]), FeatureSettings(**content["features"])
        return Model(content["system"], ranker, features, content["seed"], content["trained_on"])
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"is damaged ({error}); train the model again", path) from None
