"""The few tests that always run in Firefox too. `LTR_BROWSER=firefox` runs all the others there."""

import pytest

from tests.web import test_judge_mishaps as mishaps
from tests.web import test_pages as pages


@pytest.fixture(scope="module")
def browser_name():
    return "firefox"


study, judging = mishaps.study, mishaps.judging
test_a_comment = mishaps.test_a_comment_is_tried_again_and_kept_once
test_chips = pages.test_chips_show_the_reading_and_mend_it
