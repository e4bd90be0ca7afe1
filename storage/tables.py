"""The schema. Every row about a patient hangs from `patients` by a cascading key.

A change here needs a migration in `storage/migrations/versions`.
"""

import datetime
from collections.abc import Iterable
from enum import StrEnum
from typing import Annotated, Any

from sqlalchemy import JSON, DateTime, ForeignKey, Index, MetaData, UniqueConstraint
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship

from storage.columns import AnyText, Instant, now

SITE = ""
"""The owner of everything but a demo visitor's rows, and a reader study's copies of studies."""
ASSIGNED = "/assigned"
"""After its owner's name, marks such a copy, which keeps it out of every list and sum of that owner's."""

_Id = Annotated[int, mapped_column(primary_key=True)]
_Blank = Annotated[str, mapped_column(default="")]
_Flag = Annotated[bool, mapped_column(default=False)]
_Stamp = Annotated[datetime.datetime, mapped_column(default=now)]
_PatientRef = Annotated[int, mapped_column(ForeignKey("patients.id", ondelete="CASCADE"), index=True)]
_StudyRef = Annotated[int, mapped_column(ForeignKey("studies.id", ondelete="CASCADE"), index=True)]
_StudyKey = Annotated[int, mapped_column(ForeignKey("studies.id", ondelete="CASCADE"), primary_key=True)]
_DraftKey = Annotated[int, mapped_column(ForeignKey("drafts.id", ondelete="CASCADE"), primary_key=True)]

# Open pages and the audit trail hold these ids, so an erased one must never name someone else.
_NEVER_REUSE_IDS = {"sqlite_autoincrement": True}


class StudyStatus(StrEnum):
    NEW = "new"
    DRAFTED = "drafted"
    IN_PROGRESS = "in progress"
    SIGNED = "signed"
    PRIOR = "prior"
    """It was fetched only for comparison, and waits for no reader."""


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        }
    )
    type_annotation_map = {  # noqa: RUF012
        str: AnyText,
        datetime.datetime: Instant,
        dict[str, Any]: JSON,
        list[Any]: JSON,
    }


class _Entry:
    """Something that one reader did on a study."""

    id: Mapped[_Id]
    study_id: Mapped[_StudyRef]
    reader: Mapped[str]
    at: Mapped[_Stamp]


def values_of(row: object, names: Iterable[str]) -> dict[str, Any]:
    return {name: getattr(row, name) for name in names}


class Patient(Base):
    """The files under one record number that do not contradict each other, and the fullest name in them."""

    __tablename__ = "patients"
    __table_args__ = (Index(None, "owner", "identity"), _NEVER_REUSE_IDS)

    id: Mapped[_Id]
    owner: Mapped[_Blank]
    identity: Mapped[str]
    """The record number, or for files that have none a key that only the same files give again."""
    mrn: Mapped[_Blank]
    issuer: Mapped[_Blank]
    name: Mapped[_Blank]
    birth_date: Mapped[datetime.date | None]
    sex: Mapped[_Blank]
    public: Mapped[_Flag]
    """Demo visitors get a copy."""
    fictional: Mapped[_Flag]
    person: Mapped[int | None] = mapped_column(index=True)
    """Equal for the patients whom `links` join, and null for one who stands alone."""

    studies: Mapped[list["Study"]] = relationship(
        primaryjoin="and_(Study.patient_id == Patient.id, Study.owner == Patient.owner)",
        foreign_keys="Study.patient_id",
        back_populates="patient",
        order_by="Study.id",
    )
    """The clinical ones, without a reader study's copies."""
    adoptions: Mapped[list["Adoption"]] = relationship(
        primaryjoin="foreign(Adoption.owner) == Patient.owner", order_by="Adoption.id", viewonly=True
    )
    reports: Mapped[list["OutsideReport"]] = relationship(
        order_by="OutsideReport.id", cascade="all, delete-orphan"
    )
    sharing_person: Mapped[list["Patient"]] = relationship(
        primaryjoin="remote(foreign(Patient.person)) == Patient.person", order_by="Patient.id", viewonly=True
    )

    @property
    def joined(self) -> list["Patient"]:
        """This patient, and all who are the same person."""
        return self.sharing_person if self.person else [self]


class Link(Base):
    """A reader's latest word on whether two patients are one person. The lower id comes first."""

    __tablename__ = "links"

    patient_id: Mapped[int] = mapped_column(ForeignKey("patients.id", ondelete="CASCADE"), primary_key=True)
    other_id: Mapped[int] = mapped_column(
        ForeignKey("patients.id", ondelete="CASCADE"), primary_key=True, index=True
    )
    same: Mapped[bool]


