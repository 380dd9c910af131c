"""Connections, locking and schema upgrades: all that differs between SQLite and PostgreSQL."""

import logging
import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import platformdirs
import sqlalchemy as sa

from earmark.database import schema
from earmark.errors import BusyError, NotFoundError, StoreError, describe_os_error
from earmark.utils.files import PathLike
from earmark.utils.imports import require_extra

logger = logging.getLogger(__name__)

LOCK_TIMEOUT_SECONDS = 60
BUSY_CAUSE = "another writer keeps it locked"
_CHECKPOINT_TIMEOUT_SECONDS = 3
_IDLE_TIMEOUT_SECONDS = 30  # PostgreSQL releases a disconnected writer's lock after this timeout
_LOCK_NOT_AVAILABLE = "55P03"  # an SQLSTATE
_UPGRADE_LOCK_ID = 0x6561726D  # an arbitrary constant, shared by all earmark processes
_ALEMBIC_LOCK = threading.Lock()  # Alembic keeps its context in a global
_LOCK_STATE_ROW = sa.select(schema.state.c.id).with_for_update()


def get_default_location() -> str:
    """Return EARMARK_STORE, or a SQLite file in the user's data directory."""
    data_directory = platformdirs.user_data_dir("earmark", appauthor=False)
    return os.environ.get("EARMARK_STORE") or os.path.join(data_directory, "voices.db")


@dataclass(frozen=True)
class StoreLocation:
    """The location of a store.

    Attributes:
        name: The store's path or URL, without credentials.
        path: The resolved path of a SQLite store; None for PostgreSQL.
        is_new: Whether the store was created when it was opened.
    """

    name: str
    path: Path | None
    is_new: bool


