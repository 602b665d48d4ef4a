import numpy as np
import pytest

from ltr.preferences.calibration import DEFAULT_LEVELS, GlossVectors, calibrated, levels_of
from ltr.preferences.glosses import gloss
from ltr.preferences.matching import CLEAR, LOOSE
from ltr.text import embeddings


def test_a_model_with_high_cosines_is_put_on_the_default_scale(minilm):
    class Crowded:
        """As with E5, unrelated texts have a cosine of about 0.75."""

        name = "crowded"

        def __call__(self, texts):
            vectors = minilm(texts)
            return embeddings.on_grid(np.c_[vectors, np.full(len(vectors), 3**0.5)])

    assert levels_of(minilm) == pytest.approx(DEFAULT_LEVELS, abs=0.005)
    embed, glosses = Crowded(), [gloss("sushi"), gloss("bookstore")]
    raw = GlossVectors(embed, glosses).matches(embed(["sashimi"]))[0]
    sushi, books = calibrated(embed, raw)
    assert books < LOOSE < CLEAR < min(sushi, *raw)
