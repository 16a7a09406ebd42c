"""Deriving evidence from marked answers, and mastery from evidence, inside the caller's transaction."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from math import fsum

from sqlalchemy import Connection, bindparam, func, select

from kg_store.database import sorted_chunks, upsert
from kg_store.rows import MarkedAnswer
from kg_store.schema import answers, evidence, mastery

KEY = ("student_id", "item_id", "attempt")


def estimate_mastery(values: Sequence[float]) -> float:
    """The mean of a Beta(1, 1) prior after soft Bernoulli outcomes: (1 + sum) / (2 + count)."""
    return (1 + fsum(values)) / (2 + len(values))  # fsum is exact, so the order of evidence cannot matter.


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


def refresh_mastery(connection: Connection, tenant: str, student_ids: Sequence[str]) -> None:
    for chunk in sorted_chunks(student_ids):
        values = defaultdict(list)
        found = select(evidence.c.student_id, evidence.c.concept_id, evidence.c.value).where(
            evidence.c.tenant_id == tenant, evidence.c.student_id.in_(chunk)
        )
        for student_id, concept_id, value in connection.execute(found):
            values[student_id, concept_id].append(value)
        connection.execute(mastery.delete().where(mastery.c.tenant_id == tenant, mastery.c.student_id.in_(chunk)))
        rows = [
            {
                "tenant_id": tenant,
                "student_id": student_id,
                "concept_id": concept_id,
                "p_mastery": estimate_mastery(outcomes),
                "evidence_count": len(outcomes),
            }
            for (student_id, concept_id), outcomes in values.items()
        ]
        upsert(connection, mastery, rows)
