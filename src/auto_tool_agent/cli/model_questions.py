"""The wizard's questions about the model, its endpoint and its key. Nothing here writes."""

from dataclasses import dataclass, field, replace

from auto_tool_agent.cli.questions import ask_choice, ask_text, say
from auto_tool_agent.core.environment import Environment
from auto_tool_agent.core.errors import UsageError
from auto_tool_agent.models.local import pending_download
from auto_tool_agent.models.providers import AZURE, CHOSEN_BY_KEY, OPENAI, Provider, find_provider, first_set, setting
from auto_tool_agent.models.urls import check_url, is_loopback, without_secrets

_HOSTED = {
    "openai": "OpenAI",
    "anthropic": "Anthropic",
    "gemini": "Google Gemini",
    "groq": "Groq",
    "azure": "Azure OpenAI",
    "bedrock": "Amazon Bedrock, with your AWS login",
    "server": "an OpenAI-compatible server, such as Ollama or vLLM",
}
_EMBEDDED = {"local": "the embedded model, on this machine", "local/small": "a smaller and weaker one"}


@dataclass(frozen=True)
class ModelAnswers:
    model: str
    provider: Provider | None = None
    """None for the embedded model."""
    endpoints: dict[str, str | None] = field(default_factory=dict, repr=False)
    key: str | None = field(default=None, repr=False)
    """None leaves the stored one alone, and an empty one removes it."""


def ask_about_model(environment: Environment) -> ModelAnswers:
    # What is accepted here is trusted with the user's key, so no default comes from a working folder.
    own = replace(environment, working_file={})
    choices = _HOSTED | {name: f"{text}: {_download(name)}" for name, text in _EMBEDDED.items()}
    present, present_name = _present(own)
    kind = ask_choice("Which model should answer?", choices, present, lambda k: k in _HOSTED or pending_download(k))
    if kind in _EMBEDDED:
        return ModelAnswers(kind)
    provider = OPENAI if kind == "server" else find_provider(kind)
    url = _ask_url(provider, _endpoint(provider, own)) if kind in ("server", "azure") else None
    default = (kind == present and present_name) or setting(own, provider.model_variables)
    name = _ask_name(kind, url, default or (None if url else provider.default_model))
    answers = ModelAnswers(f"{provider.name}/{name}".rstrip("/"), provider)
    is_moved = False
    if provider in (OPENAI, AZURE):
        is_moved = url not in (_endpoint(provider, own), _endpoint(provider, replace(own, process={})))
        endpoints = dict.fromkeys(provider.endpoint_variables) | {provider.endpoint_variables[0]: url}
        answers = replace(answers, endpoints=endpoints)
    return replace(answers, key=_ask_key(provider, environment, kind, is_moved)) if provider.needs_key else answers


def _download(name: str) -> str:
    try:
        download = pending_download(name)
    except UsageError:
        return 'needs the "local" extra'
    return f"downloads {download}" if download else "already downloaded"


def _present(own: Environment) -> tuple[str, str | None]:
    """The choice and the model's name that the variables now amount to."""
    named = (own.get("AUTO_TOOL_AGENT_MODEL") or "").strip()
    kind, _, name = named.partition("/")
    if kind == "local":
        return named if named in _EMBEDDED else kind, None
    if kind not in _HOSTED:
        has_url = first_set(own, OPENAI.endpoint_variables)
        keyed = (one for one in CHOSEN_BY_KEY if has_url or first_set(own, one.key_variables))
        kind, name = next(keyed, OPENAI).name, ""
    return "server" if kind == "openai" and first_set(own, OPENAI.endpoint_variables) else kind, name


def _endpoint(provider: Provider, environment: Environment) -> str | None:
    return (setting(environment, provider.endpoint_variables) or "").rstrip("/") or None


def _ask_url(provider: Provider, default: str | None) -> str:
    example = "https://NAME.openai.azure.com" if provider is AZURE else "http://localhost:11434/v1"
    try:
        shown = f" [{without_secrets(check_url('', default or ''))}]"
    except UsageError:
        shown = f", such as {example}"
    return ask_text(f"Endpoint{shown}", lambda typed: check_url("That", typed or default or ""))


def _ask_name(kind: str, url: str | None, default: str | None) -> str:
    is_optional = kind == "server" and bool(url and is_loopback(url))
    what = "Deployment" if kind == "azure" else "Model"

    def checked(typed: str) -> str:
        if not (typed or default or is_optional):
            raise UsageError(f"Type the {what.lower()}'s name.")
        return typed or default or ""

    shown = default or (is_optional and "the first that the server lists")
    return ask_text(f"{what} [{shown}]" if shown else what, checked)


def _ask_key(provider: Provider, environment: Environment, kind: str, is_moved: bool) -> str | None:
    """A key that was stored for one endpoint is never kept for another."""
    stored = first_set(Environment(data_file=environment.data_file), provider.key_variables)
    if stored and is_moved:
        say(f"The stored {stored} was for another endpoint, and will be removed.")
        environment = replace(environment, data_file={})
    found = first_set(environment, provider.key_variables)
    if found in environment.process:
        offer = f"; Enter uses {found} from the environment"
    elif found in environment.working_file:
        offer = f"; Enter uses {found} from this folder's .env"
    else:
        offer = f"; Enter keeps the stored {found}" if found else "; Enter for none" if kind == "server" else ""

    def checked(key: str) -> str:
        if not key and not offer:
            raise UsageError(f"{_HOSTED[kind]} needs a key. Paste it, or leave with Ctrl-C.")
        if not (key.isascii() and key.isprintable()) or " " in key:
            raise UsageError("That holds a space or another character that no key has. Paste the key alone.")
        return key

    return ask_text(f"Key (not shown{offer})", checked, unseen=True) or ("" if stored and is_moved else None)
