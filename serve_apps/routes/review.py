"""/v1/review: what waits for a teacher, and what a teacher does about it."""

from typing import Annotated

from fastapi import Query, Response
from pydantic import BaseModel, Field

from kg_store import MarkedAnswer, Page, schema
from serve_apps.callers import Caller, router
from serve_apps.fields import Body, Id, Share, Text, examples
from serve_apps.routes.marking import Mark
from slatewise.records import InputError, NotFoundError
from slatewise.storage import files
from slatewise.storage.scans import KeptScans
from slatewise.workflows.review import Review

routes = router("feedback", "Review")
reading_routes = router("store", "Review")

JPEG: dict[int | str, dict[str, object]] = {200: {"content": {"image/jpeg": {}}}}
Number = Annotated[int, Query(ge=1, le=100, description="Which of its pictures.")]


class ShownAnswer(Mark):
    name: str
    question: str
    reference_answers: list[str]
    typed: str
    transcript: str | None
    pictures: int
    is_corrected: bool


class WaitingPage(BaseModel):
    page_id: str
    file: str
    page: int
    reason: str
    student_id: str | None = Field(description="Whose code is on it, if that was read.")
    is_worksheet: bool
    pictures: int


class Waiting(BaseModel):
    answers: list[ShownAnswer]
    pages: list[WaitingPage]
    more: bool = Field(description="Whether `limit` left some out.")


@reading_routes.get("/review")
def waiting(caller: Caller, student_id: Id | None = None, limit: Annotated[int, Query(ge=1, le=500)] = 50) -> Waiting:
    """The answers and pages that wait for a teacher. With `student_id`, that student's answers, newest first."""
    _review(caller)
    store, key, pages = caller.tenant.store, caller.key, []
    if student_id:
        caller.require(student_id)
        answers = sorted(store.answers([student_id]), key=lambda each: (-each.time.timestamp(), each.key))
    else:
        theirs = [each for class_id in key.class_ids for each in store.class_members(class_id)]
        within = [schema.answers.c.student_id.in_(theirs)] if key.role == "teacher" else []
        answers = store.marks.where(*within, status="review", limit=limit + 1)
        pages = [each for each in store.pages.where(status="review") if _may_see(each, caller)]
    shown = [
        WaitingPage(
            page_id=f"{each.sha256}-{each.page}",
            file=each.file,
            page=each.page,
            reason=each.reason,
            student_id=each.student_id,
            is_worksheet=bool(each.origin["matrix"]),
            pictures=len(each.scans),
        )
        for each in pages[:limit]
    ]
    return Waiting(answers=_shown(answers[:limit], caller), pages=shown, more=max(len(answers), len(pages)) > limit)


@reading_routes.get("/review/scan", response_class=Response, responses=JPEG)
def scan(student_id: Id, item_id: Id, attempt: Id, caller: Caller, number: Number = 1) -> Response:
    """What was read for an answer: its box, or a page of its scan."""
    review = _review(caller)
    caller.require(student_id)
    return _picture(review.answer((student_id, item_id, attempt)).scan_sha256, number, caller)


@reading_routes.get("/review/page", response_class=Response, responses=JPEG)
def page_picture(page_id: Id, caller: Caller, number: Number = 1) -> Response:
    """A page that waits, or one of the boxes on it."""
    return _picture(next(iter(_page(page_id, caller).scans[number - 1 :]), None), 1, caller)


class PrintedSheet(BaseModel):
    code: str
    label: str


class PrintedSheets(BaseModel):
    sheets: list[PrintedSheet]


@reading_routes.get("/review/sheets")
def sheets(student_id: Id, caller: Caller) -> PrintedSheets:
    """The worksheet pages that were printed for a student, newest first."""
    _review(caller)
    caller.require(student_id)
    found = sorted(
        caller.tenant.store.sheets.where(student_id=student_id), key=lambda e: (-e.printed_at.timestamp(), e.page)
    )
    labels = (f"{e.title or e.printed_at.date()}, page {e.page}: {', '.join(box[0] for box in e.boxes)}" for e in found)
    return PrintedSheets(
        sheets=[PrintedSheet(code=e.code, label=label) for e, label in zip(found, labels, strict=True)]
    )


