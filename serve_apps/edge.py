"""A shortcut in Serve's proxy. A replica otherwise fetches each body from the proxy, which costs more than many
requests do in all. The service also works without it."""

import asyncio
from contextlib import suppress

from starlette.datastructures import Headers
from starlette.middleware import Middleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

BODY = "slatewise.body"
MOST_BYTES, MOST_SECONDS = 4 << 20, 1.0


def middleware() -> list[Middleware]:
    """For RAY_SERVE_HTTP_PROXY_CALLBACK_IMPORT_PATH."""
    return [Middleware(BodyInScope)]


class BodyInScope:
    """A body of a stated, modest length that comes promptly travels with its request."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        read: list[Message] = []
        if scope["type"] == "http" and scope["path"].startswith("/v1/") and _is_modest(Headers(scope=scope)):
            with suppress(TimeoutError):
                async with asyncio.timeout(MOST_SECONDS):
                    while not read or read[-1].get("more_body"):
                        read.append(await receive())
                if read[-1]["type"] == "http.request":
                    scope[BODY], read = b"".join(each.get("body", b"") for each in read), []

        async def the_rest() -> Message:
            return read.pop(0) if read else await receive()

        await self._app(scope, the_rest, send)


def fetch_no_body_twice() -> None:
    """For the gateway's constructor. Ray 2.61 polls the proxy for each request's messages, wanted or not."""
    from ray.serve._private.http_util import ASGIReceiveProxy
    from ray.serve._private.replica import StreamingHTTPRequest

    fetch, asks = ASGIReceiveProxy.fetch_until_disconnect, StreamingHTTPRequest.receive_asgi_messages

    async def fetch_if_needed(self: ASGIReceiveProxy) -> None:
        if self._receive_asgi_messages:
            await fetch(self)

    ASGIReceiveProxy.fetch_until_disconnect = fetch_if_needed
    StreamingHTTPRequest.receive_asgi_messages = property(
        lambda self: None if BODY in self.asgi_scope else asks.fget(self)
    )


def _is_modest(headers: Headers) -> bool:
    return "transfer-encoding" not in headers and int(headers.get("content-length", 0)) <= MOST_BYTES
