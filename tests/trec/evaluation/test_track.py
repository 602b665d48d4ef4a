import csv

import numpy as np
import pytest

from ltr.core.errors import InputError
from ltr.trec.evaluation.scoring import Rules, evaluate

SCRIPT = Rules(skip_missing=True)
# Geography by NIST and by the user, description and website, from rank 1 down.
GRADES = [(2, 0, 1, 4), (-2, 1, 2, 3), (0, 2, 4, 4), (1, 1, 3, 3), None, (2, 2, 4, 4)]


@pytest.fixture
def track(tmp_path):
    judged = [(f"http://x.org/{rank}", g) for rank, g in enumerate(GRADES, 1) if g]
    files = {
        "topics.csv.txt": ["profile,context", "7,51", "8,51"],
        "geo-nist.qrels.txt": ["context document geographical_judgement"]
        + [f"51 {url} {g[0]}" for url, g in judged],
        "geo-user.qrels.txt": ["document geographical_judgement context"]
        + [f"{url} {g[1]} 51" for url, g in judged],
        "desc-doc.qrels.txt": [
            "run profile context document description_judgement document_judgement"
        ]
        + [f"r 7 51 {url} {g[2]} {g[3]}" for url, g in judged],
        "run.csv": ["groupid,runid,profile,context,rank,title,description,url,docId"]
        + [f"g,r,7,51,{rank},T,D,http://x.org/{rank}," for rank in range(6, 0, -1)],
    }
    for name, lines in files.items():
        (tmp_path / name).write_text("\n".join(lines) + "\n")
    return tmp_path


def test_a_worked_example(track):
    result = evaluate(track / "desc-doc.qrels.txt", track / "run.csv", rules=SCRIPT)
    tbg = 0.5 * 2 ** (-7.45 / 224) + 0.25 * 2 ** (-(3 * 7.45 + 2 * 8.49) / 224)
    assert result.means()["run"] == pytest.approx({"P@5": 0.2, "MRR": 0.25, "TBG": tbg})
    assert result.judged_share("run") == 0.8
    assert np.isnan(result.values("run", "TBG")[1])
    assert "left out: 1 ('8-51')" in result.notes[0]


def test_a_topic_that_is_left_out_counts_as_zero(track):
    result = evaluate(track, track / "run.csv")
    assert result.values("run", "P@5").tolist() == [0.2, 0]
    assert "count as 0: 1 ('8-51')" in result.notes[0]


def test_a_run_that_was_never_judged_is_flagged(track):
    (track / "new.csv").write_text((track / "run.csv").read_text().replace("g,r,", "g,new,"))
    result = evaluate(track, track / "new.csv", ["P_5"])
    assert (result.mean("new", "P@5"), result.judged_share("new")) == (0, 0)
    assert "no run 'new' was judged" in result.notes[-1]


@pytest.mark.parametrize(
    ("name", "line", "cause"),
    [
        ("geo-nist.qrels.txt", "51 http://x.org/1 0", "line 7: .* judged twice"),
        ("run.csv", "g,r,7,51,2,T,D,http://x.org/9,", "line 8: .* repeats rank 2"),
        ("run.csv", "g,s,8,51,1,T,D,http://x.org/9,", "line 8: .*another runid"),
        ("topics-copy.csv", "", "2 files named topics"),
    ],
)
def test_faults(track, name, line, cause):
    with (track / name).open("a") as stream:
        stream.write(line)
    with pytest.raises(InputError, match=cause):
        evaluate(track, track / "run.csv")


def test_only_the_tracks_measures_and_format(track):
    with pytest.raises(InputError, match="but not AP"):
        evaluate(track, track / "run.csv", "AP")
    with pytest.raises(InputError, match="only submissions"):
        evaluate(track, {"x": {"7-51": {"a": 1}}})


def test_the_tracks_own_script(data):
    folder = data / "trec-cs-2014/scoring-example"
    result = evaluate(folder, folder / "run.csv", "P_5 MRR TBG", rules=SCRIPT)
    ours = {
        (measure, query): f"{value:.4f}"
        for measure, values in result.per_query()["run"].items()
        for query, value in (values | {"all-all": result.mean("run", measure)}).items()
    }
    rows = csv.DictReader((folder / "expected.csv").read_text().splitlines())
    assert ours == {(r["metric"], f"{r['profile']}-{r['context']}"): r["score"] for r in rows}
