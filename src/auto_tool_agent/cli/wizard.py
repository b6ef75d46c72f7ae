"""The questions of the first run: which model, its key and where that is kept, and the system prompt."""

import getpass
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from textwrap import shorten
from typing import Any

from auto_tool_agent.agent.prompts import available_prompts, read_prompt
from auto_tool_agent.core.environment import (
    KEYRING_LIST,
    Environment,
    change_data_file,
    forget_key,
    has_keyring,
    store_key,
)
from auto_tool_agent.core.errors import UsageError
from auto_tool_agent.core.options import Options
from auto_tool_agent.core.preferences import change_preferences, read_preferences
from auto_tool_agent.models.choice import (
    AZURE,
    CHOSEN_BY_KEY,
    OPENAI,
    Provider,
    check_url,
    find_provider,
    first_set,
    is_loopback,
    setting,
    without_secrets,
)
from auto_tool_agent.models.local import pending_download
from auto_tool_agent.output.escaping import terminal_safe

_STYLES = {"code": "the model replies with Python; every model can", "tools": "the model calls functions"}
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
_LONGEST = 1000


@dataclass(frozen=True)
class ModelAnswers:
    model: str
    provider: Provider | None = None
    """None for the embedded model."""
    endpoints: dict[str, str | None] = field(default_factory=dict, repr=False)
    key: str | None = field(default=None, repr=False)
    """None leaves the stored one alone, and an empty one removes it."""


def run_wizard(data_dir: Path) -> None:
    environment, preferences = Environment.load(Path.cwd(), data_dir), read_preferences(data_dir)
    prompts = {name: _summary(name, data_dir) for name in sorted(available_prompts(data_dir))}
    print_line("Enter takes what is in brackets. Ctrl-C leaves, and changes nothing.")
    try:
        answers = ask_about_model(environment)
        prompt = ask_choice("Which system prompt should a chat start with?", prompts, _default(preferences, prompts))
        style = answers.provider and ask_choice("Which style?", _STYLES, preferences.get("style", Options.style))
        variables, in_keyring = _save_variables(answers, environment)
    except (EOFError, KeyboardInterrupt):
        print_line("\nNothing was changed.")
        raise KeyboardInterrupt from None
    # The model is a variable, which every command reads. As a keyword it would turn away other models' recipes.
    change_preferences(data_dir, {"model": None, "system_prompt": prompt, "style": style})
    print_line(f"\nThe model is {answers.model}, as {data_dir / '.env'} now says.")
    if answers.key:
        print_line(
            "The key is in the system's keyring." if in_keyring else "The key is in that file, which only you can read."
        )
    for name, value in variables.items():
        if (first := environment.process.get(name) or environment.working_file.get(name)) and first != value:
            where = "the environment" if name in environment.process else "this folder's .env"
            print_line(f"Warning: {name} in {where} comes first. Unset it to use what you chose.")


def _summary(name: str, data_dir: Path) -> str:
    sentence = read_prompt(name, data_dir).partition("\n")[0].partition(". ")[0]
    return shorten(sentence.rstrip("."), 80, placeholder=" ...")


def _default(preferences: dict[str, Any], prompts: dict[str, str]) -> str:
    name = str(preferences.get("system_prompt", "")).removesuffix(".md") + ".md"
    return name if name in prompts else Options.system_prompt


def _save_variables(answers: ModelAnswers, environment: Environment) -> tuple[dict[str, str | None], bool]:
    """Gives the variables that were chosen, and whether the key went to the keyring. A failure loses no answer."""
    in_keyring = bool(answers.key) and has_keyring()
    while True:
        try:
            return _save(answers, environment, in_keyring), in_keyring
        except UsageError as error:
            choices = {"retry": "try again, once that is mended"}
            if in_keyring:
                choices["file"] = f"keep the key in {environment.data_dir / '.env'}, which only you can read"
            if ask_choice(str(error), choices, "retry") == "file":
                in_keyring = False


def _save(answers: ModelAnswers, environment: Environment, in_keyring: bool) -> dict[str, str | None]:
    data_dir = environment.data_dir
    chosen: dict[str, str | None] = {"AUTO_TOOL_AGENT_MODEL": answers.model, **answers.endpoints}
    names = answers.provider.key_variables if answers.provider and answers.key is not None else ()
    listed = [name for name in environment.in_keyring if name not in names]
    changes = chosen | dict.fromkeys(names)
    if answers.key:
        chosen |= dict.fromkeys(names, answers.key)
        if in_keyring:
            store_key(data_dir, names[0], answers.key)
            listed.append(names[0])
        else:
            changes[names[0]] = answers.key
    change_data_file(data_dir, changes | {KEYRING_LIST: ",".join(listed)})
    for name in set(environment.in_keyring) - set(listed):
        forget_key(data_dir, name)
    return chosen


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
        print_line(f"The stored {stored} was for another endpoint, and will be removed.")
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


def print_line(text: str = "") -> None:
    print(terminal_safe(text), file=sys.stderr)


def ask_text(question: str, check: Callable[[str], str], *, unseen: bool = False) -> str:
    """`check` gives the answer as it is to be kept, or raises a UsageError."""
    while True:
        try:
            return check(_line(f"{terminal_safe(question)}: ", unseen))
        except UnicodeError:
            print_line("That is not UTF-8 text.")
        except UsageError as error:
            print_line(str(error))


def ask_choice(title: str, choices: Mapping[str, str], default: str, check: Callable[[str], object] = str) -> str:
    """`choices` maps each name to what it means. Takes a number or a name."""
    print_line(f"\n{title}")
    numbered = {str(number): name for number, name in enumerate(choices, 1)}
    width = max(map(len, choices))
    for number, name in numbered.items():
        print_line(f"{number:>3}  {name:{width}}  {choices[name]}")

    def chosen(typed: str) -> str:
        names = {name.lower().removesuffix(".md"): name for name in choices} | numbered
        name = names.get(typed.lower().removesuffix(".md")) if typed else default
        if name is None:
            raise UsageError(f"Type a number from 1 to {len(choices)}, or a name from the list.")
        check(name)
        return name

    return ask_text(f"Choice [{default}]", chosen)


def _line(prompt: str, unseen: bool) -> str:
    if unseen:
        return getpass.getpass(prompt, sys.stderr).strip()
    print(prompt, end="", file=sys.stderr, flush=True)
    if not (line := sys.stdin.readline()):
        raise EOFError
    if len(line) > _LONGEST or not line.strip().isprintable():
        raise UsageError(f"Type at most {_LONGEST:,} characters, and no control keys.")
    return line.strip()
