import numpy as np
import pytest

from ltr.core.errors import InputError
from ltr.trec.grades import gain_levels, whole_gains


def test_any_grades_become_levels_with_the_gains_of_ndcg():
    levels, gains = gain_levels(np.array([31, -2, 0.5, -1, 31]))
    assert (levels.tolist(), gains) == ([2, 0, 1, 0, 2], [0, 0.5, 31])


def test_levels_follow_a_gain_mapping():
    levels, gains = gain_levels(np.array([1, 2, 3]), {1: 50, 3: 2})
    assert (levels.tolist(), gains) == ([2, 1, 1], [0, 2, 50])


def test_fractions_are_scaled_exactly_or_refused():
    assert whole_gains(np.array([0, 0.5, 1 / 3, 2])).tolist() == [0, 3, 2, 12]
    assert whole_gains(np.float32([0.1, 0.7]).astype(float)).tolist() == [1, 7]
    with pytest.raises(InputError, match="round the grades"):
        whole_gains(np.array([0.123456, 1]))
