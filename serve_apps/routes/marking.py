"""/v1/feedback, /v1/diagnosis and /v1/evidence: what writes evidence."""

from dataclasses import replace
from typing import Annotated, Literal, Self

from fastapi import Header
from pydantic import BaseModel, Field

from kg_store import MarkedAnswer
from serve_apps.callers import Caller, router
from serve_apps.errors import ApiError
from serve_apps.fields import Body, File, Id, OneOrMore, Share, Text, Time, examples
from serve_apps.tenants import about
from slatewise.intake.answers import new_answer
from slatewise.intake.concepts import named_in
from slatewise.intake.images import View
from slatewise.intake.items import MAX_CONCEPTS, MAX_POINTS, MAX_REFERENCES, written_item
from slatewise.records import Answer, Finding, InputError, Item, Kind, Status, Verdict
from slatewise.reports.highlights import Piece, issues_of, pieces_of
from slatewise.workflows.assess import MODELS
from slatewise.workflows.evidence import record_score
from slatewise.workflows.graph import place_items

feedback_routes, diagnosis_routes = router("feedback", "Marking"), router("diagnosis", "Marking")
evidence_routes = router("store", "Marking")

IdempotencyKey = Annotated[Id | None, Header(description="Names the attempt. A retry with it changes nothing.")]
Concepts = Annotated[list[Id], OneOrMore, Field(max_length=MAX_CONCEPTS)]


class Attempt(Body):
    attempt: Id | None = Field(None, description="Tells a retake from a retry. The same one again replaces its mark.")
    answered_at: Time | None = Field(None, description="With no offset, it is UTC. By default, today.")


class AnswerRequest(Attempt):
    student_id: Id | None = Field(None, description="Without one, the answer is marked and not stored.")
    answer: Text = ""
    image: File | None = Field(None, description="A scan of the answer. Its text is added to whatever was typed.")
    item_id: Id | None = Field(None, description="Alone, a stored item. With a question, the name to store it by.")
    question: Text | None = None
    reference_answer: Annotated[list[Text], OneOrMore, Field(max_length=MAX_REFERENCES)] = []
    rubric: Annotated[list[Text], OneOrMore, Field(max_length=MAX_POINTS)] = []
    concepts: Concepts = Field([], description="Identifiers, codes or names. One that the graph lacks is added.")
    picture: File | None = Field(None, description="The question's picture.")


class FeedbackRequest(AnswerRequest):
    model_config = examples(
        {
            "student_id": "007",
            "item_id": "puddles",
            "question": "Why do puddles dry?",
            "reference_answer": ["The sun heats the water and it evaporates."],
            "concepts": ["evaporation"],
            "answer": "The water freezes.",
        }
    )


class DiagnosisRequest(AnswerRequest):
    model_config = examples({"student_id": "007", "item_id": "P1", "answer": "There are two red apples."})


class Mark(BaseModel):
    """In review, a score and a verdict are only suggestions, and are no evidence."""

    student_id: str | None
    item_id: str
    attempt: str
    status: Status
    score: float | None
    verdict: Verdict | None
    feedback: str
    strengths: list[str]
    issues: list[str]
    suggestions: list[str]
    summary: str
    written_by: str
    text: str = Field(description="What was marked. A finding's `start` and `end` count its Unicode code points.")
    highlights: list[Piece] = Field(description="The same text in pieces. `numbers` count the issues from 1.")
    findings: list[Finding]
    abilities: dict[str, float]
    supported: float | None
    review_reason: str
    marked_by: Literal["model", "teacher"]
    model_version: str
    graph_version: int

    @classmethod
    def of(cls, stored: MarkedAnswer, **changes: object) -> Self:
        text = "\n".join(filter(None, (stored.typed, stored.transcript)))
        values = {name: getattr(stored, name, None) for name in cls.model_fields}
        return cls.model_validate(values | {"text": text, "highlights": pieces_of(text, issues_of(stored)), **changes})


@feedback_routes.post("/feedback")
def feedback(body: FeedbackRequest, caller: Caller, idempotency_key: IdempotencyKey = None) -> Mark:
    """Mark an answer and word its feedback. With a student, the mark is stored as evidence before it is returned."""
    return _mark(body, caller, idempotency_key, "open")


