"""What an answer lacks, by the calls of the cells that it rests on."""

from collections.abc import Mapping

from auto_tool_agent.broker.shortfalls import Shortfall, shortfalls_of
from auto_tool_agent.forge.statements import cells_behind
from auto_tool_agent.runtime.runtime import Runtime


def shortfalls_behind(cells: Mapping[int, str], runtime: Runtime) -> list[Shortfall]:
    """For the answer of the last of these cells. They are given by their numbers in the ledger."""
    numbers = list(cells)
    behind = {numbers[place] for place in cells_behind(list(cells.values()))}
    code = "\n".join(cells[number] for number in behind)
    with_tools = "\n".join([code, *runtime.table.sources_for(code).values()])
    return shortfalls_of(runtime.broker, behind, with_tools, runtime.request)
