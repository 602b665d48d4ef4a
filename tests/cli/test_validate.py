import json
from pathlib import Path

import pytest


def test_problems_go_to_standard_output_with_status_2(cli):
    Path("x.run").write_text("1 Q0 a 1 1 t\n1 Q0 a 2 0 t\n")
    Path("requests.csv").write_text("query_id\n1\n2\n")
    done = cli("validate", "x.run", "requests.csv", status=2)
    assert done.out.startswith("x.run, line 2: document 'a' of query '1' appears twice")
    assert done.err == "ltr: x.run: not a valid TREC run: 2 problems\n"
    verdict = json.loads(cli("validate", "x.run", "--json", status=2).out)
    assert (verdict["valid"], [problem["line"] for problem in verdict["problems"]]) == (False, [2])


@pytest.mark.parametrize("requests", ["trec-cs-2015", "trec-cs-2015/batch_requests.json"])
def test_a_real_submission_is_accepted_until_it_loses_a_candidate(cli, data, requests):
    submission = data / "trec-cs-2015/SienaFinalOutput.json"
    dataset = [data / requests] if "/" in requests else [requests, "--data", data]
    assert "6,330 suggestions for 211 requests" in cli("validate", submission, *dataset).out
    first, rest = submission.read_text().split("\n", 1)
    record = json.loads(first)
    record["body"]["suggestions"].pop()
    Path("cut.json").write_text(json.dumps(record) + "\n" + rest)
    assert (
        "line 1: request '381' must order all"
        in cli("validate", "cut.json", *dataset, status=2).out
    )
