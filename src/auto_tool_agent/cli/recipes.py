"""`auto_tool_agent recipes list|show|update|forget`."""

from contextlib import closing

from auto_tool_agent.cli.options import Parser, add_data_dir
from auto_tool_agent.cli.terminal import Terminal
from auto_tool_agent.core.errors import UsageError
from auto_tool_agent.core.events import Warned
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
    update = actions.add_parser("update", help="take the live versions of its tools")
    update.add_argument("recipe", nargs="+", help=_WHICH)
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
            case "update":
                chosen = _chosen(recipes, args.recipe)
                _refuse_unchecked_edits(sandbox, chosen)
                for recipe in chosen:
                    _update(recipe, sandbox, show)
            case "forget":
                for recipe in recipes if args.all else _chosen(recipes, args.recipe):
                    sandbox.recipes.forget(recipe.id)
                    print(terminal_safe(f"Forgot {_line(recipe)}"))
    return 0


def _refuse_unchecked_edits(sandbox: Sandbox, recipes: list[Recipe]) -> None:
    """The live version would not be what the person sees in the folder."""
    edited = {edit.version.name for edit in sandbox.edits()}
    for name in sorted(edited & {name for recipe in recipes for name in recipe.pins}):
        raise UsageError(
            f"sandbox/{name}.py has an edit that is not checked yet. Run: auto_tool_agent tools test {name}"
        )


def _update(recipe: Recipe, sandbox: Sandbox, show: Terminal) -> None:
    from auto_tool_agent.recipes.moving import update

    move = update(recipe, sandbox)
    if move.misfit and move.misfit.is_certain:
        outcome = "It is replayed no more: when it is next asked, the model writes it anew, and --replay-only fails."
        print(terminal_safe(f"Halted {move.line}"))
        show(Warned(f"{move.misfit.reason} {outcome}"))
    elif move.changes_nothing:
        print(terminal_safe(f"{move.line} has the live versions already."))
    else:
        newer = ", ".join(f"{name} {pin}" for name, pin in move.pins.items() if recipe.pins.get(name) != pin)
        print(terminal_safe(f"Updated {move.line} to {newer}"))
        if move.misfit:
            show(Warned(f"{move.misfit.reason} Check its next answer."))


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
    state = "  (halted)" if recipe.is_halted else "  (outdated)" if recipe.misfit else ""
    return f"{recipe.id}  {recipe.created[:10]}  {recipe.replays:4} replays  {recipe.one_line}{state}"


def _page(recipe: Recipe) -> str:
    facts = {
        "Recipe": recipe.id,
        "Request": recipe.request,
        "Folder": recipe.folder or "any",
        "Written": f"{recipe.created} by {recipe.model}, in {recipe.seconds:.1f} s and {recipe.tokens:,} tokens",
        "Replays": recipe.replays,
        "Tools": ", ".join(f"{name} {version}" for name, version in recipe.pins.items()) or "none",
        **({"Halted" if recipe.is_halted else "Behind": recipe.misfit} if recipe.misfit else {}),
    }
    lines = [f"{label + ':':9}{fact}" for label, fact in facts.items()]
    lines += [f"Needs:   {source} {' '.join(parts)}" for source, parts in recipe.shapes.items()]
    return "\n".join([*lines, *(f"\n# cell {number}\n{cell}" for number, cell in enumerate(recipe.cells, 1))])
