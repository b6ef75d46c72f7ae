import pytest
from harness import cell


def said(result):
    return "\n".join(message["content"] for message in result.requests[-1]["messages"])


def test_it_follows_up_the_last_request_with_its_prompt_and_its_files(ask, command, tmp_path, monkeypatch):
    (pets := tmp_path / "pets.csv").write_text("name,kind\nrex,dog\ntom,cat\n")
    reading = f"rows = read_table('{pets}')\n"
    ask(cell(f"{reading}final_answer(rows)"), request=f"list {pets}", options=["-s", "coder"])
    assert ask(request=f"list {pets}", options=["-s", "coder"]).report["replayed"]
    assert command("tools", "run", "absent").status == 2  # no request, so it is passed over

    cats = cell(f"{reading}final_answer([row['name'] for row in rows if row['kind'] == 'cat'])")
    second = ask(cats, request="only the cats", options=["--continue"])
    assert second.value == ["tom"] and "Following up: list" in second.err and "later turn" in second.report["recipe"]
    assert all(
        part in said(second) for part in [reading, "variables of earlier requests are gone", "run_code", "'kind'"]
    )

    third = ask(cell(f"{reading}final_answer(len(rows))"), request="count all of them", options=["--continue"])
    assert third.value == 2 and f"Request: list {pets}" in said(third) and "Request: only the cats" in said(third)
    assert second.report["warnings"] == third.report["warnings"] == []

    assert command("runs", "prune", "--keep", "1").status == 0
    monkeypatch.chdir(tmp_path)
    fourth = ask(cell("final_answer(1 + 1)"), request="and again", options=["--continue"])
    assert "only the last 1 of" in fourth.err and f"was asked in {tmp_path / 'work'}" in fourth.err
    assert "and again" not in said(ask(cell("final_answer(1 + 1)"), request="count all of them"))


def test_it_takes_over_the_scope_and_no_right(ask, aws):
    aws("sqs", "eu-west-1").create_queue(QueueName="jobs")
    listing = cell("final_answer(read_aws('sqs', 'list_queues'))")
    ask(listing, request="the queues", options=["--region", "eu-west-1", "--allow-aws", "sqs:CreateQueue"])
    making = cell("SCOPES[0].client('sqs').create_queue(QueueName='more')")
    result = ask(making, listing, request="add another", options=["--continue"])
    assert "--allow-aws sqs:CreateQueue" in result.seen() and result.report["aws_scope"]["regions"] == ["eu-west-1"]
    assert len(aws("sqs", "eu-west-1").list_queues()["QueueUrls"]) == 1


@pytest.mark.parametrize(("options", "message"), [([], "no run to follow up"), (["--repo", "."], "cannot --continue")])
def test_what_cannot_be_followed_up_is_wrong_usage(ask, options, message):
    result = ask(options=["--continue", *options])
    assert (result.status, result.report["status"]) == (2, "usage") and message in result.err
