"""Connections, transactions and migrations: all that differs between SQLite and PostgreSQL."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock
from sqlalchemy import Connection, Table, create_engine, event, func, inspect, make_url, select, text
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError, DBAPIError

T = TypeVar("T")

SCHEMA_REVISION = "0004"
MIGRATION_LOCK = 0x51A7E


class StoreError(RuntimeError):
    """The database cannot be reached or used."""


class Database:
    def __init__(self, url: str) -> None:
        """Open `sqlite:///path` or `postgresql://...`, and bring its schema up to date."""
        try:
            address = make_url(url)
        except (ArgumentError, ValueError):
            raise StoreError("the database URL cannot be parsed") from None
        self.name = address.set(query={}).render_as_string(hide_password=True)
        self.is_sqlite = address.get_backend_name() == "sqlite"
        if self.is_sqlite and address.database not in (None, "", ":memory:"):
            self.engine = create_engine(address, hide_parameters=True, max_overflow=-1, connect_args={"timeout": 120})
            event.listen(self.engine, "connect", _set_up_sqlite)
            self._prepare_file(Path(str(address.database)))
        elif address.get_backend_name() in ("postgresql", "postgres"):
            address = address.set(drivername="postgresql+psycopg", query={"connect_timeout": "15", **address.query})
            self.engine = create_engine(address, hide_parameters=True, pool_pre_ping=True)
        else:
            raise StoreError(f"{self.name} is neither sqlite:///FILE nor postgresql://...")
        self._migrate()

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with self._errors_explained(), self.engine.connect() as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        with self._errors_explained(), self.engine.begin() as connection:
            if self.is_sqlite:
                # Take the write lock now: a transaction that has read cannot wait for it later.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """Every read sees the database as it stood at the first."""
        with self.reading() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN")
            yield connection if self.is_sqlite else connection.execution_options(isolation_level="REPEATABLE READ")

    def compact(self, tables: Sequence[Table]) -> None:
        """Rewrites the files, so that deleted rows are in no free page. Other users wait meanwhile."""
        with self.reading() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("VACUUM")
                if connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
                    raise StoreError(f"a long read of {self.name} keeps its log from being emptied: try again")
                return
            names = ", ".join(each.name for each in tables)
            alone = connection.execution_options(isolation_level="AUTOCOMMIT")
            # The planner's statistics hold sample values.
            for statement in (f"VACUUM (FULL, ANALYZE) {names}", "VACUUM FULL pg_statistic"):
                alone.exec_driver_sql(statement)

    @contextmanager
    def _errors_explained(self) -> Iterator[None]:
        try:
            yield
        except DBAPIError as error:
            # Later lines quote the row, which may be a student's answer.
            cause = str(error.orig).partition("\n")[0]
            raise StoreError(f"the store at {self.name} failed: {cause}") from None

    def _prepare_file(self, path: Path) -> None:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        # SQLite does not wait for its own lock when it changes journal mode.
        with FileLock(f"{path}.lock"):
            if not path.exists():
                path.touch(mode=0o600)
            with self.reading() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode = WAL")

    def _migrate(self) -> None:
        with self.reading() as connection:
            if _revision(connection) == SCHEMA_REVISION:
                return
        from alembic import command, config

        with self.writing() as connection:
            if not self.is_sqlite:
                connection.execute(select(func.pg_advisory_xact_lock(MIGRATION_LOCK)))
            if (_revision(connection) or "") > SCHEMA_REVISION:
                raise StoreError(f"the store at {self.name} was written by a newer Slatewise: upgrade to open it")
            settings = config.Config(attributes={"connection": connection})
            settings.set_main_option("script_location", "kg_store:migrations")
            command.upgrade(settings, "head")


def upsert(connection: Connection, table: Table, rows: Sequence[dict[str, Any]], update: Iterable[str] = ()) -> None:
    """Insert the rows. Where a key exists, set the columns in `update` and keep the rest."""
    if not rows:
        return
    statement: Any = (sqlite if connection.dialect.name == "sqlite" else postgresql).insert(table)
    if changes := {name: statement.excluded[name] for name in update}:
        statement = statement.on_conflict_do_update(index_elements=list(table.primary_key), set_=changes)
    else:
        statement = statement.on_conflict_do_nothing()
    connection.execute(statement, rows)


def sorted_chunks(values: Iterable[str], size: int = 500) -> Iterator[list[str]]:
    """Distinct values, in pieces that fit an IN list."""
    ordered = sorted(set(values))
    for start in range(0, len(ordered), size):
        yield ordered[start : start + size]


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    revision: str | None = connection.scalar(text("SELECT version_num FROM alembic_version"))
    return revision


def _set_up_sqlite(connection: Any, _: Any) -> None:
    connection.isolation_level = None  # `writing` begins transactions itself.
    connection.execute("PRAGMA foreign_keys = ON")
    connection.execute("PRAGMA secure_delete = ON")
