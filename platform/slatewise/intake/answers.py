"""Rows of the answers table to answers."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, date, datetime

from slatewise.intake.cells import DateOrder, Spellings, cited, has_value, identifier, moment, share_of_marks
from slatewise.intake.items import attached
from slatewise.intake.roster import STUDENT_ID_HEADERS, Roster
from slatewise.intake.tables import Columns, Row
from slatewise.records import Answer, Document, InputError, Item, Rejection, TooLargeError, fingerprint

MAX_CHARACTERS = 20_000
MAX_SCAN_PAGES = 20

COLUMNS = Columns(
    known={
        "student_id": STUDENT_ID_HEADERS,
        "item_id": ("question_id",),
        "answer": ("response", "student_answer"),
        "image": ("scan",),
        "score": (),
        "max_score": (),
        "attempt": (),
        "answered_at": (),
    },
    layouts=[("student_id", "item_id", "answer"), ("student_id", "item_id", "score")],
)


def check_answer(answer: Answer) -> None:
    if len(answer.typed) > MAX_CHARACTERS:
        raise TooLargeError(f"the answer is longer than {MAX_CHARACTERS:,} characters")
    if answer.scan and answer.scan.pages > MAX_SCAN_PAGES:
        raise TooLargeError(f"the scan has {answer.scan.pages} pages, and one answer may have {MAX_SCAN_PAGES}")


def new_answer(
    student_id: str,
    item_id: str,
    attempt: str | int | None,
    when: date | None,
    typed: str = "",
    scan: Document | None = None,
    score: float | None = None,
) -> Answer:
    """One that does not come from a table. A time with no offset is UTC."""
    if score is not None and not 0 <= score <= 1:
        raise InputError("the score must be from 0 to 1")
    time = when if when is None or isinstance(when, datetime) else datetime(when.year, when.month, when.day, tzinfo=UTC)
    time = time and (time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC))
    names = identifier(str(student_id), "student_id"), identifier(str(item_id), "item_id")
    attempt = _attempt("" if attempt is None else str(attempt), time, typed, scan)
    answer = Answer(*names, attempt, typed, scan, None, None if score is None else float(score), time)
    check_answer(answer)
    return answer


def _attempt(written: str, time: datetime | None, typed: str, scan: Document | None) -> str:
    if has_value(written):
        return identifier(re.sub(r"^(\d+)[.,]0+$", r"\1", written), "attempt")
    return time.isoformat() if time else fingerprint(typed.split(), scan and scan.sha256)


class AnswerParser:
    def __init__(
        self,
        items: Mapping[str, Item],
        unusable_items: Mapping[str, str],
        roster: Roster | None,
        scans: Mapping[str, Document | InputError],
        date_order: DateOrder,
    ) -> None:
        self._item_ids = Spellings([*items, *unusable_items])
        self._unusable_items = unusable_items
        self._roster = roster
        self._scans = scans
        self._date_order = date_order

    def parse(self, rows: Sequence[Row]) -> tuple[list[Answer], list[Rejection]]:
        answers: dict[tuple[str, str, str], Answer] = {}
        rejected = []
        for row in rows:
            try:
                answer = self._answer(row)
                first = answers.setdefault(answer.key, answer)
                if first is not answer:
                    raise InputError(_why_repeated(answer, first))
            except InputError as error:
                rejected.append(Rejection(row.source, str(error)))
        return list(answers.values()), rejected

    def _answer(self, row: Row) -> Answer:
        row.check()
        student_id, item_id = self._student_id(row), self._item_id(row)
        scan = attached(row["image"], self._scans)
        score = share_of_marks(row["score"], row["max_score"]) if has_value(row["score"]) else None
        time = moment(row["answered_at"], self._date_order, "answered_at") if has_value(row["answered_at"]) else None
        attempt = _attempt(row["attempt"], time, row["answer"], scan)
        answer = Answer(student_id, item_id, attempt, row["answer"], scan, None, score, time, row.source)
        check_answer(answer)
        return answer

    def _student_id(self, row: Row) -> str:
        written = identifier(row["student_id"], "student_id")
        student_id = self._roster.find(written) if self._roster else written
        if student_id is None:
            shared = self._roster and self._roster.is_shared(written)
            cause = "could be any of several on the roster" if shared else "is not on the roster"
            raise InputError(f"{cited('student', written)} {cause}")
        return student_id

    def _item_id(self, row: Row) -> str:
        written = identifier(row["item_id"], "item_id")
        item_id = self._item_ids.find(written)
        if item_id is None:
            raise InputError(f"{cited('unknown item', written)}: the items table has no such item_id")
        if item_id in self._unusable_items:
            raise InputError(f"item {item_id!r} cannot be used ({self._unusable_items[item_id]})")
        return item_id


def _why_repeated(answer: Answer, first: Answer) -> str:
    if replace(answer, source=first.source) == first:
        return f"is a duplicate of {first.source}"
    return f"has the same student, item and attempt as {first.source}: number a retake in the attempt column"
