PRAGMA journal_mode = wal;
PRAGMA user_version = 3;
BEGIN;
CREATE TABLE runs (
        id TEXT NOT NULL UNIQUE,
        started TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ')),
        request TEXT NOT NULL,
        status TEXT NOT NULL,
        report TEXT NOT NULL
    );
CREATE TABLE steps (
        run TEXT NOT NULL REFERENCES runs (id),
        number INTEGER NOT NULL,
        reply TEXT NOT NULL,
        cell TEXT NOT NULL,
        observation TEXT NOT NULL,
        failed INTEGER NOT NULL,
        input_tokens INTEGER NOT NULL,
        output_tokens INTEGER NOT NULL,
        cost_usd REAL,
        seconds REAL NOT NULL,
        PRIMARY KEY (run, number)
    );
CREATE TABLE calls (
        run TEXT NOT NULL REFERENCES runs (id),
        step INTEGER NOT NULL,
        kind TEXT NOT NULL,
        target TEXT NOT NULL,
        account TEXT NOT NULL,
        region TEXT NOT NULL,
        error TEXT NOT NULL
    );
CREATE INDEX calls_by_run ON calls (run)
    ;
CREATE TABLE evals (
        id TEXT NOT NULL UNIQUE,
        file TEXT NOT NULL,
        digest TEXT NOT NULL,
        solver TEXT NOT NULL,
        model TEXT NOT NULL,
        options TEXT NOT NULL,
        planned INTEGER NOT NULL,
        seconds REAL NOT NULL DEFAULT 0
    );
CREATE TABLE eval_tasks (
        eval TEXT NOT NULL REFERENCES evals (id),
        task TEXT NOT NULL,
        passed INTEGER NOT NULL,
        model TEXT,
        requests INTEGER NOT NULL,
        input_tokens INTEGER NOT NULL,
        output_tokens INTEGER NOT NULL,
        cost_usd REAL,
        seconds REAL NOT NULL,
        solution TEXT NOT NULL,
        feedback TEXT NOT NULL,
        PRIMARY KEY (eval, task)
    );
CREATE TABLE asks (
        run TEXT NOT NULL UNIQUE REFERENCES runs (id),
        folder TEXT NOT NULL,
        options TEXT NOT NULL,
        follows TEXT NOT NULL
    );