class Study(Base):
    __tablename__ = "studies"
    __table_args__ = (
        UniqueConstraint("patient_id", "identity"),
        Index(None, "owner", "listed_at", "id"),
        Index(None, "owner", "status", "listed_at", "id"),
        Index(None, "status", "prepared_with"),
        _NEVER_REUSE_IDS,
    )

    id: Mapped[_Id]
    patient_id: Mapped[int] = mapped_column(ForeignKey("patients.id", ondelete="CASCADE"))
    owner: Mapped[_Blank]
    """The patient's, repeated for the worklist's indexes."""
    identity: Mapped[str]
    """What tells it from the patient's other studies when the same files come again."""
    uid: Mapped[str]
    """The Study Instance UID; a new one where the files had none."""
    accession: Mapped[_Blank]
    time: Mapped[datetime.datetime | None] = mapped_column(DateTime)
    """As the scanner wrote it, in no zone. Midnight means that only the date is known."""
    listed_at: Mapped[datetime.datetime] = mapped_column(DateTime)
    """`time`, or else when it was imported."""
    description: Mapped[_Blank]
    indication: Mapped[_Blank]
    credit: Mapped[_Blank]
    search: Mapped[_Blank]
    """Name, numbers and date, folded for the worklist's search."""
    status: Mapped[str] = mapped_column(default=StudyStatus.NEW)
    draft_id: Mapped[int | None]
    """The current draft."""
    prepared_with: Mapped[_Blank]
    """The bundle of the last attempt to draft; blank once the images or priors have changed."""
    problem: Mapped[_Blank]
    imported_at: Mapped[_Stamp]
    arriving_at: Mapped[datetime.datetime | None] = mapped_column(index=True)
    """When its latest image came by C-STORE; null once the images have stopped."""
    stat: Mapped[_Flag]
    suspected: Mapped[_Blank]
    """What the current draft has that may be urgent."""
    arrived_as: Mapped[dict[str, Any] | None]
    """The name, birth date, sex and issuer in its own files, under which it is shown and exported."""
    chest: Mapped[bool | None]
    """Whether its files call it a chest radiograph. Null where they do not say."""
    dated_by: Mapped[_Blank]
    """The reader who gave its date, where its files have none."""
    uncalled: Mapped[str | None] = mapped_column(default="", index=True)
    """Its signed critical findings that have no call recorded. Null until that has been worked out."""
    reference: Mapped[dict[str, Any] | None]
    """A data set's own `findings`, `impression` and `labels`. No reader is shown it."""

    assignment: Mapped["Assignment | None"] = relationship(foreign_keys="Assignment.study_id", viewonly=True)
    patient: Mapped[Patient] = relationship(back_populates="studies")
    images: Mapped[list["Image"]] = relationship(order_by="Image.position")
    draft: Mapped["Draft | None"] = relationship(
        primaryjoin="foreign(Study.draft_id) == Draft.id", post_update=True
    )
    drafts: Mapped[list["Draft"]] = relationship(order_by="Draft.id")
    review: Mapped["Review | None"] = relationship()
    sittings: Mapped[list["Sitting"]] = relationship()
    edits: Mapped[list["Edit"]] = relationship(order_by="Edit.position", cascade="all, delete-orphan")
    conflicts: Mapped[list["Revision"]] = relationship(
        primaryjoin="and_(Revision.study_id == Study.id, Revision.kind.in_(['conflict', 'displaced']))",
        order_by="Revision.id",
        viewonly=True,
    )
    first_reads: Mapped[list["Revision"]] = relationship(
        primaryjoin="and_(Revision.study_id == Study.id, Revision.kind == 'first read')",
        order_by="Revision.id",
        viewonly=True,
    )
    overrides: Mapped[list["Override"]] = relationship(order_by="Override.id")
    addenda: Mapped[list["Addendum"]] = relationship(order_by="Addendum.id")
    communications: Mapped[list["Communication"]] = relationship(order_by="Communication.id")
    deliveries: Mapped[list["Delivery"]] = relationship(order_by="Delivery.id")


class Image(Base):
    __tablename__ = "images"

    study_id: Mapped[_StudyKey]
    position: Mapped[int] = mapped_column(primary_key=True)
    digest: Mapped[str] = mapped_column(index=True)
    """Names the pixels in the image store."""
    name: Mapped[str]
    rows: Mapped[int]
    columns: Mapped[int]
    tagged: Mapped[str | None]
    series_uid: Mapped[_Blank]
    instance_uid: Mapped[_Blank]
    sop_class_uid: Mapped[_Blank]
    warnings: Mapped[list[Any]]
    row_mm: Mapped[float | None]
    column_mm: Mapped[float | None]
    calibrated: Mapped[_Flag]
    """Whether those millimetres are in the patient, and not at the detector."""
    repaired: Mapped[str | None]
    """Its view, where it was repaired to hang as a prior and its study has no draft."""


