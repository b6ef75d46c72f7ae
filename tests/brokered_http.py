"""Makes HTTP calls of a broker as a jail does, with no jail."""

import io
import socket

from auto_tool_agent.broker.broker import Broker
from auto_tool_agent.core.environment import Environment
from auto_tool_agent.core.grants import Grants
from auto_tool_agent.core.options import Options
from auto_tool_agent.intent.reading import Intent


class Client:
    """With no answers, there is no terminal."""

    def __init__(self, request="do the job", answers=(), variables=None, **options):
        self.answers, self.questions = list(answers), []
        settings = Options(**options)
        self.grants = Grants(settings, Intent(request), self._answer if answers else None)
        self.broker = Broker(settings, Environment(variables or {}), self.grants, print)
        self.calls = self.broker.call_log.calls

    def send(self, url, method="GET", headers=None, body=None):
        pairs, stream = list((headers or {}).items()), body and io.BytesIO(body)
        reply = self.broker.functions["http"](method=method, url=url, headers=pairs, body=stream, seconds=5, tool="get")
        return reply | {"headers": dict(reply["headers"]), "body": reply["body"].read()}

    def _answer(self, question, _choices):
        self.questions.append(question)
        return self.answers.pop(0)


def fake_dns(monkeypatch, names):
    """Knows only these names, each with its addresses, and 127.x.x.x. Gives the list of the names looked up."""
    real, lookups = socket.getaddrinfo, []

    def getaddrinfo(name, port, *rest, **options):
        if name.startswith("127."):
            return real(name, port, *rest, **options)
        lookups.append(name)
        if name not in names:
            raise socket.gaierror(socket.EAI_NONAME, "unknown")
        return [(socket.AF_INET, socket.SOCK_STREAM, 0, "", (address, port)) for address in names[name]]

    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)
    return lookups
