"""A teacher outranks a model and a table, even one that began on the answer before the teacher did."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection, Row, or_, select

from kg_store.database import sorted_chunks
from kg_store.rows import BY_TEACHER, MarkedAnswer
from kg_store.schema import answers

# All that a mark says, and all that was read from a scan.
MARK = (
    *("status", "score", "verdict", "feedback", "findings", "review_reason", "marked_by", "model_version"),
    *("abilities", "supported", "strengths", "issues", "suggestions", "summary", "written_by"),
)
READING = ("transcript", "transcript_doubt", "reader_version", "transcript_words")


def keep_teachers_work(connection: Connection, tenant: str, marked: Sequence[MarkedAnswer]) -> list[MarkedAnswer]:
    """Inside the transaction that has locked these students."""
    by_key = {each.key: each for each in marked}
    touched = or_(answers.c.marked_by == BY_TEACHER, answers.c.corrected_at.is_not(None))
    query = select(answers).filter_by(tenant_id=tenant).where(touched)
    for item_ids in sorted_chunks(each.item_id for each in marked):
        for student_ids in sorted_chunks(each.student_id for each in marked):
            for old in connection.execute(
                query.where(answers.c.student_id.in_(student_ids), answers.c.item_id.in_(item_ids))
            ):
                if new := by_key.get((old.student_id, old.item_id, old.attempt)):
                    by_key[new.key] = _merged(old, new)
    return list(map(_with_teachers_words, by_key.values()))


def _merged(old: Row[Any], new: MarkedAnswer) -> MarkedAnswer:
    """`new` is the teacher's own doing only if it was corrected later than `old`."""
    if new.corrected_at and (not old.corrected_at or new.corrected_at > old.corrected_at):
        return new
    kept: Sequence[str] = ()
    if old.reader_version == BY_TEACHER and old.scan_sha256 == new.scan_sha256 and new.transcript != old.transcript:
        kept = (*MARK, *READING)
    elif old.marked_by == BY_TEACHER and (
        new.marked_by != BY_TEACHER or old.corrections.get("score", new.score) != new.score
    ):
        kept = MARK
    return replace(new, **{name: getattr(old, name) for name in (*kept, "corrections", "corrected_at")})


def _with_teachers_words(answer: MarkedAnswer) -> MarkedAnswer:
    words = answer.corrections.get("feedback", answer.feedback)
    if words == answer.feedback:
        return answer
    return replace(answer, feedback=words, strengths=[], issues=[], suggestions=[])
