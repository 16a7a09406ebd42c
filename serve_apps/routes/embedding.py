"""/v1/embeddings, in OpenAI's shape."""

import base64
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import partial
from typing import Annotated, Any, Literal

from fastapi import Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, BeforeValidator, Field, WithJsonSchema

from kg_store import ConceptGraph
from serve_apps.callers import Caller, router
from serve_apps.fields import OneOrMore, Text, examples, text_or_file
from serve_apps.routes.personalised import ForStudent, chosen_page, chosen_student
from serve_apps.tenants import about
from slatewise.intake.answers import MAX_CHARACTERS
from slatewise.intake.grids import cell_text
from slatewise.models.towers.runtime import Floats
from slatewise.models.towers.text import caption_windows
from slatewise.records import Document, InputError, NotFoundError, TooLargeError
from slatewise.workflows.material import Material

routes = router("embedding", "Embedding")

IMAGES_AT_ONCE = 4  # Of one request.
_INPUT_SCHEMA = {"anyOf": [{"type": "string"}, {"type": "array", "items": {"type": "string"}, "minItems": 1}]}


def _input(given: Any) -> str | bytes:
    found = text_or_file(given)
    if not isinstance(found, str | bytes):
        raise ValueError("an input is a text or an image, and not a list of tokens")
    if not (found := cell_text(found[: 2 * MAX_CHARACTERS]) if isinstance(found, str) else found):
        raise ValueError("an input is empty")
    return found


class EmbeddingsRequest(ForStudent):
    model_config = examples({"model": "default", "input": ["a lever and its fulcrum"]})

    input: Annotated[
        list[Annotated[Any, BeforeValidator(_input)]], OneOrMore, Field(min_length=1), WithJsonSchema(_INPUT_SCHEMA)
    ] = Field(description="Texts, and images as data URIs or uploads. Only images are personalised.")
    model: Text = Field("default", description="`default`, or the version that is in use.")
    encoding_format: Literal["float", "base64"] | None = "float"
    dimensions: int | None = Field(None, description="If given, it must be the model's width.")
    user: Text | None = Field(None, description="Ignored.")


class Embedding(BaseModel):
    object: Literal["embedding"] = "embedding"
    index: int
    embedding: list[float] | str = Field(description="Of unit length. In base64, it is little-endian float32.")


class Usage(BaseModel):
    prompt_tokens: int = Field(description="Positions that the text tower read, padding included.")
    total_tokens: int


class Embeddings(BaseModel):
    object: Literal["list"] = "list"
    data: list[Embedding]
    model: str = Field(description="The model's version. Only vectors of the same version can be compared.")
    graph_version: int
    usage: Usage


@routes.post("/embeddings", response_model=Embeddings)
async def embeddings(body: EmbeddingsRequest, caller: Caller) -> Response:
    """Vectors for texts and images, in OpenAI's shape."""
    first, *others = body.input
    if isinstance(first, bytes) and not others and (ready := caller.tenant.at_hand(first, body.page or 1)):
        # A millisecond's work with nothing to wait for. In a thread, passing the GIL to and fro would double it.
        return _embed(body, caller, *ready)
    return await run_in_threadpool(lambda: _embed(body, caller, found := caller.tenant.material(), found.graph()))


def _embed(body: EmbeddingsRequest, caller: Caller, material: Material, graph: ConceptGraph) -> Response:
    model, limit = material.predictor.model, caller.tenant.settings.max_batch
    texts = {at: each for at, each in enumerate(body.input) if isinstance(each, str)}
    if body.model not in ("default", model.version):
        raise NotFoundError(f"there is no model {body.model[:100]!r}: ask for 'default'")
    if len(body.input) > limit or any(len(each) > MAX_CHARACTERS for each in texts.values()):
        raise TooLargeError(f"input may have {limit} entries, and a text {MAX_CHARACTERS:,} characters")
    images = {
        at: chosen_page(caller, e, f"input {at}", body.page) for at, e in enumerate(body.input) if at not in texts
    }
    student = chosen_student(body, caller, is_used=bool(images and graph.concepts))
    personaliser = material.personaliser(graph) if student is not None else None

    def embed(document: Document, page: int) -> Floats:
        caller.metrics.cache.inc(tags={"result": "hit" if material.has_read(document, page) else "miss"})
        with about(document.uri):
            features = material.features(document, page)
        if personaliser and student is not None:
            return next(personaliser.vectors([(document, page)], [student]))[0]  # type: ignore[no-any-return]
        return material.predictor.page_vectors(features)[0]  # type: ignore[no-any-return]

    vectors = dict(zip(images, _side_by_side([partial(embed, *each) for each in images.values()]), strict=True))
    if texts:
        vectors.update(zip(texts, material.predictor.embed_texts(list(texts.values())), strict=True))
    if body.dimensions not in (None, len(vectors[0])):
        raise InputError(f"dimensions must be {len(vectors[0])}, the model's width")
    windows = (caption_windows(model.towers.caption, each)[: model.towers.windows] for each in texts.values())
    tokens = sum(len(window) for each in windows for window in each)
    answer = Embeddings(
        data=[Embedding(index=at, embedding=_encoded(vectors[at], body.encoding_format)) for at in sorted(vectors)],
        model=model.version,
        graph_version=(personaliser.lens.graph if personaliser else graph).version,
        usage=Usage(prompt_tokens=tokens, total_tokens=tokens),
    )
    return Response(answer.model_dump_json(), media_type="application/json")  # Spares a second validation.


def _side_by_side(tasks: list[partial[Floats]]) -> list[Floats]:
    if len(tasks) < 2:
        return [each() for each in tasks]
    with ThreadPoolExecutor(IMAGES_AT_ONCE) as pool:
        return list(pool.map(lambda task, context: context.run(task), tasks, [copy_context() for _ in tasks]))


def _encoded(vector: Floats, form: str | None) -> list[float] | str:
    return base64.b64encode(vector.astype("<f4").tobytes()).decode() if form == "base64" else vector.tolist()
