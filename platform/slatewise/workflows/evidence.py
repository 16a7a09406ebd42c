"""Between a drop and the store: what is already marked, what must be marked, and writing marks down."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, astuple, replace
from datetime import UTC, datetime

from kg_store import MarkedAnswer, Move, Store, StoredItem
from kg_store.rows import BY_TEACHER
from slatewise.intake.ocr import reader_version
from slatewise.records import Answer, Box, Document, Item, Origin, Placed, Reading, fingerprint, verdict_of
from slatewise.workflows.assess import Marked, Markers, Work, by_teacher

Key = tuple[str, str, str]

RECORDED = "recorded-"  # Starts the version of an item that came with a score. A night never marks those again.


def record_items(store: Store, items: Iterable[Item], as_newest: bool = True) -> None:
    stored = (
        StoredItem(
            item.item_id,
            item.version,
            item.task,
            item.question,
            list(item.references),
            list(item.rubric),
            list(item.about),
            item.kind,
            item.picture.sha256 if item.picture else None,
            list(map(astuple, item.terms)),
        )
        for item in items
    )
    store.save_items(stored, as_newest)


def record_marks(store: Store, marks: Iterable[Marked], graph_version: int, seen_at: datetime | None = None) -> None:
    store.save_answers((as_stored(each, graph_version) for each in marks), seen_at)


def as_stored(marked: Marked, graph_version: int) -> MarkedAnswer:
    item, answer, assessment = marked
    reading = answer.reading or Reading("")
    return MarkedAnswer(
        *answer.key,
        item_version=item.version,
        graph_version=graph_version,
        typed=answer.typed,
        scan_sha256=answer.scan.sha256 if answer.scan else None,
        transcript=reading.text if answer.reading else None,
        transcript_doubt=reading.doubt,
        reader_version=reading.reader_version,
        transcript_words=[[each.start, each.end, *astuple(each.box)] for each in reading.words],
        answered_at=answer.answered_at,
        origin=asdict(answer.origin) if answer.origin else {},
        **{**asdict(assessment), "findings": [asdict(finding) for finding in assessment.findings]},
    )


def record_score(store: Store, answer: Answer, concepts: Sequence[str]) -> None:
    """An answer that is already marked. `concepts` are its own: by default, those that a night gave its item.

    If the attempt is there already, what the student wrote is kept, and so are its concepts.
    """
    before = store.answers_by_key([answer.key]).get(answer.key)
    seen = store.newest_item(answer.item_id)
    item = seen = seen if seen and not seen.version.startswith(RECORDED) else None
    if before:
        item = store.items([answer.item_id])[answer.item_id, before.item_version]
    if item is None or concepts:
        item = item or StoredItem(answer.item_id, "", "", "", [], [], [answer.item_id], "open")
        concept_ids = sorted(concepts) or item.concept_ids
        item = replace(item, version=RECORDED + fingerprint(item.version, concept_ids), concept_ids=concept_ids)
        store.save_items([item], as_newest=bool(concepts) and not seen)
    assert answer.teacher_score is not None
    kept = before or MarkedAnswer(*answer.key, "", "ok", None)
    if kept.corrected_at:
        kept = replace(
            kept, corrections=kept.corrections | {"score": answer.teacher_score}, corrected_at=datetime.now(UTC)
        )
    when = answer.answered_at or kept.answered_at
    store.save_answers([with_score(replace(kept, item_version=item.version, answered_at=when), answer.teacher_score)])


def with_score(stored: MarkedAnswer, score: float) -> MarkedAnswer:
    """As `by_teacher`, for a mark that is stored."""
    if (stored.status, stored.verdict) == ("ok", verdict_of(score)):
        return replace(stored, score=score, marked_by="teacher")
    return replace(stored, **asdict(replace(by_teacher(score), model_version=stored.model_version)))


def as_moved(store: Store, answers: Sequence[Answer]) -> list[Answer]:
    """Each under the student that a teacher has given it to."""
    moves = {each.former: each for each in store.moves.where()}
    found = ((each, moves.get(Move.hash_of(each.key)) if moves else None) for each in answers)
    return [replace(each, student_id=to.student_id, attempt=to.attempt) if to else each for each, to in found]


def unmarked(
    store: Store, items: Mapping[str, Item], answers: Sequence[Answer], markers: Markers | None = None
) -> list[Work]:
    """The answers that have no mark, or one given for another answer or item, or by other `markers`."""
    marks = store.answers_by_key(answer.key for answer in answers)
    work = []
    for answer in answers:
        item, stored = items[answer.item_id], marks.get(answer.key)
        if stored:
            before = as_answer(stored)
            answer = _with_what_is_known(answer, before, "score" in stored.corrections)
            versions = item.version, markers.version(item.kind) if markers else stored.model_version
            if _content(answer) == _content(before) and versions == (stored.item_version, stored.model_version):
                continue
        work.append((item, answer))
    return work


def outdated(store: Store, items: Mapping[str, Item], tonight: Sequence[Answer]) -> tuple[list[Work], list[str]]:
    """Earlier nights' answers to items that have since been corrected, and the items that now ask something else.

    An answer to a different question or picture keeps its mark.
    """
    keys = {answer.key for answer in tonight}
    work, reworded = [], set()
    for old in store.items(items).values():
        item = items[old.item_id]
        if old.version != item.version and not old.version.startswith(RECORDED):
            earlier = [stored for stored in store.answers_to(old.item_id, old.version) if stored.key not in keys]
            if old.task == item.task:
                work += [(item, as_answer(stored)) for stored in earlier]
            elif earlier:
                reworded.add(item.item_id)
    return work, sorted(reworded)


def as_answer(stored: MarkedAnswer) -> Answer:
    scanned = stored.scan_sha256 is not None
    words = tuple(Placed(start, end, Box(*box)) for start, end, *box in stored.transcript_words)
    return Answer(
        *stored.key,
        stored.typed,
        Document("", str(stored.scan_sha256), 0) if scanned else None,
        Reading(stored.transcript or "", stored.transcript_doubt, stored.reader_version, words) if scanned else None,
        stored.score if stored.marked_by == "teacher" else None,
        stored.answered_at,
        origin=Origin.of(stored.origin),
    )


def _with_what_is_known(answer: Answer, before: Answer, was_reviewed: bool) -> Answer:
    """A scan is read once, and a teacher's score stands until a teacher gives another. No table outranks review."""
    if answer.teacher_score is None or was_reviewed:
        answer = replace(answer, teacher_score=before.teacher_score)
    same_scan = answer.scan and before.scan and answer.scan.sha256 == before.scan.sha256
    if same_scan and before.reading and before.reading.reader_version in (reader_version(), BY_TEACHER):
        answer = replace(answer, reading=before.reading)
    return answer


def _content(answer: Answer) -> tuple[object, ...]:
    return (answer.typed, answer.scan and answer.scan.sha256, answer.reading, answer.teacher_score, answer.answered_at)
