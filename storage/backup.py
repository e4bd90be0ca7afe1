"""Backups: one zip of a SQLite file and the images, whichever database they came from."""

import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from sqlalchemy import delete, insert, select, text
from sqlalchemy.orm import Session

from storage.database import Database, sqlite_url
from storage.errors import StorageError
from storage.images import ImageStore, is_intact, replacing
from storage.patients import remove_unused
from storage.tables import Base, Image
from suremed.errors import InputError

_DATABASE = "suremed.sqlite"
_DIGEST = re.compile("[0-9a-f]{64}")
_BATCH = 1000


def back_up(database: Database, images: ImageStore, path: Path) -> int:
    """Write one moment of the database, and its images. Returns how many were missing or damaged.

    Readers and imports carry on meanwhile; only erasing waits.
    """
    with images.copying:
        return _write_archive(database, images, path)


def restore(database: Database, images: ImageStore, path: Path, scratch: Path, replaced: Path | None) -> None:
    """Replace every row in one transaction, so that a running app sees the old data or the new.

    The old data goes to the backup `replaced` first, with writers held off so that it is complete.
    """
    with images.copying, images.adding, _opened(path, scratch) as (archive, source), source.read() as rows:
        shapes = _shapes(rows)
        wanted = set(shapes)
        try:
            _extract_images(archive, images, shapes)
            with database.write() as session:
                _lock_tables(database, session)
                old = set(_shapes(session))
                if replaced:
                    _write_archive(database, images, replaced)
                for table in reversed(Base.metadata.sorted_tables):
                    session.execute(delete(table))
                _copy_rows(rows, session)
                _advance_sequences(database, session)
        except Exception:
            remove_unused(database, images, wanted)
            raise
        images.remove(old - wanted)


def _write_archive(database: Database, images: ImageStore, path: Path) -> int:
    """The working copy lies beside the backup, since the data folder's disk may be full."""
    missing = 0
    with replacing(path) as file, tempfile.TemporaryDirectory(dir=path.parent) as folder:
        copy = Path(folder, _DATABASE)
        with (
            closing(Database(sqlite_url(copy))) as target,
            database.read() as rows,
            target.write() as session,
        ):
            _copy_rows(rows, session)
            shapes = _shapes(rows)
        with zipfile.ZipFile(file, "w") as archive:
            archive.write(copy, _DATABASE, zipfile.ZIP_DEFLATED, compresslevel=1)
            for digest in sorted(shapes):
                try:
                    archive.writestr(_member(digest), images.read(digest, *shapes[digest]))
                except StorageError:  # A lost image is no reason to go without the reports.
                    missing += 1
    return missing


@contextmanager
def _opened(path: Path, scratch: Path) -> Iterator[tuple[zipfile.ZipFile, Database]]:
    """The archive, and a copy of its database migrated to this release."""
    try:
        with zipfile.ZipFile(path) as archive, tempfile.TemporaryDirectory(dir=scratch) as folder:
            if _DATABASE not in archive.namelist() or not archive.getinfo(_DATABASE).file_size:
                raise InputError(path, "is not a SURE-Med backup")
            copy = Path(folder, _DATABASE)
            with archive.open(_DATABASE) as packed, copy.open("wb") as file:
                shutil.copyfileobj(packed, file)
            try:
                source = Database(sqlite_url(copy))
            except StorageError as error:
                raise InputError(path, str(error)) from None
            with closing(source):
                yield archive, source
    except (zipfile.BadZipFile, zlib.error, EOFError):
        raise InputError(path, "is damaged, or not a SURE-Med backup. Nothing was changed") from None


def _extract_images(archive: zipfile.ZipFile, images: ImageStore, shapes: dict[str, tuple[int, int]]) -> None:
    """A damaged image in the backup never replaces a sound one in the store."""
    members = set(archive.namelist())
    for digest, shape in shapes.items():
        if _member(digest) in members and is_intact(data := archive.read(_member(digest)), digest, *shape):
            images.write(digest, data)


def _member(digest: str) -> str:
    return f"images/{digest}.gz"


def _shapes(session: Session) -> dict[str, tuple[int, int]]:
    images = session.execute(select(Image.digest, Image.rows, Image.columns))
    shapes = {digest: (rows, columns) for digest, rows, columns in images}
    if not all(map(_DIGEST.fullmatch, shapes)):  # They become file names.
        raise StorageError("the database names an image by something other than its digest")
    return shapes


def _copy_rows(source: Session, target: Session) -> None:
    for table in Base.metadata.sorted_tables:
        rows = source.execute(select(table).execution_options(yield_per=_BATCH)).mappings()
        for batch in rows.partitions():
            target.execute(insert(table), [dict(row) for row in batch])


def _lock_tables(database: Database, session: Session) -> None:
    """Hold off other writers, as SQLite's write transaction already does."""
    if not database.is_sqlite:
        session.execute(text(f"LOCK TABLE {', '.join(Base.metadata.tables)} IN EXCLUSIVE MODE"))


def _advance_sequences(database: Database, session: Session) -> None:
    """Move PostgreSQL's counters past the copied ids, and never back. SQLite does so itself."""
    if database.is_sqlite:
        return
    for name, table in Base.metadata.tables.items():
        if "id" in table.columns:
            sequence = f"pg_get_serial_sequence('{name}', 'id')"
            session.execute(
                text(f"SELECT setval({sequence}, greatest(max(id), nextval({sequence}))) FROM {name}")
            )
