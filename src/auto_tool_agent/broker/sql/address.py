"""A database's URL, taken apart. No error quotes any of it, since in a malformed one any part may be the password."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from auto_tool_agent.core.environment import Environment
from auto_tool_agent.core.errors import UsageError

Engine = Literal["postgres", "mysql"]

_ENGINES: dict[str, Engine] = {"postgres": "postgres", "postgresql": "postgres", "mysql": "mysql", "mariadb": "mysql"}
_IN_ANY_URL = "host port user password dbname connect_timeout sslmode sslrootcert sslcert sslkey"
_SETTINGS = {
    "postgres": f"{_IN_ANY_URL} options application_name channel_binding gssencmode target_session_attrs".split(),
    "mysql": f"{_IN_ANY_URL} unix_socket charset".split(),
}
_MYSQL_SPELLINGS = {"ssl_mode": "sslmode", "ssl_ca": "sslrootcert", "ssl_cert": "sslcert", "ssl_key": "sslkey"}
_PLACE = ("host", "port", "unix_socket", "dbname", "user", "options")
_PLACE_FOR_LIBPQ = ("PGHOST", "PGHOSTADDR", "PGPORT", "PGDATABASE", "PGUSER", "PGSERVICE", "PGOPTIONS")


@dataclass(frozen=True)
class Address:
    variable: str
    engine: Engine
    settings: Mapping[str, str] = field(repr=False)
    """By libpq's names, for either engine."""
    is_from_working_file: bool = False

    @classmethod
    def of(cls, variable: str, environment: Environment) -> "Address":
        if not (url := environment.get_named(variable)):
            shown = variable if variable.isupper() else "The variable"
            raise UsageError(
                f"{shown} of --database is not set. Export it, or put it in .env, as a URL such as "
                "postgresql://user:password@host/name."
            )
        try:
            engine, settings = _parse(url.strip())
        except (ValueError, KeyError):
            raise UsageError(
                f"{variable} does not hold a URL of the form postgresql://user:password@host:port/name, or the same "
                "with mysql://. In a password, write @ as %40, / as %2F, ? as %3F and # as %23. "
                "A SQLite file needs no --database: name it in the request."
            ) from None
        if settings.keys() - _SETTINGS[engine]:
            raise UsageError(f"The URL in {variable} has an unknown setting. Use only: {', '.join(_SETTINGS[engine])}.")
        return cls(variable, engine, settings, environment.is_named_in_working_file(variable))

    @property
    def place(self) -> list[object]:
        """All that decides which data it reads. A new password changes nothing."""
        defaults = [os.environ.get(name) or None for name in _PLACE_FOR_LIBPQ if self.engine == "postgres"]
        return [self.variable, self.engine, *map(self.settings.get, _PLACE), *defaults]

    def without_password(self, text: str) -> str:
        password = self.settings.get("password")
        return text.replace(quote(password, safe=""), "***").replace(password, "***") if password else text


def _parse(url: str) -> tuple[Engine, dict[str, str]]:
    parts = urlsplit(url)
    if "://" not in url or "#" in url or "@" in parts.path + parts.query:  # a password has run into the rest
        raise ValueError
    engine = _ENGINES[parts.scheme.partition("+")[0]]  # SQLAlchemy's URLs name a driver
    given = {
        "user": parts.username,
        "password": parts.password,
        "host": parts.hostname,
        "port": parts.port and str(parts.port),
        "dbname": parts.path[1:],
    }
    settings = {name: unquote(value, errors="strict") for name, value in given.items() if value}
    for name, value in parse_qsl(parts.query.replace("+", "%2B"), strict_parsing=True):
        settings[_MYSQL_SPELLINGS.get(name.replace("-", "_"), name)] = value
    if not all(settings.get(name, "0").isdecimal() for name in ("port", "connect_timeout")):
        raise ValueError
    return engine, settings
