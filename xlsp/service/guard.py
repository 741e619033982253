"""Middleware that checks a request's host, media type and size before its body is decoded."""

import asyncio
import ipaddress
from collections.abc import Awaitable, Callable, Mapping
from functools import lru_cache

from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from xlsp.service.messages import Reply
from xlsp.service.settings import ServiceSettings

type FastPath = Callable[[Scope, bytes], Awaitable[Reply | None]]
BODY_TIMEOUT_SECONDS = 10
PATHS_WITH_BODY = "/parse", "/explain"  # any other route gets an empty body


def create_response(reply: Reply, headers: Mapping[str, str] | None = None) -> Response:
    headers = dict(headers or {})
    if reply.model_version:
        headers["X-Model-Version"] = reply.model_version
    if reply.status in (429, 503):
        headers["Retry-After"] = "1"
    return Response(reply.body, reply.status, headers, "application/json")


@lru_cache(64)
def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class RequestGuard:
    """On loopback it checks the Host header, or a web page could get in by DNS rebinding.

    A request that passes goes to `try_fast_path`, and to `app` if that returns None.
    """

    def __init__(self, app: ASGIApp, try_fast_path: FastPath, settings: ServiceSettings) -> None:
        self.app, self.try_fast_path = app, try_fast_path
        self.max_body_bytes = settings.max_body_bytes
        self.allowed_hosts = {host.lower() for host in settings.allowed_hosts}
        self.checks_host = bool(self.allowed_hosts) or is_loopback(settings.host)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        body = self._check_host(headers) or await self._read_body(scope, headers, receive)
        if reply := body if isinstance(body, Reply) else await self.try_fast_path(scope, body):
            await create_response(reply)(scope, receive, send)
            return
        messages: list[Message] = [{"type": "http.request", "body": body}]

        async def replay_body() -> Message:
            return messages.pop() if messages else await receive()

        await self.app(scope, replay_body, send)

    def _check_host(self, headers: Headers) -> Reply | None:
        host = headers.get("host", "").lower()
        host = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
        if not self.checks_host or host in self.allowed_hosts or is_loopback(host):
            return None
        message = "this host name is not allowed: start the server with --allow-host NAME"
        return Reply.from_error(421, message, "header", "host")

    async def _read_body(self, scope: Scope, headers: Headers, receive: Receive) -> bytes | Reply:
        if scope["method"] != "POST" or scope["path"] not in PATHS_WITH_BODY:
            return b""
        if headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
            message = "Content-Type must be application/json"
            return Reply.from_error(415, message, "header", "content-type")
        body, declared_size = bytearray(), int(headers.get("content-length", 0))
        try:
            async with asyncio.timeout(BODY_TIMEOUT_SECONDS):
                while max(declared_size, len(body)) <= self.max_body_bytes:
                    chunk = await receive()
                    if chunk["type"] == "http.disconnect":
                        return Reply.from_error(400, "the body is incomplete", "body")
                    body += chunk["body"]
                    if not chunk.get("more_body") and len(body) <= self.max_body_bytes:
                        return bytes(body)
        except TimeoutError:
            return Reply.from_error(408, f"the body took over {BODY_TIMEOUT_SECONDS} s", "body")
        return Reply.from_error(413, f"the body has over {self.max_body_bytes} bytes", "body")
