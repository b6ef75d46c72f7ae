"""The providers of models, the variables that set each one up, and which keys an endpoint may be sent."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from ipaddress import ip_address
from urllib.parse import urlsplit

from auto_tool_agent.core.environment import Environment
from auto_tool_agent.core.errors import UsageError, did_you_mean
from auto_tool_agent.models.catalog import read_litellm_file

NO_KEY = "none"
"""Sent to a server that has no key, since a client library that is given none looks for the user's."""


@dataclass(frozen=True)
class Provider:
    """In each list of variables, the first is the one that messages name."""

    name: str
    key_variables: tuple[str, ...]
    endpoint_variables: tuple[str, ...] = ()
    model_variables: tuple[str, ...] = ()
    default_model: str | None = None
    needs_key: bool = True
    sends_only_its_key: bool = True
    """False where the client may add credentials that it finds by itself, such as a cloud login."""


OPENAI = Provider(
    "openai", ("OPENAI_API_KEY",), ("OPENAI_BASE_URL", "OPENAI_API_BASE"), ("OPENAI_MODEL_NAME",), "gpt-6.2-sol"
)
AZURE = Provider(
    "azure",
    ("AZURE_OPENAI_API_KEY", "AZURE_API_KEY"),
    ("AZURE_OPENAI_ENDPOINT", "AZURE_API_BASE"),
    ("AZURE_OPENAI_DEPLOYMENT", "AZURE_OPENAI_DEPLOYMENT_NAME"),
)
ANTHROPIC = Provider(
    "anthropic", ("ANTHROPIC_API_KEY",), ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_BASE"), default_model="claude-sonnet-5-5"
)
GEMINI = Provider(
    "gemini", ("GOOGLE_API_KEY", "GEMINI_API_KEY"), ("GEMINI_API_BASE",), default_model="gemini-3.8-flash"
)
GROQ = Provider("groq", ("GROQ_API_KEY",), ("GROQ_API_BASE",), default_model="openai/gpt-oss-120b")
# Not AWS_ENDPOINT_URL: that points written code at a mock, which serves no model.
BEDROCK = Provider(
    "bedrock",
    ("AWS_BEARER_TOKEN_BEDROCK",),
    ("AWS_ENDPOINT_URL_BEDROCK_RUNTIME", "AWS_BEDROCK_RUNTIME_ENDPOINT"),
    default_model="global.anthropic.claude-sonnet-5-5",
    needs_key=False,
    sends_only_its_key=False,
)

CHOSEN_BY_KEY = (OPENAI, AZURE, ANTHROPIC, GEMINI, GROQ)
"""In order of preference."""

LISTED = (
    *CHOSEN_BY_KEY,
    BEDROCK,
    Provider("perplexity", ("PPLX_API_KEY", "PERPLEXITYAI_API_KEY"), ("PERPLEXITY_API_BASE",), default_model="sonar"),
    Provider("huggingface", ("HF_TOKEN", "HUGGINGFACE_API_KEY"), ("HF_API_BASE",)),
    Provider("ollama", ("OLLAMA_API_KEY",), ("OLLAMA_API_BASE",), needs_key=False),
    Provider("ollama_chat", ("OLLAMA_API_KEY",), ("OLLAMA_API_BASE",), needs_key=False),
    Provider("vertex_ai", (), needs_key=False, sends_only_its_key=False),
    Provider("sagemaker", (), needs_key=False, sends_only_its_key=False),
)
_BY_NAME = {provider.name: provider for provider in LISTED}


def find_provider(name: str) -> Provider:
    """A listed provider, or any other of litellm's with variables named by its convention."""
    if name in _BY_NAME:
        return _BY_NAME[name]
    known = json.loads(read_litellm_file("provider_endpoints_support_backup.json"))["providers"]
    if name not in known:
        raise UsageError(
            f'No model provider "{name}".{did_you_mean(name, ["local", *known])} '
            f"Name a model as PROVIDER/NAME, such as openai/{OPENAI.default_model}, or use local. "
            "For a provider of LangChain's, write PROVIDER:NAME."
        )
    return _by_convention(name)


def langchain_provider(name: str) -> Provider:
    """Its integration may find credentials by itself, and is the one to say whether it needs any."""
    name = name.replace("-", "_").lower()  # as LangChain reads it
    return replace(_BY_NAME.get(name) or _by_convention(name), needs_key=False, sends_only_its_key=False)


def _by_convention(name: str) -> Provider:
    prefix = name.upper().replace("-", "_")
    keys = f"{prefix}_API_KEY", f"{prefix.replace('_', '')}_API_KEY"
    return Provider(name, keys, (f"{prefix}_API_BASE",), sends_only_its_key=False)


def first_set(environment: Environment, variables: Sequence[str]) -> str | None:
    """Which of these names for one setting holds it. The source decides first, and then their order."""
    sources = environment.process, environment.working_file, environment.data_file, environment.in_keyring
    return next((variable for source in sources for variable in variables if variable in source), None)


def setting(environment: Environment, variables: Sequence[str]) -> str | None:
    """The value of a setting that has several names."""
    variable = first_set(environment, variables)
    return (environment.get(variable) or "").strip() if variable else None


def trusted_with(environment: Environment, endpoint_variable: str | None) -> Environment:
    """The part of the environment whose keys may be sent to that endpoint."""
    if endpoint_variable and environment.is_from_working_file(endpoint_variable):
        return Environment(working_file=environment.keys_for(endpoint_variable))
    return environment


def check_url(variable: str, value: str) -> str:
    """The variable's value as a base URL, with no slash at its end."""
    url = value.strip().rstrip("/")
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and url.isprintable()
    except ValueError:
        valid = False
    if not valid:
        raise UsageError(f"{variable} is not a URL. Write it like http://localhost:8080/v1 or https://HOST/v1.")
    return url


def without_secrets(url: str) -> str:
    """Leaves out the user, the password and the query, any of which may be a key."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def is_openai(url: str) -> bool:
    """OpenAI's own API, in any region."""
    return f".{urlsplit(url).hostname}".endswith(".api.openai.com")
