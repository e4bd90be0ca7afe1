"""Bringing a database to this release's schema."""

import threading
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection

from storage.errors import StorageError
from storage.tables import Base

_MIGRATIONS = Path(__file__).with_name("migrations")
_SCRIPTS = ScriptDirectory(_MIGRATIONS)
_ALEMBIC = threading.Lock()  # Alembic keeps its context in module globals.


def table_names() -> list[str]:
    return [table.name for table in Base.metadata.sorted_tables]


def is_current(connection: Connection) -> bool:
    """Whether no migration is due. Refuses a database that a newer release wrote."""
    revision = MigrationContext.configure(connection).get_current_revision()
    if revision and revision not in {script.revision for script in _SCRIPTS.walk_revisions()}:
        raise StorageError(
            f"the database (format {revision}) comes from a newer release of SURE-Med. "
            "It was left untouched; upgrade SURE-Med to open it"
        )
    return revision == _SCRIPTS.get_current_head()


def upgrade(connection: Connection) -> None:
    """Migrate inside the caller's transaction, so that a failure leaves the old schema whole."""
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    with _ALEMBIC:
        command.upgrade(config, "head")
