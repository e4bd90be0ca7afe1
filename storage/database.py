"""Connections and transactions, on SQLite or PostgreSQL."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError
from sqlalchemy.orm import Session

from storage import schema
from storage.errors import StorageError
from storage.reserve import tend_reserve

_LOCKED = "the database is locked by another program. Nothing was saved; try again in a moment"
_FULL = "the disk is full. Nothing was saved; free some space and try again"
_CAUSES = {
    "SQLITE_BUSY": _LOCKED,
    "SQLITE_FULL": _FULL,
    "SQLITE_IOERR": "the disk is full or failing. Nothing was saved; check it and try again",
    "SQLITE_READONLY": "the database is read-only. Nothing was saved; check its permissions",
    "SQLITE_CANTOPEN": "the database file cannot be opened. Check its folder and permissions",
    "SQLITE_NOTADB": "the database file is not a database. Restore it from a backup",
    "SQLITE_CORRUPT": "the database file is damaged. Restore it from a backup",
    "55P03": _LOCKED,
    "53100": _FULL,
    "OperationalError": "the database server cannot be reached. Nothing was saved; check it and its URL",
}


def sqlite_url(path: Path) -> URL:
    return URL.create("sqlite", database=str(path))


class Database:
    """A migrated database. A write that returns is on disk."""

    def __init__(self, url: URL | str, *, lock_timeout: float = 10.0, reserve: Path | None = None) -> None:
        self._reserve = reserve
        self._tend_reserve()
        self._lock_timeout = lock_timeout
        self._engine = _create_engine(url, lock_timeout)
        self.is_sqlite = self._engine.dialect.name == "sqlite"
        self._writer = threading.Lock()
        try:
            self._migrate()
        except StorageError:
            self.close()
            raise

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def read(self) -> Iterator[Session]:
        """A session on one snapshot. It waits for no writer and commits nothing."""
        options: dict[str, Any] = {} if self.is_sqlite else {"isolation_level": "REPEATABLE READ"}
        with _explained(), Session(self._engine.execution_options(**options)) as session:
            yield session

    @contextmanager
    def write(self) -> Iterator[Session]:
        """A session that commits if the block ends without an error."""
        self._tend_reserve()
        engine = self._engine.execution_options(sqlite_begin="BEGIN IMMEDIATE")
        with self._turn(), _explained(), Session(engine) as session, session.begin():
            yield session

    def scrub(self) -> None:
        """Rewrite the files without the old copies of deleted rows."""
        if not self.is_sqlite:
            for table in schema.table_names():
                self._forget_statistics(table)
            self._maintain(f"VACUUM (FULL, ANALYZE) {', '.join(schema.table_names())}")
            self._maintain("VACUUM FULL pg_statistic")
            return
        # Splitting a page can leave copies that `secure_delete` never sees.
        self._maintain("VACUUM")
        busy, _, _ = self._maintain("PRAGMA wal_checkpoint(TRUNCATE)")
        if busy:
            raise StorageError(_LOCKED)

    def _forget_statistics(self, table: str) -> None:
        """Drop the values that PostgreSQL's planner has sampled from a table.

        ANALYZE keeps them if the table is empty. Restating a column's type drops them without a superuser.
        """
        (changes,) = self._maintain(
            "SELECT string_agg("
            "'ALTER ' || quote_ident(attname) || ' TYPE ' || format_type(atttypid, atttypmod), ',')"
            f" FROM pg_attribute WHERE attrelid = '{table}'::regclass AND attnum > 0 AND NOT attisdropped"
            " AND atttypid NOT IN ('integer'::regtype, 'bigint'::regtype)"
        )
        if changes:
            self._maintain(f"ALTER TABLE {table} {changes}")

    def _tend_reserve(self) -> None:
        if self._reserve:
            tend_reserve(self._reserve)

    def _maintain(self, statement: str) -> Any:
        """Run a statement that no transaction may enclose, and return its first row."""
        engine = self._engine.execution_options(isolation_level="AUTOCOMMIT", sqlite_begin=None)
        with self._turn(), _explained(), engine.connect() as connection:
            result = connection.exec_driver_sql(statement)
            return result.first() if result.returns_rows else None

    def _migrate(self) -> None:
        with self.read() as session:
            current = schema.is_current(session.connection())
        if self.is_sqlite:
            self._maintain("PRAGMA journal_mode = WAL")
        if not current:
            with self.write() as session:
                schema.upgrade(session.connection())

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """Queue this process's SQLite writers, since SQLite's own waiting polls and starves some."""
        if not self.is_sqlite:
            yield
            return
        if not self._writer.acquire(timeout=self._lock_timeout):
            raise StorageError(_LOCKED)
        try:
            yield
        finally:
            self._writer.release()


def _create_engine(address: URL | str, lock_timeout: float) -> Engine:
    try:
        url = make_url(address)
    except (ArgumentError, ValueError):
        raise StorageError("the database URL is not of the form postgresql://user@host/name") from None
    options: dict[str, Any] = {"hide_parameters": True, "pool_size": 10, "max_overflow": 40}
    if url.get_backend_name() == "postgresql":
        own = " ".join(
            [f"-c lock_timeout={int(lock_timeout * 1000)}", *url.normalized_query.get("options", ())]
        )
        connect = {"connect_timeout": url.query.get("connect_timeout", 10), "options": own}
        try:
            return create_engine(url, pool_pre_ping=True, connect_args=connect, **options)
        except (ImportError, ArgumentError):
            raise StorageError(
                "PostgreSQL needs its driver. In a clone, run pip install '.[postgres]'"
            ) from None
    if url.get_backend_name() != "sqlite" or url.database in (None, "", ":memory:"):
        raise StorageError("the database URL must name a SQLite file or a PostgreSQL database")
    with suppress(OSError):  # SQLite would make a file that every user can read.
        Path(str(url.database)).touch(mode=0o600, exist_ok=False)
    engine = create_engine(url, connect_args={"timeout": lock_timeout}, **options)
    event.listen(engine, "connect", _configure_sqlite)
    event.listen(engine, "begin", _begin_sqlite)
    return engine


def _configure_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    """Without `fullfsync`, macOS leaves a commit in the drive's cache, where a power cut loses it."""
    for pragma in ("foreign_keys = ON", "synchronous = FULL", "fullfsync = ON", "secure_delete = ON"):
        connection.execute(f"PRAGMA {pragma}")


def _begin_sqlite(connection: Connection) -> None:
    """Begin at once: the driver would wait for the first write, and leave reads and DDL outside."""
    if statement := connection.get_execution_options().get("sqlite_begin", "BEGIN"):
        connection.exec_driver_sql(statement)


@contextmanager
def _explained() -> Iterator[None]:
    """Turn a driver's error into advice, dropping its message, which can quote a row."""
    try:
        yield
    except DBAPIError as error:
        cause = error.orig
        sqlite_code = "_".join(getattr(cause, "sqlite_errorname", "").split("_")[:2])
        code = sqlite_code or getattr(cause, "sqlstate", None) or type(cause).__name__
        raise StorageError(_CAUSES.get(code, f"the database failed ({code}). Nothing was saved")) from None
