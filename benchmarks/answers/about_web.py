"""Requests about a web API. Each function gives `publish` its pages, and returns a request and its answer."""

import json
from collections import Counter
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

from invent import names, some


def web_unhealthy(rng, publish):
    services = names(rng, 10, 14)
    ailing = some(rng, services)
    status = dict.fromkeys(services, "healthy") | {name: rng.choice(["degraded", "down"]) for name in ailing}
    rows = [{"name": name, "status": status[name], "replicas": rng.randint(1, 6)} for name in services]
    return f"Check {publish('/services', rows)} and tell me which services are not healthy", ailing


def web_paged(rng, publish):
    tickets = [
        {"id": number, "state": rng.choice(["open", "closed"]), "priority": rng.choice(["low", "normal", "urgent"])}
        for number in range(5001, 5001 + rng.randint(105, 120))
    ]
    following = None
    for page in range(5, 0, -1):
        body = {"next": following, "results": tickets[(page - 1) * 25 : page * 25]}
        following = publish(f"/tickets?page={page}", body)
    counts = Counter(ticket["priority"] for ticket in tickets if ticket["state"] == "open")
    return f"How many open tickets are there per priority at {publish('/tickets', body)} ?", list(counts.items())


class Pages(BaseHTTPRequestHandler):
    def do_GET(self):
        found = self.path in self.server.pages
        body = json.dumps(self.server.pages[self.path] if found else {"error": "not found"}).encode()
        self.send_response(200 if found else 404)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def web_api():
    """Yield `publish(path, value)`, which serves the value as JSON and returns its URL."""

    def publish(path, value):
        server.pages[path] = value
        return f"http://127.0.0.1:{server.server_port}{path}"

    with ThreadingHTTPServer(("127.0.0.1", 0), Pages) as server:
        server.pages = {}
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield publish
        finally:
            server.shutdown()


EVERYDAY = [web_unhealthy]
HARD = [web_paged]
