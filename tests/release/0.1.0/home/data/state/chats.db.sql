PRAGMA journal_mode = wal;
PRAGMA user_version = 1;
BEGIN;
CREATE TABLE chats (
        name TEXT PRIMARY KEY,
        saved TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ')),
        messages TEXT NOT NULL
    );
INSERT INTO chats VALUES ('first look', '2026-12-29T08:53:27Z', '[{"role": "user", "text": "show costs.csv", "results": "", "kept": false, "run_id": "20261229-085325-b4a7b4"}, {"role": "assistant", "text": "```python\nrows = read_table(''costs.csv'')\nfinal_answer(rows)\n```", "results": "The answer is a list of 3:\n{\"team\":\"web\",\"cost\":10}\n{\"team\":\"data\",\"cost\":25}\n{\"team\":\"web\",\"cost\":5}", "kept": false, "run_id": "20261229-085325-b4a7b4"}]');
INSERT INTO chats VALUES ('costs', '2026-12-29T08:53:28Z', '[{"role": "user", "text": "show costs.csv", "results": "", "kept": false, "run_id": "20261229-085325-b4a7b4"}, {"role": "assistant", "text": "```python\nrows = read_table(''costs.csv'')\nfinal_answer(rows)\n```", "results": "The answer is a list of 3:\n{\"team\":\"web\",\"cost\":10}\n{\"team\":\"data\",\"cost\":25}\n{\"team\":\"web\",\"cost\":5}", "kept": false, "run_id": "20261229-085325-b4a7b4"}, {"role": "user", "text": "how many rows is that?", "results": "", "kept": false, "run_id": "20261229-085328-27f9b0"}, {"role": "assistant", "text": "```python\nfinal_answer(len(rows))\n```", "results": "The answer is:\n3", "kept": true, "run_id": "20261229-085328-27f9b0"}]');
COMMIT;
