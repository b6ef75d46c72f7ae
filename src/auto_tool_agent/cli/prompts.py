"""`auto_tool_agent prompts list|show|new`."""

import re
from pathlib import Path

from auto_tool_agent.agent.prompts import available_prompts, read_prompt
from auto_tool_agent.cli.options import Parser, add_data_dir
from auto_tool_agent.core.errors import UsageError
from auto_tool_agent.core.settings import find_data_dir


def build_parser() -> Parser:
    parser = Parser(prog="auto_tool_agent prompts", description="A system prompt holds advice about one domain.")
    actions = parser.add_subparsers(dest="action", required=True)
    actions.add_parser("list", help="each prompt with its first line")
    actions.add_parser("show", help="a prompt's text").add_argument("name")
    actions.add_parser("new", help="start a prompt of your own, as a copy of generic.md").add_argument("name")
    for action in actions.choices.values():
        add_data_dir(action)
    return parser


def main(arguments: list[str]) -> int:
    options = build_parser().parse_args(arguments)
    data_dir = find_data_dir(options.data_dir)
    match options.action:
        case "list":
            for name in sorted(available_prompts(data_dir)):
                first_line = read_prompt(name, data_dir).partition("\n")[0]
                print(f"{name:14} {first_line}")
        case "show":
            print(read_prompt(options.name, data_dir))
        case "new":
            print(_create(options.name.removesuffix(".md"), data_dir))
    return 0


def _create(name: str, data_dir: Path) -> Path:
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise UsageError(f'"{name}" cannot name a prompt. Use letters, digits, "_", "-" and ".".')
    path, text = data_dir / "system_prompts" / f"{name}.md", read_prompt("generic.md", data_dir)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.write(f"{text}\n")
    except OSError as error:
        raise UsageError(f"Cannot make {path}: {error.strerror}. Edit that file, or choose another name.") from error
    return path
