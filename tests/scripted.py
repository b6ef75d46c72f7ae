"""The project's one scripted model: OpenAI's chat completions on loopback. Standard library only.

with ScriptedModel(["first reply", Failure(429), Cut("half a rep")]) as model:
    subprocess.run(command, env=model.env)
assert len(model.requests) == 3
"""

import json
import socket
import threading
import uuid
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass(frozen=True)
class Cut:
    """A reply that stopped at the token limit."""

    text: str


@dataclass(frozen=True)
class Call:
    """A function call, for `calls`. Arguments that are a text go as they are. An `id` of None is left out."""

    name: str
    arguments: dict | str = field(default_factory=dict)
    id: str | None = field(default_factory=lambda: f"call_{uuid.uuid4().hex[:12]}")


@dataclass(frozen=True)
class Failure:
    """An HTTP error. A text body is wrapped as OpenAI's error message."""

    status: int
    body: str | dict = "Scripted failure."
    headers: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Raw:
    """A body as given, `gap` seconds between chunks: a dict is one server-sent event, and bytes go as they are."""

    chunks: Sequence[dict | bytes]
    gap: float = 0.0
    content_type: str = "text/event-stream"


@dataclass(frozen=True)
class Dropped:
    """This text, and then the connection breaks."""

    text: str = ""


@dataclass(frozen=True)
class Delayed:
    """Silence, and then the reply."""

    seconds: float
    reply: "Scripted" = ""


Scripted = str | Cut | Failure | Raw | Dropped | Delayed | Callable[[dict], "Scripted"]


def chunk(text=None, finish_reason=None, **delta):
    """One event of a stream, for `Raw`."""
    choice = {"index": 0, "delta": {"role": "assistant", "content": text, **delta}, "finish_reason": finish_reason}
    return _completion("chat.completion.chunk", [choice])


def calls(*made, text=None, finish_reason="tool_calls"):
    """A reply that makes these function calls, each in two pieces."""
    events = [chunk(text)]
    for index, call in enumerate(made):
        arguments = call.arguments if isinstance(call.arguments, str) else json.dumps(call.arguments)
        half = len(arguments) // 2
        first = {"type": "function", "function": {"name": call.name, "arguments": arguments[:half]}}
        events.append(chunk(tool_calls=[{"index": index, **first, **({"id": call.id} if call.id else {})}]))
        events.append(chunk(tool_calls=[{"index": index, "function": {"arguments": arguments[half:]}}]))
    return Raw([*events, chunk(None, finish_reason), b"data: [DONE]\n\n"])


def usage_chunk(input_tokens, output_tokens, **details):
    """The last event of a stream, for `Raw`."""
    return _completion("chat.completion.chunk", [], usage=_usage(input_tokens, output_tokens) | details)


def _completion(kind, choices, **more):
    return {"id": "scripted", "object": kind, "created": 0, "model": "scripted", "choices": choices, **more}


def _usage(input_tokens, output_tokens):
    total = input_tokens + output_tokens
    return {"prompt_tokens": input_tokens, "completion_tokens": output_tokens, "total_tokens": total}


def _tokens(text):
    return len(text) // 4 + 1


class ScriptedModel:
    """Gives `replies` in order, each once, and counts a token for every four characters."""

    def __init__(self, replies: Iterable[Scripted] = (), name="scripted"):
        self.name = name
        """Under the name of one of OpenAI's models, its replies have that model's price."""
        self.replies = list(replies)
        """Those not yet given."""
        self.requests: list[dict] = []
        """The JSON body of each POST. `headers` (names in lower case) and `paths` match it, item for item."""
        self.headers: list[dict[str, str]] = []
        self.paths: list[str] = []
        self.pages: dict[str, dict] = {"/v1/models": {"object": "list", "data": [{"id": name}]}}
        """What a GET of each path returns."""
        self.connections: list[socket.socket] = []
        self.closed = threading.Event()
        self._lock = threading.Lock()

    def __enter__(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.script = self
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        self.env = {"OPENAI_API_KEY": "scripted-key", "OPENAI_BASE_URL": self.url, "OPENAI_MODEL_NAME": self.name}
        return self

    def __exit__(self, *_):
        self.closed.set()
        socket.create_connection(self._server.server_address).close()  # Wakes `_serve`, so that it need not poll.
        self._thread.join()
        self._server.server_close()
        for connection in self.connections:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def _serve(self):
        while not self.closed.is_set():
            self._server.handle_request()

    def take(self, path, headers, body) -> Scripted:
        """Records a request and takes its reply from the script."""
        with self._lock:
            self.paths.append(path)
            self.headers.append(headers)
            self.requests.append(body)
            if self.replies:
                return self.replies.pop(0)
            return Failure(400, f"The script has run out: there is no reply for request {len(self.requests)}.")


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1  # Headers and body leave in one packet.

    def log_message(self, *_):
        pass

    def handle(self):
        self.server.script.connections.append(self.connection)
        with suppress(ConnectionError):
            super().handle()

    def finish(self):
        with suppress(ConnectionError):
            super().finish()

    def do_GET(self):
        page = self.server.script.pages.get(self.path)
        self._send_json(404 if page is None else 200, page or {})

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        self._play(self.server.script.take(self.path, headers, body), body)

    def _play(self, reply, request):
        match reply:
            case str():
                self._complete(reply, "stop", request)
            case Cut(text):
                self._complete(text, "length", request)
            case Failure(status, body, headers):
                self._send_json(status, {"error": {"message": body}} if isinstance(body, str) else body, headers)
            case Raw():
                self._stream(reply)
            case Dropped(text):
                self._stream(Raw([chunk(text)]), whole=False)
            case Delayed(seconds, later):
                self.server.script.closed.wait(seconds)
                self._play(later, request)
            case _:
                self._play(reply(request), request)

    def _complete(self, text, finish_reason, request):
        used = _tokens("".join(str(message["content"]) for message in request["messages"])), _tokens(text)
        named = {"model": self.server.script.name}
        if not request.get("stream"):
            choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": finish_reason}
            self._send_json(200, _completion("chat.completion", [choice], usage=_usage(*used)) | named)
            return
        half = len(text) // 2
        events = [chunk(text[:half]), chunk(text[half:], finish_reason) | named]
        if (request.get("stream_options") or {}).get("include_usage"):
            events.append(usage_chunk(*used))
        self._stream(Raw([*events, b"data: [DONE]\n\n"]))

    def _stream(self, raw, whole=True):
        self._begin(200, {"Content-Type": raw.content_type, "Transfer-Encoding": "chunked"})
        for piece in raw.chunks:
            data = piece if isinstance(piece, bytes) else f"data: {json.dumps(piece)}\n\n".encode()
            self.wfile.write(b"%x\r\n%b\r\n" % (len(data), data))
            if raw.gap:
                self.wfile.flush()
                self.server.script.closed.wait(raw.gap)
        if whole:
            self.wfile.write(b"0\r\n\r\n")
        else:
            self.close_connection = True

    def _send_json(self, status, body, headers=None):
        data = json.dumps(body).encode()
        self._begin(status, {"Content-Type": "application/json", "Content-Length": str(len(data)), **(headers or {})})
        self.wfile.write(data)

    def _begin(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
