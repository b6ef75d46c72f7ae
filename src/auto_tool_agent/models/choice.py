"""Which model answers, and with which key. It asks no server and imports nothing heavy."""

from dataclasses import dataclass, field, replace

from auto_tool_agent.core.environment import Environment
from auto_tool_agent.core.errors import UsageError
from auto_tool_agent.models.providers import (
    AZURE,
    BEDROCK,
    CHOSEN_BY_KEY,
    OPENAI,
    Provider,
    check_url,
    find_provider,
    first_set,
    langchain_provider,
    setting,
    trusted_with,
    without_secrets,
)


@dataclass(frozen=True)
class ModelChoice:
    name: str
    """As shown: PROVIDER/NAME, PROVIDER:NAME, or "local", "local/small" and so on."""
    explicit: bool
    """The user named it, by flag or by AUTO_TOOL_AGENT_MODEL."""
    provider: str = "local"
    model: str | None = None
    """The provider's name for it. None leaves it to the server that OPENAI_BASE_URL names."""
    url: str | None = field(default=None, repr=False)
    key: str | None = field(default=None, repr=False)
    key_remedy: str = ""
    """What to do if the server refuses the key."""
    untrusted: bool = False
    """A working folder's `.env` named the endpoint, which must get no credential but `key`."""
    chat: object = field(default=None, repr=False)
    """A LangChain chat model of the caller's, which needs none of the above."""
    via_langchain: bool = False
    """It was named as PROVIDER:NAME, and `provider` is LangChain's name for it."""

    @property
    def is_local(self) -> bool:
        return self.provider == "local" and not self.via_langchain

    @property
    def endpoint(self) -> str | None:
        """For display. None is the provider's own."""
        return self.url and without_secrets(self.url)

    def pending_download(self) -> str | None:
        """What using this model would download, as a phrase for a question; None if it is ready or hosted."""
        if not self.is_local:
            return None
        from auto_tool_agent.models.local import pending_download

        return pending_download(self.name)


def choose_model(flag: str | None, environment: Environment) -> ModelChoice:
    """The model that was named, else that of the first provider that is set up, else the embedded one."""
    named = flag or environment.get("AUTO_TOOL_AGENT_MODEL")
    if named:
        prefix, _, model = named.strip().partition("/")
        if prefix == "local":
            return ModelChoice(f"local/{model}" if model else "local", explicit=True)
        if ":" in prefix:  # a colon further on is part of a name, as in ollama/qwen3:8b
            return _through_langchain(named.strip(), environment)
        return _hosted(find_provider(prefix), model, environment, explicit=True)
    for provider in CHOSEN_BY_KEY:
        selectors = provider.key_variables + (provider.endpoint_variables if provider is OPENAI else ())
        if first_set(environment, selectors):
            return _hosted(provider, None, environment, explicit=False)
    return ModelChoice("local", explicit=False)


def _through_langchain(named: str, environment: Environment) -> ModelChoice:
    prefix, _, model = named.partition(":")
    provider = langchain_provider(prefix)
    if not (prefix and model):
        raise UsageError(f'"{named}" is not a whole name. Write PROVIDER:NAME, such as openai:{OPENAI.default_model}.')
    if provider.name == "litellm":  # imported by LangChain, it would load a `.env` with none of our rules
        raise UsageError(f'Leave out "{prefix}:". A model that is named as PROVIDER/NAME goes through litellm.')
    choice = _hosted(provider, model, environment, explicit=True)
    return replace(choice, name=f"{provider.name}:{model}", via_langchain=True)


def _hosted(provider: Provider, model: str | None, environment: Environment, *, explicit: bool) -> ModelChoice:
    url_variable = first_set(environment, provider.endpoint_variables)
    url = check_url(url_variable, environment.values[url_variable]) if url_variable else None
    keys = trusted_with(environment, url_variable)
    untrusted = keys is not environment
    key = setting(keys, provider.key_variables)
    remedy = _key_remedy(provider, keys, url_variable if untrusted else None)

    if untrusted and not provider.sends_only_its_key:
        raise UsageError(
            f"A working folder's .env may not set {url_variable}, since {provider.name} could be sent your own "
            "credentials. Set it in the environment, or in the data folder's .env."
        )
    if provider is AZURE and not url:
        raise UsageError("Azure OpenAI needs an endpoint. Set AZURE_OPENAI_ENDPOINT=https://NAME.openai.azure.com.")
    if provider.needs_key and not key and (provider is AZURE or not url):
        raise UsageError(f"There is no key for {provider.name}. {remedy} Or use --model local, which needs none.")
    if key and not (key.isascii() and key.isprintable()):
        raise UsageError(f"The key for {provider.name} holds a character that no key has. {remedy}")

    model = model or _unnamed_model(provider, environment, url)
    name = f"{provider.name}/{model or 'default'}"
    return ModelChoice(name, explicit, provider.name, model, url, key, remedy, untrusted)


def _unnamed_model(provider: Provider, environment: Environment, url: str | None) -> str | None:
    model = setting(environment, provider.model_variables)
    if model or (provider is OPENAI and url):
        return model
    if provider.default_model:
        return provider.default_model
    or_variable = f", or set {provider.model_variables[0]}" if provider.model_variables else ""
    raise UsageError(f"{provider.name} has no default model. Use --model {provider.name}/NAME{or_variable}.")


def _key_remedy(provider: Provider, keys: Environment, untrusted_variable: str | None) -> str:
    if variable := first_set(keys, provider.key_variables):
        if variable not in keys.values:
            return f"{variable} is in the system's keyring. To replace it, run: auto_tool_agent setup"
        where = " in the working folder's .env" if keys.is_from_working_file(variable) else ""
        return f"Check {variable}{where}."
    if provider is BEDROCK:
        return "Check AWS_PROFILE or AWS_ACCESS_KEY_ID, or renew the login with: aws sso login"
    if not provider.key_variables:
        return f"Check your login to {provider.name}."
    if untrusted_variable:
        return (
            f"Set {provider.key_variables[0]} in the working folder's .env: "
            f"that file sets {untrusted_variable}, so only its own keys are sent."
        )
    return f"Set {provider.key_variables[0]}."
