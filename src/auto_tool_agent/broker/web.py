"""Makes one HTTP request for the jail. It follows no redirect and decodes no body: the jail's library does."""

import urllib.request
from typing import IO, Any

import certifi
import urllib3

from auto_tool_agent.broker.ledger import Call, Ledger
from auto_tool_agent.core.environment import Environment
from auto_tool_agent.guest.wire import CallFailed

_DEFAULT_SECONDS = 60
_FRAMING_HEADERS = {"host", "connection", "content-length", "transfer-encoding"}


class Web:
    def __init__(self, environment: Environment, ledger: Ledger) -> None:
        bundles = map(environment.get, ["REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE"])
        self._ca_certs = next(filter(None, bundles), certifi.where())
        self._direct = urllib3.PoolManager(maxsize=32, ca_certs=self._ca_certs)
        self._ledger = ledger

    def call(
        self,
        method: str,
        url: str,
        headers: list[list[str]],
        body: IO[bytes] | None,
        seconds: float | None,
        tool: str = "",
    ) -> dict[str, Any]:
        call = Call("http", f"{method} {url}")
        with self._ledger.recording(call):
            sent = {name: value for name, value in headers if name.lower() not in _FRAMING_HEADERS}
            if body:
                sent["Content-Length"] = str(body.seek(0, 2))
                body.seek(0)
            options: dict[str, Any] = {"retries": False, "preload_content": False, "decode_content": False}
            try:
                response = self._pools(url).urlopen(
                    method, url, redirect=False, body=body, headers=sent, timeout=seconds or _DEFAULT_SECONDS, **options
                )
            except urllib3.exceptions.ReadTimeoutError:
                raise CallFailed("timeout", f"{url} did not answer in time.") from None
            except urllib3.exceptions.HTTPError as error:
                raise CallFailed("connection", f"{url} cannot be reached: {error.__cause__ or error}") from None
            call.error = str(response.status) if response.status >= 400 else ""
            kept = [[name, value] for name, value in response.headers.items() if name.lower() != "transfer-encoding"]
            return {"status": response.status, "reason": response.reason or "", "headers": kept, "body": response}

    def _pools(self, url: str) -> urllib3.PoolManager:
        parts = urllib3.util.parse_url(url)
        proxy = urllib.request.getproxies().get(parts.scheme or "")
        if proxy and not urllib.request.proxy_bypass(parts.netloc or ""):
            return urllib3.ProxyManager(proxy, ca_certs=self._ca_certs)
        return self._direct
