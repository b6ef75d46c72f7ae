"""`auto_tool_agent recipes list|show|forget`."""

from contextlib import closing

from auto_tool_agent.cli.options import Parser, add_data_dir
from auto_tool_agent.cli.terminal import Terminal
from auto_tool_agent.core.errors import UsageError
from auto_tool_agent.core.options import find_data_dir
from auto_tool_agent.library.recipes import Recipe
from auto_tool_agent.library.sandbox import Sandbox
from auto_tool_agent.output.escaping import terminal_safe

_WHICH = "an id from the list, its start, or the request"


def build_parser() -> Parser:
    parser = Parser(prog="auto_tool_agent recipes", description="A recipe answers a repeated request with no model.")
    actions = parser.add_subparsers(dest="action", required=True)
    actions.add_parser("list", help="each recipe with its id")
    actions.add_parser("show", help="a recipe's cells, tools and shapes").add_argument("recipe", nargs="+", help=_WHICH)
    which = actions.add_parser("forget", help="have the model asked again").add_mutually_exclusive_group(required=True)
    which.add_argument("recipe", nargs="*", default=[], help=_WHICH)
    which.add_argument("--all", action="store_true", help="every recipe")
    for action in actions.choices.values():
        add_data_dir(action)
    return parser


def main(arguments: list[str]) -> int:
    args = build_parser().parse_args(arguments)
    with Terminal() as show, closing(Sandbox(find_data_dir(args.data_dir), show)) as sandbox:
        recipes = sandbox.recipes.all()
        match args.action:
            case "list":
                print(terminal_safe("\n".join(map(_line, recipes)) or "There are no recipes."))
            case "show":
                print(terminal_safe("\n\n".join(map(_page, _chosen(recipes, args.recipe)))))
            case "forget":
                for recipe in recipes if args.all else _chosen(recipes, args.recipe):
                    sandbox.recipes.forget(recipe.id)
                    print(terminal_safe(f"Forgot {_line(recipe)}"))
    return 0


def _chosen(recipes: list[Recipe], words: list[str]) -> list[Recipe]:
    """A request has a recipe for each setting in which it was asked."""
    text = " ".join(words)
    by_id = [recipe for recipe in recipes if text and recipe.id.startswith(text)]
    if len(by_id) > 1:
        raise UsageError(f'Several recipes have an id that starts with "{text}". Give more of it.')
    if found := by_id or [recipe for recipe in recipes if recipe.request.split() == text.split()]:
        return found
    raise UsageError(f'There is no recipe "{text}". See: auto_tool_agent recipes list')


def _line(recipe: Recipe) -> str:
    return f"{recipe.id}  {recipe.created[:10]}  {recipe.replays:4} replays  {' '.join(recipe.request.split())}"


def _page(recipe: Recipe) -> str:
    facts = {
        "Recipe": recipe.id,
        "Request": recipe.request,
        "Folder": recipe.folder or "any",
        "Written": f"{recipe.created} by {recipe.model}, in {recipe.seconds:.1f} s and {recipe.tokens:,} tokens",
        "Replays": recipe.replays,
        "Tools": ", ".join(f"{name} {version}" for name, version in recipe.pins.items()) or "none",
    }
    lines = [f"{label + ':':9}{fact}" for label, fact in facts.items()]
    lines += [f"Needs:   {source} {' '.join(parts)}" for source, parts in recipe.shapes.items()]
    return "\n".join([*lines, *(f"\n# cell {number}\n{cell}" for number, cell in enumerate(recipe.cells, 1))])
