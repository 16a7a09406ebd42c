"""One tenant's rows of a table whose columns are a record's fields."""

from collections.abc import Iterable
from dataclasses import fields
from typing import Any, Generic, TypeVar

from sqlalchemy import ColumnElement, Connection, Table, bindparam, select

from kg_store.database import Database, sorted_chunks, upsert

R = TypeVar("R")


class Records(Generic[R]):
    def __init__(self, database: Database, tenant: str, table: Table, kind: type[R]) -> None:
        self._database, self._tenant, self._table, self._kind = database, tenant, table, kind
        self._names = [each.name for each in fields(kind)]  # type: ignore[arg-type]
        self._query = select(*(table.c[name] for name in self._names)).where(table.c.tenant_id == tenant)

    def where(self, *conditions: ColumnElement[bool], limit: int | None = None, **equal: Any) -> list[R]:
        """In the order of their keys."""
        query = self._query.where(*conditions).filter_by(**equal).order_by(*self._table.primary_key).limit(limit)
        with self._database.reading() as connection:
            return [self._kind(*row) for row in connection.execute(query)]

    def among(self, column: str, values: Iterable[str]) -> list[R]:
        return [each for chunk in sorted_chunks(values) for each in self.where(self._table.c[column].in_(chunk))]

    def save(self, records: Iterable[R]) -> None:
        with self._database.writing() as connection:
            self.write(connection, records)

    def write(self, connection: Connection, records: Iterable[R]) -> None:
        """The same, inside the caller's transaction."""
        rows = [{"tenant_id": self._tenant, **{name: getattr(e, name) for name in self._names}} for e in records]
        upsert(connection, self._table, rows, update=[c.name for c in self._table.c if not c.primary_key])

    def delete(self, records: Iterable[R]) -> None:
        key = [each.name for each in self._table.primary_key][1:]
        if rows := [{name: getattr(each, name) for name in key} for each in records]:
            one = self._table.delete().filter_by(tenant_id=self._tenant, **{name: bindparam(name) for name in key})
            with self._database.writing() as connection:
                connection.execute(one, rows)
