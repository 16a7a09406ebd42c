"""One tenant's view of the database."""

import secrets
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import astuple, fields
from datetime import UTC, datetime, time
from itertools import starmap
from typing import Any, Self

from sqlalchemy import Column, Connection, Row, Table, bindparam, func, select

from kg_store import schema
from kg_store.corrections import keep_teachers_work
from kg_store.database import Database, sorted_chunks, upsert
from kg_store.evidence import KEY, replace_evidence
from kg_store.rows import Evidence, MarkedAnswer, Move, Output, Page, SchoolClass, Sheet, StoredItem, Student
from kg_store.tables import Records
from kg_store.versions import GraphVersions

AnswerKey = tuple[str, str, str]  # A student, an item and an attempt.

_REVISIONS = select(schema.students.c.student_id, schema.students.c.revision).where(
    schema.students.c.tenant_id == bindparam("tenant"), schema.students.c.student_id.in_(bindparam("ids"))
)


class Store:
    """Every method reads or writes this tenant's rows alone, and every write is one transaction."""

    def __init__(self, database: str | Database, tenant: str = "default") -> None:
        """`database` is a URL, or one that is open and that several tenants share."""
        self.tenant = tenant
        self.database = Database(database) if isinstance(database, str) else database
        self.graph = GraphVersions(self.database, tenant)
        self.classes = Records(self.database, tenant, schema.classes, SchoolClass)
        self.sheets = Records(self.database, tenant, schema.sheets, Sheet)
        self.pages = Records(self.database, tenant, schema.pages, Page)
        self.moves = Records(self.database, tenant, schema.moves, Move)
        self.outputs = Records(self.database, tenant, schema.outputs, Output)
        self.marks = Records(self.database, tenant, schema.answers, MarkedAnswer)
        self._items = Records(self.database, tenant, schema.items, StoredItem)
        with self.database.writing() as connection:
            upsert(connection, schema.tenants, [{"tenant_id": tenant}])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.database.engine.dispose()

    def save_students(self, students: Iterable[Student], classes: Iterable[SchoolClass] = ()) -> None:
        """Set these students' names and classes. Nobody else stays in one of `classes`. Everyone's answers stay."""
        by_id, listed, table = {each.student_id: each for each in students}, list(classes), schema.enrolments
        with self.database.writing() as connection:
            self.classes.write(connection, listed)
            for column, values in (("class_id", [each.class_id for each in listed]), ("student_id", list(by_id))):
                for chunk in sorted_chunks(values):
                    connection.execute(
                        table.delete().filter_by(tenant_id=self.tenant).where(table.c[column].in_(chunk))
                    )
            for chunk in sorted_chunks(by_id):
                names = [
                    self._owned(student_id=each, name=by_id[each].name, number=by_id[each].number) for each in chunk
                ]
                upsert(connection, schema.students, names, update=["name", "number"])
                upsert(
                    connection,
                    table,
                    [self._owned(student_id=s, class_id=c) for s in chunk for c in by_id[s].class_ids],
                )

    def students(self, student_ids: Sequence[str]) -> list[Student]:
        classes = defaultdict(list)
        for row in self._rows(schema.enrolments, "student_id", student_ids):
            classes[row.student_id].append(row.class_id)
        rows = sorted(self._rows(schema.students, "student_id", student_ids), key=lambda row: row.student_id)
        return [Student(e.student_id, e.name, tuple(sorted(classes[e.student_id])), e.number) for e in rows]

    def delete_students(self, student_ids: Iterable[str]) -> None:
        """With every row that is theirs."""
        table = schema.students
        with self.database.writing() as connection:
            for chunk in sorted_chunks(student_ids):
                connection.execute(table.delete().filter_by(tenant_id=self.tenant).where(table.c.student_id.in_(chunk)))

    def revisions(self, student_ids: Iterable[str]) -> dict[str, str]:
        """For each of these students that there is, a text that changes whenever their answers do."""
        with self.database.reading() as connection:
            found = (
                connection.execute(_REVISIONS, {"tenant": self.tenant, "ids": e}) for e in sorted_chunks(student_ids)
            )
            return {row[0]: row[1] for rows in found for row in rows}

    def spelt_alike(self, student_id: str) -> list[str]:
        """The identifiers that differ from this one in letter case at most."""
        column = schema.students.c.student_id
        query = select(column).filter_by(tenant_id=self.tenant).where(func.lower(column) == func.lower(student_id))
        with self.database.reading() as connection:
            return list(connection.scalars(query))

    def class_members(self, class_id: str) -> list[str]:
        return sorted(row.student_id for row in self._rows(schema.enrolments, "class_id", [class_id]))

    def save_items(self, items: Iterable[StoredItem], as_newest: bool = True) -> None:
        ordered = sorted(items, key=lambda item: item.item_id)
        newest, table = {item.item_id: item for item in ordered if as_newest}, schema.item_concepts
        with self.database.writing() as connection:
            upsert(connection, schema.items, list(map(self._row, ordered)))
            for chunk in sorted_chunks(newest):
                connection.execute(table.delete().filter_by(tenant_id=self.tenant).where(table.c.item_id.in_(chunk)))
                rows = [
                    self._owned(item_id=item_id, version=newest[item_id].version, concept_id=concept_id)
                    for item_id in chunk
                    for concept_id in newest[item_id].concept_ids
                ]
                upsert(connection, table, rows)

    def newest_item(self, item_id: str) -> StoredItem | None:
        versions = [row.version for row in self._rows(schema.item_concepts, "item_id", [item_id])]
        return self.items([item_id])[item_id, versions[0]] if versions else None

    def newest_items(self, after: str, limit: int) -> list[StoredItem]:
        """By identifier, from the first that comes after this one."""
        table = schema.item_concepts
        query = select(table.c.item_id, table.c.version).filter_by(tenant_id=self.tenant).distinct()
        with self.database.reading() as connection:
            keys = connection.execute(query.where(table.c.item_id > after).order_by("item_id").limit(limit)).all()
        items = self.items(item_id for item_id, _ in keys)
        return [items[item_id, version] for item_id, version in keys]

    def items_about(self, concept_ids: Sequence[str], limit: int) -> list[StoredItem]:
        """The first items, by identifier, whose newest version names one of these concepts."""
        found: set[tuple[str, str]] = set()
        table = schema.item_concepts
        with self.database.reading() as connection:
            for chunk in sorted_chunks(concept_ids):
                query = select(table.c.item_id, table.c.version).filter_by(tenant_id=self.tenant)
                rows = connection.execute(query.where(table.c.concept_id.in_(chunk)).order_by("item_id").limit(limit))
                found.update((row.item_id, row.version) for row in rows)
        keys = sorted(found)[:limit]
        items = self.items(item_id for item_id, _ in keys)
        return [items[key] for key in keys]

    def items(self, item_ids: Iterable[str]) -> dict[tuple[str, str], StoredItem]:
        """Every version of these items, by item and version."""
        return {(item.item_id, item.version): item for item in self._items.among("item_id", item_ids)}

    def save_answers(self, answers: Iterable[MarkedAnswer], seen_at: datetime | None = None) -> None:
        """Store marks, each in place of any earlier one for its attempt, and update the evidence.

        An answer with no time counts from the start of the day, in UTC, of `seen_at`: by default, now. So the order
        in which a day's answers arrive does not matter.
        """
        marked = list({answer.key: answer for answer in answers}.values())
        if not marked:
            return
        concepts_of = {key: item.concept_ids for key, item in self.items(a.item_id for a in marked).items()}
        for answer in marked:
            if (answer.item_id, answer.item_version) not in concepts_of:
                raise ValueError(f"save item {answer.item_id!r} before its answers")
            if answer.status == "ok" and not (answer.score is not None and 0 <= answer.score <= 1):
                raise ValueError("an answer with status 'ok' needs a score from 0 to 1")
        now = datetime.combine((seen_at or datetime.now(UTC)).astimezone(UTC), time(), UTC)
        student_ids = [answer.student_id for answer in marked]
        changing = [c.name for c in schema.answers.c if not c.primary_key and c.name != "first_seen_at"]
        with self.database.writing() as connection:
            self._lock_students(connection, student_ids)
            marked = keep_teachers_work(connection, self.tenant, marked)
            rows = [{**self._row(answer), "first_seen_at": now} for answer in marked]
            upsert(connection, schema.answers, rows, update=changing)
            replace_evidence(connection, self.tenant, marked, concepts_of)

    def move_answers(self, new: Mapping[AnswerKey, MarkedAnswer], pages: Sequence[Page] = ()) -> None:
        """From their old keys, with their evidence. `pages` are theirs, as they will then be."""
        moved, keys = list(new.values()), {old: each.key for old, each in new.items()}
        concepts_of = {key: item.concept_ids for key, item in self.items(each.item_id for each in moved).items()}
        earlier = [e for e in self.moves.among("student_id", (k[0] for k in keys)) if astuple(e)[1:] in keys]
        trail = [Move(each.former, *keys[astuple(each)[1:]]) for each in earlier]
        trail += [] if pages else [Move(Move.hash_of(old), *key) for old, key in keys.items()]
        with self.database.writing() as connection:
            self._lock_students(connection, [key[0] for key in (*keys, *keys.values())])
            self._delete_answers(connection, keys)
            self.marks.write(connection, moved)
            if moved:
                replace_evidence(connection, self.tenant, moved, concepts_of)
            self.moves.write(connection, trail)
            self.pages.write(connection, pages)

    def delete_answers(self, keys: Collection[AnswerKey]) -> None:
        with self.database.writing() as connection:
            self._lock_students(connection, [key[0] for key in keys])
            self._delete_answers(connection, keys)

    def answers(self, student_ids: Iterable[str]) -> Iterator[MarkedAnswer]:
        """Everything that these students have answered, in no particular order."""
        return (each for chunk in sorted_chunks(student_ids) for each in self.marks.among("student_id", chunk))

    def answers_by_key(self, keys: Iterable[AnswerKey]) -> dict[AnswerKey, MarkedAnswer]:
        """Those that there are."""
        wanted, found, columns = set(keys), list[MarkedAnswer](), schema.answers.c
        for item_ids in sorted_chunks(key[1] for key in wanted):
            for student_ids in sorted_chunks(key[0] for key in wanted):
                some = self.marks.where(columns.student_id.in_(student_ids), columns.item_id.in_(item_ids))
                found += (each for each in some if each.key in wanted)
        return {each.key: each for each in found}

    def answers_to(self, item_id: str, version: str) -> list[MarkedAnswer]:
        """The answers whose mark was given for this version of the item."""
        return self.marks.where(item_id=item_id, item_version=version)

    def evidence(self, student_ids: Iterable[str]) -> list[Evidence]:
        """In no particular order. Concepts have the identifiers that they had when it was written."""
        return list(starmap(Evidence, (row[1:] for row in self._rows(schema.evidence, "student_id", student_ids))))

    def ability_evidence(self, student_ids: Iterable[str]) -> list[Evidence]:
        """The same, with an ability in place of a concept."""
        table, found = schema.answers, list[Evidence]()
        when = func.coalesce(table.c.answered_at, table.c.first_seen_at)
        query = select(table.c.student_id, table.c.item_id, table.c.attempt, table.c.abilities, when)
        query = query.filter_by(tenant_id=self.tenant, status="ok").where(table.c.supported.is_not(None))
        for chunk in sorted_chunks(student_ids):
            with self.database.reading() as connection:
                rows = connection.execute(query.where(table.c.student_id.in_(chunk))).all()
            found += [
                Evidence(s, item, n, name, value, at)
                for s, item, n, abilities, at in rows
                for name, value in abilities.items()
            ]
        return found

    def student_ids(self) -> list[str]:
        return sorted(self.distinct(schema.students.c.student_id))

    def distinct(self, column: Column[str]) -> set[str]:
        with self.database.reading() as connection:
            return set(connection.scalars(select(column).filter_by(tenant_id=self.tenant)))

    def corpora(self) -> dict[str, str]:
        """The outputs of `embed` that the tenant's keys may search: where each is, by name."""
        with self.database.reading() as connection:
            rows = connection.execute(select(schema.corpora).filter_by(tenant_id=self.tenant).order_by("name"))
            return {row.name: row.uri for row in rows}

    def set_corpus(self, name: str, uri: str | None) -> None:
        with self.database.writing() as connection:
            connection.execute(schema.corpora.delete().filter_by(tenant_id=self.tenant, name=name))
            upsert(connection, schema.corpora, [self._owned(name=name, uri=uri)] if uri else [])

    def _delete_answers(self, connection: Connection, keys: Collection[AnswerKey]) -> None:
        one = schema.answers.delete().filter_by(tenant_id=self.tenant, **{name: bindparam(name) for name in KEY})
        if keys:
            connection.execute(one, [dict(zip(KEY, key, strict=True)) for key in keys])

    def _lock_students(self, connection: Connection, student_ids: Sequence[str]) -> None:
        """Create or lock each student, in one order everywhere, so that two writers of one answer take turns."""
        revision = secrets.token_hex(8)
        rows = [self._owned(student_id=each, name="", revision=revision) for each in sorted(set(student_ids))]
        upsert(connection, schema.students, rows, update=["revision"])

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
