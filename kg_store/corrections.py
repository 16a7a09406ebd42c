"""A teacher outranks a model, even one that began on the answer before the teacher did."""

from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import Connection, select

from kg_store.database import sorted_chunks
from kg_store.rows import MarkedAnswer
from kg_store.schema import answers

# All that a mark says, as against what the student wrote.
MARK = (
    *("status", "score", "verdict", "feedback", "findings", "review_reason", "marked_by", "model_version"),
    *("abilities", "supported", "strengths", "issues", "suggestions", "summary", "written_by"),
)


def keep_teachers_work(connection: Connection, tenant: str, marked: Sequence[MarkedAnswer]) -> list[MarkedAnswer]:
    """Inside the transaction that has locked these students."""
    by_key, by_model = {each.key: each for each in marked}, [each for each in marked if each.marked_by == "model"]
    query = select(answers).filter_by(tenant_id=tenant, marked_by="teacher")
    for item_ids in sorted_chunks(each.item_id for each in by_model):
        for student_ids in sorted_chunks(each.student_id for each in by_model):
            among = query.where(answers.c.student_id.in_(student_ids), answers.c.item_id.in_(item_ids))
            for row in connection.execute(among):
                new = by_key.get((row.student_id, row.item_id, row.attempt))
                if new and new.marked_by == "model":
                    by_key[new.key] = replace(new, **{name: getattr(row, name) for name in MARK})
    return list(by_key.values())
