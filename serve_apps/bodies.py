"""Reading a request's body, within its limit. A form with files means the same as JSON with data URIs."""

from collections.abc import Awaitable, Callable
from typing import Any

from fastapi import Request
from pydantic_core import from_json
from starlette.datastructures import Headers
from starlette.types import Message

from serve_apps.edge import BODY
from slatewise.config import Settings
from slatewise.records import InputError, TooLargeError

MOST_FIELDS = 1000


class _Read(Request):
    """To FastAPI, a JSON request."""

    def __init__(self, request: Request, parsed: Any) -> None:
        super().__init__(request.scope)
        others = [each for each in request.headers.raw if each[0] != b"content-type"]
        self._headers, self._parsed = Headers(raw=[*others, (b"content-type", b"application/json")]), parsed

    async def body(self) -> bytes:
        return b"parsed"

    async def json(self) -> Any:
        return self._parsed


def with_body_read(request: Request, settings: Settings) -> Callable[[], Awaitable[Request]]:
    """A body that says that it is too large is refused now, before it waits or is read."""
    left, length = settings.max_body_mb << 20, request.headers.get("content-length", "")
    too_large = f"the body is over {settings.max_body_mb} MB"
    if length.isdecimal() and int(length) > left:
        raise TooLargeError(too_large)

    async def receive() -> Message:
        nonlocal left
        body = request.scope.get(BODY)
        message = await request.receive() if body is None else {"type": "http.request", "body": body}
        if (left := left - len(message.get("body", b""))) < 0:
            raise TooLargeError(too_large)
        return message

    async def read() -> Request:
        return _Read(request, await _parsed(Request(request.scope, receive))) if request.method == "POST" else request

    return read


async def _parsed(request: Request) -> Any:
    if request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        fields: dict[str, list[Any]] = {}
        async with request.form(max_files=MOST_FIELDS, max_fields=MOST_FIELDS) as form:
            for name, value in form.multi_items():
                fields.setdefault(name, []).append(value if isinstance(value, str) else await value.read())
        return {name: values[0] if len(values) == 1 else values for name, values in fields.items()}
    data = await request.body()
    try:
        return from_json(data, allow_inf_nan=False, cache_strings=False)
    except ValueError as error:
        raise InputError(f"the body is neither JSON nor multipart/form-data: {error}") from None
