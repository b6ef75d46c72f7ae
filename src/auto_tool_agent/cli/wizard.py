"""Asks for the model, its key, the system prompt and the style. Nothing is written before the last answer."""

from pathlib import Path
from textwrap import shorten
from typing import Any

from auto_tool_agent.agent.prompts import available_prompts, read_prompt
from auto_tool_agent.cli.model_questions import ModelAnswers, ask_about_model
from auto_tool_agent.cli.questions import ask_choice, say
from auto_tool_agent.core.environment import KEYRING_LIST, Environment, change_data_file
from auto_tool_agent.core.errors import UsageError
from auto_tool_agent.core.preferences import change_preferences, read_preferences
from auto_tool_agent.core.settings import Settings
from auto_tool_agent.core.stored_keys import forget_key, has_keyring, store_key

_STYLES = {"code": "the model replies with Python; every model can", "tools": "the model calls functions"}


def run_wizard(data_dir: Path) -> None:
    environment, preferences = Environment.load(Path.cwd(), data_dir), read_preferences(data_dir)
    prompts = {name: _summary(name, data_dir) for name in sorted(available_prompts(data_dir))}
    say("Enter takes what is in brackets. Ctrl-C leaves, and changes nothing.")
    try:
        answers = ask_about_model(environment)
        prompt = ask_choice("Which system prompt should a chat start with?", prompts, _default(preferences, prompts))
        style = answers.provider and ask_choice("Which style?", _STYLES, preferences.get("style", Settings.style))
        variables, in_keyring = _save_variables(answers, environment)
    except (EOFError, KeyboardInterrupt):
        say("\nNothing was changed.")
        raise KeyboardInterrupt from None
    # The model is a variable, which every command reads. As a keyword it would turn away other models' recipes.
    change_preferences(data_dir, {"model": None, "system_prompt": prompt, "style": style})
    say(f"\nThe model is {answers.model}, as {data_dir / '.env'} now says.")
    if answers.key:
        say(
            "The key is in the system's keyring." if in_keyring else "The key is in that file, which only you can read."
        )
    for name, value in variables.items():
        if (first := environment.process.get(name) or environment.working_file.get(name)) and first != value:
            where = "the environment" if name in environment.process else "this folder's .env"
            say(f"Warning: {name} in {where} comes first. Unset it to use what you chose.")


def _summary(name: str, data_dir: Path) -> str:
    sentence = read_prompt(name, data_dir).partition("\n")[0].partition(". ")[0]
    return shorten(sentence.rstrip("."), 80, placeholder=" ...")


def _default(preferences: dict[str, Any], prompts: dict[str, str]) -> str:
    name = str(preferences.get("system_prompt", "")).removesuffix(".md") + ".md"
    return name if name in prompts else Settings.system_prompt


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
