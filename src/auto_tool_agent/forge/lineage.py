"""Which of a run's cells its answer rests on."""

from collections.abc import Sequence

from auto_tool_agent.forge.statements import statements_of


def cells_behind(cells: Sequence[str]) -> list[int]:
    """The places of the last cell and of those whose variables reach it, directly or through each other."""
    places: list[int] = []
    wanted: set[str] = set()
    for place in reversed(range(len(cells))):
        statements = [one for one in statements_of(cells[place]) if not one.text.startswith("from sandbox.")]
        own = {name for one in statements if not one.is_import for name in one.binds | one.changes}
        if places and not own & wanted:
            continue
        places.insert(0, place)
        for statement in reversed(statements):
            wanted = (wanted - statement.binds if statement.is_definition else wanted) | statement.uses
    return places
