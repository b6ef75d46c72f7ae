import shlex
import subprocess
from pathlib import Path

from auto_tool_agent.cli import COMMANDS

CASES = {
    "": set(COMMANDS),
    "re": {"repl", "recipes"},
    "--allow-h": {"--allow-host"},
    "-f ": {"text", "markdown", "csv", "json", "xlsx", "html"},
    "'list the topics' --style ": {"code", "tools"},
    "ask --replay": {"--replay-only"},
    "-o ans": {"answer.csv", "answers"},
    "-d ans": {"answers"},
    "tools pro": {"promote"},
    "tools promote --f": {"--force"},
    "solve ": {"fast", "evolve", "task"},
    "solve evolve --pla": {"--plateau"},
    "solve fast --pla": set(),
    "runs show -f ": {"text", "json"},
    "model serve --p": {"--port"},
    "mcp --repo": set(),
    "completion ": {"bash", "zsh", "fish"},
}


def test_bash_completes_commands_options_choices_and_paths(command):
    Path("answers").mkdir()
    Path("answer.csv").touch()
    lines = [command("completion", "bash").out, "read -ra spec < <(complete -p auto_tool_agent)"]
    for typed in CASES:
        words = ["auto_tool_agent", *shlex.split(typed), *[""] * (typed[-1:] in " ")]
        lines += [f"COMP_WORDS=({shlex.join(words)}); COMP_CWORD={len(words) - 1}", "${spec[-2]}; echo ${COMPREPLY[*]}"]

    bash = subprocess.run(["bash"], input="\n".join(lines), capture_output=True, text=True, check=True)

    assert bash.stderr == ""
    assert dict(zip(CASES, (set(line.split()) for line in bash.stdout.splitlines()), strict=True)) == CASES


def test_zsh_and_fish_get_scripts_and_another_shell_is_refused(command):
    zsh, fish, other = (command("completion", shell) for shell in ("zsh", "fish", "csh"))

    assert zsh.out.startswith("#compdef auto_tool_agent\n") and "HOST[:PORT]" not in zsh.out
    assert "-l plateau" in fish.out
    assert other.status == 2 and "bash" in other.err
