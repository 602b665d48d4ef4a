import gzip
import json

import pytest

from ltr.core import files
from ltr.core.errors import InputError
from ltr.preferences.dmoz.corpus import CLASSES, Page, find_corpus, read_dump
from ltr.preferences.dmoz.model import InterestModel, InterestSettings

DUMP = """<?xml version="1.0" encoding="UTF-8"?>
<RDF xmlns:r="http://www.w3.org/TR/RDF/" xmlns:d="http://purl.org/dc/elements/1.0/"
     xmlns="http://dmoz.org/rdf/">
<Topic r:id="Top/Arts/Music"><catid>1</catid><link r:resource="http://a.example/"/></Topic>
<ExternalPage about="http://a.example/">
  <d:Title>Café &amp; Jazz</d:Title><d:Description>Live\x0bmusic.</d:Description>
  <topic>Top/Arts/Music</topic>
</ExternalPage>
<ExternalPage about="http://b.example/"><d:Title>Rowing</d:Title><topic>Top/Sports</topic>
</ExternalPage>
<ExternalPage about="http://c.example/"><d:Title>Inn</d:Title><topic>Top/Regional/Europe</topic>
</ExternalPage>
<ExternalPage about="http://d.example/"><d:Title>Kunst</d:Title><topic>Top/World/Deutsch</topic>
</ExternalPage>
</RDF>
"""
DUMP_PAGES = [
    Page("Café & Jazz Live music.", 0, "http://a.example/"),
    Page("Rowing", 12, "http://b.example/"),
    Page("Inn", -1, "http://c.example/"),
]


def pages_of(path, text):
    path.write_text(text, "utf-8")
    pages = find_corpus(str(path)).pages
    return list(zip(pages.texts, pages.labels.tolist(), pages.ids, strict=True))


@pytest.mark.parametrize("block", [7, 1 << 20])
def test_a_dump_is_read_in_blocks_of_any_size(tmp_path, monkeypatch, block):
    monkeypatch.setattr(files, "_BLOCK_BYTES", block)
    path = tmp_path / "content.rdf.u8.gz"
    path.write_bytes(gzip.compress(DUMP.encode()))
    assert list(read_dump(path)) == DUMP_PAGES
    assert sorted(find_corpus(str(path)).pages.ids) == [page.id for page in DUMP_PAGES]


def test_a_dump_cut_short_names_the_line(tmp_path):
    with pytest.raises(InputError, match=r"line 9: not valid XML.*download complete"):
        pages_of(tmp_path / "content.rdf.u8", DUMP[: DUMP.index("Rowing")])


def test_a_table_takes_paths_titles_and_blanks_in_any_order(tmp_path):
    rows = ["Band,jazz,Top/Arts/Music", ",tennis,SPORTS > Tennis", "Inn,,", "x,y,World"]
    header = "Title,Description,Topic"
    pages = pages_of(tmp_path / "a.csv", "\n".join([header, *rows]))
    assert sorted(pages) == [("Band jazz", 0, ""), ("Inn", -1, ""), ("tennis", 12, "")]
    assert pages == pages_of(tmp_path / "b.csv", "\n".join([header, *rows[::-1]]))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        (
            "p.csv",
            "text,category\njazz,Arts\ngolf,Sport\n",
            "line 3: 'Sport'.*did you mean 'sports'",
        ),
        ("p.csv", "text,category\njazz,Arts\npiano,Arts\n", "at least two of"),
        ("p.csv", "text,category\n", "at least two of"),
        ("p.csv", "text,category\nthe,Arts\n?,News\n", "pages with words"),
        ("p.csv", "text\njazz\n", "need the column category"),
        ("p.json", "[1]", "not laid out like dmoz-pages"),
    ],
)
def test_a_bad_corpus_is_refused(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=message):
        InterestModel(InterestSettings(corpus=str(tmp_path / name)))


def test_auto_is_dmoz_pages_once_it_is_there(tmp_path):
    assert find_corpus("auto", tmp_path).name == "bundled (model-written)"
    with pytest.raises(InputError, match="ltr data fetch dmoz-pages"):
        find_corpus("dmoz-pages", tmp_path)
    with pytest.raises(InputError, match="no such corpus"):
        find_corpus("dmoz")
    crawl = {
        "urls": ["a", "b"],
        "dmoz_categories": [["arts", "music"], ["news"]],
        "meta": [{"title": ["big", "band"], "keyphrases": ["swing era"]}, {"title": ["daily"]}],
    }
    (tmp_path / "dmoz-pages").mkdir()
    (tmp_path / "dmoz-pages" / "meta.json").write_text(json.dumps(crawl))
    corpus = find_corpus("auto", tmp_path)
    assert corpus.name == "dmoz-pages"
    assert sorted(corpus.pages.texts) == ["big band swing era", "daily"]


def test_the_bundled_corpus_has_every_class():
    assert set(find_corpus("bundled").pages.labels) == set(range(len(CLASSES)))