class OutsideReport(Base):
    """A report that was imported or pasted, not signed here."""

    __tablename__ = "outside_reports"

    id: Mapped[_Id]
    patient_id: Mapped[_PatientRef]
    given_with: Mapped[_Blank]
    """The identity of the study that it was given as a prior for."""
    study_uid: Mapped[_Blank]
    """The study that it reports on, where known."""
    time: Mapped[datetime.datetime | None] = mapped_column(DateTime)
    """Of the study that it reports on, like `Study.time`."""
    name: Mapped[_Blank]
    text: Mapped[str]
    status: Mapped[str] = mapped_column(default="final")
    aside: Mapped[_Blank]
    """Why it is not used until a reader says so."""
    position: Mapped[int | None]
    """Among the priors of the study that it was given with, where its date does not decide."""
    details: Mapped[dict[str, Any] | None]
    """What its file said beside the text: the examination, unread parts, and the versions it replaces."""
    arrived_as: Mapped[dict[str, Any] | None]
    """Like a study's, where it was imported. `beside` is the identity of the only study in its folder."""
    vouched: Mapped[_Flag]
    """A reader has said to use it, although it is dated on the day of the study that it was given with."""


class Draft(Base):
    """One run of the pipeline. Never changed."""

    __tablename__ = "drafts"
    __table_args__ = _NEVER_REUSE_IDS

    id: Mapped[_Id]
    study_id: Mapped[_StudyRef]
    inputs: Mapped[str]
    """A hash of the images, priors and indication."""
    bundle: Mapped[str]
    text: Mapped[str | None]
    impression: Mapped[str | None]
    created_at: Mapped[_Stamp]
    choices: Mapped[dict[str, Any]]
    priors: Mapped[list[Any]]
    result: Mapped[dict[str, Any]] = mapped_column(deferred=True)
    """Read only when asked for, since it holds the heat maps."""
    adopted: Mapped[list[Any] | None]
    """The site's τ and τ_high, where it had any for this bundle."""
    drafter: Mapped[_Blank]
    """Blank for an analysis alone, such as is shown while a slow drafter works."""

    views: Mapped[list["ViewRepair"]] = relationship()
    prior_sentences: Mapped[list["PriorSentence"]] = relationship()
    observations: Mapped[list["DraftObservation"]] = relationship()


class DraftObservation(Base):
    """What a draft states, hedges or denies."""

    __tablename__ = "draft_observations"

    draft_id: Mapped[_DraftKey]
    position: Mapped[int] = mapped_column(primary_key=True)
    concept: Mapped[str]
    status: Mapped[str]
    side: Mapped[str | None]
    zones: Mapped[list[Any]]
    severity: Mapped[str | None]
    change: Mapped[str | None]
    detail: Mapped[str | None]
    sentence: Mapped[str]
    support: Mapped[str]
    author: Mapped[str]
    verdict: Mapped[str | None]
    """The check's; None in a draft from before there was one."""


class ViewRepair(Base):
    __tablename__ = "view_repairs"

    draft_id: Mapped[_DraftKey]
    position: Mapped[int] = mapped_column(primary_key=True)
    tagged: Mapped[str | None]
    predicted: Mapped[str]
    repaired: Mapped[str]
    confidence: Mapped[float]
    reason: Mapped[str]


class PriorSentence(Base):
    __tablename__ = "prior_sentences"

    draft_id: Mapped[_DraftKey]
    position: Mapped[int] = mapped_column(primary_key=True)
    prior: Mapped[int]
    text: Mapped[str]
    findings: Mapped[list[Any]]
    vanished: Mapped[list[Any]]
    scores: Mapped[dict[str, Any] | None]
    """By finding. Null in a draft that has only the sentence's `similarity`."""
    similarity: Mapped[float | None]
    threshold: Mapped[float | None]
    kept: Mapped[bool]
    reason: Mapped[str]


