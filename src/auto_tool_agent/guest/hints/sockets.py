"""The hint for code that wants a socket. A driver's own words, such as "connection is bad", blame the server."""

import traceback
from collections.abc import Iterator

NO_SOCKETS = (
    "The jail has no sockets, so no database driver or other network client can connect. "
    'For a database that the user gave with --database VARIABLE, use sql(query, params, db="VARIABLE"). '
    "Else use boto3, requests, urllib.request or httpx, or read an exported file. If none will do, give_up(reason)."
)

# Where a socket is refused: by the kernel as it is made, or by `guest.web` as it connects.
_REFUSE = {"socket.__init__", "_adapt_socket.<locals>.refuse"}
# Those that connect in C or swallow our refusal, and those that a model would otherwise go on to install.
_DRIVERS = """
    MySQLdb asyncpg cassandra grpc kafka ldap3 mariadb mysql oracledb paramiko pg8000 pika psycopg psycopg2
    psycopg_binary pymongo pymssql pymysql pyodbc redis redshift_connector valkey
"""


def wants_a_socket(error: BaseException) -> bool:
    """Libraries wrap the error that they met, so its causes count too."""
    drivers = set(_DRIVERS.split())
    for one in _with_causes(error):
        places = [frame.f_code.co_qualname for frame, _ in traceback.walk_tb(one.__traceback__)]
        home = one.name if isinstance(one, ModuleNotFoundError) else type(one).__module__
        was_refused = isinstance(one, OSError) and not _REFUSE.isdisjoint(places[-1:])
        if was_refused or str(home).partition(".")[0] in drivers:
            return True
    return False


def _with_causes(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while error and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__
