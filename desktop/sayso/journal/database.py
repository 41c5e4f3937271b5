"""Opening the SQLite file, and bringing its schema up to date."""

import sqlite3
from contextlib import closing
from pathlib import Path

import sqlalchemy as sa
from filelock import FileLock

from sayso.errors import SaysoError
from sayso.journal.tables import REVISION

_PRAGMAS = "PRAGMA synchronous=NORMAL; PRAGMA foreign_keys=ON; PRAGMA secure_delete=ON;"


def open_database(path: Path) -> sa.Engine:
    def connect() -> sqlite3.Connection:
        # A connection is made on one thread and used on another, but never on two at once.
        connection = sqlite3.connect(path, timeout=30, check_same_thread=False)
        connection.executescript(_PRAGMAS)
        return connection

    engine = sa.create_engine("sqlite://", creator=connect, poolclass=sa.QueuePool, hide_parameters=True)
    # One process at a time: switching to WAL and migrating both need the file to themselves.
    with FileLock(path.with_suffix(".lock"), mode=0o600), engine.connect() as connection:
        path.chmod(0o600)
        connection.exec_driver_sql("PRAGMA journal_mode=WAL")
        if (revision := _revision(connection)) != REVISION:
            _migrate(connection, path, revision)
    return engine


def migration_copies(path: Path) -> list[Path]:
    return list(path.parent.glob(f"{path.stem}.before-*.db*"))


def _revision(connection: sa.Connection) -> str | None:
    if not sa.inspect(connection).has_table("alembic_version"):
        return None
    return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()


def _migrate(connection: sa.Connection, path: Path, revision: str | None) -> None:
    if revision is not None:
        if revision > REVISION:
            raise SaysoError(f"{path} was written by a newer Sayso. Upgrade Sayso to open it.")
        copy = path.with_suffix(f".before-{REVISION}.db")
        copy.touch(0o600)
        with closing(sqlite3.connect(copy)) as backup:
            source = connection.connection.driver_connection
            assert source is not None
            source.backup(backup)

    from alembic import command, config

    configuration = config.Config(attributes={"connection": connection})
    folder = str(Path(__file__).with_name("migrations"))
    configuration.set_main_option("script_location", folder.replace("%", "%%"))
    connection.exec_driver_sql("BEGIN IMMEDIATE")  # the driver opens no transaction for DDL
    command.upgrade(configuration, "head")
    connection.commit()
