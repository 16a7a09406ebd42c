"""Reads of mastery, students, items, the graph and the limits."""

from bisect import bisect_right
from dataclasses import dataclass
from datetime import date
from typing import Annotated

from fastapi import Query, Response
from pydantic import BaseModel, Field

from kg_store import Concept, GraphError, Relation
from kg_store.keys import Role
from serve_apps.callers import Caller, router
from serve_apps.fields import Id, Text
from slatewise.intake import answers, items
from slatewise.records import ABILITIES, Mastery, NotFoundError
from slatewise.reports.previews import preview

routes = router("store", "Reading")

After = Annotated[Text, Query(description="The last identifier of the page before.")]
Limit = Annotated[int, Query(ge=1, le=1000)]


class Estimate(BaseModel):
    concept_id: str
    name: str
    p_mastery: float = Field(description="The chance of getting a typical item right.")
    low: float
    high: float
    enough_evidence: bool
    evidence_count: int

    @classmethod
    def of(cls, mastery: Mastery, name: str) -> "Estimate":
        return cls.model_validate({each: getattr(mastery, each, name) for each in cls.model_fields})


class Estimates(BaseModel):
    student_id: str
    mastery: list[Estimate]
    abilities: list[Estimate]
    learner_version: str
    graph_version: int


@routes.get("/mastery")
def mastery(
    student_id: Annotated[Id, Query(examples=["007"])],
    caller: Caller,
    as_of: Annotated[date | None, Query(description="By default, today.")] = None,
) -> Estimates:
    """A student's mastery of each concept, and each reading ability, that has evidence."""
    caller.require(student_id)
    learner, names = caller.tenant.learner, {str(key): name for key, name in ABILITIES.items()}
    found = learner.mastery([student_id], as_of)
    graph = caller.tenant.store.graph.around(each.concept_id for each in found)
    return Estimates(
        student_id=student_id,
        mastery=[Estimate.of(each, graph.name_of(each.concept_id)) for each in found],
        abilities=[Estimate.of(each, names[each.concept_id]) for each in learner.abilities([student_id], as_of)],
        learner_version=learner.tracer.version,
        graph_version=graph.version,
    )


@dataclass
class ListedStudent:
    student_id: str
    name: str
    class_ids: tuple[str, ...]


class Students(BaseModel):
    students: list[ListedStudent]


@routes.get("/students")
def students(caller: Caller, class_id: Id | None = None, after: After = "", limit: Limit = 1000) -> Students:
    """The students within the key's reach, by identifier. An app's key gets no names."""
    store, key = caller.tenant.store, caller.key
    classes = [class_id] if class_id else None
    if key.role == "teacher":
        classes = [each for each in key.class_ids if class_id in (None, each)]
    ids = store.student_ids() if classes is None else sorted({s for each in classes for s in store.class_members(each)})
    found = store.students(ids[(start := bisect_right(ids, after)) : start + limit])
    return Students(
        students=[
            ListedStudent(
                each.student_id,
                each.name if key.role != "app" else "",
                tuple(c for c in each.class_ids if key.role != "teacher" or c in key.class_ids),
            )
            for each in found
        ]
    )


class ListedItem(BaseModel):
    item_id: str
    question: str
    kind: str
    concepts: list[str]
    has_picture: bool
    can_be_marked: bool = Field(description="False for one that only ever came with a score.")


class Items(BaseModel):
    items: list[ListedItem]


@routes.get("/items")
def items_(caller: Caller, after: After = "", limit: Limit = 1000) -> Items:
    """The stored items, by identifier, without their reference answers."""
    return Items(
        items=[
            ListedItem(
                item_id=each.item_id,
                question=each.question,
                kind=each.kind,
                concepts=each.concept_ids,
                has_picture=bool(each.picture_sha256),
                can_be_marked=bool(each.reference_answers),
            )
            for each in caller.tenant.store.newest_items(after, limit)
        ]
    )


@routes.get("/items/picture", response_class=Response, responses={200: {"content": {"image/jpeg": {}}}})
def picture(item_id: Id, caller: Caller) -> Response:
    """A small copy of an item's picture."""
    if not (shown := caller.tenant.answering.stored_item(item_id).picture):
        raise NotFoundError("the item has no picture")
    return Response(preview(caller.tenant.decoder, (shown, 1)), media_type="image/jpeg")


class Joined(BaseModel):
    source: str
    relation: Relation
    target: str


class Graph(BaseModel):
    graph_version: int
    concepts: list[Concept]
    edges: list[Joined]


@routes.get("/graph")
def graph(
    caller: Caller,
    version: Annotated[int | None, Query(description="By default, the newest.")] = None,
    search: Annotated[Text, Query(description="Only concepts with all these words, best first.")] = "",
    around: Annotated[Id | None, Query(description="Only this concept and its neighbours.")] = None,
) -> Graph:
    """Concepts, and the edges among them."""
    try:
        whole = caller.tenant.store.graph.load(version)
        near = {around, *(end for e in whole.neighbours(around) for end in (e.source, e.target))} if around else None
    except GraphError as error:
        raise NotFoundError(str(error)) from None
    found = whole.search(search[:200]) if search else whole.concepts.values()
    kept = {each.concept_id: each for each in found if near is None or each.concept_id in near}
    edges = (each for each in whole.edges if each.source in kept and each.target in kept)
    return Graph(
        graph_version=whole.version,
        concepts=list(kept.values()),
        edges=[Joined.model_validate(each, from_attributes=True) for each in edges],
    )


class Limits(BaseModel):
    role: Role
    class_ids: list[str]
    requests_per_minute: int
    deadline_seconds: float
    body_bytes: int
    image_pixels: int
    batch_inputs: int
    text_characters: int
    question_characters: int
    scan_pages: int


@routes.get("/limits")
async def limits(caller: Caller) -> Limits:
    """What this key may do, and the most that a request may hold."""
    settings, key = caller.tenant.settings, caller.key
    return Limits(
        role=key.role,
        class_ids=key.class_ids,
        requests_per_minute=key.requests_per_minute or settings.requests_per_minute,
        deadline_seconds=settings.request_seconds,
        body_bytes=settings.max_body_mb << 20,
        image_pixels=settings.max_megapixels * 10**6,
        batch_inputs=settings.max_batch,
        text_characters=answers.MAX_CHARACTERS,
        question_characters=items.MAX_CHARACTERS,
        scan_pages=answers.MAX_SCAN_PAGES,
    )
