import sqlite3
import traceback
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import text

from storage.database import Database, sqlite_url
from storage.errors import StorageError
from storage.tables import Account, Base
from tests.fakes import open_workspace
from tests.storage.support import connect, query


def test_the_migrations_give_the_declared_tables(workspace):
    with connect(workspace) as database, database.read() as session:
        assert compare_metadata(MigrationContext.configure(session.connection()), Base.metadata) == []


def test_a_newer_database_is_refused(workspace, tmp_path, database_url):
    query(workspace, "UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(StorageError, match="newer release"):
        open_workspace(tmp_path, database_url=database_url)


@pytest.mark.parametrize("journal", ["WAL", "DELETE"])
def test_a_newer_sqlite_file_keeps_every_byte(tmp_path, journal):
    with open_workspace(tmp_path) as workspace:
        path = workspace.settings.database_file
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
        connection.execute(f"PRAGMA journal_mode = {journal}")
    before = path.read_bytes()
    with pytest.raises(StorageError, match="left untouched"):
        open_workspace(tmp_path)
    assert path.read_bytes() == before
    assert list(path.parent.glob("suremed.sqlite*")) == [path]


def test_a_file_that_is_no_database_is_refused_untouched(tmp_path):
    path = tmp_path / "notes.sqlite"
    path.write_text("Not a database. " * 20)
    with pytest.raises(StorageError, match="not a database"):
        Database(f"sqlite:///{path}")
    assert path.read_text() == "Not a database. " * 20


@pytest.mark.parametrize("url", ["nonsense:secret", "mysql://me:secret@localhost/x", "sqlite://"])
def test_a_bad_url_is_explained_without_its_password(url):
    with pytest.raises(StorageError, match="database URL") as caught:
        Database(url)
    assert "secret" not in str(caught.value)


@pytest.mark.postgres
def test_a_missing_postgres_database_is_explained(new_postgres):
    with pytest.raises(StorageError, match="cannot be reached"):
        Database(new_postgres() + "_missing")


def test_an_sql_error_quotes_no_row_and_changes_nothing(workspace):
    name = "-".join(["a", "patient's", "words"])
    with connect(workspace) as database, pytest.raises(StorageError) as caught, database.write() as session:
        for _ in range(2):
            session.execute(Account.__table__.insert().values(name=name, password_hash=""))
    assert name not in "".join(traceback.format_exception(caught.value))
    assert workspace.accounts.names() == []


def test_a_commit_asks_macos_to_flush_the_drive(tmp_path):
    with closing(Database(sqlite_url(tmp_path / "suremed.sqlite"))) as database, database.read() as session:
        assert session.scalar(text("PRAGMA fullfsync")) == 1
