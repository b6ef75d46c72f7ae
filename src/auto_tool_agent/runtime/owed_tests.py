"""The tests that a run owes its tools. They are noted as it answers, and made once the answer has been delivered."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from auto_tool_agent.core.errors import AgentError
from auto_tool_agent.core.events import Emit, Notice
from auto_tool_agent.forge.made_tests import Order
from auto_tool_agent.jail.jail import Jail
from auto_tool_agent.library.sandbox import Sandbox

if TYPE_CHECKING:
    from auto_tool_agent.runtime.interpreter import Interpreter


@dataclass(frozen=True)
class OwedTests:
    orders: Sequence[Order]
    jail: Jail
    is_apart: bool
    """They are made in a jail of their own, since the cells' one could change what is the user's."""

    @classmethod
    def of(cls, interpreter: "Interpreter", request: str) -> "OwedTests":
        """For each live tool that was written or called, and has none."""
        forge, workspace, jail = interpreter.forge, interpreter.workspace, interpreter.jail
        called, orders = interpreter.take_called(), []
        for name, version in sorted(forge.sandbox.current(forge.written | called.keys()).items()):
            if version.made is None and forge.table.resolve([name]).get(name, version).hash == version.hash:
                earlier = [one.made for one in forge.sandbox.versions.of(name) if one.made and one.made.text]
                real: dict[str, Any] = (
                    {"request": request, "replies": interpreter.broker.cassette.excerpt(called[name])}
                    if name in called
                    else {}
                )
                if real or earlier:
                    orders.append(forge.maker.order(version, earlier[-1] if earlier else None, **real))
        may_change = workspace.writable or workspace.is_a_copy or not workspace.is_confined
        is_apart = bool(orders and (may_change or any(workspace.folders.files.glob("*"))))
        return cls([order.with_its_data(jail) for order in orders] if is_apart else orders, jail, is_apart)

    def make(self, data_dir: Path, emit: Emit) -> None:
        """The answer stands whatever happens here, even if the user will not wait."""
        with (
            contextlib.suppress(AgentError, OSError, KeyboardInterrupt),
            contextlib.closing(Sandbox(data_dir, emit)) as sandbox,
        ):
            for order in self.orders:
                if remade := order.fill(self.jail, apart=self.is_apart):
                    sandbox.add_made(order.version, remade.made)
                    emit(Notice(remade.in_words(order.version.name)))
