"""What an administrator does at the command line: back up, restore and erase."""

import datetime
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import make_url, select

from storage import patients, scratch
from storage.backup import Backups, Restored
from storage.database import Database
from storage.errors import StorageError
from storage.images import ImageStore
from storage.tables import Account, Patient
from suremed.domain.errors import InputError
from ui.settings import Settings
from ui.workflow.access import Access, Reader
from ui.workflow.errors import NotFound
from ui.workflow.history import studies_of
from ui.workflow.records import Audit
from ui.workflow.snapshots import patient_info
from ui.workflow.values import PatientInfo


@dataclass(frozen=True)
class BackedUp:
    missing_images: int
    audited: bool
    """False if the database could take no line for its audit trail, as when its disk is full."""


class Upkeep:
    """All of it works while the app runs. No page calls it."""

    def __init__(self, access: Access, database: Database, images: ImageStore, settings: Settings) -> None:
        self._access, self._audit = access, Audit(access)
        self._database = database
        self._images = images
        self._settings = settings
        self._backups = Backups(database, images, settings.bundles_dir, settings.scratch_dir)

    def back_up(self, reader: Reader, path: Path) -> BackedUp:
        if path.exists():
            raise InputError(path, "already exists. Choose a new name, so that no backup is overwritten")
        missing = self._backups.write(path)
        with suppress(StorageError):
            self._audit.record(reader, "backup")
            return BackedUp(missing, audited=True)
        return BackedUp(missing, audited=False)

    def restore(
        self, reader: Reader, path: Path, *, replace: bool = False, with_erased: bool = False
    ) -> Restored:
        """Load a backup. Data that it replaces is first saved beside it."""
        with self._database.read() as session:
            in_use = any(session.scalar(select(key).limit(1)) for key in (Patient.id, Account.name))
        if in_use and not replace:
            raise InputError(path, "would replace the data that is here. Add --replace to go ahead")
        stamp = f"{datetime.datetime.now():%Y%m%d-%H%M%S-%f}"
        replaced = path.with_name(f"before-restore-{stamp}.zip") if in_use else None
        restored = self._backups.restore(path, replaced, with_erased=with_erased)
        self._audit.record(reader, "restore")
        return restored

    def patients(
        self, reader: Reader, *, patient_id: str | None = None, study_id: int | None = None
    ) -> list[tuple[PatientInfo, list[int], list[PatientInfo]]]:
        """Everyone with this record number, or the patient of this study.

        Each person comes once, with their study ids and the other patients who are joined with them.
        """
        with self._access.read(reader) as scope:
            if study_id is not None:
                found = [scope.study(study_id, images_only=True).patient]
            else:
                query = select(Patient).filter_by(owner=reader.owner, mrn=patient_id).order_by(Patient.id)
                found = list(scope.session.scalars(query)) if patient_id else []
            if not found:
                raise NotFound(f"No patient has the id {patient_id!r}. `suremed worklist` shows who is here.")
            return [
                (
                    patient_info(patient),
                    sorted(study.id for study in studies_of(patient)),
                    [patient_info(other) for other in patient.joined if other is not patient],
                )
                for patient in {each.person or each.id: each for each in found}.values()
            ]

    def erase(self, reader: Reader, patient_key: int) -> None:
        """Remove the rows, images and features of a patient, and of all who are joined with them."""
        self._require_one_database()
        with self._access.read(reader) as scope:
            patient = scope.session.get(Patient, patient_key)
            if patient is None or patient.owner != reader.owner:
                raise NotFound("This patient is not here, or has been erased.")
            study_ids: list[int | None] = [study.id for study in studies_of(patient)]
            keys = [each.id for each in patient.joined]
        patients.erase(self._database, self._images, Patient.id.in_(keys))
        with self._access.write(reader) as scope:
            for study_id in study_ids or [None]:
                scope.audit("erase", study_id)
        self.scrub()

    def scrub(self) -> None:
        """Rewrite the database without traces of deleted rows, and delete every file that no study has."""
        self._require_one_database()
        for root in (self._settings.scratch_dir, self._settings.run_dir):
            scratch.clear_abandoned(root)
        for uploads in self._settings.run_dir.glob("*/uploads"):
            scratch.discard_waiting(uploads)
        with self._images.copying, self._images.adding:
            patients.remove_unused(self._database, self._images, self._images.digests())
        try:
            self._database.scrub()
        except StorageError:
            raise StorageError(
                "the rows are deleted, but the database is busy or its disk is full, so its files may "
                "still hold traces of them. Finish with `suremed erase --scrub`"
            ) from None

    def _require_one_database(self) -> None:
        """With two, one would keep the patient, and the other's images would be taken for leftovers."""
        settings = self._settings
        file, marker = settings.database_file, settings.external_database_marker
        if not settings.database_url:
            if marker.exists():
                raise InputError(
                    settings.data_dir,
                    "is used with another database, so nothing was erased. Set SUREMED_DATABASE_URL, "
                    f"or delete {marker.name} there if that database is gone",
                )
        elif file.exists():
            named = Path(make_url(settings.database_url.get_secret_value()).database or "")
            if named.resolve() != file.resolve():
                raise InputError(
                    file,
                    "is left from before the move to another database, and would still hold the patient. "
                    "Nothing was erased. Delete it once you have checked the move, then erase again",
                )
