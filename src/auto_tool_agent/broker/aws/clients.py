"""botocore's clients, shared among accounts. A client holds no credentials: each call brings its own."""

import re
import threading
from collections.abc import Callable, Hashable, Mapping
from contextvars import ContextVar
from types import SimpleNamespace
from typing import Any

from botocore import xform_name
from botocore.config import Config
from botocore.credentials import Credentials
from botocore.model import OperationModel
from botocore.session import Session

from auto_tool_agent.broker.aws.waiting import Once
from auto_tool_agent.tools.aws.layout import loader

# The policy reads parameters by their declared names and types, so a profile may not turn validation off.
CONFIG = Config(retries={"mode": "standard"}, connect_timeout=10, max_pool_connections=32, parameter_validation=True)

_SAYS_ONLY_WHO = re.compile(
    r"(aws|sso|role|source|credential|web_identity|login|mfa|external|duration|cli)_\w+|region|output"
)
_DIRECTORY_BUCKET = re.compile(r"--xa?-s3$")
_caller: ContextVar[Credentials] = ContextVar("caller")
"""It has no default, so a request outside `Clients.call` fails and is never signed as somebody else."""


class _CallersCredentials:
    """Stands for the credentials of whichever call this thread is making."""

    method = "caller"

    def get_frozen_credentials(self) -> Any:
        return _caller.get().get_frozen_credentials()

    def get_deferred_property(self, name: str) -> Callable[[], Any]:
        """botocore asks this for the account's id, which is part of DynamoDB's endpoints."""
        return lambda: getattr(_caller.get(), name, None)


class SharedSession(Session):  # type: ignore[misc]
    """A profile's settings. Any thread may make clients of it, and doing so logs nobody in."""

    def __init__(self, profile: str | None) -> None:
        super().__init__(profile=profile)
        self._making = threading.RLock()
        self.register_component("data_loader", loader())  # else each profile parses every API anew
        self.register_component("credential_provider", SimpleNamespace(load_credentials=_CallersCredentials))

    def create_client(self, *arguments: Any, **options: Any) -> Any:
        with self._making:
            return super().create_client(*arguments, **options)


class Clients:
    """One for each service and region, among all profiles whose settings differ only in who logs in."""

    def __init__(self, endpoint: str | None, config: Config) -> None:
        self._endpoint, self._config, self._made = endpoint, config, Once()

    def call(
        self,
        session: SharedSession,
        credentials: Credentials,
        operation: OperationModel,
        region: str,
        params: Mapping[str, Any],
    ) -> dict[str, Any]:
        service = operation.service_model.service_name
        sharers = credentials if _remembers_its_caller(operation, params) else _settings(session)
        client = self._made.get(
            (sharers, service, region),
            lambda: session.create_client(service, region, endpoint_url=self._endpoint, config=self._config),
        )
        token = _caller.set(credentials)
        try:
            return dict(getattr(client, xform_name(operation.name))(**params))
        finally:
            _caller.reset(token)


def _settings(session: SharedSession) -> Hashable:
    settings = session.get_scoped_config().items()
    return frozenset((name, repr(value)) for name, value in settings if not _SAYS_ONLY_WHO.fullmatch(name))


def _remembers_its_caller(operation: OperationModel, params: Mapping[str, Any]) -> bool:
    """A client keeps the endpoints that it discovers, a profile's bearer token, and a directory bucket's keys."""
    service = operation.service_model
    return bool(
        service.endpoint_discovery_required
        or service.signature_version == "bearer"
        or _DIRECTORY_BUCKET.search(str(params.get("Bucket", "")))
    )
