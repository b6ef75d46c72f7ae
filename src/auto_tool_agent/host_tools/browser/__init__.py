"""The run's one browser, which starts when it is first used."""

from typing import TYPE_CHECKING

from auto_tool_agent.broker.http.request import Request
from auto_tool_agent.core.errors import UsageError, require_extra
from auto_tool_agent.core.events import Warned
from auto_tool_agent.guest.wire import CallFailed
from auto_tool_agent.host_tools.registry import Caller
from auto_tool_agent.host_tools.web import with_scheme

if TYPE_CHECKING:
    from auto_tool_agent.host_tools.browser.session import Session


def browser_open(caller: Caller, url: str) -> str:
    url = with_scheme(url)
    Request.parse("GET", url, [], None)  # Chromium would open file: and chrome: URLs too
    return _session(caller).open(url)


def browser_read(caller: Caller) -> str:
    return _session(caller).read()


def browser_click(caller: Caller, name: str) -> str:
    return _session(caller).click(str(name))


def browser_type(caller: Caller, field: str, text: str, submit: bool) -> str:
    return _session(caller).type(str(field), str(text), bool(submit))


def browser_screenshot(caller: Caller, whole_page: bool) -> bytes:
    """The jail writes the file, with its own rights, so no path or link of its making is opened here."""
    return _session(caller).screenshot(bool(whole_page))


def _session(caller: Caller) -> "Session":
    runtime = caller.runtime
    if __name__ not in caller.state:
        try:
            require_extra("browser", "The browser")
            from auto_tool_agent.host_tools.browser.session import Session, find_chromium

            program = find_chromium(caller.environment)
        except (UsageError, LookupError) as error:
            raise _missing(caller, str(error)) from None
        made = Session(program, lambda: runtime.broker.web, runtime.emit)
        if caller.state.setdefault(__name__, made) is made:  # else another thread came first
            caller.runtime.exits.callback(made.close)
    session: Session = caller.state[__name__]
    return session


def _missing(caller: Caller, remedy: str) -> CallFailed:
    """Only the user can mend it, so the user is told as well as the model."""
    caller.runtime.emit(Warned(remedy))
    return CallFailed("invalid", f"{remedy} That is for the user to do. visit_webpage(url) needs no browser.")
