"""One tenant's rows as plain values, to be put back into either kind of database."""

from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from itertools import islice
from typing import Any

from sqlalchemy import select

from kg_store import schema
from kg_store.database import upsert
from kg_store.store import Store

Values = dict[str, Any]

ROWS_AT_ONCE = 2000
# Parents first. Keys are left out, or a restore would bring back those that have been revoked.
TABLES = [each for each in schema.metadata.sorted_tables if each not in (schema.tenants, schema.api_keys)]


def dump(store: Store) -> Iterator[tuple[str, Iterator[Values]]]:
    """Each table's rows, all as they stood at one moment. Finish each before asking for the next."""
    with store.database.snapshot() as connection:
        for table in TABLES:
            query = select(*list(table.c)[1:]).where(table.c.tenant_id == store.tenant)
            rows = connection.execute(query.execution_options(yield_per=ROWS_AT_ONCE))
            yield table.name, (row._asdict() for row in rows)


def is_empty(store: Store) -> bool:
    with store.database.reading() as connection:
        tables = (schema.students, schema.items, schema.graph_versions, schema.pages)
        return not any(connection.execute(select(e).filter_by(tenant_id=store.tenant).limit(1)).first() for e in tables)


def load(store: Store, rows_of: Callable[[str], Iterable[Values]]) -> None:
    """In place of the tenant's rows, whole or not at all. Outputs made since are still remembered."""
    with store.database.writing() as connection:
        for table in reversed(TABLES):
            if table is not schema.outputs:
                connection.execute(table.delete().filter_by(tenant_id=store.tenant))
        for table in TABLES:
            times, rows = [c.name for c in table.c if isinstance(c.type, schema.UtcTime)], iter(rows_of(table.name))
            while chunk := list(islice(rows, ROWS_AT_ONCE)):
                for row in chunk:
                    row.update({name: datetime.fromisoformat(row[name]) for name in times if row.get(name)})
                upsert(connection, table, [{**row, "tenant_id": store.tenant} for row in chunk])