class Correction(Body):
    model_config = examples({"student_id": "007", "item_id": "puddles", "attempt": "1", "score": 0.5})

    student_id: Id
    item_id: Id
    attempt: Id
    transcript: Text | None = Field(None, description="What the scan really says. It is marked again.")
    score: Share | None = None
    feedback: Text | None = Field(None, description="The teacher's words, or the present ones to approve them.")
    to_student_id: Id | None = Field(None, description="Whose it really is. The rest of its page goes with it.")


class Reviewed(BaseModel):
    answers: list[ShownAnswer]


@routes.post("/review/answer")
def correct(body: Correction, caller: Caller) -> Reviewed:
    """Correct an answer. No night undoes it, and mastery follows at once."""
    review, key = _review(caller), (body.student_id, body.item_id, body.attempt)
    for each in filter(None, (body.student_id, body.to_student_id)):
        caller.require(each)
    changes = body.model_dump(include={"transcript", "score", "feedback"}, exclude_none=True)
    found = [review.correct(key, **changes) if changes else review.answer(key)]
    return Reviewed(answers=_shown(review.reassign(key, body.to_student_id) if body.to_student_id else found, caller))


class Assignment(Body):
    page_id: Id
    student_id: Id | None = None
    item_id: Id | None = Field(None, description="The item that the whole page answers.")
    sheet_code: Id | None = Field(None, description="Or which of the student's sheets it is.")
    dismiss: bool = Field(False, description="It is nobody's answer.")


@routes.post("/review/page")
def assign(body: Assignment, caller: Caller) -> Reviewed:
    """Say whose a page is. It is read and marked at once."""
    review, page = _review(caller), _page(body.page_id, caller)
    if body.dismiss == bool(body.student_id):
        raise InputError("give either student_id or dismiss")
    if not body.student_id:
        review.dismiss(page)
        return Reviewed(answers=[])
    caller.require(body.student_id)
    return Reviewed(
        answers=_shown(review.assign(page, body.student_id, item_id=body.item_id, code=body.sheet_code), caller)
    )


def _review(caller: Caller) -> Review:
    caller.must_be("teacher", "admin", to="review")
    return Review(caller.tenant.store, caller.tenant.answering, caller.tenant.settings)


def _may_see(page: Page, caller: Caller) -> bool:
    """A page that says nothing of itself is a teacher's if all the rest of its stack is one of their classes'."""
    if caller.key.role != "teacher":
        return True
    students = caller.tenant.store.students([page.student_id]) if page.student_id else []
    return not set(students[0].class_ids if students else page.class_ids).isdisjoint(caller.key.class_ids)


def _page(page_id: str, caller: Caller) -> Page:
    _review(caller)
    sha256, _, number = page_id.partition("-")
    for page in caller.tenant.store.pages.where(sha256=sha256, status="review"):
        if str(page.page) == number and _may_see(page, caller):
            return page
    raise NotFoundError("no such page is waiting")


def _picture(sha256: str | None, number: int, caller: Caller) -> Response:
    for page in KeptScans(caller.tenant.settings).pages(sha256)[number - 1 :]:
        return Response(files.read_bytes(page.uri), media_type="image/jpeg")
    raise NotFoundError("there is no such picture")


def _shown(answers: list[MarkedAnswer], caller: Caller) -> list[ShownAnswer]:
    store, scans = caller.tenant.store, KeptScans(caller.tenant.settings)
    names = {each.student_id: each.name for each in store.students([each.student_id for each in answers])}
    items = store.items(each.item_id for each in answers)
    return [
        ShownAnswer.of(
            each,
            name=names.get(each.student_id, ""),
            question=items[each.item_id, each.item_version].question,
            reference_answers=items[each.item_id, each.item_version].reference_answers,
            pictures=len(scans.pages(each.scan_sha256)),
            is_corrected=bool(each.corrected_at),
        )
        for each in answers
    ]
