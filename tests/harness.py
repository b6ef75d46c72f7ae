"""What tests of the whole command share: replies, a result, and a web server on loopback."""

import json
import signal
import textwrap
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def cell(code):
    """A reply that holds this code."""
    return f"```python\n{textwrap.dedent(code).strip()}\n```"


SAMPLE_REPLY = cell('''
    import boto3

    @tool
    def list_queues(region: str) -> list[dict]:
        """List the SQS queues of a region."""
        pages = boto3.client("sqs", region_name=region).get_paginator("list_queues").paginate()
        return [{"url": url} for page in pages for url in page.get("QueueUrls", [])]

    def test_lists_a_queue():
        boto3.client("sqs", region_name="us-east-1").create_queue(QueueName="a")
        assert len(list_queues("us-east-1")) == 1

    final_answer(list_queues("us-east-1"))
''')


def heed_ctrl_c():
    """For a child at a terminal. A suite that was started with `&` ignores the signal, and would hand that down."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def doubling_tool(body="return 2 * n", test="assert double(2) == 4", then="final_answer(double(21))"):
    tests = f"def test_double():\n    {test}\n" if test else ""
    return cell(f'@tool\ndef double(n: int) -> int:\n    """Double a number."""\n    {body}\n\n{tests}\n{then}')


@dataclass(frozen=True)
class Result:
    status: int
    out: str
    err: str
    report: dict
    requests: list

    @property
    def value(self):
        assert self.status == 0, self.err
        return json.loads(self.out)

    def seen(self, request=-1):
        """The last message of one of the model's requests."""
        return self.requests[request]["messages"][-1]["content"]


class Site:
    """`pages` maps a path to JSON data, or to (status, headers, bytes). `seen` holds (method, path, headers, body)."""

    def __init__(self):
        self.pages, self.seen = {}, []
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _SiteHandler)
        self._server.app_state = self
        self.host = f"127.0.0.1:{self._server.server_port}"
        self.url = f"http://{self.host}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


class _SiteHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        site = self.server.app_state
        site.seen.append(
            (self.command, self.path, self.headers, self.rfile.read(int(self.headers["Content-Length"] or 0)))
        )
        page = site.pages.get(self.path, (404, {}, b"not found"))
        page = page() if callable(page) else page
        if not isinstance(page, tuple):
            page = 200, {"Content-Type": "application/json"}, json.dumps(page).encode()
        status, headers, body = page
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_PUT = do_DELETE = do_HEAD = do_GET

    def log_message(self, *_):
        pass
