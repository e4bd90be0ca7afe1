"""What the use cases take and return. Event times are aware UTC; study times are naive."""

import datetime
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, FiniteFloat

from storage.tables import StudyStatus as StudyStatus
from storage.worklist import Order as Order
from suremed.composing.composer import Composer
from suremed.domain.case import Case, Choices, Standing
from suremed.domain.result import PriorSentence, Result, Width
from suremed.domain.vocabulary import FilterMode, View
from suremed.evidence.filter import apply_filter
from suremed.exchange.report import Note
from suremed.imaging.sources import Skipped


@dataclass(frozen=True)
class PastedPrior:
    text: str
    date: str = ""
    file: Path | None = None
    """In place of the text."""


@dataclass
class ImportSummary:
    """The counts are of what was new; `study_ids` also lists the studies that were already here."""

    study_ids: list[int] = field(default_factory=list)
    patients: int = 0
    studies: int = 0
    images: int = 0
    reports: int = 0
    duplicates: int = 0
    repaired: int = 0
    skipped: list[Skipped] = field(default_factory=list)
    set_aside: list[Skipped] = field(default_factory=list)
    """Reports that were filed, but are no priors."""
    stopped: str = ""
    """Why the import did not reach its end."""

    def describe(self) -> str:
        added = (
            f"Added {counted(self.patients, 'patient')}, {counted(self.studies, 'study', 'studies')}, "
            f"{counted(self.images, 'image')} and {counted(self.reports, 'report')}."
        )
        known = f" Already here: {counted(self.duplicates, 'file')}." if self.duplicates else ""
        skipped = f" Skipped: {counted(len(self.skipped), 'file')}." if self.skipped else ""
        repaired = f" Repaired: {counted(self.repaired, 'image')}." if self.repaired else ""
        stopped = f" Then the import stopped: {self.stopped}." if self.stopped else ""
        return added + known + repaired + skipped + stopped


def counted(number: int, one: str, many: str = "") -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"


@dataclass(frozen=True)
class PatientInfo:
    key: int
    patient_id: str
    name: str
    birth_date: datetime.date | None
    sex: str
    fictional: bool

    @property
    def label(self) -> str:
        words = self.name.split("=")[0].strip("^ ").replace("^", ", ", 1).replace("^", " ").split()
        return " ".join(words) or self.name or self.patient_id or f"Unidentified patient {self.key}"


@dataclass(frozen=True)
class StudyInfo:
    id: int
    patient: PatientInfo
    time: datetime.datetime | None
    accession: str
    description: str
    indication: str
    status: StudyStatus
    reader: str
    credit: str
    problem: str
    """Why the last attempt to draft it in the background failed."""
    stat: bool
    uncalled: str
    """Its signed critical findings that have no call recorded."""
    datable: bool
    """Its files have no date, so a reader may give one."""
    suspected: str
    arriving: bool
    """More of its images may come, and its priors have not been fetched yet."""


@dataclass(frozen=True)
class WorklistPage:
    rows: list[StudyInfo]
    total: int
    page: int
    pages: int


@dataclass(frozen=True)
class ImageInfo:
    study_id: int
    index: int
    name: str
    rows: int
    columns: int
    tagged: str | None
    view: View | None
    """As repaired where `checked`, else as tagged."""
    checked: bool
    faults: list[str]
    warnings: list[str]
    spacing: tuple[float, float] | None
    calibrated: bool


@dataclass(frozen=True)
class Pixels:
    rows: int
    columns: int
    gzipped: bytes = field(repr=False)
    """Little-endian uint16, row by row, with bone bright."""


@dataclass(frozen=True)
class PriorInfo:
    text: str
    date: datetime.date | None
    source: str
    status: Standing = Standing.FINAL
    report: int | None = None
    """The outside report's id. None for one that was signed here, and for every prior of a signed study."""
    unused: str = ""
    """Why it is no prior."""
    usable: bool = False
    """A reader can overrule that."""


@dataclass(frozen=True)
class PriorStudy:
    id: int
    time: datetime.datetime | None
    images: list[ImageInfo]