@diagnosis_routes.post("/diagnosis")
def diagnosis(body: DiagnosisRequest, caller: Caller, idempotency_key: IdempotencyKey = None) -> Mark:
    """The same for an answer about a picture: what was misread, where, and the abilities that it shows."""
    return _mark(body, caller, idempotency_key, "picture")


class EvidenceRequest(Attempt):
    model_config = examples(
        {"student_id": "007", "item_id": "quiz-1", "score": 0.5, "concepts": ["evaporation"], "attempt": "1"}
    )

    student_id: Id
    item_id: Id
    score: Share
    concepts: Concepts = Field([], description="For this answer alone. By default, those of the item or the attempt.")


@evidence_routes.post("/evidence")
def evidence(body: EvidenceRequest, caller: Caller, idempotency_key: IdempotencyKey = None) -> Mark:
    """Record a score that a person gave. For an attempt that a model has marked, it takes that mark's place."""
    student_id = caller.writes_to(body.student_id)
    if body.concepts:
        caller.must_be("app", "admin", to="name an item's concepts")
    if not (attempt := body.attempt or idempotency_key) and not body.answered_at:
        raise InputError("give attempt, answered_at or an Idempotency-Key header, to tell a retake from a retry")
    store = caller.tenant.store
    answer = new_answer(student_id, body.item_id, attempt, body.answered_at, score=body.score)
    if (before := _retried(body, idempotency_key, answer, caller)) and before.score != body.score:
        raise _reused()
    named = tuple(named_in(";".join(body.concepts)))
    placed = place_items(store, {answer.item_id: Item("", "", (), concepts=named)}).items if named else {}
    record_score(store, answer, placed[answer.item_id].concepts if placed else ())
    return Mark.of(store.answers_by_key([answer.key])[answer.key], graph_version=store.graph.newest())


def _mark(body: AnswerRequest, caller: Caller, idempotency_key: str | None, kind: Kind) -> Mark:
    if not body.model_fields_set & {"answer", "image"}:
        raise InputError("give answer, image or both. A blank answer is an empty text")
    student_id = body.student_id and caller.writes_to(body.student_id)
    tenant, attempt = caller.tenant, body.attempt or idempotency_key
    scan = tenant.open(body.image, "image") if body.image else None
    item = _item(body, caller, kind)
    answer = new_answer(student_id or "-", item.item_id, attempt, body.answered_at, body.answer, scan)
    before = _retried(body, idempotency_key, answer, caller) if body.student_id else None
    if before and (before.typed, before.scan_sha256) != (answer.typed, scan and scan.sha256):
        raise _reused()
    stored = (tenant.answering.submit if body.student_id else tenant.answering.try_out)(item, answer)
    caller.metrics.marks.inc(tags={"model": MODELS[item.kind], "status": stored.status})
    return Mark.of(stored, student_id=student_id)


def _item(body: AnswerRequest, caller: Caller, kind: Kind) -> Item:
    tenant = caller.tenant
    if not (body.question or body.reference_answer or body.rubric or body.concepts or body.picture):
        if not body.item_id:
            raise InputError("give an item_id, or a question and its reference_answer")
        item = tenant.answering.stored_item(body.item_id)
        if kind == "picture" and item.kind != kind:
            raise InputError("this item's kind is 'open': send its answers to /v1/feedback")
        return item
    if body.student_id:
        caller.must_be("app", "admin", to="store an item, which every class shares")
    if not body.question:
        raise InputError("give the whole item, with its question, or else its item_id alone")
    if kind == "picture" and not body.picture:
        raise InputError("give the question's picture")
    picture = tenant.open(body.picture, "picture") if body.picture else None
    if picture:
        with about("picture"):
            tenant.decoder.page(picture, 1, View(64))
    rubric, concepts = "\n".join(body.rubric), ";".join(body.concepts)
    item = written_item("", body.question, body.reference_answer, rubric, concepts, kind, picture)
    return tenant.answering.new_item(replace(item, item_id=body.item_id or item.task), bool(body.student_id))


def _retried(body: Attempt, idempotency_key: str | None, answer: Answer, caller: Caller) -> MarkedAnswer | None:
    """What the same idempotency key stored before."""
    if body.attempt or not idempotency_key:
        return None
    return caller.tenant.store.answers_by_key([answer.key]).get(answer.key)


def _reused() -> ApiError:
    return ApiError(409, "this attempt is already stored with other content: use a new Idempotency-Key for each")
