import pytest

from ltr.preferences.dmoz.model import InterestModel, InterestSettings

PAGES = """doc_id,category,text
a1,Arts,jazz concert hall
a2,Arts,jazz concert piano
a3,Arts,painting gallery concert
s1,Sports,football stadium league
s2,Sports,football league boston
s3,Sports,tennis league club
n1,News,boston herald newspaper
n2,News,daily newspaper headlines
u1,,stadium league tickets
"""


@pytest.fixture(scope="session")
def pages(tmp_path_factory):
    path = tmp_path_factory.mktemp("corpus") / "pages.csv"
    path.write_text(PAGES)
    return path


@pytest.fixture(scope="session")
def sharp(pages):
    """A model whose tree gives each page all of its own class, so results can be worked by hand."""
    return InterestModel(InterestSettings(corpus=str(pages), classifier="decision-tree"))


@pytest.fixture(scope="session")
def bundled():
    return InterestModel(InterestSettings(corpus="bundled"))