class Review(Base):
    """The report in the making, from the first time that a reader opens the study."""

    __tablename__ = "reviews"

    study_id: Mapped[_StudyKey]
    version: Mapped[int] = mapped_column(default=0)
    """Counts saves."""
    reader: Mapped[_Blank]
    """Who saved last, or signed."""
    baseline_id: Mapped[int | None] = mapped_column(ForeignKey("drafts.id", ondelete="SET NULL"), index=True)
    """The draft that the saved text started from."""
    draft_hidden: Mapped[_Flag]
    """It was hidden from the reader who saved last."""
    read_first: Mapped[_Flag]
    """That reader wrote before any draft had been shown to them."""
    active_seconds: Mapped[float] = mapped_column(default=0.0)
    opened_at: Mapped[_Stamp]
    seen_at: Mapped[_Stamp]
    seen_by: Mapped[_Blank]
    saved_at: Mapped[datetime.datetime | None]
    signed_at: Mapped[datetime.datetime | None]
    choices: Mapped[dict[str, Any]] = mapped_column(default=dict)
    findings: Mapped[_Blank]
    impression: Mapped[_Blank]
    opening_findings: Mapped[str | None]
    """The baseline as the page first showed it, in the reader's template. Null means the draft's own text."""
    opening_impression: Mapped[str | None]
    marks: Mapped[list[Any] | None] = mapped_column("dropped")
    """The rows that the reader has dismissed, and the carried sizes that are still to be confirmed."""
    impression_typed: Mapped[bool | None]
    """Whether the Impression is the reader's own, and no longer follows the Findings."""
    measurements: Mapped[dict[str, Any] | None]
    """By index of image, the rulers and the ratio's lines that a reader drew."""
    indication: Mapped[str | None]
    """Like the next two, null until the reader changes it or signs."""
    technique: Mapped[str | None]
    comparison: Mapped[str | None]
    actions: Mapped[int] = mapped_column(default=0)
    """Keys and clicks."""

    baseline: Mapped[Draft | None] = relationship()


class Sitting(Base):
    """What is one reader's own on a study."""

    __tablename__ = "sittings"

    study_id: Mapped[_StudyKey]
    reader: Mapped[str] = mapped_column(primary_key=True)
    draft_hidden: Mapped[_Flag]
    read_first: Mapped[_Flag]
    addendum: Mapped[_Blank]
    """Typed, and not yet signed."""


class Revision(_Entry, Base):
    """Every text that a reader sent, including those that met a conflict or that another displaced."""

    __tablename__ = "revisions"

    kind: Mapped[str]
    findings: Mapped[str]
    impression: Mapped[str]


class Edit(_Entry, Base):
    """One sentence in which the saved Findings differ from their draft."""

    __tablename__ = "edits"
    __table_args__ = (Index(None, "kind", "study_id"), _NEVER_REUSE_IDS)

    position: Mapped[int]
    kind: Mapped[str]
    concepts: Mapped[list[Any] | None]
    before: Mapped[str]
    after: Mapped[str]
    reason: Mapped[_Blank]
    significant: Mapped[bool | None]
    """Whether the reader marked the correction as clinically significant. Null if they did not say."""


class Override(_Entry, Base):
    """Each thing that a reader did other than typing, in order."""

    __tablename__ = "overrides"

    kind: Mapped[str]
    target: Mapped[str]
    before: Mapped[str]
    after: Mapped[str]


class Outcome(Base):
    """A signed review in numbers, kept narrow so that a department's years of them sum quickly."""

    __tablename__ = "outcomes"

    study_id: Mapped[_StudyKey]
    owner: Mapped[_Blank]
    reader: Mapped[str]
    bundle: Mapped[str | None]
    drafter: Mapped[_Blank]
    """Blank where no draft was written."""
    definition: Mapped[int] = mapped_column(default=0)
    """The version of the measures. A row of an earlier one is worked out again."""
    signed_at: Mapped[datetime.datetime]
    read_first: Mapped[bool]
    active_seconds: Mapped[float]
    unchanged: Mapped[bool | None]
    """Null, like `edit_distance`, where no draft was written."""
    edit_distance: Mapped[float | None]
    views: Mapped[int]
    views_overridden: Mapped[int]
    kept: Mapped[int]
    kept_overridden: Mapped[int]
    pruned: Mapped[int]
    pruned_overridden: Mapped[int]

    findings: Mapped[list["FindingOutcome"]] = relationship()


class FindingOutcome(Base):
    """A finding that the draft or the signed report states."""

    __tablename__ = "finding_outcomes"
    __table_args__ = (Index(None, "finding", "drafted", "signed", "study_id"),)

    study_id: Mapped[int] = mapped_column(
        ForeignKey("outcomes.study_id", ondelete="CASCADE"), primary_key=True
    )
    finding: Mapped[str] = mapped_column(primary_key=True)
    drafted: Mapped[bool]
    signed: Mapped[bool]
    verdict: Mapped[str | None]
    """The check's, on the draft's statement of it."""


