PRAGMA journal_mode = wal;
PRAGMA user_version = 1;
BEGIN;
CREATE TABLE versions (
        hash TEXT PRIMARY KEY,
        name TEXT NOT NULL,
        source TEXT NOT NULL,
        tests TEXT NOT NULL,
        verdict TEXT NOT NULL,
        request TEXT,
        model TEXT,
        created TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ')),
        calls INTEGER NOT NULL DEFAULT 0,
        failures INTEGER NOT NULL DEFAULT 0,
        failures_in_a_row INTEGER NOT NULL DEFAULT 0,
        last_error TEXT
    );
CREATE INDEX versions_by_name ON versions (name);
CREATE TABLE tools (
        id INTEGER PRIMARY KEY,
        name TEXT NOT NULL UNIQUE,
        hash TEXT REFERENCES versions,
        stamp TEXT,
        fault TEXT
    );
CREATE INDEX faulty_tools ON tools (name) WHERE fault IS NOT NULL;
CREATE VIRTUAL TABLE tool_words USING fts5 (name, description, tokenize = 'porter');
CREATE TABLE recipes (
        id TEXT PRIMARY KEY,
        request TEXT NOT NULL,
        folder TEXT NOT NULL,
        model TEXT NOT NULL,
        cells TEXT NOT NULL,
        pins TEXT NOT NULL,
        shapes TEXT NOT NULL,
        seconds REAL NOT NULL,
        tokens INTEGER NOT NULL,
        created TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ')),
        replays INTEGER NOT NULL DEFAULT 0
    );
