"""What an administrator does at the command line: back up, restore and erase."""

import datetime
import shutil
import time
from pathlib import Path

from sqlalchemy import select

from storage import backup, patients
from storage.database import Database
from storage.errors import StorageError
from storage.images import ImageStore
from storage.tables import Account, Patient
from suremed.errors import InputError
from ui.workflow.access import Access, Reader
from ui.workflow.errors import NotFound
from ui.workflow.snapshots import patient_info
from ui.workflow.values import PatientInfo

_ABANDONED_SECONDS = 600


class Upkeep:
    """All of it works while the app runs. No page calls it."""

    def __init__(self, access: Access, database: Database, images: ImageStore, scratch: Path) -> None:
        self._access = access
        self._database = database
        self._images = images
        self._scratch = scratch

    def back_up(self, reader: Reader, path: Path) -> int:
        """Write a new backup file, and return how many images were missing or damaged."""
        if path.exists():
            raise InputError(path, "already exists. Choose a new name, so that no backup is overwritten")
        missing = backup.back_up(self._database, self._images, path)
        self._audit(reader, "backup")
        return missing

    def restore(self, reader: Reader, path: Path, *, replace: bool = False) -> Path | None:
        """Load a backup. Data that it replaces is first saved beside it, in the file returned."""
        with self._database.read() as session:
            in_use = session.scalar(select(Patient.id).limit(1)) or session.scalar(
                select(Account.name).limit(1)
            )
        if in_use and not replace:
            raise InputError(path, "would replace the patients and accounts here. Add --replace to go ahead")
        stamp = f"{datetime.datetime.now():%Y%m%d-%H%M%S-%f}"
        replaced = path.with_name(f"before-restore-{stamp}.zip") if in_use else None
        backup.restore(self._database, self._images, path, self._scratch, replaced)
        self._audit(reader, "restore")
        return replaced

    def patients(
        self, reader: Reader, *, patient_id: str | None = None, study_id: int | None = None
    ) -> list[tuple[PatientInfo, list[int]]]:
        """Everyone with this record number, or the patient of this study; each with their study ids."""
        with self._access.read(reader) as scope:
            if study_id is not None:
                found = [scope.study(study_id).patient]
            else:
                query = select(Patient).filter_by(owner=reader.owner, mrn=patient_id).order_by(Patient.id)
                found = list(scope.session.scalars(query)) if patient_id else []
            if not found:
                raise NotFound(f"No patient has the id {patient_id!r}. `suremed worklist` shows who is here.")
            return [(patient_info(patient), [study.id for study in patient.studies]) for patient in found]

    def erase(self, reader: Reader, patient_key: int) -> None:
        """Remove a patient's rows, images and features for good. Earlier backups still hold them."""
        with self._access.read(reader) as scope:
            patient = scope.session.get(Patient, patient_key)
            if patient is None or patient.owner != reader.owner:
                raise NotFound("This patient is not here, or has been erased.")
            study_ids: list[int | None] = [study.id for study in patient.studies]
        patients.erase(self._database, self._images, Patient.id == patient_key)
        with self._access.write(reader) as scope:
            for study_id in study_ids or [None]:
                scope.audit("erase", study_id)
        self.scrub()

    def scrub(self) -> None:
        """Rewrite the database without traces of deleted rows, and clear what a crash left behind."""
        with self._images.copying, self._images.adding:
            patients.remove_unused(self._database, self._images, self._images.digests())
            for folder in self._scratch.iterdir():
                if time.time() - folder.stat().st_mtime > _ABANDONED_SECONDS:
                    shutil.rmtree(folder, ignore_errors=True)
        try:
            self._database.scrub()
        except StorageError:
            raise StorageError(
                "the rows are deleted, but the database is busy or its disk is full, so its files may "
                "still hold traces of them. Finish with `suremed erase --scrub`"
            ) from None

    def _audit(self, reader: Reader, action: str) -> None:
        with self._access.write(reader) as scope:
            scope.audit(action)
