"""The tables, the same on SQLite and PostgreSQL. A change here needs a migration."""

from datetime import UTC, datetime
from typing import Any

from sqlalchemy import (
    JSON,
    Column,
    DateTime,
    Dialect,
    Double,
    ForeignKeyConstraint,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    TypeDecorator,
)


class UtcTime(TypeDecorator[datetime]):
    """An aware time, kept as UTC because SQLite drops offsets."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value.astimezone(UTC).replace(tzinfo=None) if value else None

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value.replace(tzinfo=UTC) if value else None


def _keys(*names: str) -> list[Column[Any]]:
    return [Column(name, Text, primary_key=True) for name in names]


def _required(kind: Any, *names: str) -> list[Column[Any]]:
    return [Column(name, kind, nullable=False) for name in names]


def _within(parent: Table) -> ForeignKeyConstraint:
    """A row goes when its parent does."""
    key = list(parent.primary_key)
    return ForeignKeyConstraint([column.name for column in key], key, ondelete="CASCADE")


metadata = MetaData(naming_convention={"pk": "pk_%(table_name)s", "fk": "fk_%(table_name)s_%(referred_table_name)s"})

tenants = Table("tenants", metadata, *_keys("tenant_id"))

api_keys = Table(
    "api_keys",
    metadata,
    *_keys("tenant_id", "key_id"),
    *_required(Text, "sha256", "role", "label"),
    *_required(JSON, "class_ids"),
    Column("requests_per_minute", Integer),
    *_required(UtcTime, "created_at"),
    Column("revoked_at", UtcTime),
    _within(tenants),
    Index("ix_api_keys_sha256", "sha256", unique=True),
)

corpora = Table("corpora", metadata, *_keys("tenant_id", "name"), *_required(Text, "uri"), _within(tenants))

students = Table(
    "students",
    metadata,
    *_keys("tenant_id", "student_id"),
    *_required(Text, "name"),
    Column("number", Text, nullable=False, server_default=""),
    Column("revision", Text, nullable=False, server_default=""),  # Changes whenever their answers do.
    _within(tenants),
)

classes = Table(
    "classes",
    metadata,
    *_keys("tenant_id", "class_id"),
    *_required(Text, "title", "school_id", "term_id"),
    *_required(JSON, "teacher_ids"),
    _within(tenants),
)

enrolments = Table(
    "enrolments",
    metadata,
    *_keys("tenant_id", "student_id", "class_id"),
    _within(students),
    Index("ix_enrolments_class", "tenant_id", "class_id"),
)

items = Table(
    "items",
    metadata,
    *_keys("tenant_id", "item_id", "version"),
    *_required(Text, "task", "question", "kind"),
    *_required(JSON, "reference_answers", "rubric", "concept_ids"),
    Column("picture_sha256", Text),
    Column("terms", JSON, nullable=False, server_default="[]"),
    _within(tenants),
)

# The version of each item that was saved last, by concept.
item_concepts = Table(
    "item_concepts",
    metadata,
    *_keys("tenant_id", "item_id", "version", "concept_id"),
    _within(items),
    Index("ix_item_concepts_concept", "tenant_id", "concept_id", "item_id"),
)

answers = Table(
    "answers",
    metadata,
    *_keys("tenant_id", "student_id", "item_id", "attempt"),
    *_required(Text, "item_version", "typed", "transcript_doubt", "reader_version"),
    Column("scan_sha256", Text),
    Column("transcript", Text),
    *_required(Text, "status", "feedback", "review_reason", "marked_by", "model_version"),
    Column("score", Double),
    Column("verdict", Text),
    *_required(JSON, "findings"),
    Column("abilities", JSON, nullable=False, server_default="{}"),
    Column("supported", Double),
    *(
        Column(name, JSON, nullable=False, server_default="[]")
        for name in ("strengths", "issues", "suggestions", "transcript_words")
    ),
    *(Column(name, Text, nullable=False, server_default="") for name in ("summary", "written_by")),
    *_required(Integer, "graph_version"),
    Column("answered_at", UtcTime),
    *_required(UtcTime, "first_seen_at"),
    *(Column(name, JSON, nullable=False, server_default="{}") for name in ("origin", "corrections")),
    Column("corrected_at", UtcTime),
    _within(students),
    Index("ix_answers_item", "tenant_id", "item_id", "item_version"),
    Index("ix_answers_status", "tenant_id", "status"),
)

evidence = Table(
    "evidence",
    metadata,
    *_keys("tenant_id", "student_id", "item_id", "attempt", "concept_id"),
    *_required(Double, "value"),
    *_required(UtcTime, "occurred_at"),
    _within(answers),
)

sheets = Table(
    "sheets",
    metadata,
    *_keys("tenant_id", "code"),
    *_required(Text, "student_id", "batch", "title"),
    *_required(Integer, "page"),
    *_required(JSON, "boxes"),
    *_required(UtcTime, "printed_at"),
    _within(students),
    *(Index(f"ix_sheets_{name}", "tenant_id", name) for name in ("student_id", "batch")),
)

pages = Table(
    "pages",
    metadata,
    *_keys("tenant_id", "sha256"),
    Column("page", Integer, primary_key=True),
    *_required(Text, "file", "status", "reason", "code", "image"),
    Column("student_id", Text),
    *_required(JSON, "class_ids", "origin", "cuts"),
    *_required(UtcTime, "seen_at"),
    _within(tenants),
    _within(students),
    *(Index(f"ix_pages_{name}", "tenant_id", name) for name in ("student_id", "code")),
)

moves = Table(
    "moves",
    metadata,
    *_keys("tenant_id", "former"),
    *_required(Text, "student_id", "item_id", "attempt"),
    _within(answers),
    Index("ix_moves_answer", "tenant_id", "student_id", "item_id", "attempt"),
)

outputs = Table(
    "outputs",
    metadata,
    *_keys("tenant_id", "uri"),
    *_required(Text, "kind"),
    *_required(JSON, "details"),
    *_required(UtcTime, "made_at"),
    _within(tenants),
)

graph_versions = Table(
    "graph_versions",
    metadata,
    *_keys("tenant_id"),
    Column("version", Integer, primary_key=True),
    *_required(UtcTime, "published_at"),
    _within(tenants),
)

concepts = Table(
    "concepts",
    metadata,
    *_keys("tenant_id"),
    Column("version", Integer, primary_key=True),
    *_keys("concept_id"),
    *_required(Text, "name", "description", "code", "uri"),
    _within(graph_versions),
)

edges = Table(
    "edges",
    metadata,
    *_keys("tenant_id"),
    Column("version", Integer, primary_key=True),
    *_keys("source", "relation", "target"),
    _within(graph_versions),
)

links = Table(
    "links",
    metadata,
    *_keys("tenant_id"),
    Column("version", Integer, primary_key=True),
    *_keys("concept_id"),
    Column("position", Integer, primary_key=True),  # A target may be too long for a key.
    *_required(Text, "kind", "target", "uri"),
    _within(graph_versions),
    Index("ix_links_kind", "tenant_id", "version", "kind"),
)
