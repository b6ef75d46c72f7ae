"""A release's files as they are kept here, and the world that its recipes read.

A folder such as `0.1.0/` holds `home/` (a data folder and a working folder, with each database as SQL text),
`recipes.json` (how each recipe was asked for, and its answer) and `surface.txt`. `pin.py` writes it. Never edit it.
"""

import hashlib
import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path

import boto3
import httpx
import pexpect

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/recipes.json"))
HOME = Path("/var/tmp/pinned-release")
"""Where every release is run to be pinned, so that its files name no folder of anyone's machine."""
COMMAND = [sys.executable, "-m", "auto_tool_agent"]


def build_world(moto_url, site, config):
    """Fills an empty account and site, and gives the variables that lead to them."""
    for region, queues in {"us-east-1": ["orders", "mail"], "eu-west-1": ["invoices"]}.items():
        session = boto3.Session("testing", "testing", region_name=region)
        for queue in queues:
            session.client("sqs", endpoint_url=moto_url).create_queue(QueueName=queue)
        session.client("sns", endpoint_url=moto_url).create_topic(Name=f"alerts-{region}")
    site.pages["/releases"] = [{"name": "first", "downloads": 12}, {"name": "second", "downloads": 30}]
    # AWS_ENDPOINT_URL is part of a recipe's id and the port varies, so the endpoint goes in a file, which is not.
    keys = f"endpoint_url = {moto_url}\naws_access_key_id = testing\naws_secret_access_key = testing\n"
    config.write_text(f"[default]\nregion = us-east-1\n{keys}[profile europe]\nregion = eu-west-1\n{keys}")
    return {"AWS_CONFIG_FILE": str(config), "HTTPS_PROXY": site.url}  # a call that misses moto ends at the site


@contextmanager
def web_page():
    """A client of `auto_tool_agent web`."""
    with subprocess.Popen([*COMMAND, "web", "--port", "0"], stdout=subprocess.PIPE, text=True) as server:
        try:
            url = httpx.URL(server.stdout.readline().strip())
            token = {"Authorization": f"Bearer {url.params['token']}"}
            with httpx.Client(base_url=url.join("/"), headers=token, follow_redirects=True, timeout=60) as client:
                yield client
        finally:
            server.terminate()


def chat(lines, *options):
    """Types the lines into `auto_tool_agent chat`, and gives what it showed."""
    variables = {**os.environ, "TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"}
    program, *words = [*COMMAND, "chat", *options]
    with pexpect.spawn(program, words, env=variables, encoding="utf-8", timeout=120, dimensions=(40, 200)) as screen:
        shown = ""
        for line in [*lines, "/exit"]:
            screen.expect_exact("\x1b[?2004h")  # each prompt turns bracketed paste on
            shown += screen.before
            screen.send(f"{line}\r")
        screen.expect(pexpect.EOF)
    return shown


def dump(path):
    """SQL that makes the same database again. `iterdump` cannot restore a full-text index before Python 3.13."""
    with closing(sqlite3.connect(path)) as database:
        kinds = dict(database.execute("SELECT name, type FROM pragma_table_list"))
        schema = database.execute("SELECT name, sql FROM sqlite_schema WHERE sql NOT NULL ORDER BY rowid").fetchall()
        implied = {"sqlite_sequence", *(name for name, kind in kinds.items() if kind == "shadow")}
        pragmas = ("journal_mode", "user_version")
        lines = [f"PRAGMA {name} = {database.execute(f'PRAGMA {name}').fetchone()[0]}" for name in pragmas]
        lines += ["BEGIN", *(sql for name, sql in schema if name not in implied)]
        for table in (name for name, _ in schema if kinds.get(name) in ("table", "shadow")):
            columns = database.execute("SELECT name FROM pragma_table_info(?)", [table]).fetchall()
            values = ", ".join(f'quote("{name}")' for (name,) in columns)
            lines += [f"DELETE FROM {table}"] if table in implied else []
            rows = database.execute(f"SELECT {values} FROM {table}")
            lines += [f"INSERT INTO {table} VALUES ({', '.join(row)})" for row in rows]
    return "".join(f"{line};\n" for line in [*lines, "COMMIT"])


def load(sql, path):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(sql)


def recipe_id(recipe):
    """The id that release 0.1.0 gives. It is written out here so that it cannot change with the product."""
    setting = [recipe["request"].split(), recipe["prompt"], recipe["profiles"], recipe["regions"]]
    setting.append(sorted(recipe["variables"].items()))
    return hashlib.sha256(json.dumps([json.dumps(setting), recipe["folder"]]).encode()).hexdigest()[:16]


def restore(release, home, host):
    """Makes in `home` what the release would have written there, with its site at `host`. Gives the recipes.

    The id of a recipe that names the folder or the site is computed again, by the release's own rule and from the
    release's own prompt. Every other id stays as it was written.
    """
    pinned = (release / "recipes.json").read_text()
    old_host, old_recipes = json.loads(pinned)["host"], json.loads(pinned)["recipes"]

    def moved(text):
        return text.replace(str(HOME), str(home)).replace(old_host, host)

    recipes = json.loads(moved(pinned))["recipes"]
    shutil.copytree(release / "home", home)
    for path in home.rglob("*.db.sql"):
        sql = moved(path.read_text())
        for name, recipe in recipes.items():
            sql = sql.replace(recipe_id(old_recipes[name]), recipe_id(recipe))
        load(sql, path.with_suffix(""))
        path.unlink()
    return recipes
