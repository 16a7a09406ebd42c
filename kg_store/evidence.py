"""Deriving evidence from marked answers, inside the caller's transaction."""

from collections.abc import Mapping, Sequence

from sqlalchemy import Connection, bindparam, func, select

from kg_store.rows import MarkedAnswer
from kg_store.schema import answers, evidence

KEY = ("student_id", "item_id", "attempt")


def replace_evidence(
    connection: Connection,
    tenant: str,
    marked: Sequence[MarkedAnswer],
    concepts_of: Mapping[tuple[str, str], Sequence[str]],
) -> None:
    """Make these stored answers' evidence match their marks. `concepts_of` is by item and version."""
    same_attempt = evidence.delete().filter_by(tenant_id=tenant, **{name: bindparam(name) for name in KEY})
    connection.execute(same_attempt, [dict(zip(KEY, answer.key, strict=True)) for answer in marked])
    rows = [
        {**dict(zip(KEY, answer.key, strict=True)), "concept_id": concept_id}
        for answer in marked
        if answer.status == "ok"
        for concept_id in dict.fromkeys(concepts_of[answer.item_id, answer.item_version])
    ]
    if rows:
        source = select(
            answers.c.tenant_id,
            *(answers.c[name] for name in KEY),
            bindparam("concept_id", type_=evidence.c.concept_id.type),
            answers.c.score,
            func.coalesce(answers.c.answered_at, answers.c.first_seen_at),
        ).filter_by(tenant_id=tenant, **{name: bindparam(name) for name in KEY})
        connection.execute(evidence.insert().from_select(list(evidence.c), source), rows)
