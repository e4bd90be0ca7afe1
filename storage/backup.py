"""Backups: one zip of a SQLite file, the images and the site's bundles, whichever database they came from."""

import datetime
import re
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import delete, func, insert, select, text, update
from sqlalchemy.orm import Session

from storage.database import Database, sqlite_url
from storage.errors import StorageError
from storage.images import ImageStore, is_intact, replacing
from storage.patients import remove_unused
from storage.scratch import scratch_folder
from storage.tables import Account, Assignment, AuditEvent, Base, Image, Outgoing, Patient, Study
from suremed.domain.errors import InputError

_DATABASE = "suremed.sqlite"
_BUNDLES = "bundles/"
_POINTERS = ("previous", "current")
"""The files in `bundles/` that say which bundle is in use."""
_DIGEST = re.compile("[0-9a-f]{64}")
_BATCH = 1000


@dataclass(frozen=True)
class Restored:
    replaced: Path | None
    """The backup of what was here before."""
    kept_accounts: bool
    left_out: int
    """How many of the backup's studies have been erased since."""


@dataclass(frozen=True)
class Backups:
    """Writes and loads the backups of one site."""

    database: Database
    images: ImageStore
    bundles: Path
    scratch: Path

    def write(self, path: Path) -> int:
        """Write one moment of the site. Returns how many images were missing or damaged.

        Readers and imports carry on meanwhile; only erasing waits.
        """
        missing = 0
        # The working copy lies beside the backup, since the data folder's disk may be full.
        with self.images.copying, replacing(path) as file, TemporaryDirectory(dir=path.parent) as folder:
            copy = Path(folder, _DATABASE)
            with (
                closing(Database(sqlite_url(copy))) as target,
                self.database.read() as rows,
                target.write() as session,
            ):
                _copy_rows(rows, session)
                shapes = _shapes(rows)
            with zipfile.ZipFile(file, "w", strict_timestamps=False) as archive:
                archive.write(copy, _DATABASE, zipfile.ZIP_DEFLATED, compresslevel=1)
                archive.mkdir(_BUNDLES)
                for member in sorted(self.bundles.glob("[!.]*")):  # A hidden one is still being learnt.
                    for part in (member, *sorted(member.rglob("*"))):
                        archive.write(part, _BUNDLES + part.relative_to(self.bundles).as_posix())
                for digest in sorted(shapes):
                    try:
                        archive.writestr(_member(digest), self.images.read(digest, *shapes[digest]))
                    except StorageError:  # A lost image is no reason to go without the reports.
                        missing += 1
        return missing

    def restore(self, path: Path, replaced: Path | None, *, with_erased: bool = False) -> Restored:
        """Replace the rows in one transaction, so that a running app sees the old data or the new.

        The old data goes to the backup `replaced` first, with writers held off so that it is complete.
        """
        database, images = self.database, self.images
        with (
            images.copying,
            images.adding,
            scratch_folder(self.scratch) as folder,
            _opened(path, folder) as (archive, source),
        ):
            with source.read() as rows:
                shapes = _shapes(rows)
            digests = set(shapes)
            try:
                _extract_images(archive, images, shapes)
                archive.extractall(folder, [name for name in archive.namelist() if name.startswith(_BUNDLES)])
                with database.write() as session, source.write() as rows:
                    _lock_tables(database, session)
                    digests |= set(_shapes(session))
                    if replaced:
                        self.write(replaced)
                    kept_accounts = _keep_accounts(session, rows)
                    later = _keep_audit_trail(session, rows)
                    left_out = 0 if with_erased else _erase_again(session, rows, later)
                    _hold_deliveries(rows)
                    for table in reversed(Base.metadata.sorted_tables):
                        session.execute(delete(table))
                    _copy_rows(rows, session)
                    _advance_sequences(database, session)
            finally:
                remove_unused(database, images, digests)
            _install_bundles(folder / _BUNDLES, self.bundles)
        return Restored(replaced, kept_accounts, left_out)


def _hold_deliveries(backup: Session) -> None:
    """A report that waited to be sent may have gone since, and been amended. A repeat would undo that."""
    problem = "It is from a backup, and is held in case a later version has gone. Open it to send it."
    never = datetime.datetime(2999, 1, 1, tzinfo=datetime.UTC)
    backup.execute(
        update(Outgoing).where(Outgoing.channel != "").values(due_at=never, failures=1, problem=problem)
    )


def _keep_accounts(site: Session, backup: Session) -> bool:
    """A restore must not turn logins off, nor bring back a removed account or an old password."""
    accounts = [dict(row) for row in site.execute(select(Account.__table__)).mappings()]
    if accounts:
        backup.execute(delete(Account))
        backup.execute(insert(Account), accounts)
    return bool(accounts)


def _keep_audit_trail(site: Session, backup: Session) -> list[AuditEvent]:
    """If the backup is this site's own, add to its trail all that has happened since, and return that."""
    first, last = backup.execute(select(func.min(AuditEvent.at), func.max(AuditEvent.at))).one()
    if first and first != site.scalar(select(func.min(AuditEvent.at))):
        return []
    columns = [column for column in AuditEvent.__table__.columns if column.name != "id"]
    query = select(*columns).order_by(AuditEvent.id)
    later = [
        AuditEvent(**row)
        for row in site.execute(query.where(AuditEvent.at > last) if last else query).mappings()
    ]
    backup.add_all(later)
    backup.flush()
    return later


def _erase_again(site: Session, backup: Session, later: list[AuditEvent]) -> int:
    """Take the studies erased since out of the backup's copy, with their patients if those have no other."""
    erased = {event.study_id for event in later if event.action == "erase"}
    imports = select(AuditEvent.study_id, AuditEvent.at).filter_by(action="import")
    imports = imports.where(AuditEvent.study_id.in_(erased))
    here = set(site.scalars(select(Study.id)))
    # A copy of the site that went its own way gives the same numbers to other studies.
    erased = {study for study, _ in set(site.execute(imports)) & set(backup.execute(imports))} - here
    studies = backup.scalars(select(Study).where(Study.id.in_(erased))).all()
    patients = {
        patient.id
        for study in studies
        for patient in study.patient.joined
        if not site.get(Patient, patient.id) and here.isdisjoint(other.id for other in patient.studies)
    }
    copies = select(Assignment.study_id).where(Assignment.original_id.in_(erased))
    for gone in (
        delete(Study).where(Study.id.in_(erased) | Study.id.in_(copies)),
        delete(Patient).where(Patient.id.in_(patients)),
    ):
        backup.execute(gone)
    return len(studies)


def _install_bundles(unpacked: Path, folder: Path) -> None:
    """Add the backup's bundles to the site's, and use the one that it used. Early backups have none."""
    if not unpacked.is_dir():
        return
    folder.mkdir(mode=0o700, exist_ok=True)
    for file in sorted(unpacked.glob("*/**/*")):
        if file.is_file():
            (target := folder / file.relative_to(unpacked)).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(file, target)
    for name in _POINTERS:
        if (unpacked / name).is_file():
            shutil.move(unpacked / name, folder / name)
        else:
            (folder / name).unlink(missing_ok=True)


@contextmanager
def _opened(path: Path, folder: Path) -> Iterator[tuple[zipfile.ZipFile, Database]]:
    """The archive, and a copy of its database migrated to this release."""
    try:
        with zipfile.ZipFile(path) as archive:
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