@dataclass(frozen=True)
class Editor:
    findings: str
    impression: str
    token: str
    """Names the study, the saved version and the draft. Hand it back with the next save."""
    baseline: str
    """The draft that the Findings started from, as the page first showed it."""
    typed: bool
    """The Findings differ from the baseline. Until they do, they follow each redraft."""
    impression_typed: bool
    """The Impression is the reader's own. Until it is, it follows the Findings."""
    draft_offered: bool
    """There is a newer draft, which was not put over the typed text."""
    saved_at: datetime.datetime | None
    saved_by: str


_Point = tuple[FiniteFloat, FiniteFloat]


class Measured(BaseModel):
    """What a reader has drawn on one image, in fractions of it."""

    rulers: list[tuple[_Point, _Point]] = Field(default=[], max_length=20)
    heart: Width | None = None
    chest: Width | None = None


@dataclass(frozen=True)
class Heading:
    """What a report says before its Findings."""

    indication: str
    technique: str
    comparison: str


@dataclass(frozen=True)
class Signature:
    reader: str
    at: datetime.datetime


@dataclass(frozen=True)
class Communication:
    """Who was told of a critical finding. A naive `at` is the server's local time."""

    told: str
    at: datetime.datetime
    method: str = ""
    finding: str = ""


@dataclass(frozen=True)
class KeptText:
    """A text that met a conflict, arrived after signing, or was displaced by another."""

    reader: str
    at: datetime.datetime
    findings: str
    impression: str


@dataclass(frozen=True)
class Queue:
    """One reader's part of a reader study."""

    name: str
    signed: int
    total: int
    next: int | None
    """The study to open next."""


@dataclass(frozen=True)
class Reading:
    """Everything that the reading page shows of one study."""

    study: StudyInfo
    images: list[ImageInfo]
    priors: list[PriorInfo]
    """Latest first; `result.prior_sentences` point into these."""
    unused_reports: list[PriorInfo]
    lookalikes: list[PatientInfo]
    """Others with the patient's record number, who may be the same person."""
    links: list[tuple[PatientInfo, bool]]
    """The patients on whom a reader has ruled, and whether each is the same person."""
    prior_studies: list[PriorStudy]
    """Up to two, latest first."""
    result: Result | None
    choices: Choices
    draft_pending: bool
    """The draft is missing, stale or still being written."""
    draft_hidden: bool
    """Read-first: `result` holds the views and nothing else."""
    composer: Composer = field(compare=False, repr=False)
    marks: frozenset[str]
    measurements: dict[str, Any]
    """By index of image, as `Measured` stores them."""
    heading: Heading
    editor: Editor
    signature: Signature | None
    unsigned_addendum: str
    addenda: list[Note]
    communications: list[Communication]
    conflicts: list[KeptText]
    queue: Queue | None = None
    """Where this is a read in a reader study."""

    def refiltered(self, mode: FilterMode, tau: float, tau_high: float) -> list[PriorSentence]:
        """The stored scores against other thresholds."""
        sentences = self.result.prior_sentences if self.result else []
        return apply_filter(sentences, mode, tau, tau_high, self.choices.sentences)


@dataclass(frozen=True)
class EditInfo:
    id: int
    kind: str
    before: str
    after: str
    reason: str
    significant: bool | None


@dataclass(frozen=True)
class AuditEvent:
    at: datetime.datetime
    reader: str
    action: str
    study_id: int | None
    detail: str


@dataclass(frozen=True)
class FeedbackFilter:
    """Dates are local and inclusive; `bundle` may be the start of a hash."""

    reader: str | None = None
    since: datetime.date | None = None
    until: datetime.date | None = None
    bundle: str | None = None
    drafters: tuple[str, ...] = ()


@dataclass(frozen=True)
class FeedbackOptions:
    readers: list[str]
    bundles: list[str]
    drafters: list[str]


@dataclass(frozen=True)
class SignedReview:
    """A signed report with what the model was given and what it made of it."""

    study_id: int
    patient_key: str
    case: Case
    findings: str
    impression: str
    addenda: list[Note]
    result: Result | None
    reader: str