class Database:
    """A connection pool to a database at the current schema revision."""

    def __init__(self, location: PathLike, *, create: bool = True) -> None:
        self._name = os.fspath(location)
        self._path: Path | None = None  # None for PostgreSQL
        self._is_wal_truncation_pending = False
        self._write_lock = threading.Lock()  # queues threads more fairly than SQLite's polling
        if self._name.startswith(("postgresql://", "postgres://", "postgresql+psycopg://")):
            self._engine = self._create_postgres_engine()
        elif "://" in self._name.removeprefix("sqlite:///"):
            raise StoreError("store must be a file path or a postgresql:// URL")
        else:
            self._engine = self._create_sqlite_engine(create=create)
        try:
            is_new = self._upgrade_schema(create=create)
        except BaseException:
            self.close()
            raise
        self.location = StoreLocation(self._name, self._path, is_new)

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def begin_read(self) -> Iterator[sa.Connection]:
        """Yield a connection that sees one consistent snapshot."""
        with self._connect() as connection:
            if not self._path:
                connection.execution_options(isolation_level="REPEATABLE READ")
            with connection.begin():
                if self._path:
                    connection.exec_driver_sql("BEGIN")
                yield connection

    @contextmanager
    def begin_write(self, timeout: float = LOCK_TIMEOUT_SECONDS) -> Iterator[sa.Connection]:
        """Yield a connection in an atomic transaction that excludes all other writers.

        Any exception rolls it back. `BusyError` is raised after waiting `timeout` seconds.
        """
        deadline = time.monotonic() + timeout
        if not self._write_lock.acquire(timeout=timeout):
            raise self._create_busy_error()
        try:
            with self._connect() as connection:
                is_truncation_overdue = self._is_wal_truncation_pending
                with connection.begin():
                    self._lock_database(connection, deadline - time.monotonic())
                    yield connection
                if self._is_wal_truncation_pending:
                    self._truncate_wal(connection, is_retry=is_truncation_overdue)
        finally:
            self._write_lock.release()

    def request_wal_truncation(self) -> None:
        """Truncate SQLite's write-ahead log after the commit, since it retains deleted data."""
        self._is_wal_truncation_pending = bool(self._path)

    def _truncate_wal(self, connection: sa.Connection, *, is_retry: bool) -> None:
        """The checkpoint blocks other writers, so its timeout is short, and zero for a retry."""
        timeout = 0 if is_retry else _CHECKPOINT_TIMEOUT_SECONDS
        # The change is committed, and must not be reported as a failure.
        with suppress(sa.exc.DBAPIError), _override_busy_timeout(connection, 1000 * timeout):
            is_blocked = connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
            self._is_wal_truncation_pending = bool(is_blocked)
        if self._is_wal_truncation_pending and not is_retry:
            logger.warning(
                "%s: the change is committed. Another program is reading the store, or the disk "
                "is full, so the removed data stays in its -wal file until that ends and the "
                "store is next written or closed.",
                self._name,
            )

    def _lock_database(self, connection: sa.Connection, timeout: float) -> None:
        timeout_ms = max(round(1000 * timeout), 1)
        if self._path:
            with _override_busy_timeout(connection, timeout_ms):
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            return
        # LOCAL, because a pooler shares the connection between transactions.
        connection.exec_driver_sql(f"SET LOCAL lock_timeout = {timeout_ms}")
        connection.exec_driver_sql(
            f"SET LOCAL idle_in_transaction_session_timeout = '{_IDLE_TIMEOUT_SECONDS}s'"
        )
        connection.execute(_LOCK_STATE_ROW)

    @contextmanager
    def _connect(self) -> Iterator[sa.Connection]:
        """Yield a pooled connection, and translate the driver's exceptions."""
        try:
            with self._engine.connect() as connection:
                yield connection
        except (sa.exc.DBAPIError, sa.exc.TimeoutError) as error:
            driver_error = getattr(error, "orig", error)
            if _is_lock_timeout(driver_error):
                raise self._create_busy_error() from error
            cause = str(driver_error).partition("\n")[0]
            message = f"{self._name}: the store failed ({cause}); fix the cause, then try again"
            # libpq's connection errors name the host, and have no error code.
            raise StoreError(message, "" if "connection" in cause else cause) from error

    def _create_postgres_engine(self) -> sa.Engine:
        try:
            url = sa.make_url(self._name).set(drivername="postgresql+psycopg")
        except sa.exc.ArgumentError, ValueError:
            raise StoreError("store must be postgresql://user:password@host/database") from None
        if "@" in (url.host or ""):
            raise StoreError("the store's URL has a second @; encode an @ in a password as %40")
        self._name = f"postgresql://{url.host or ''}/{url.database or ''}"
        with require_extra("postgres"):
            return sa.create_engine(
                url,
                pool_pre_ping=True,
                hide_parameters=True,
                # A writer waits for the lock, and must then see the previous writer's commit.
                isolation_level="READ COMMITTED",
                connect_args={
                    "connect_timeout": 10,
                    "client_encoding": "utf8",
                    "prepare_threshold": None,  # PgBouncer loses prepared statements
                },
            )

    def _create_sqlite_engine(self, *, create: bool) -> sa.Engine:
        try:
            path = self._path = Path(self._name.removeprefix("sqlite:///")).expanduser().resolve()
            if not (create or path.exists()):
                raise self._create_not_found_error()
            path.parent.mkdir(0o700, parents=True, exist_ok=True)
            if not path.exists():
                path.touch(0o600)  # SQLite gives its -wal and -shm files the same mode
            elif path.is_file() and not path.stat().st_size:
                path.chmod(0o600)
        except (OSError, ValueError) as error:
            raise StoreError(
                f"{self._name}: cannot be created ({describe_os_error(error)}); choose another path"
            ) from error

        def connect_sqlite() -> sqlite3.Connection:
            connection = sqlite3.connect(
                path, timeout=LOCK_TIMEOUT_SECONDS, isolation_level=None, check_same_thread=False
            )
            for pragma in "foreign_keys = ON", "secure_delete = ON", "synchronous = FULL":
                connection.execute(f"PRAGMA {pragma}")
            return connection

        return sa.create_engine(
            "sqlite://",
            creator=connect_sqlite,
            poolclass=sa.QueuePool,
            max_overflow=-1,
            hide_parameters=True,
        )

    def _upgrade_schema(self, *, create: bool) -> bool:
        """Run the pending migrations, and return whether the database was empty."""
        with self.begin_read() as connection:
            revision = self._read_revision(connection)
        if revision == schema.REVISION:
            return False
        if revision is None and not create:
            raise self._create_not_found_error()
        from alembic import command, config  # slow to import, and rarely needed

        with _ALEMBIC_LOCK, self._connect() as connection:
            with connection.begin():
                if self._path:
                    connection.exec_driver_sql("BEGIN IMMEDIATE")
                else:
                    connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_UPGRADE_LOCK_ID)))
                alembic_config = config.Config(attributes={"connection": connection})
                alembic_config.set_main_option("script_location", "earmark.database:migrations")
                command.upgrade(alembic_config, "head")
            if self._path:
                # In WAL mode readers never block. One concurrent process setting it suffices.
                with suppress(sa.exc.OperationalError):
                    connection.exec_driver_sql("PRAGMA journal_mode = WAL")
        return revision is None

    def _read_revision(self, connection: sa.Connection) -> str | None:
        table_names = set(sa.inspect(connection).get_table_names())
        if not table_names:
            return None
        if not table_names >= {"alembic_version", "state", "speakers"}:
            raise StoreError(f"{self._name}: another program's database; give earmark an empty one")
        revision = str(connection.scalar(sa.text("SELECT version_num FROM alembic_version")))
        if not revision.isdecimal() or int(revision) > int(schema.REVISION):
            raise StoreError(f"{self._name}: created by a newer earmark; upgrade earmark")
        return revision

    def _create_busy_error(self) -> BusyError:
        return BusyError(f"{self._name}: {BUSY_CAUSE}; try again later", BUSY_CAUSE)

    def _create_not_found_error(self) -> NotFoundError:
        return NotFoundError(f"{self._name}: there is no such store; an enrollment creates one")


def _is_lock_timeout(driver_error: object) -> bool:
    return (
        getattr(driver_error, "sqlite_errorname", "").startswith("SQLITE_BUSY")
        or getattr(driver_error, "sqlstate", "") == _LOCK_NOT_AVAILABLE
    )


@contextmanager
def _override_busy_timeout(connection: sa.Connection, timeout_ms: int) -> Iterator[None]:
    connection.exec_driver_sql(f"PRAGMA busy_timeout = {timeout_ms}")
    try:
        yield
    finally:
        connection.exec_driver_sql(f"PRAGMA busy_timeout = {1000 * LOCK_TIMEOUT_SECONDS}")
