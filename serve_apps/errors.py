"""One shape for every error, which OpenAI's clients also understand."""

import logging
import traceback
from collections.abc import Mapping

from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from kg_store import GraphError, StoreError
from slatewise.records import InputError, NotFoundError, SetupError, TooLargeError

TYPES = {
    401: "unauthenticated",
    403: "forbidden",
    404: "not_found",
    405: "method_not_allowed",
    409: "conflict",
    413: "too_large",
    422: "invalid_request",
    429: "rate_limited",
    500: "internal",
    503: "unavailable",
    504: "deadline",
}

log = logging.getLogger("ray.serve")


class Problem(BaseModel):
    type: str = Field(examples=["not_found"])
    code: int = Field(description="The HTTP status.", examples=[404])
    message: str = Field(examples=["there is no student '007'"])
    param: str | None = Field(default=None, description="The field at fault, if one is.")


class Error(BaseModel):
    error: Problem


class ApiError(Exception):
    def __init__(self, status: int, message: str, headers: Mapping[str, str] | None = None, kind: str = "") -> None:
        super().__init__(status, message)
        self.status, self.message, self.headers, self.kind = status, message, headers, kind or TYPES[status]


def overloaded() -> ApiError:
    return ApiError(429, "the queue is full: try again shortly", {"Retry-After": "1"}, "overloaded")


def without_details(error: Exception) -> Exception:
    """An unexpected error's message may quote an answer, so only its kind and its place are logged."""
    if isinstance(error, InputError | SetupError):
        return error
    log.error("%s\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))
    return ApiError(500, "this request failed in a way that was not foreseen")


def response_for(error: Exception) -> JSONResponse:
    param = None
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        param = ".".join(str(each)[:100] for each in first["loc"][1:]) or None
        status = 413 if first["type"] in ("too_long", "string_too_long") else 422
        error = ApiError(status, f"{param or 'the body'}: {first['msg'].removeprefix('Value error, ')}")
    known = _as_api_error(error)
    problem = Problem(type=known.kind, code=known.status, message=known.message, param=param)
    return JSONResponse(Error(error=problem).model_dump(), known.status, known.headers)


def _as_api_error(error: Exception) -> ApiError:
    match error:
        case ApiError():
            return error
        case NotFoundError():
            return ApiError(404, str(error))
        case TooLargeError():
            return ApiError(413, str(error))
        case InputError() | GraphError():
            return ApiError(422, str(error))
        case HTTPException():
            return ApiError(error.status_code if error.status_code in TYPES else 422, error.detail, error.headers)
        case ClientDisconnect():
            return ApiError(422, "the body ended early")
        case TimeoutError():
            return ApiError(504, "the deadline passed. The work may yet finish, and is safe to ask for again")
        case SetupError() | StoreError() | OSError():
            log.error("%s", error)  # It may name a path or a host.
            return ApiError(503, "a model or the store cannot be used just now", {"Retry-After": "5"})
    return _as_api_error(without_details(error))
