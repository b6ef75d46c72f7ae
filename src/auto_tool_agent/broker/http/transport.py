"""Sends a request to an address that the policy has checked, or through the user's proxy."""

import urllib.request
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import certifi
import urllib3

from auto_tool_agent.broker.http.request import Request
from auto_tool_agent.core.environment import Environment
from auto_tool_agent.guest.wire import CallFailed

_BUNDLE_VARIABLES = ["REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE", "SSL_CERT_DIR"]
_AS_IT_COMES = {"retries": False, "redirect": False, "preload_content": False, "decode_content": False}


class Transport:
    def __init__(self, environment: Environment) -> None:
        bundle = next(filter(None, map(environment.get, _BUNDLE_VARIABLES)), certifi.where())
        self._options: dict[str, Any] = {"maxsize": 32, "ca_cert_dir" if Path(bundle).is_dir() else "ca_certs": bundle}
        self._direct = urllib3.PoolManager(**self._options)
        self._proxies: dict[str, urllib3.ProxyManager] = {}

    def send(self, request: Request, addresses: list[str], seconds: float) -> urllib3.BaseHTTPResponse:
        headers = {"Host": request.authority, **request.headers}
        if request.body:
            headers["Content-Length"] = str(request.body.seek(0, 2))
        options: dict[str, Any] = {"headers": headers, "body": request.body, "timeout": seconds, **_AS_IT_COMES}
        if proxy := self._proxy_for(request):
            _rewind(request)
            return proxy.urlopen(request.method, request.url, **options)
        failure: Exception = CallFailed("connection", f"No address was found for {request.host.name}. Check the name.")
        for address in addresses:
            # A second lookup could give another address, so the name serves only for TLS and the Host header.
            tls = {"server_hostname": request.host.name}
            pool = self._direct.connection_from_host(address, request.host.port, request.scheme, tls)
            try:
                _rewind(request)
                return pool.urlopen(request.method, request.path, assert_same_host=False, **options)
            except urllib3.exceptions.ConnectTimeoutError as error:  # or refused: either way, nothing was sent
                failure = error
        raise failure

    def _proxy_for(self, request: Request) -> urllib3.ProxyManager | None:
        proxies = urllib.request.getproxies()
        url = proxies.get(request.scheme) or proxies.get("all")
        if not url or urllib.request.proxy_bypass(request.authority):
            return None
        if url not in self._proxies:
            self._proxies[url] = self._open_proxy(url if "://" in url else f"http://{url}")
        return self._proxies[url]

    def _open_proxy(self, url: str) -> urllib3.ProxyManager:
        try:
            parts = urllib3.util.parse_url(url)
            login = urllib3.make_headers(proxy_basic_auth=unquote(parts.auth)) if parts.auth else {}
            return urllib3.ProxyManager(parts._replace(auth=None).url, proxy_headers=login, **self._options)
        except ValueError:  # its message would show the proxy's password
            remedy = "Set HTTPS_PROXY, HTTP_PROXY or ALL_PROXY to an http:// or https:// URL."
            raise CallFailed("connection", f"The proxy cannot be used. {remedy}") from None


def _rewind(request: Request) -> None:
    if request.body:
        request.body.seek(0)
