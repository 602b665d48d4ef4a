import json

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ltr.core.errors import InputError
from ltr.preferences.likes import read_likes

TITLES = ["1984", "Café Müller", "Earth, Wind & Fire", "NA"]


def facebook(titles):
    pages = [{"name": title.encode().decode("latin-1"), "timestamp": 1} for title in titles]
    return json.dumps({"page_likes_v2": [*pages, {"timestamp": 2}]})


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("likes.txt", "\ufeffNA\r\n\r\n Café Müller \r\nEarth, Wind & Fire\r\n1984\r\nNA"),
        ("likes.txt", "Title\n" + "\n".join(TITLES)),
        ("likes", "\n".join(TITLES)),
        ("likes.csv", "title\n" + "\n".join(f'"{title}"' for title in TITLES)),
        ("likes.csv", "My likes\nUser;Name\n" + "\n".join(f"you;{title}" for title in TITLES)),
        ("likes.txt", "user_id\ttitle\n" + "\n".join(f"you\t{title}" for title in TITLES)),
        ("likes.json", facebook(TITLES)),
        ("likes.json", json.dumps({"page_likes_v2": [{"name": title} for title in TITLES]})),
    ],
)
def test_every_form_gives_the_same_likes(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    assert read_likes(tmp_path / name).to_dict("list") == {"user_id": ["you"] * 4, "title": TITLES}


def test_lists_and_frames():
    assert read_likes(TITLES[::-1])["title"].tolist() == TITLES
    assert read_likes(["Jazz \ud83c"])["title"].tolist() == ["Jazz"]
    frame = pd.DataFrame({"user_id": [2, 1, 2], "title": ["b", "a", "b"], "when": [1, 2, 3]})
    assert read_likes(frame).to_numpy().tolist() == [["1", "a"], ["2", "b"]]


@given(st.text(min_size=1).map(str.strip).filter(bool))
def test_facebooks_accents_are_repaired(tmp_path_factory, title):
    path = tmp_path_factory.getbasetemp() / "export.json"
    path.write_text(facebook([title]))
    assert read_likes(path)["title"].tolist() == [title]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("likes.txt", "\n \n", "no likes"),
        ("likes.csv", "user_id,title\n", "no likes"),
        ("likes.csv", "member,title\n1,Jazz\n2,Golf\n", "need the column user_id"),
        ("likes.csv", "user_id,title\n1,Jazz\n,Golf\n", "line 3: user_id is empty"),
        ("likes.json", '{"friends_v2": []}', "no list page_likes_v2"),
        ("likes.json", '{"page_likes_v2": [', "line 1: not valid JSON"),
    ],
)
def test_bad_likes_are_refused(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=message):
        read_likes(tmp_path / name)


@pytest.mark.parametrize(
    ("text", "user"), [('["Jazz"]', "you"), ('[{"user_id": 7, "title": "Jazz"}]', "7")]
)
def test_json_may_be_a_list_of_titles_or_a_table(tmp_path, text, user):
    (tmp_path / "likes.json").write_text(text)
    assert read_likes(tmp_path / "likes.json").to_numpy().tolist() == [[user, "Jazz"]]