INSERT INTO runs VALUES ('20261229-085231-c29ff2', '2026-12-29T08:52:31Z', 'list the SQS queues', 'answered', '{"run_id": "20261229-085231-c29ff2", "status": "answered", "error": null, "model": "openai/scripted", "replayed": false, "recipe": "kept", "saved_seconds": 0.0, "saved_tokens": 0, "steps": 1, "model_requests": 1, "input_tokens": 388, "output_tokens": 90, "cost_usd": null, "seconds": 3.601, "tools_written": ["queue_names"], "tools_used": ["queue_names"], "aws_scope": {"accounts": ["123456789012"], "regions": ["us-east-1"]}, "files": [], "warnings": [], "candidates": []}');
INSERT INTO runs VALUES ('20261229-085234-bcffed', '2026-12-29T08:52:34Z', 'list the SNS topics', 'answered', '{"run_id": "20261229-085234-bcffed", "status": "answered", "error": null, "model": "openai/scripted", "replayed": false, "recipe": "kept", "saved_seconds": 0.0, "saved_tokens": 0, "steps": 1, "model_requests": 1, "input_tokens": 390, "output_tokens": 22, "cost_usd": null, "seconds": 2.636, "tools_written": [], "tools_used": [], "aws_scope": {"accounts": ["123456789012"], "regions": ["us-east-1"]}, "files": [], "warnings": [], "candidates": []}');
INSERT INTO runs VALUES ('20261229-085237-6c9187', '2026-12-29T08:52:37Z', 'list our SNS topics', 'answered', '{"run_id": "20261229-085237-6c9187", "status": "answered", "error": null, "model": "openai/scripted", "replayed": false, "recipe": "kept", "saved_seconds": 0.0, "saved_tokens": 0, "steps": 1, "model_requests": 1, "input_tokens": 395, "output_tokens": 22, "cost_usd": null, "seconds": 2.517, "tools_written": [], "tools_used": [], "aws_scope": {"accounts": ["123456789012"], "regions": ["eu-west-1"]}, "files": [], "warnings": [], "candidates": []}');
INSERT INTO runs VALUES ('20261229-085240-683468', '2026-12-29T08:52:40Z', 'list my SNS topics', 'answered', '{"run_id": "20261229-085240-683468", "status": "answered", "error": null, "model": "openai/scripted", "replayed": false, "recipe": "kept", "saved_seconds": 0.0, "saved_tokens": 0, "steps": 1, "model_requests": 1, "input_tokens": 390, "output_tokens": 22, "cost_usd": null, "seconds": 2.783, "tools_written": [], "tools_used": [], "aws_scope": {"accounts": ["123456789012"], "regions": ["eu-west-1"]}, "files": [], "warnings": [], "candidates": []}');
INSERT INTO runs VALUES ('20261229-085243-528900', '2026-12-29T08:52:43Z', 'show the SNS topics', 'answered', '{"run_id": "20261229-085243-528900", "status": "answered", "error": null, "model": "openai/scripted", "replayed": false, "recipe": "kept", "saved_seconds": 0.0, "saved_tokens": 0, "steps": 1, "model_requests": 1, "input_tokens": 390, "output_tokens": 22, "cost_usd": null, "seconds": 2.65, "tools_written": [], "tools_used": [], "aws_scope": {"accounts": ["123456789012"], "regions": ["eu-west-1"]}, "files": [], "warnings": [], "candidates": []}');
INSERT INTO runs VALUES ('20261229-085246-89dbf7', '2026-12-29T08:52:46Z', 'count the SQS queues', 'answered', '{"run_id": "20261229-085246-89dbf7", "status": "answered", "error": null, "model": "openai/scripted", "replayed": false, "recipe": "kept", "saved_seconds": 0.0, "saved_tokens": 0, "steps": 1, "model_requests": 1, "input_tokens": 448, "output_tokens": 16, "cost_usd": null, "seconds": 2.415, "tools_written": [], "tools_used": [], "aws_scope": {"accounts": ["123456789012"], "regions": ["us-east-1"]}, "files": [], "warnings": [], "candidates": []}');
INSERT INTO runs VALUES ('20261229-085249-444b8b', '2026-12-29T08:52:49Z', 'how many SQS queues?', 'answered', '{"run_id": "20261229-085249-444b8b", "status": "answered", "error": null, "model": "openai/scripted", "replayed": false, "recipe": "kept", "saved_seconds": 0.0, "saved_tokens": 0, "steps": 1, "model_requests": 1, "input_tokens": 998, "output_tokens": 22, "cost_usd": null, "seconds": 2.79, "tools_written": [], "tools_used": [], "aws_scope": {"accounts": ["123456789012"], "regions": ["us-east-1"]}, "files": [], "warnings": [], "candidates": []}');
INSERT INTO runs VALUES ('20261229-085252-0cb9a8', '2026-12-29T08:52:52Z', 'cost per team in costs.csv', 'answered', '{"run_id": "20261229-085252-0cb9a8", "status": "answered", "error": null, "model": "openai/scripted", "replayed": false, "recipe": "kept", "saved_seconds": 0.0, "saved_tokens": 0, "steps": 1, "model_requests": 1, "input_tokens": 350, "output_tokens": 121, "cost_usd": null, "seconds": 2.238, "tools_written": ["cost_per_team"], "tools_used": ["cost_per_team"], "aws_scope": {"accounts": [], "regions": []}, "files": [], "warnings": [], "candidates": []}');
INSERT INTO runs VALUES ('20261229-085254-7519b1', '2026-12-29T08:52:54Z', 'cost per team in costs.csv, in order', 'answered', '{"run_id": "20261229-085254-7519b1", "status": "answered", "error": null, "model": "openai/scripted", "replayed": false, "recipe": "kept", "saved_seconds": 0.0, "saved_tokens": 0, "steps": 1, "model_requests": 1, "input_tokens": 395, "output_tokens": 123, "cost_usd": null, "seconds": 2.353, "tools_written": ["cost_per_team"], "tools_used": ["cost_per_team"], "aws_scope": {"accounts": [], "regions": []}, "files": [], "warnings": [], "candidates": []}');
INSERT INTO runs VALUES ('20261229-085257-fa056f', '2026-12-29T08:52:57Z', 'the total of costs.csv', 'answered', '{"run_id": "20261229-085257-fa056f", "status": "answered", "error": null, "model": "openai/scripted", "replayed": false, "recipe": "kept", "saved_seconds": 0.0, "saved_tokens": 0, "steps": 1, "model_requests": 1, "input_tokens": 369, "output_tokens": 89, "cost_usd": null, "seconds": 2.111, "tools_written": ["total_cost"], "tools_used": ["cost_per_team", "total_cost"], "aws_scope": {"accounts": [], "regions": []}, "files": [], "warnings": [], "candidates": []}');
INSERT INTO runs VALUES ('20261229-085259-e659e1', '2026-12-29T08:52:59Z', 'count the words of words.txt', 'answered', '{"run_id": "20261229-085259-e659e1", "status": "answered", "error": null, "model": "openai/scripted", "replayed": false, "recipe": "kept", "saved_seconds": 0.0, "saved_tokens": 0, "steps": 1, "model_requests": 1, "input_tokens": 585, "output_tokens": 79, "cost_usd": null, "seconds": 2.266, "tools_written": ["count_words"], "tools_used": ["count_words"], "aws_scope": {"accounts": [], "regions": []}, "files": [], "warnings": [], "candidates": []}');
INSERT INTO runs VALUES ('20261229-085302-47ba89', '2026-12-29T08:53:02Z', 'the releases at http://127.0.0.1:37277/releases', 'answered', '{"run_id": "20261229-085302-47ba89", "status": "answered", "error": null, "model": "openai/scripted", "replayed": false, "recipe": "kept", "saved_seconds": 0.0, "saved_tokens": 0, "steps": 1, "model_requests": 1, "input_tokens": 672, "output_tokens": 21, "cost_usd": null, "seconds": 2.159, "tools_written": [], "tools_used": [], "aws_scope": {"accounts": [], "regions": []}, "files": [], "warnings": [], "candidates": []}');
INSERT INTO runs VALUES ('20261229-085304-f52ba2', '2026-12-29T08:53:04Z', 'count the downloads', 'answered', '{"run_id": "20261229-085304-f52ba2", "status": "answered", "error": null, "model": "openai/scripted", "replayed": false, "recipe": "kept", "saved_seconds": 0.0, "saved_tokens": 0, "steps": 1, "model_requests": 1, "input_tokens": 632, "output_tokens": 28, "cost_usd": null, "seconds": 2.021, "tools_written": [], "tools_used": [], "aws_scope": {"accounts": [], "regions": []}, "files": [], "warnings": [], "candidates": []}');
INSERT INTO runs VALUES ('20261229-085306-b88055', '2026-12-29T08:53:06Z', 'count the SQS queues for the aws team', 'answered', '{"run_id": "20261229-085306-b88055", "status": "answered", "error": null, "model": "openai/scripted", "replayed": false, "recipe": "kept", "saved_seconds": 0.0, "saved_tokens": 0, "steps": 1, "model_requests": 1, "input_tokens": 482, "output_tokens": 16, "cost_usd": null, "seconds": 2.466, "tools_written": [], "tools_used": [], "aws_scope": {"accounts": ["123456789012"], "regions": ["us-east-1"]}, "files": [], "warnings": [], "candidates": []}');
INSERT INTO runs VALUES ('20261229-085309-bf132e', '2026-12-29T08:53:09Z', 'count the SQS queues for the coder team', 'answered', '{"run_id": "20261229-085309-bf132e", "status": "answered", "error": null, "model": "openai/scripted", "replayed": false, "recipe": "kept", "saved_seconds": 0.0, "saved_tokens": 0, "steps": 1, "model_requests": 1, "input_tokens": 603, "output_tokens": 16, "cost_usd": null, "seconds": 2.252, "tools_written": [], "tools_used": [], "aws_scope": {"accounts": ["123456789012"], "regions": ["us-east-1"]}, "files": [], "warnings": [], "candidates": []}');
INSERT INTO runs VALUES ('20261229-085312-8a39df', '2026-12-29T08:53:12Z', 'count the SQS queues for the generic team', 'answered', '{"run_id": "20261229-085312-8a39df", "status": "answered", "error": null, "model": "openai/scripted", "replayed": false, "recipe": "kept", "saved_seconds": 0.0, "saved_tokens": 0, "steps": 1, "model_requests": 1, "input_tokens": 395, "output_tokens": 16, "cost_usd": null, "seconds": 2.248, "tools_written": [], "tools_used": [], "aws_scope": {"accounts": ["123456789012"], "regions": ["us-east-1"]}, "files": [], "warnings": [], "candidates": []}');
INSERT INTO runs VALUES ('20261229-085314-f82b23', '2026-12-29T08:53:14Z', 'count the SQS queues for the web team', 'answered', '{"run_id": "20261229-085314-f82b23", "status": "answered", "error": null, "model": "openai/scripted", "replayed": false, "recipe": "kept", "saved_seconds": 0.0, "saved_tokens": 0, "steps": 1, "model_requests": 1, "input_tokens": 687, "output_tokens": 16, "cost_usd": null, "seconds": 2.266, "tools_written": [], "tools_used": [], "aws_scope": {"accounts": ["123456789012"], "regions": ["us-east-1"]}, "files": [], "warnings": [], "candidates": []}');
INSERT INTO runs VALUES ('20261229-085317-a3361d', '2026-12-29T08:53:17Z', 'list the SQS queues', 'answered', '{"run_id": "20261229-085317-a3361d", "status": "answered", "error": null, "model": null, "replayed": true, "recipe": null, "saved_seconds": 2.918, "saved_tokens": 478, "steps": 0, "model_requests": 0, "input_tokens": 0, "output_tokens": 0, "cost_usd": 0.0, "seconds": 0.679, "tools_written": [], "tools_used": ["queue_names"], "aws_scope": {"accounts": ["123456789012"], "regions": ["us-east-1"]}, "files": [], "warnings": [], "candidates": []}');
INSERT INTO runs VALUES ('20261229-085318-f438e4', '2026-12-29T08:53:18Z', 'eval tasks.jsonl --solver single', 'answered', '{"run_id": "20261229-085318-f438e4", "status": "answered", "error": null, "model": "openai/scripted", "replayed": false, "recipe": null, "saved_seconds": 0.0, "saved_tokens": 0, "steps": 0, "model_requests": 2, "input_tokens": 260, "output_tokens": 21, "cost_usd": null, "seconds": 3.034, "tools_written": [], "tools_used": [], "aws_scope": {"accounts": [], "regions": []}, "files": [], "warnings": [], "candidates": []}');
INSERT INTO runs VALUES ('20261229-085322-1c1af7', '2026-12-29T08:53:22Z', 'make f large', 'answered', '{"run_id": "20261229-085322-1c1af7", "status": "answered", "error": null, "model": "openai/scripted", "replayed": false, "recipe": null, "saved_seconds": 0.0, "saved_tokens": 0, "steps": 0, "model_requests": 3, "input_tokens": 474, "output_tokens": 21, "cost_usd": null, "seconds": 3.082, "tools_written": [], "tools_used": [], "aws_scope": {"accounts": [], "regions": []}, "files": ["/var/tmp/pinned-release/project/solver/advices.notes", "/var/tmp/pinned-release/project/solver/best_solution.py", "/var/tmp/pinned-release/project/solver/lineage.jsonl", "/var/tmp/pinned-release/project/solver/scores.svg"], "warnings": [], "candidates": [{"contest": "evolve-4bc2b8", "id": 1, "agent": "initial", "generation": 0, "parents": [], "score": 1.0, "measured": true, "is_best": true}, {"contest": "evolve-4bc2b8", "id": 2, "agent": "g1.1", "generation": 1, "parents": [1], "score": 2.0, "measured": true, "is_best": true}, {"contest": "evolve-4bc2b8", "id": 3, "agent": "g2.1", "generation": 2, "parents": [2], "score": 3.0, "measured": true, "is_best": true}]}');
INSERT INTO runs VALUES ('20261229-085325-b4a7b4', '2026-12-29T08:53:25Z', 'show costs.csv', 'answered', '{"run_id": "20261229-085325-b4a7b4", "status": "answered", "error": null, "model": "openai/scripted", "replayed": false, "recipe": "kept", "saved_seconds": 0.0, "saved_tokens": 0, "steps": 1, "model_requests": 1, "input_tokens": 406, "output_tokens": 16, "cost_usd": null, "seconds": 2.18, "tools_written": [], "tools_used": [], "aws_scope": {"accounts": [], "regions": []}, "files": [], "warnings": [], "candidates": []}');
INSERT INTO runs VALUES ('20261229-085328-27f9b0', '2026-12-29T08:53:28Z', 'how many rows is that?', 'answered', '{"run_id": "20261229-085328-27f9b0", "status": "answered", "error": null, "model": "openai/scripted", "replayed": false, "recipe": "it is a later turn of a conversation", "saved_seconds": 0.0, "saved_tokens": 0, "steps": 1, "model_requests": 1, "input_tokens": 406, "output_tokens": 10, "cost_usd": null, "seconds": 0.054, "tools_written": [], "tools_used": [], "aws_scope": {"accounts": [], "regions": []}, "files": [], "warnings": [], "candidates": []}');
INSERT INTO runs VALUES ('20261229-085330-bcbca9', '2026-12-29T08:53:30Z', 'and the highest cost?', 'answered', '{"run_id": "20261229-085330-bcbca9", "status": "answered", "error": null, "model": "openai/scripted", "replayed": false, "recipe": "it is a later turn of a conversation", "saved_seconds": 0.0, "saved_tokens": 0, "steps": 1, "model_requests": 1, "input_tokens": 467, "output_tokens": 20, "cost_usd": null, "seconds": 2.145, "tools_written": [], "tools_used": [], "aws_scope": {"accounts": [], "regions": []}, "files": [], "warnings": [], "candidates": []}');
INSERT INTO steps VALUES ('20261229-085231-c29ff2', 1, '```python
import boto3

@tool
def queue_names() -> list[str]:
    """List the names of the SQS queues."""
    return sorted(url.rpartition("/")[2] for url in boto3.client("sqs").list_queues().get("QueueUrls", []))

def test_lists_a_queue():
    boto3.client("sqs").create_queue(QueueName="a")
    assert queue_names() == ["a"]

final_answer(queue_names())
```', 'import boto3

@tool
def queue_names() -> list[str]:
    """List the names of the SQS queues."""
    return sorted(url.rpartition("/")[2] for url in boto3.client("sqs").list_queues().get("QueueUrls", []))

def test_lists_a_queue():
    boto3.client("sqs").create_queue(QueueName="a")
    assert queue_names() == ["a"]

final_answer(queue_names())', 'The tool queue_names is loaded.', 0, 388, 90, NULL, 0.933);
INSERT INTO steps VALUES ('20261229-085234-bcffed', 1, '```python
final_answer([row[''TopicArn''] for row in read_aws(''sns'', ''list_topics'')])
```', 'final_answer([row[''TopicArn''] for row in read_aws(''sns'', ''list_topics'')])', '', 0, 390, 22, NULL, 0.035);
INSERT INTO steps VALUES ('20261229-085237-6c9187', 1, '```python
final_answer([row[''TopicArn''] for row in read_aws(''sns'', ''list_topics'')])
```', 'final_answer([row[''TopicArn''] for row in read_aws(''sns'', ''list_topics'')])', '', 0, 395, 22, NULL, 0.089);
INSERT INTO steps VALUES ('20261229-085240-683468', 1, '```python
final_answer([row[''TopicArn''] for row in read_aws(''sns'', ''list_topics'')])
```', 'final_answer([row[''TopicArn''] for row in read_aws(''sns'', ''list_topics'')])', '', 0, 390, 22, NULL, 0.056);
INSERT INTO steps VALUES ('20261229-085243-528900', 1, '```python
final_answer([row[''TopicArn''] for row in read_aws(''sns'', ''list_topics'')])
```', 'final_answer([row[''TopicArn''] for row in read_aws(''sns'', ''list_topics'')])', '', 0, 390, 22, NULL, 0.035);
INSERT INTO steps VALUES ('20261229-085246-89dbf7', 1, '```python
final_answer(len(read_aws(''sqs'', ''list_queues'')))
```', 'final_answer(len(read_aws(''sqs'', ''list_queues'')))', '', 0, 448, 16, NULL, 0.042);
INSERT INTO steps VALUES ('20261229-085249-444b8b', 1, '```python
final_answer(len(read_aws(''sqs'', ''list_queues'')))
```', 'final_answer(len(read_aws(''sqs'', ''list_queues'')))', '', 0, 998, 22, NULL, 0.092);
INSERT INTO steps VALUES ('20261229-085252-0cb9a8', 1, '```python
@tool
def cost_per_team(path: str) -> list[dict]:
    """Add up the costs of each team."""
    totals = {}
    for row in read_table(path):
        totals[row["team"]] = totals.get(row["team"], 0) + row["cost"]
    return [{"team": team, "cost": cost} for team, cost in totals.items()]

def test_adds_up():
    Path("a.csv").write_text("team,cost\na,1\na,2\n")
    assert cost_per_team("a.csv") == [{"team": "a", "cost": 3}]

final_answer(cost_per_team("costs.csv"))
```', '@tool
def cost_per_team(path: str) -> list[dict]:
    """Add up the costs of each team."""
    totals = {}
    for row in read_table(path):
        totals[row["team"]] = totals.get(row["team"], 0) + row["cost"]
    return [{"team": team, "cost": cost} for team, cost in totals.items()]

def test_adds_up():
    Path("a.csv").write_text("team,cost\na,1\na,2\n")
    assert cost_per_team("a.csv") == [{"team": "a", "cost": 3}]

final_answer(cost_per_team("costs.csv"))', 'The tool cost_per_team is loaded.', 0, 350, 121, NULL, 0.258);
INSERT INTO steps VALUES ('20261229-085254-7519b1', 1, '```python
@tool
def cost_per_team(path: str) -> list[dict]:
    """Add up the costs of each team."""
    totals = {}
    for row in read_table(path):
        totals[row["team"]] = totals.get(row["team"], 0) + row["cost"]
    return [{"team": team, "cost": cost} for team, cost in sorted(totals.items())]

def test_adds_up():
    Path("a.csv").write_text("team,cost\na,1\na,2\n")
    assert cost_per_team("a.csv") == [{"team": "a", "cost": 3}]

final_answer(cost_per_team("costs.csv"))
```', '@tool
def cost_per_team(path: str) -> list[dict]:
    """Add up the costs of each team."""
    totals = {}
    for row in read_table(path):
        totals[row["team"]] = totals.get(row["team"], 0) + row["cost"]
    return [{"team": team, "cost": cost} for team, cost in sorted(totals.items())]

def test_adds_up():
    Path("a.csv").write_text("team,cost\na,1\na,2\n")
    assert cost_per_team("a.csv") == [{"team": "a", "cost": 3}]

final_answer(cost_per_team("costs.csv"))', 'The tool cost_per_team is loaded.', 0, 395, 123, NULL, 0.267);
INSERT INTO steps VALUES ('20261229-085257-fa056f', 1, '```python
from sandbox.cost_per_team import cost_per_team

@tool
def total_cost(path: str) -> int:
    """Add up the costs of all teams."""
    return sum(row["cost"] for row in cost_per_team(path))

def test_adds_up():
    Path("a.csv").write_text("team,cost\na,1\nb,2\n")
    assert total_cost("a.csv") == 3

final_answer(total_cost("costs.csv"))
```', 'from sandbox.cost_per_team import cost_per_team

@tool
def total_cost(path: str) -> int:
    """Add up the costs of all teams."""
    return sum(row["cost"] for row in cost_per_team(path))

def test_adds_up():
    Path("a.csv").write_text("team,cost\na,1\nb,2\n")
    assert total_cost("a.csv") == 3

final_answer(total_cost("costs.csv"))', 'The tool total_cost is loaded.', 0, 369, 89, NULL, 0.241);
INSERT INTO steps VALUES ('20261229-085259-e659e1', 1, '```python
@tool
def count_words(path: str) -> int:
    """Count the words of a file."""
    return int(run_code("bash", "wc -w", load_string_from_file(path)).check()["stdout"])

def test_counts():
    Path("a.txt").write_text("a b")
    assert count_words("a.txt") == 2

final_answer(count_words("words.txt"))
```', '@tool
def count_words(path: str) -> int:
    """Count the words of a file."""
    return int(run_code("bash", "wc -w", load_string_from_file(path)).check()["stdout"])

def test_counts():
    Path("a.txt").write_text("a b")
    assert count_words("a.txt") == 2

final_answer(count_words("words.txt"))', 'The tool count_words is loaded.', 0, 585, 79, NULL, 0.215);
INSERT INTO steps VALUES ('20261229-085302-47ba89', 1, '```python
final_answer(requests.get(''http://127.0.0.1:37277/releases'').json())
```', 'final_answer(requests.get(''http://127.0.0.1:37277/releases'').json())', '', 0, 672, 21, NULL, 0.04);
INSERT INTO steps VALUES ('20261229-085304-f52ba2', 1, '```python
final_answer(sum(r[''downloads''] for r in requests.get(''http://127.0.0.1:37277/releases'').json()))
```', 'final_answer(sum(r[''downloads''] for r in requests.get(''http://127.0.0.1:37277/releases'').json()))', '', 0, 632, 28, NULL, 0.178);
INSERT INTO steps VALUES ('20261229-085306-b88055', 1, '```python
final_answer(len(read_aws(''sqs'', ''list_queues'')))
```', 'final_answer(len(read_aws(''sqs'', ''list_queues'')))', '', 0, 482, 16, NULL, 0.076);
INSERT INTO steps VALUES ('20261229-085309-bf132e', 1, '```python
final_answer(len(read_aws(''sqs'', ''list_queues'')))
```', 'final_answer(len(read_aws(''sqs'', ''list_queues'')))', '', 0, 603, 16, NULL, 0.506);
INSERT INTO steps VALUES ('20261229-085312-8a39df', 1, '```python
final_answer(len(read_aws(''sqs'', ''list_queues'')))
```', 'final_answer(len(read_aws(''sqs'', ''list_queues'')))', '', 0, 395, 16, NULL, 0.502);
INSERT INTO steps VALUES ('20261229-085314-f82b23', 1, '```python
final_answer(len(read_aws(''sqs'', ''list_queues'')))
```', 'final_answer(len(read_aws(''sqs'', ''list_queues'')))', '', 0, 687, 16, NULL, 0.517);
INSERT INTO steps VALUES ('20261229-085317-a3361d', 1, '', 'from sandbox.queue_names import queue_names
import boto3
final_answer(queue_names())', '', 0, 0, 0, 0.0, 0.669);
INSERT INTO steps VALUES ('20261229-085325-b4a7b4', 1, '```python
rows = read_table(''costs.csv'')
final_answer(rows)
```', 'rows = read_table(''costs.csv'')
final_answer(rows)', '', 0, 406, 16, NULL, 0.031);
INSERT INTO steps VALUES ('20261229-085328-27f9b0', 1, '```python
final_answer(len(rows))
```', 'final_answer(len(rows))', '', 0, 406, 10, NULL, 0.022);
INSERT INTO steps VALUES ('20261229-085330-bcbca9', 1, '```python
final_answer(max(row[''cost''] for row in read_table(''costs.csv'')))
```', 'final_answer(max(row[''cost''] for row in read_table(''costs.csv'')))', '', 0, 467, 20, NULL, 0.038);
INSERT INTO calls VALUES ('20261229-085231-c29ff2', 1, 'aws', 'sqs:ListQueues', '123456789012', 'us-east-1', '');
INSERT INTO calls VALUES ('20261229-085231-c29ff2', 1, 'aws', 'sts:GetCallerIdentity', '123456789012', 'us-east-1', '');
INSERT INTO calls VALUES ('20261229-085231-c29ff2', 1, 'aws', 'sqs:ListQueues', '123456789012', 'us-east-1', '');
INSERT INTO calls VALUES ('20261229-085234-bcffed', 1, 'aws', 'sns:ListTopics', '123456789012', 'us-east-1', '');
INSERT INTO calls VALUES ('20261229-085234-bcffed', 1, 'aws', 'sts:GetCallerIdentity', '123456789012', 'us-east-1', '');
INSERT INTO calls VALUES ('20261229-085234-bcffed', 1, 'aws', 'sns:ListTopics', '123456789012', 'us-east-1', '');
INSERT INTO calls VALUES ('20261229-085237-6c9187', 1, 'aws', 'sns:ListTopics', '123456789012', 'eu-west-1', '');
INSERT INTO calls VALUES ('20261229-085237-6c9187', 1, 'aws', 'sts:GetCallerIdentity', '123456789012', 'eu-west-1', '');
INSERT INTO calls VALUES ('20261229-085237-6c9187', 1, 'aws', 'sns:ListTopics', '123456789012', 'eu-west-1', '');
INSERT INTO calls VALUES ('20261229-085240-683468', 1, 'aws', 'sns:ListTopics', '123456789012', 'eu-west-1', '');
INSERT INTO calls VALUES ('20261229-085240-683468', 1, 'aws', 'sts:GetCallerIdentity', '123456789012', 'eu-west-1', '');
INSERT INTO calls VALUES ('20261229-085240-683468', 1, 'aws', 'sns:ListTopics', '123456789012', 'eu-west-1', '');
INSERT INTO calls VALUES ('20261229-085243-528900', 1, 'aws', 'sns:ListTopics', '123456789012', 'eu-west-1', '');
INSERT INTO calls VALUES ('20261229-085243-528900', 1, 'aws', 'sts:GetCallerIdentity', '123456789012', 'eu-west-1', '');
INSERT INTO calls VALUES ('20261229-085243-528900', 1, 'aws', 'sns:ListTopics', '123456789012', 'eu-west-1', '');
INSERT INTO calls VALUES ('20261229-085246-89dbf7', 1, 'aws', 'sqs:ListQueues', '123456789012', 'us-east-1', '');
INSERT INTO calls VALUES ('20261229-085246-89dbf7', 1, 'aws', 'sts:GetCallerIdentity', '123456789012', 'us-east-1', '');
INSERT INTO calls VALUES ('20261229-085246-89dbf7', 1, 'aws', 'sqs:ListQueues', '123456789012', 'us-east-1', '');
INSERT INTO calls VALUES ('20261229-085249-444b8b', 1, 'aws', 'sqs:ListQueues', '123456789012', 'us-east-1', '');
INSERT INTO calls VALUES ('20261229-085249-444b8b', 1, 'aws', 'sts:GetCallerIdentity', '123456789012', 'us-east-1', '');
INSERT INTO calls VALUES ('20261229-085249-444b8b', 1, 'aws', 'sqs:ListQueues', '123456789012', 'us-east-1', '');
INSERT INTO calls VALUES ('20261229-085302-47ba89', 1, 'http', 'GET http://127.0.0.1:37277/releases', '', '', '');
INSERT INTO calls VALUES ('20261229-085302-47ba89', 1, 'http', 'GET http://127.0.0.1:37277/releases', '', '', '');
INSERT INTO calls VALUES ('20261229-085304-f52ba2', 1, 'http', 'GET http://127.0.0.1:37277/releases', '', '', '');
INSERT INTO calls VALUES ('20261229-085306-b88055', 1, 'aws', 'sqs:ListQueues', '123456789012', 'us-east-1', '');
INSERT INTO calls VALUES ('20261229-085306-b88055', 1, 'aws', 'sts:GetCallerIdentity', '123456789012', 'us-east-1', '');
INSERT INTO calls VALUES ('20261229-085306-b88055', 1, 'aws', 'sqs:ListQueues', '123456789012', 'us-east-1', '');
INSERT INTO calls VALUES ('20261229-085309-bf132e', 1, 'aws', 'sqs:ListQueues', '123456789012', 'us-east-1', '');
INSERT INTO calls VALUES ('20261229-085309-bf132e', 1, 'aws', 'sts:GetCallerIdentity', '123456789012', 'us-east-1', '');
INSERT INTO calls VALUES ('20261229-085312-8a39df', 1, 'aws', 'sqs:ListQueues', '123456789012', 'us-east-1', '');
INSERT INTO calls VALUES ('20261229-085312-8a39df', 1, 'aws', 'sts:GetCallerIdentity', '123456789012', 'us-east-1', '');
INSERT INTO calls VALUES ('20261229-085314-f82b23', 1, 'aws', 'sqs:ListQueues', '123456789012', 'us-east-1', '');
INSERT INTO calls VALUES ('20261229-085314-f82b23', 1, 'aws', 'sts:GetCallerIdentity', '123456789012', 'us-east-1', '');
INSERT INTO calls VALUES ('20261229-085317-a3361d', 1, 'aws', 'sqs:ListQueues', '123456789012', 'us-east-1', '');
INSERT INTO evals VALUES ('20261229-085318-f438e4', 'tasks.jsonl', '826d1a11365fc3325f335d76ae822413e3d552dc49060d717dbee0100f7deccb', 'single', 'openai/scripted', '{"agent_steps": 10, "candidates": 3, "deadline": 3600.0, "eval_timeout": 20.0, "generations": 5, "max_cost": 5.0, "max_tokens": null, "memory": 512, "timeout": 30.0, "token_budget": 2000000}', 2, 3.00572564899999861154e+00);
INSERT INTO eval_tasks VALUES ('20261229-085318-f438e4', '1', 1, 'openai/scripted', 1, 130, 11, NULL, 2.3, 'def f(n):
    return 2 * n
', '');
INSERT INTO eval_tasks VALUES ('20261229-085318-f438e4', '2', 0, 'openai/scripted', 1, 130, 10, NULL, 0.7, 'def f(n):
    return 2
', 'failed: assert f(7) == 14
It gave 2');
INSERT INTO asks VALUES ('20261229-085231-c29ff2', '/var/tmp/pinned-release/project', '{"system_prompt": "aws", "style": "code"}', '');
INSERT INTO asks VALUES ('20261229-085234-bcffed', '/var/tmp/pinned-release/project', '{"system_prompt": "aws", "style": "code"}', '');
INSERT INTO asks VALUES ('20261229-085237-6c9187', '/var/tmp/pinned-release/project', '{"system_prompt": "aws", "region": ["eu-west-1"], "style": "code"}', '');
INSERT INTO asks VALUES ('20261229-085240-683468', '/var/tmp/pinned-release/project', '{"system_prompt": "aws", "profile": ["europe"], "style": "code"}', '');
INSERT INTO asks VALUES ('20261229-085243-528900', '/var/tmp/pinned-release/project', '{"system_prompt": "aws", "style": "code"}', '');
INSERT INTO asks VALUES ('20261229-085246-89dbf7', '/var/tmp/pinned-release/project', '{"system_prompt": "aws", "style": "code"}', '');
INSERT INTO asks VALUES ('20261229-085249-444b8b', '/var/tmp/pinned-release/project', '{"system_prompt": "aws", "style": "tools"}', '');
INSERT INTO asks VALUES ('20261229-085252-0cb9a8', '/var/tmp/pinned-release/project', '{"system_prompt": "generic", "style": "code"}', '');
INSERT INTO asks VALUES ('20261229-085254-7519b1', '/var/tmp/pinned-release/project', '{"system_prompt": "generic", "style": "code"}', '');
INSERT INTO asks VALUES ('20261229-085257-fa056f', '/var/tmp/pinned-release/project', '{"system_prompt": "billing", "style": "code"}', '');
INSERT INTO asks VALUES ('20261229-085259-e659e1', '/var/tmp/pinned-release/project', '{"system_prompt": "coder", "style": "code"}', '');
INSERT INTO asks VALUES ('20261229-085302-47ba89', '/var/tmp/pinned-release/project', '{"system_prompt": "web", "style": "code"}', '');
INSERT INTO asks VALUES ('20261229-085304-f52ba2', '/var/tmp/pinned-release/project', '{"system_prompt": "web", "style": "code"}', '');
INSERT INTO asks VALUES ('20261229-085306-b88055', '/var/tmp/pinned-release/project', '{"system_prompt": "aws", "style": "code"}', '');
INSERT INTO asks VALUES ('20261229-085309-bf132e', '/var/tmp/pinned-release/project', '{"system_prompt": "coder", "style": "code"}', '');
INSERT INTO asks VALUES ('20261229-085312-8a39df', '/var/tmp/pinned-release/project', '{"system_prompt": "generic", "style": "code"}', '');
INSERT INTO asks VALUES ('20261229-085314-f82b23', '/var/tmp/pinned-release/project', '{"system_prompt": "web", "style": "code"}', '');
INSERT INTO asks VALUES ('20261229-085317-a3361d', '/var/tmp/pinned-release/project', '{"system_prompt": "aws.md", "style": "code"}', '');
INSERT INTO asks VALUES ('20261229-085325-b4a7b4', '/var/tmp/pinned-release/project', '{"system_prompt": "generic", "style": "code"}', '');
INSERT INTO asks VALUES ('20261229-085328-27f9b0', '/var/tmp/pinned-release/project', '{"system_prompt": "generic", "style": "code"}', '20261229-085325-b4a7b4');
INSERT INTO asks VALUES ('20261229-085330-bcbca9', '/var/tmp/pinned-release/project', '{"system_prompt": "generic", "style": "code"}', '20261229-085328-27f9b0');
COMMIT;
