"""The kinds of field that requests have. Text is cleaned as a table's cell is, so both get the same mark."""

import base64
import binascii
import json
import re
from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, WithJsonSchema, model_validator
from pydantic_core import PydanticKnownError

from kg_store.rows import MAX_ID_BYTES
from slatewise.intake.answers import MAX_CHARACTERS
from slatewise.intake.cells import identifier
from slatewise.intake.grids import cell_text

MOST_IN_LIST, MOST_CONCEPTS = 2048, 100_000

_DATA_URI = re.compile(r"data:[\w.+/-]*(;[\w.+=-]+)*;base64,", re.IGNORECASE)
_URL = re.compile(r"\s*(https?|ftp|file|s3)://\S+\s*|data:(image|application)/.*", re.IGNORECASE | re.DOTALL)
_SEND_IT = "send the file itself, as a data URI (data:image/png;base64,...) or an upload: the server fetches nothing"


def text_or_file(given: Any) -> Any:
    if not isinstance(given, str):
        return given
    if start := _DATA_URI.match(given[:200]):
        try:
            return base64.b64decode(given[start.end() :])
        except (binascii.Error, ValueError):
            raise ValueError("the data URI is not valid base64") from None
    if _URL.fullmatch(given[:2000]):
        raise ValueError(_SEND_IT)
    return given


def _file(given: Any) -> bytes:
    if not isinstance(data := text_or_file(given), bytes):
        raise ValueError(_SEND_IT)
    if not data:
        raise ValueError("the file is empty")
    return data


def _recent(time: datetime) -> datetime:
    if not 1970 < time.year <= datetime.now(UTC).year + 1:
        raise ValueError("it is before 1971, or far in the future")
    return time


def _at_most(limit: int, given: Any) -> Any:
    """Before any entry is looked at, which happens on the event loop."""
    if isinstance(given, list | dict) and len(given) > limit:
        raise PydanticKnownError("too_long", {"field_type": "It", "max_length": limit, "actual_length": len(given)})
    return given


def _object(given: Any) -> Any:
    """A form's field holds JSON as text."""
    try:
        return _at_most(MOST_CONCEPTS, json.loads(given) if isinstance(given, str) else given)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


Text = Annotated[str, Field(max_length=MAX_CHARACTERS), AfterValidator(cell_text)]
Id = Annotated[
    str, Field(min_length=1, max_length=MAX_ID_BYTES), AfterValidator(lambda text: identifier(cell_text(text), "it"))
]
Time = Annotated[datetime, AfterValidator(_recent)]
Share = Annotated[float, Field(ge=0, le=1, allow_inf_nan=False)]
Chances = Annotated[dict[str, Share], BeforeValidator(_object)]
File = Annotated[
    bytes,
    BeforeValidator(_file),
    WithJsonSchema({"type": "string", "description": "An image or a PDF: a base64 data URI, or a form's file."}),
]
OneOrMore = BeforeValidator(lambda given: _at_most(MOST_IN_LIST, given if isinstance(given, list) else [given]))


class Body(BaseModel):
    """A field that is not known is refused, since a misspelt one would change the result without a word."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    _few_fields = model_validator(mode="before")(lambda given: _at_most(MOST_IN_LIST, given))


def examples(*bodies: dict[str, Any]) -> ConfigDict:
    return ConfigDict(json_schema_extra={"examples": list(bodies)})
