"""Real PostgreSQL and MariaDB servers on loopback, from Debian's packages, for tests and benchmarks.

Each has the database `shop`, whose user may do anything: whatever is refused is refused by the product.
"""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

PROGRAMS = {"postgresql": ["pg_ctlcluster"], "mariadb": ["mariadb-install-db", "my_print_defaults"]}
"""What to `require` for each."""
PASSWORD = "canary/p@ss:w0rd%é"

_START_SECONDS = 120


@dataclass(frozen=True)
class Server:
    name: str
    port: int
    connect: Callable

    @property
    def url(self):
        return f"{self.name}://analyst:{quote(PASSWORD, safe='')}@127.0.0.1:{self.port}/shop"

    def run(self, *statements):
        """Past the product. Gives the rows of the last one."""
        with closing(self.connect()) as connection, connection.cursor() as cursor:
            for statement in statements:
                cursor.execute(statement)
            return [tuple(row) for row in cursor.fetchall()] if cursor.description else []


@contextmanager
def postgresql():
    import psycopg

    programs = max(Path("/usr/lib/postgresql").glob("*/bin/initdb")).parent
    with tempfile.TemporaryDirectory(prefix="postgresql-") as folder:
        how = {"cwd": folder, "env": {"LC_ALL": "C.UTF-8", "TZ": "UTC"}}
        Path(folder, "password").write_text(PASSWORD)
        if os.geteuid() == 0:  # it refuses to run as root
            how["user"] = "nobody"
            for path in (folder, Path(folder, "password")):
                shutil.chown(path, "nobody")
        login = ["--username=analyst", "--pwfile=password", "--auth=md5"]
        subprocess.run([programs / "initdb", "--no-sync", *login, "data"], check=True, capture_output=True, **how)
        port = _free_port()

        def connect(name="shop"):
            return psycopg.connect(
                host="127.0.0.1", port=port, user="analyst", password=PASSWORD, dbname=name, autocommit=True
            )

        command = [programs / "postgres", "-D", "data", "-F", "-h", "127.0.0.1", "-p", str(port), "-k", ""]
        with _serving(command, how, signal.SIGQUIT, lambda: connect("postgres"), psycopg.OperationalError) as first:
            first.execute("CREATE DATABASE shop")
            yield Server("postgresql", port, connect)


@contextmanager
def mariadb():
    import pymysql

    with tempfile.TemporaryDirectory(prefix="mariadb-") as folder:
        how = {"cwd": folder, "env": {"PATH": f"{os.environ['PATH']}:/usr/sbin", "TZ": "UTC"}}
        settings = ["--no-defaults", f"--datadir={folder}/data", "--innodb-log-file-size=8M", "--skip-name-resolve"]
        settings += ["--innodb-flush-method=nosync", "--debug-no-sync", *["--user=root"] * (os.geteuid() == 0)]
        subprocess.run(["mariadb-install-db", *settings, "--skip-test-db"], check=True, capture_output=True, **how)
        Path(folder, "start.sql").write_text(
            "SET NAMES utf8mb4;\nCREATE DATABASE shop CHARACTER SET utf8mb4;\n"
            f"GRANT ALL ON *.* TO analyst@'127.0.0.1' IDENTIFIED BY '{PASSWORD}';\n"
        )
        port = _free_port()

        def connect():
            login = {"user": "analyst", "password": PASSWORD.encode(), "ssl_disabled": True}
            return pymysql.connect(host="127.0.0.1", port=port, database="shop", autocommit=True, **login)

        place = ["--bind-address=127.0.0.1", f"--port={port}", f"--socket={folder}/socket"]
        command = ["mariadbd", *settings, *place, f"--init-file={folder}/start.sql"]
        with _serving(command, how, signal.SIGKILL, connect, pymysql.OperationalError):
            yield Server("mariadb", port, connect)


@contextmanager
def _serving(command, how, stop, connect, not_ready):
    """Gives the first connection."""
    log, deadline = Path(how["cwd"], "log"), time.monotonic() + _START_SECONDS
    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output, **how) as process:
        try:
            while True:
                try:
                    connection = connect()
                    break
                except not_ready as error:
                    if process.poll() is not None or time.monotonic() > deadline:
                        raise RuntimeError(f"The server did not start:\n{log.read_text()}") from error
                    time.sleep(0.1)
            with closing(connection):
                yield connection
        finally:
            process.send_signal(stop)


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as held:
        return held.getsockname()[1]
