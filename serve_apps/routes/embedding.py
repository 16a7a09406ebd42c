"""/v1/embeddings, /v1/search and /v1/recommendations."""

import base64
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import partial
from typing import Annotated, Any, Literal, Self

from fastapi import Response
from pydantic import BaseModel, BeforeValidator, Field, WithJsonSchema, model_validator

from serve_apps.callers import Caller, router
from serve_apps.fields import Body, Chances, File, Id, OneOrMore, Text, examples, text_or_file
from serve_apps.tenants import about
from slatewise.intake.answers import MAX_CHARACTERS
from slatewise.intake.grids import cell_text
from slatewise.models.towers.runtime import Floats
from slatewise.models.towers.text import caption_windows
from slatewise.records import Document, InputError, NotFoundError, TooLargeError
from slatewise.workflows.corpus import MAX_RESULTS, Hit
from slatewise.workflows.material import Material
from slatewise.workflows.personalising import Student
from slatewise.workflows.recommend import Recommender

routes = router("embedding", "Embedding")

IMAGES_AT_ONCE = 4  # Of one request.
_INPUT_SCHEMA = {"anyOf": [{"type": "string"}, {"type": "array", "items": {"type": "string"}, "minItems": 1}]}


def _input(given: Any) -> str | bytes:
    found = text_or_file(given)
    if not isinstance(found, str | bytes):
        raise ValueError("an input is a text or an image, and not a list of tokens")
    if not (found := cell_text(found) if isinstance(found, str) else found):
        raise ValueError("an input is empty")
    return found


class ForStudent(Body):
    student_id: Id | None = Field(None, description="Stress what this student is weak in.")
    mastery: Chances | None = Field(None, description="The same for mastery by concept, in place of a student's.")
    page: int | None = Field(None, ge=1, description="Which page of a file that has several.")

    @model_validator(mode="after")
    def _one_student(self) -> Self:
        if self.student_id and self.mastery is not None:
            raise ValueError("give student_id or mastery, not both")
        return self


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
def embeddings(body: EmbeddingsRequest, caller: Caller) -> Response:
    """Vectors for texts and images, in OpenAI's shape."""
    material, limit = caller.tenant.material(), caller.tenant.settings.max_batch
    model, graph = material.predictor.model, material.graph()
    texts = {at: each for at, each in enumerate(body.input) if isinstance(each, str)}
    if body.model not in ("default", model.version):
        raise NotFoundError(f"there is no model {body.model[:100]!r}: ask for 'default'")
    if len(body.input) > limit or any(len(each) > MAX_CHARACTERS for each in texts.values()):
        raise TooLargeError(f"input may have {limit} entries, and a text {MAX_CHARACTERS:,} characters")
    images = {at: _page(caller, e, f"input {at}", body.page) for at, e in enumerate(body.input) if at not in texts}
    student = _student(body, caller, is_used=bool(images and graph.concepts))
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


class SearchRequest(ForStudent):
    model_config = examples({"query": "a lever and its fulcrum", "top": 5})

    query: Text | None = None
    image: File | None = Field(None, description="Look for pages like this one, in place of a query.")
    corpus: Id = Field("default", description="As named by `slatewise corpora add`.")
    top: int = Field(10, ge=1, le=MAX_RESULTS)


class Hits(BaseModel):
    hits: list[Hit]
    model_version: str
    graph_version: int


@routes.post("/search")
def search(body: SearchRequest, caller: Caller) -> Hits:
    """The pages of a corpus that are nearest to a text or an image."""
    if bool(body.query) == bool(body.image):
        raise InputError("give either a query or an image")
    corpus = caller.tenant.corpus(body.corpus)
    material, graph = corpus.material, corpus.material.graph()
    student = _student(body, caller, is_used=bool(graph.concepts))
    if student is not None:
        graph = material.personaliser(graph).lens.graph
    if body.image:
        page = _page(caller, body.image, "image", body.page)
        with about("image"):
            material.features(*page)
        hits = corpus.search_by_page(*page, body.top, student)
    else:
        hits = corpus.search_by_text(body.query or "", body.top, student)
    return Hits(hits=hits, model_version=material.predictor.model.version, graph_version=graph.version)


class RecommendationsRequest(Body):
    model_config = examples({"student_id": "007"})

    student_id: Id
    top: int = Field(3, ge=1, le=20, description="How many concepts.")
    corpus: Id | None = Field(None, description="One to take figures from, besides the items' own pictures.")


class Suggested(BaseModel):
    name: str = Field(description="An item's identifier, or a figure's path in its corpus.")
    reason: str
    question: str
    page: int


class Recommended(BaseModel):
    concept_id: str
    name: str
    action: Literal["practise", "check", "start"]
    reason: str
    items: list[Suggested]
    figures: list[Suggested]


class Recommendations(BaseModel):
    student_id: str
    recommendations: list[Recommended]
    model_version: str
    learner_version: str
    graph_version: int


@routes.post("/recommendations")
def recommendations(body: RecommendationsRequest, caller: Caller) -> Recommendations:
    """What a student should work on next, with items and figures, and why."""
    caller.require(body.student_id)
    tenant = caller.tenant
    corpus = tenant.corpus(body.corpus) if body.corpus else None
    material: Material = corpus.material if corpus else tenant.material()
    recommender = Recommender(tenant.store, tenant.learner, material, corpus)
    (standing,) = next(recommender.standings([body.student_id], None, body.top))
    return Recommendations(
        student_id=body.student_id,
        recommendations=[Recommended.model_validate(each, from_attributes=True) for each in standing.recommendations],
        model_version=material.predictor.model.version,
        learner_version=tenant.learner.tracer.version,
        graph_version=recommender.graph.version,
    )


def _student(body: ForStudent, caller: Caller, is_used: bool) -> Student | None:
    """One who is not used, for want of an image or a graph, is checked all the same."""
    if body.student_id:
        (caller.may_reach if is_used else caller.require)(body.student_id)
    elif body.mastery and not is_used:
        caller.tenant.material().personaliser().assessed(body.mastery)
    return (body.student_id or body.mastery or None) if is_used else None


def _page(caller: Caller, data: bytes, name: str, page: int | None) -> tuple[Document, int]:
    document = caller.tenant.open(data, name)
    if (page or 0) > document.pages or (page is None and document.pages > 1):
        raise InputError(f"{name} has {document.pages:,} pages: choose one with `page`")
    return document, page or 1


def _side_by_side(tasks: list[partial[Floats]]) -> list[Floats]:
    if len(tasks) < 2:
        return [each() for each in tasks]
    with ThreadPoolExecutor(IMAGES_AT_ONCE) as pool:
        return list(pool.map(lambda task, context: context.run(task), tasks, [copy_context() for _ in tasks]))


def _encoded(vector: Floats, form: str | None) -> list[float] | str:
    return base64.b64encode(vector.astype("<f4").tobytes()).decode() if form == "base64" else vector.tolist()
