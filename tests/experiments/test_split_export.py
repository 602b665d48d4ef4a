import pandas as pd
import pytest

import ltr


def read(folder, name):
    return pd.read_csv(folder / name, dtype=str, sep="\t" if name.endswith("inter") else ",")


@pytest.mark.parametrize(
    ("protocol", "split"), [("last-checkin", {}), ("trajectories", {"sees": "trajectory"})]
)
def test_a_baseline_made_from_the_files_scores_as_ours(town, tmp_path, protocol, split):
    settings = {"protocol": protocol, "split": split, "features": {"groups": "routine"}}
    sizes = ltr.write_split(town, tmp_path / "parts", **settings)
    data = ltr.open_study(town, **settings).dataset
    assert sizes["train"] + sizes["valid"] == len(data.checkins)
    history = read(tmp_path / "parts", "test_history.csv")
    run = history.assign(score=range(len(history))).drop_duplicates(
        ["query_id", "venue_id"], keep="last"
    )
    run = run.rename(columns={"venue_id": "doc_id"})[["query_id", "doc_id", "score"]]
    scored = ltr.run_experiment(town, "last-venue", runs={"mine": run}, **settings).evaluation
    assert len(scored.query_ids) == sizes["test"]
    assert scored.values("mine", "Acc@1").tolist() == scored.values("last-venue", "Acc@1").tolist()

    listed = read(tmp_path / "parts", f"recbole/{town.name}/{town.name}.test.inter")
    latest = history.groupby("query_id")["venue_id"].agg(lambda venues: "|".join(venues[-50:]))
    assert (
        listed.set_index("query_id:token")["item_id_list:token_seq"].to_dict() == latest.to_dict()
    )


def test_only_the_test_files_have_the_answers(town, tmp_path, cli):
    folder = ltr.write_dataset(town, tmp_path / "town")
    cli("split", folder, "--protocol", "new-venues", "--out", tmp_path / "parts")
    train, valid, test = (read(tmp_path / "parts", f"{p}.csv") for p in ("train", "valid", "test"))
    keys = ["user_id", "venue_id"]
    everything = pd.concat([train, valid, test])[keys]
    assert sorted(everything.to_numpy().tolist()) == sorted(
        town.checkins[keys].drop_duplicates().to_numpy().tolist()
    )
    assert not (tmp_path / "parts/ratings.csv").exists()
    assert "review_count" not in read(tmp_path / "parts", "venues.csv")
    request = read(tmp_path / "parts", "test_requests.csv").iloc[0]
    assert {*request["barred"].split("|")} == {
        *train["venue_id"][train["user_id"] == request["user_id"]]
    }
    again = ltr.open_study(tmp_path / "parts/recbole/town").dataset
    assert (len(again.visits), len(again.qrels)) == (len(train), len(valid) + len(test))


def test_refusals(town, tmp_path):
    with pytest.raises(ltr.InputError, match="no fixed split"):
        ltr.write_split(town, tmp_path / "parts")
    with pytest.raises(ltr.InputError, match="xml"):
        ltr.write_split(town, tmp_path / "parts", "xml", protocol="new-venues")
    assert not (tmp_path / "parts").exists()
