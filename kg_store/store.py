"""One tenant's view of the database."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields
from datetime import UTC, datetime
from typing import Any, Self, TypeVar

from sqlalchemy import Connection, Row, Table, select

from kg_store import schema
from kg_store.database import Database, sorted_chunks, upsert
from kg_store.evidence import refresh_mastery, replace_evidence
from kg_store.rows import MarkedAnswer, Mastery, StoredItem, Student
from kg_store.versions import GraphVersions

Record = TypeVar("Record", MarkedAnswer, Mastery, StoredItem)


class Store:
    """Every method reads or writes this tenant's rows alone, and every write is one transaction."""

    def __init__(self, url: str, tenant: str = "default") -> None:
        self.tenant = tenant
        self.database = Database(url)
        self.graph = GraphVersions(self.database, tenant)
        with self.database.writing() as connection:
            upsert(connection, schema.tenants, [{"tenant_id": tenant}])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.database.engine.dispose()

    def save_students(self, students: Iterable[Student]) -> None:
        """Set these students' names and classes. Their answers, and other students, stay as they are."""
        by_id = {student.student_id: student for student in students}
        with self.database.writing() as connection:
            for chunk in sorted_chunks(by_id):
                names = [self._owned(student_id=each, name=by_id[each].name) for each in chunk]
                upsert(connection, schema.students, names, update=["name"])
                old = schema.enrolments.delete().filter_by(tenant_id=self.tenant)
                connection.execute(old.where(schema.enrolments.c.student_id.in_(chunk)))
                classes = [self._owned(student_id=s, class_id=c) for s in chunk for c in by_id[s].class_ids]
                upsert(connection, schema.enrolments, classes)

    def students(self, student_ids: Sequence[str]) -> list[Student]:
        classes = defaultdict(list)
        for row in self._rows(schema.enrolments, "student_id", student_ids):
            classes[row.student_id].append(row.class_id)
        found = sorted((row.student_id, row.name) for row in self._rows(schema.students, "student_id", student_ids))
        return [Student(student_id, name, tuple(sorted(classes[student_id]))) for student_id, name in found]

    def class_members(self, class_id: str) -> list[str]:
        return sorted(row.student_id for row in self._rows(schema.enrolments, "class_id", [class_id]))

    def save_items(self, items: Iterable[StoredItem]) -> None:
        rows = [self._row(item) for item in sorted(items, key=lambda item: (item.item_id, item.version))]
        with self.database.writing() as connection:
            upsert(connection, schema.items, rows)

    def items(self, item_ids: Iterable[str]) -> dict[tuple[str, str], StoredItem]:
        """Every version of these items, by item and version."""
        found = (_record(StoredItem, row) for row in self._rows(schema.items, "item_id", item_ids))
        return {(item.item_id, item.version): item for item in found}

    def save_answers(self, answers: Iterable[MarkedAnswer]) -> None:
        """Store marks, each in place of any earlier one for its attempt, and update evidence and mastery."""
        marked = list({answer.key: answer for answer in answers}.values())
        if not marked:
            return
        concepts_of = {key: item.concept_ids for key, item in self.items(a.item_id for a in marked).items()}
        for answer in marked:
            if (answer.item_id, answer.item_version) not in concepts_of:
                raise ValueError(f"save item {answer.item_id!r} before its answers")
            if answer.status == "ok" and not (answer.score is not None and 0 <= answer.score <= 1):
                raise ValueError("an answer with status 'ok' needs a score from 0 to 1")
        now = datetime.now(UTC)
        rows = [{**self._row(answer), "first_seen_at": now} for answer in marked]
        student_ids = [answer.student_id for answer in marked]
        changing = [c.name for c in schema.answers.c if not c.primary_key and c.name != "first_seen_at"]
        with self.database.writing() as connection:
            self._lock_students(connection, student_ids)
            upsert(connection, schema.answers, rows, update=changing)
            replace_evidence(connection, self.tenant, marked, concepts_of)
            refresh_mastery(connection, self.tenant, student_ids)

    def answers(self, student_ids: Iterable[str]) -> Iterator[MarkedAnswer]:
        """Everything that these students have answered, in no particular order."""
        return (_record(MarkedAnswer, row) for row in self._rows(schema.answers, "student_id", student_ids))

    def answers_to(self, item_id: str, version: str) -> list[MarkedAnswer]:
        """The answers whose mark was given for this version of the item."""
        query = select(schema.answers).filter_by(tenant_id=self.tenant, item_id=item_id, item_version=version)
        with self.database.reading() as connection:
            return [_record(MarkedAnswer, row) for row in connection.execute(query)]

    def mastery(self, student_ids: Iterable[str]) -> list[Mastery]:
        """By student, then concept. A concept with no evidence has no row."""
        found = (_record(Mastery, row) for row in self._rows(schema.mastery, "student_id", student_ids))
        return sorted(found, key=lambda each: (each.student_id, each.concept_id))

    def _lock_students(self, connection: Connection, student_ids: Sequence[str]) -> None:
        """Create or lock each student, in one order everywhere, so that two writers' evidence is summed in turn."""
        rows = [self._owned(student_id=each, name="") for each in sorted(set(student_ids))]
        upsert(connection, schema.students, rows, update=["tenant_id"])

    def _rows(self, table: Table, column: str, values: Iterable[str]) -> Iterator[Row[Any]]:
        for chunk in sorted_chunks(values):
            query = select(table).where(table.c.tenant_id == self.tenant, table.c[column].in_(chunk))
            with self.database.reading() as connection:
                rows = connection.execute(query).all()
            yield from rows

    def _owned(self, **values: Any) -> dict[str, Any]:
        return {"tenant_id": self.tenant, **values}

    def _row(self, record: MarkedAnswer | StoredItem) -> dict[str, Any]:
        return self._owned(**{each.name: getattr(record, each.name) for each in fields(record)})


def _record(kind: type[Record], row: Row[Any]) -> Record:
    values = row._asdict()
    del values["tenant_id"]
    return kind(**values)
