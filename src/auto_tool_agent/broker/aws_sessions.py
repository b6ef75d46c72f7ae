"""The user's AWS identities, as botocore sessions on the host, and the scope that a run asked for."""

import threading
from typing import Any

import botocore.session
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from botocore.parsers import ResponseParserError

from auto_tool_agent.core.environment import Environment
from auto_tool_agent.core.settings import Settings
from auto_tool_agent.guest.wire import CallFailed

_CONFIG = Config(retries={"mode": "standard"}, connect_timeout=10, max_pool_connections=32)


class Sessions:
    """The jail calls the run's first profile "default", whatever its name."""

    def __init__(self, settings: Settings, environment: Environment) -> None:
        self._settings, self._environment = settings, environment
        self._lock = threading.RLock()  # botocore's sessions are not safe to share between threads; its clients are
        self._sessions: dict[str, Any] = {}
        self._clients: dict[tuple[str, str, str], Any] = {}
        self._accounts: dict[str, str] = {}

    def scope(self) -> dict[str, Any]:
        """The default region of each profile that the jail may name, and the pairs that make up SCOPES."""
        profiles = self._settings.profile or ("default",)
        regions = self._settings.region
        return {
            "profiles": {profile: self._region(profile) for profile in ("default", *profiles)},
            "scopes": [[profile, region] for profile in profiles for region in regions or [self._region(profile)]],
        }

    def client(self, profile: str, service: str, region: str) -> Any:
        with self._lock:
            if (key := (profile, service, region)) not in self._clients:
                endpoint = None if "AWS_ENDPOINT_URL" in self._environment.process else self._get("AWS_ENDPOINT_URL")
                session = self._session(profile)
                self._clients[key] = session.create_client(service, region, endpoint_url=endpoint, config=_CONFIG)
            return self._clients[key]

    def account(self, profile: str) -> str:
        with self._lock:
            if profile not in self._accounts:
                try:
                    identity = self.client(profile, "sts", self._region(profile)).get_caller_identity()
                except (BotoCoreError, ClientError, ResponseParserError):  # stores that only imitate S3 have no STS
                    identity = {"Account": "unknown"}
                self._accounts[profile] = identity["Account"]
            return self._accounts[profile]

    def real_name(self, profile: str) -> str | None:
        if profile in self._settings.profile:
            return profile
        if profile != "default":
            raise CallFailed("refused", f'The AWS profile "{profile}" is not in scope. Add: --profile {profile}')
        if self._settings.profile:
            return self._settings.profile[0]
        # Keys in the environment come before a profile that a variable names, as in the AWS CLI.
        return None if "AWS_ACCESS_KEY_ID" in self._environment.process else self._get("AWS_PROFILE")

    def _region(self, profile: str) -> str:
        chosen = self._settings.region[0] if self._settings.region else self._get("AWS_REGION")
        configured = self._get("AWS_DEFAULT_REGION") or self._session(profile).get_config_variable("region")
        return chosen or configured or "us-east-1"

    def _session(self, profile: str) -> Any:
        with self._lock:
            if profile not in self._sessions:
                session = botocore.session.Session(profile=self.real_name(profile))
                self._sessions[profile] = self._with_file_keys(session)
            return self._sessions[profile]

    def _with_file_keys(self, session: Any) -> Any:
        """botocore sees the process's variables by itself, but not those of a `.env` file."""
        environment = self._environment
        if environment.is_from_working_file("AWS_ENDPOINT_URL"):
            keys = environment.working_file
            if "AWS_ACCESS_KEY_ID" not in keys:
                remedy = "Put AWS keys in that file, or set AWS_ENDPOINT_URL in your environment."
                raise CallFailed("login", f"The working folder's .env names an AWS endpoint but no keys. {remedy}")
        elif self._settings.profile or environment.process.keys() & {"AWS_ACCESS_KEY_ID", "AWS_PROFILE"}:
            return session
        else:
            keys = (
                environment.working_file if "AWS_ACCESS_KEY_ID" in environment.working_file else environment.data_file
            )
        if "AWS_ACCESS_KEY_ID" in keys:
            secret, token = keys.get("AWS_SECRET_ACCESS_KEY", ""), keys.get("AWS_SESSION_TOKEN")
            session.set_credentials(keys["AWS_ACCESS_KEY_ID"], secret, token)
        return session

    def _get(self, name: str) -> str | None:
        return self._environment.get(name)