INSERT INTO versions VALUES ('4b495ae355136ff8', 'queue_names', 'import boto3

from auto_tool_agent.tools import tool


@tool
def queue_names() -> list[str]:
    """List the names of the SQS queues."""
    return sorted(url.rpartition("/")[2] for url in boto3.client("sqs").list_queues().get("QueueUrls", []))
', 'import boto3

from sandbox.queue_names import queue_names


def test_lists_a_queue():
    boto3.client("sqs").create_queue(QueueName="a")
    assert queue_names() == ["a"]
', 'passed', 'list the SQS queues', 'openai/scripted', '2026-12-29T08:52:34Z', 2, 0, 0, NULL);
INSERT INTO versions VALUES ('1c8141b56e9a582d', 'cost_per_team', 'from auto_tool_agent.tools import read_table, tool


@tool
def cost_per_team(path: str) -> list[dict]:
    """Add up the costs of each team."""
    totals = {}
    for row in read_table(path):
        totals[row["team"]] = totals.get(row["team"], 0) + row["cost"]
    return [{"team": team, "cost": cost} for team, cost in totals.items()]
', 'from pathlib import Path

from sandbox.cost_per_team import cost_per_team


def test_adds_up():
    Path("a.csv").write_text("team,cost\na,1\na,2\n")
    assert cost_per_team("a.csv") == [{"team": "a", "cost": 3}]
', 'passed', 'cost per team in costs.csv', 'openai/scripted', '2026-12-29T08:52:54Z', 1, 0, 0, NULL);
INSERT INTO versions VALUES ('deb743c127682b05', 'cost_per_team', 'from auto_tool_agent.tools import read_table, tool


@tool
def cost_per_team(path: str) -> list[dict]:
    """Add up the costs of each team."""
    totals = {}
    for row in read_table(path):
        totals[row["team"]] = totals.get(row["team"], 0) + row["cost"]
    return [{"team": team, "cost": cost} for team, cost in sorted(totals.items())]
', 'from pathlib import Path

from sandbox.cost_per_team import cost_per_team


def test_adds_up():
    Path("a.csv").write_text("team,cost\na,1\na,2\n")
    assert cost_per_team("a.csv") == [{"team": "a", "cost": 3}]
', 'passed', 'cost per team in costs.csv, in order', 'openai/scripted', '2026-12-29T08:52:57Z', 2, 0, 0, NULL);
INSERT INTO versions VALUES ('9910daa2bc0bae2f', 'total_cost', 'from auto_tool_agent.tools import tool
from sandbox.cost_per_team import cost_per_team


@tool
def total_cost(path: str) -> int:
    """Add up the costs of all teams."""
    return sum(row["cost"] for row in cost_per_team(path))
', 'from pathlib import Path

from sandbox.total_cost import total_cost


def test_adds_up():
    Path("a.csv").write_text("team,cost\na,1\nb,2\n")
    assert total_cost("a.csv") == 3
', 'passed', 'the total of costs.csv', 'openai/scripted', '2026-12-29T08:52:59Z', 1, 0, 0, NULL);
INSERT INTO versions VALUES ('215eb11cd9730bad', 'count_words', 'from auto_tool_agent.tools import load_string_from_file, run_code, tool


@tool
def count_words(path: str) -> int:
    """Count the words of a file."""
    return int(run_code("bash", "wc -w", load_string_from_file(path)).check()["stdout"])
', 'from pathlib import Path

from sandbox.count_words import count_words


def test_counts():
    Path("a.txt").write_text("a b")
    assert count_words("a.txt") == 2
', 'passed', 'count the words of words.txt', 'openai/scripted', '2026-12-29T08:53:01Z', 1, 0, 0, NULL);
INSERT INTO tools VALUES (1, 'queue_names', '4b495ae355136ff8', '1798534354513183197:1798534354513183197:245;1798534354512610835:1798534354512610835:172;', NULL);
INSERT INTO tools VALUES (2, 'cost_per_team', 'deb743c127682b05', '1798534377010851298:1798534377010851298:347;1798534377010023908:1798534377010023908:214;', NULL);
INSERT INTO tools VALUES (3, 'total_cost', '9910daa2bc0bae2f', '1798534379427377036:1798534379427377036:229;1798534379426677616:1798534379426677616:180;', NULL);
DELETE FROM tool_words_data;
INSERT INTO tool_words_data VALUES (1, X'030715');
INSERT INTO tool_words_data VALUES (10, X'000000000106060006010101020101030101040101050101060101');
INSERT INTO tool_words_data VALUES (137438953473, X'0000004505306C697374010601010201046E616D6501080301010401026F660106010105010571756575650108020101080102737101060101070103746865010801010305040B0C090D09');
INSERT INTO tool_words_data VALUES (274877906945, X'00000054043061646402060101020104636F7374020802010105010465616368020601010701026F660206010106010370657202020301047465616D020804010108020268650206010104010275700206010103040A0C0B09080C09');
INSERT INTO tool_words_data VALUES (412316860417, X'00000054043061646402070101020104636F7374020902010105010465616368020701010701026F660207010106010370657202030301047465616D020904010108020268650207010104010275700207010103040A0C0B09080C09');
INSERT INTO tool_words_data VALUES (549755813889, X'000000520430616464030601010202026C6C03060101070104636F737403080301010501026F66030601010601047465616D030601010802026865030601010402046F74616C030202010275700306010103040A090C090B0909');
INSERT INTO tool_words_data VALUES (687194767361, X'0000004302306104060101060105636F756E74040802010102010466696C65040601010701026F660406010105010374686504060101030104776F726404080301010404080D0B090A');
INSERT INTO tool_words_data VALUES (824633720833, X'0000002F02306104010105636F756E740401010466696C65040101026F660401010374686504010104776F72640401040509080607');
DELETE FROM tool_words_idx;
INSERT INTO tool_words_idx VALUES (1, X'', 2);
INSERT INTO tool_words_idx VALUES (2, X'', 2);
INSERT INTO tool_words_idx VALUES (3, X'', 2);
INSERT INTO tool_words_idx VALUES (4, X'', 2);
INSERT INTO tool_words_idx VALUES (5, X'', 2);
INSERT INTO tool_words_idx VALUES (6, X'', 2);
DELETE FROM tool_words_content;
INSERT INTO tool_words_content VALUES (1, 'queue_names', 'List the names of the SQS queues.');
INSERT INTO tool_words_content VALUES (2, 'cost_per_team', 'Add up the costs of each team.');
INSERT INTO tool_words_content VALUES (3, 'total_cost', 'Add up the costs of all teams.');
DELETE FROM tool_words_docsize;
INSERT INTO tool_words_docsize VALUES (1, X'0207');
INSERT INTO tool_words_docsize VALUES (2, X'0307');
INSERT INTO tool_words_docsize VALUES (3, X'0207');
DELETE FROM tool_words_config;
INSERT INTO tool_words_config VALUES ('version', 4);
INSERT INTO recipes VALUES ('4acc31e4cbc287d9', 'list the SQS queues', '', 'openai/scripted', '["from sandbox.queue_names import queue_names\nimport boto3\nfinal_answer(queue_names())"]', '{"queue_names": "4b495ae355136ff8"}', '{}', 3.58785473900024953763e+00, 478, '2026-12-29T08:52:34Z', 1);
INSERT INTO recipes VALUES ('ac7bbcdaf07467be', 'list the SNS topics', '', 'openai/scripted', '["final_answer([row[''TopicArn''] for row in read_aws(''sns'', ''list_topics'')])"]', '{}', '{}', 2.61670352300006925361e+00, 412, '2026-12-29T08:52:37Z', 0);
INSERT INTO recipes VALUES ('ee5e02b80958cf59', 'list our SNS topics', '', 'openai/scripted', '["final_answer([row[''TopicArn''] for row in read_aws(''sns'', ''list_topics'')])"]', '{}', '{}', 2.50036391900039234315e+00, 417, '2026-12-29T08:52:40Z', 0);
INSERT INTO recipes VALUES ('6949041c46857b6d', 'list my SNS topics', '', 'openai/scripted', '["final_answer([row[''TopicArn''] for row in read_aws(''sns'', ''list_topics'')])"]', '{}', '{}', 2.76507759700007227365e+00, 412, '2026-12-29T08:52:43Z', 0);
INSERT INTO recipes VALUES ('f19fa8aed44563c9', 'show the SNS topics', '', 'openai/scripted', '["final_answer([row[''TopicArn''] for row in read_aws(''sns'', ''list_topics'')])"]', '{}', '{}', 2.63342088900026283226e+00, 412, '2026-12-29T08:52:46Z', 0);
INSERT INTO recipes VALUES ('d93131067f8efcd5', 'count the SQS queues', '', 'openai/scripted', '["final_answer(len(read_aws(''sqs'', ''list_queues'')))"]', '{}', '{}', 2.33862883499978124746e+00, 464, '2026-12-29T08:52:48Z', 0);
INSERT INTO recipes VALUES ('f78146bca9dd7a5f', 'how many SQS queues?', '', 'openai/scripted', '["final_answer(len(read_aws(''sqs'', ''list_queues'')))"]', '{}', '{}', 2.77026836799996090121e+00, 1020, '2026-12-29T08:52:51Z', 0);
INSERT INTO recipes VALUES ('c190f27338f5f606', 'cost per team in costs.csv', '/var/tmp/pinned-release/project', 'openai/scripted', '["from sandbox.cost_per_team import cost_per_team\nfinal_answer(cost_per_team(\"costs.csv\"))"]', '{"cost_per_team": "1c8141b56e9a582d"}', '{"/var/tmp/pinned-release/project/costs.csv": [".team", ".cost"]}', 2.21669426200014640926e+00, 471, '2026-12-29T08:52:54Z', 0);
INSERT INTO recipes VALUES ('1859a81991c54cdb', 'cost per team in costs.csv, in order', '/var/tmp/pinned-release/project', 'openai/scripted', '["from sandbox.cost_per_team import cost_per_team\nfinal_answer(cost_per_team(\"costs.csv\"))"]', '{"cost_per_team": "deb743c127682b05"}', '{"/var/tmp/pinned-release/project/costs.csv": [".team", ".cost"]}', 2.33349357800034340471e+00, 518, '2026-12-29T08:52:57Z', 0);
INSERT INTO recipes VALUES ('5f3abd05fdd4ff75', 'the total of costs.csv', '/var/tmp/pinned-release/project', 'openai/scripted', '["from sandbox.total_cost import total_cost\nfrom sandbox.cost_per_team import cost_per_team\nfinal_answer(total_cost(\"costs.csv\"))"]', '{"cost_per_team": "deb743c127682b05", "total_cost": "9910daa2bc0bae2f"}', '{"/var/tmp/pinned-release/project/costs.csv": [".team", ".cost"]}', 2.09508920799999032169e+00, 458, '2026-12-29T08:52:59Z', 0);
INSERT INTO recipes VALUES ('5c2519eee7a24302', 'count the words of words.txt', '/var/tmp/pinned-release/project', 'openai/scripted', '["from sandbox.count_words import count_words\nfinal_answer(count_words(\"words.txt\"))"]', '{"count_words": "215eb11cd9730bad"}', '{"/var/tmp/pinned-release/project/words.txt": []}', 2.25343025699976351461e+00, 664, '2026-12-29T08:53:01Z', 0);
INSERT INTO recipes VALUES ('b55dd7bbb5dfede3', 'the releases at http://127.0.0.1:37277/releases', '', 'openai/scripted', '["final_answer(requests.get(''http://127.0.0.1:37277/releases'').json())"]', '{}', '{"http://127.0.0.1:37277/releases": ["[].name", "[].downloads"]}', 2.13566509200018117553e+00, 693, '2026-12-29T08:53:04Z', 0);
INSERT INTO recipes VALUES ('8fe5308ea2482a35', 'count the downloads', '', 'openai/scripted', '["final_answer(sum(r[''downloads''] for r in requests.get(''http://127.0.0.1:37277/releases'').json()))"]', '{}', '{"http://127.0.0.1:37277/releases": ["[].name", "[].downloads"]}', 2.00441993499998716288e+00, 660, '2026-12-29T08:53:06Z', 0);
INSERT INTO recipes VALUES ('7d9b5377efc3d40f', 'count the SQS queues for the aws team', '', 'openai/scripted', '["final_answer(len(read_aws(''sqs'', ''list_queues'')))"]', '{}', '{}', 2.44904074900023260852e+00, 498, '2026-12-29T08:53:09Z', 0);
INSERT INTO recipes VALUES ('ecea761f82448927', 'count the SQS queues for the coder team', '', 'openai/scripted', '["final_answer(len(read_aws(''sqs'', ''list_queues'')))"]', '{}', '{}', 2.23650743600001078448e+00, 619, '2026-12-29T08:53:11Z', 0);
INSERT INTO recipes VALUES ('45ff73975c879124', 'count the SQS queues for the generic team', '', 'openai/scripted', '["final_answer(len(read_aws(''sqs'', ''list_queues'')))"]', '{}', '{}', 2.23171291700009533087e+00, 411, '2026-12-29T08:53:14Z', 0);
INSERT INTO recipes VALUES ('a84caa55a2e269fd', 'count the SQS queues for the web team', '', 'openai/scripted', '["final_answer(len(read_aws(''sqs'', ''list_queues'')))"]', '{}', '{}', 2.25029789100017296732e+00, 703, '2026-12-29T08:53:16Z', 0);
INSERT INTO recipes VALUES ('7a0d45f0818b7632', 'show costs.csv', '/var/tmp/pinned-release/project', 'openai/scripted', '["rows = read_table(''costs.csv'')\nfinal_answer(rows)"]', '{}', '{"/var/tmp/pinned-release/project/costs.csv": [".team", ".cost"]}', 2.16820077100010166759e+00, 422, '2026-12-29T08:53:27Z', 0);
COMMIT;
