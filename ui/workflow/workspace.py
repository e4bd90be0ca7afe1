"""All use cases over one database, one image store and one model."""

import datetime
from typing import Self

from storage import patients
from storage.columns import now
from storage.database import Database, sqlite_url
from storage.images import ImageStore
from suremed.domain.case import Case
from suremed.domain.errors import InputError
from ui.settings import Settings
from ui.workflow.access import Access, Reader
from ui.workflow.accounts import Accounts
from ui.workflow.amending import Amending
from ui.workflow.arrivals import Arrivals
from ui.workflow.background import Chore
from ui.workflow.calls import Calls
from ui.workflow.composing import Composing
from ui.workflow.deliveries import Deliveries
from ui.workflow.demo.samples import Samples
from ui.workflow.drafting import Drafting
from ui.workflow.feedback.cohort import Cohort
from ui.workflow.feedback.service import Feedback
from ui.workflow.imports import Imports
from ui.workflow.macros import Macros
from ui.workflow.priors import Priors
from ui.workflow.reader_study.service import ReaderStudies
from ui.workflow.reading import ReadingRoom
from ui.workflow.records import Audit
from ui.workflow.reports import Reports
from ui.workflow.shared_pipeline import LoadPipeline, SharedPipeline
from ui.workflow.upkeep import Upkeep
from ui.workflow.worklist import Worklist


class Workspace:
    """Thread-safe, and keeps nothing per session. No model loads until a draft is wanted."""

    def __init__(self, settings: Settings, load_pipeline: LoadPipeline | None = None) -> None:
        self.settings = settings
        self._database = _open_database(settings)
        self._images = ImageStore(settings.data_dir / "images")
        self.model = SharedPipeline(settings, self._images, load_pipeline)
        self._chores: list[Chore] = []
        access = Access(self._database, settings)
        self.imports = Imports(access, self._images, settings.films_dir)
        self.priors = Priors(access)
        self.amending = Amending(access, self._database, self._images)
        self.calls = Calls(access, self._database)
        self.worklist = Worklist(access)
        self.reading = ReadingRoom(access, self._images, self.model)
        self.drafting = Drafting(access, self._database, self._images, self.model)
        self.reports = Reports(access, settings.institution)
        self.composing = Composing(access)
        self.feedback = Feedback(access, self._images)
        self.upkeep = Upkeep(access, self._database, self._images, settings)
        self.macros = Macros(access)
        self.cohort = Cohort(access, self.model)
        self.reader_studies = ReaderStudies(access, self._images, self.model, self.drafting)
        self.arrivals = Arrivals(access)
        self.deliveries = Deliveries(access)
        self.audit = Audit(access)
        self.accounts = Accounts(self._database)
        self.samples: Samples[Workspace] = Samples(settings, self.model, Workspace)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def start(self) -> None:
        """Load the model, prepare drafts and expire visitors, in the background until `close`."""
        self._chores = [
            Chore("Background drafting", self.drafting.prepare_next),
            Chore("Looking for critical findings", self.calls.examine),
            Chore("Slow drafting", self.drafting.draft_queued),
            Chore("Visitor expiry", self.expire_visitors),
        ]

    def close(self) -> None:
        for chore in self._chores:
            chore.stop()
        self.samples.close()
        self._database.close()

    def expire_visitors(self) -> None:
        """Erase all that belongs to demo visitors who have been away too long."""
        stay = datetime.timedelta(minutes=self.settings.demo_minutes)
        patients.expire_visitors(self._database, self._images, now() - stay)

    def replay(
        self, reader: Reader, case: Case, findings: str, impression: str, *, patient_id: str, study_key: str
    ) -> int:
        """Import a study, draft it and sign this report, as a reader would. Returns the study's id.

        A study that is already signed is left as it is, so that a replay can be resumed.
        """
        study_id = self.imports.case(reader, case, patient_id=patient_id, study_key=study_key)
        if not self.reading.open(reader, study_id).signature:
            *_, reading = self.drafting.stream(reader, study_id)
            self.reports.sign(reader, study_id, findings, impression, reading.editor.token)
        return study_id


def _open_database(settings: Settings) -> Database:
    """Make the data folder, which only this user can read."""
    path = settings.database_file
    try:
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        settings.scratch_dir.mkdir(mode=0o700, exist_ok=True)
        if settings.database_url:
            settings.external_database_marker.touch()
    except OSError as error:
        raise InputError(settings.data_dir, f"cannot be used as the data folder: {error.strerror}") from None
    url = settings.database_url.get_secret_value() if settings.database_url else sqlite_url(path)
    return Database(url, lock_timeout=settings.lock_timeout, reserve=settings.data_dir / "reserve")