class Addendum(_Entry, Base):
    __tablename__ = "addenda"

    text: Mapped[str]


class Communication(_Entry, Base):
    """Who was told of a critical finding, and when."""

    __tablename__ = "communications"

    told: Mapped[str]
    method: Mapped[str]
    finding: Mapped[str]


class Delivery(_Entry, Base):
    """One attempt to send a signed report to a PACS or a RIS."""

    __tablename__ = "deliveries"

    channel: Mapped[str] = mapped_column(default="PACS")
    destination: Mapped[str]
    instance_uid: Mapped[str]
    addenda: Mapped[int]
    stored: Mapped[bool]
    detail: Mapped[str]


class Outgoing(Base):
    """A signed report that waits to be delivered."""

    __tablename__ = "outbox"
    __table_args__ = _NEVER_REUSE_IDS

    id: Mapped[_Id]
    study_id: Mapped[_StudyRef]
    channel: Mapped[_Blank]
    """Blank until the server has seen which links are set up."""
    due_at: Mapped[_Stamp]
    failures: Mapped[int] = mapped_column(default=0)
    problem: Mapped[_Blank]


class AuditEvent(Base):
    """Names no patient, and so outlives one who is erased."""

    __tablename__ = "audit_events"

    id: Mapped[_Id]
    owner: Mapped[_Blank]
    at: Mapped[_Stamp]
    reader: Mapped[str]
    action: Mapped[str]
    study_id: Mapped[int | None] = mapped_column(index=True)
    detail: Mapped[_Blank]


class Macro(Base):
    __tablename__ = "macros"

    owner: Mapped[str] = mapped_column(primary_key=True)
    reader: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    text: Mapped[str]


class Adoption(Base):
    """Thresholds that a site chose for a bundle's filter. The latest stands."""

    __tablename__ = "adoptions"

    id: Mapped[_Id]
    owner: Mapped[_Blank]
    bundle: Mapped[str]
    tau: Mapped[float]
    tau_high: Mapped[float]
    reader: Mapped[str]
    at: Mapped[_Stamp]


class ReaderStudy(Base):
    __tablename__ = "reader_studies"
    __table_args__ = _NEVER_REUSE_IDS

    id: Mapped[_Id]
    owner: Mapped[_Blank]
    name: Mapped[str]
    organiser: Mapped[str]
    kind: Mapped[str] = mapped_column(default="reading")
    """Readers write reports in a `reading` study, and choose between two in a `preference` study."""
    seed: Mapped[int]
    arms: Mapped[list[Any]]
    created_at: Mapped[_Stamp]


class Assignment(Base):
    """One reader's read of one study in a reader study. It is written on a copy that only they can open."""

    __tablename__ = "assignments"

    study_id: Mapped[_StudyKey]
    """The copy."""
    original_id: Mapped[_StudyRef]
    reader_study_id: Mapped[int] = mapped_column(
        ForeignKey("reader_studies.id", ondelete="CASCADE"), index=True
    )
    reader: Mapped[str]
    reader_key: Mapped[str] = mapped_column(index=True)
    position: Mapped[int]
    """In the reader's queue."""
    arm: Mapped[str]
    """In a preference study, the one whose report is shown first."""
    priors: Mapped[list[Any]]
    """As they stood at the start, so that every reader has the same."""
    signed: Mapped[list[Any] | None] = mapped_column(JSON(none_as_null=True))
    """The findings of the signed report, or none in a preference study. Null until the read is done."""
    drafted: Mapped[list[Any] | None] = mapped_column(JSON(none_as_null=True))
    """Those of the draft, shown or not."""
    edits: Mapped[int | None]
    reports: Mapped[list[Any] | None] = mapped_column(JSON(none_as_null=True))
    """In a preference study, the Findings and Impression of each report, in the order shown."""
    preferred: Mapped[str | None]
    """The arm whose report the reader chose; blank if they found the two equal."""

    reader_study: Mapped[ReaderStudy] = relationship(viewonly=True)
    study: Mapped[Study] = relationship(foreign_keys="Assignment.study_id", viewonly=True)
    original: Mapped[Study] = relationship(foreign_keys="Assignment.original_id", viewonly=True)


class Account(Base):
    __tablename__ = "accounts"

    name: Mapped[str] = mapped_column(primary_key=True)
    password_hash: Mapped[str]


class Visitor(Base):
    __tablename__ = "visitors"

    owner: Mapped[str] = mapped_column(primary_key=True)
    seen_at: Mapped[_Stamp]
