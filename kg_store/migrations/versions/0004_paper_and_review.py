"""Classes, printed sheets, scanned pages, teachers' corrections, and the outputs that erasure must reach."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

PARENTS = {
    "tenants": ["tenant_id"],
    "students": ["tenant_id", "student_id"],
    "answers": ["tenant_id", "student_id", "item_id", "attempt"],
}


def upgrade() -> None:
    op.add_column("students", sa.Column("number", sa.Text(), nullable=False, server_default=""))
    op.add_column("answers", sa.Column("origin", sa.JSON(), nullable=False, server_default="{}"))
    op.add_column("answers", sa.Column("corrections", sa.JSON(), nullable=False, server_default="{}"))
    op.add_column("answers", sa.Column("corrected_at", sa.DateTime()))
    op.create_index("ix_answers_status", "answers", ["tenant_id", "status"])
    _table(
        "classes",
        ["class_id"],
        ["tenants"],
        _required(sa.Text, "class_id", "title", "school_id", "term_id") + _required(sa.JSON, "teacher_ids"),
    )
    _table(
        "sheets",
        ["code"],
        ["students"],
        _required(sa.Text, "code", "student_id", "batch", "title")
        + _required(sa.Integer, "page")
        + _required(sa.JSON, "boxes")
        + _required(sa.DateTime, "printed_at"),
    )
    _table(
        "pages",
        ["sha256", "page"],
        ["tenants", "students"],
        [
            *_required(sa.Text, "sha256", "file", "status", "reason", "code", "image"),
            sa.Column("student_id", sa.Text()),
            *_required(sa.Integer, "page"),
            *_required(sa.JSON, "class_ids", "origin", "cuts"),
            *_required(sa.DateTime, "seen_at"),
        ],
    )
    _table("moves", ["former"], ["answers"], _required(sa.Text, "former", "student_id", "item_id", "attempt"))
    _table(
        "outputs",
        ["uri"],
        ["tenants"],
        _required(sa.Text, "uri", "kind") + _required(sa.JSON, "details") + _required(sa.DateTime, "made_at"),
    )
    for table, column in (("sheets", "student_id"), ("sheets", "batch"), ("pages", "student_id"), ("pages", "code")):
        op.create_index(f"ix_{table}_{column}", table, ["tenant_id", column])
    op.create_index("ix_moves_answer", "moves", PARENTS["answers"])


def _required(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind(), nullable=False) for name in names]


def _table(name: str, key: list[str], parents: list[str], columns: list[sa.Column[Any]]) -> None:
    within = (
        sa.ForeignKeyConstraint(
            PARENTS[each], [f"{each}.{column}" for column in PARENTS[each]], f"fk_{name}_{each}", ondelete="CASCADE"
        )
        for each in parents
    )
    primary = sa.PrimaryKeyConstraint("tenant_id", *key, name=f"pk_{name}")
    op.create_table(name, *_required(sa.Text, "tenant_id"), *columns, primary, *within)
