"""Who may see what. Every use case reaches patient data through `Access`."""

import datetime
import hashlib
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, Literal, Self, TypeVar

from sqlalchemy import Row, Select, func, select
from sqlalchemy.orm import Session, joinedload

from storage import blinding, patients
from storage.columns import now
from storage.database import Database
from storage.tables import ASSIGNED, SITE, AuditEvent, Study, StudyStatus, Visitor
from suremed.domain.errors import InputError
from suremed.metrics.arms import Arm
from ui.settings import Settings
from ui.workflow.errors import NotFound, RateLimited
from ui.workflow.rations import Ration

_Other = TypeVar("_Other")

_MAX_ID = 2**31 - 1
_READ_TOGETHER = [
    joinedload(part) for part in (Study.assignment, Study.patient, Study.review, Study.draft, Study.sittings)
]
_FIXED_RATES = {"visits": "100/hour", "changes": "5000/hour"}
_CROWD = 20
"""All visitors together get this many visitors' shares, since a new identity is one cookie away."""


@dataclass(frozen=True)
class Reader:
    name: str
    owner: str = SITE

    @classmethod
    def visiting(cls, token: str) -> Self:
        """The demo visitor who holds this secret. Only its hash is stored."""
        return cls("Visitor", hashlib.sha256(token.encode()).hexdigest()[:32])


class Sight(Enum):
    """How much of a study a reader may see."""

    NOTHING = auto()
    """It is another's: a demo visitor's, or a colleague's read in a reader study."""
    IMAGES = auto()
    """Its reports and drafts wait until the reader has finished a reader study."""
    OWN_READ = auto()
    """Also its priors and the reader's own text, but nothing of the model's and no colleague's text."""
    EVERYTHING = auto()


@dataclass(frozen=True)
class Scope:
    """One reader's transaction."""

    session: Session
    reader: Reader
    locks: bool
    _withheld: dict[int, bool] = field(default_factory=dict)

    def sight(self, study: Study) -> Sight:
        """The one rule, for reader studies, Read first and demo visitors."""
        name, read = self.reader.name, study.assignment
        if study.owner != self.reader.owner + (ASSIGNED if read else ""):
            return Sight.NOTHING
        if read and read.reader_key != blinding.reader_key(name):
            return Sight.NOTHING
        if self.locks or study.id not in self._withheld:  # A read sees one moment, so it asks once.
            self._withheld[study.id] = blinding.is_withheld(self.session, name, study.id)
        if self._withheld[study.id]:
            return Sight.IMAGES
        if read:
            hidden = read.arm == Arm.NO_DRAFT or read.reports is not None
        else:
            reading_first = any(each.reader == name and each.draft_hidden for each in study.sittings)
            hidden = reading_first and study.status != StudyStatus.SIGNED
        return Sight.OWN_READ if hidden else Sight.EVERYTHING

    def blinded(self, study: Study) -> bool:
        """Whether the model's output and others' text are hidden from this reader."""
        return self.sight(study) is not Sight.EVERYTHING

    def study(self, study_id: int, *, images_only: bool = False) -> Study:
        """The study, if this reader may open it. In a write, other writers of it wait their turn."""
        in_range = 0 < study_id <= _MAX_ID
        # A writer reads the rest only once it has the lock, or it could see a report that has changed since.
        how: dict[str, Any] = {"with_for_update": True} if self.locks else {"options": _READ_TOGETHER}
        study = self.session.get(Study, study_id, **how) if in_range else None
        if study is None or (sight := self.sight(study)) is Sight.NOTHING:
            raise NotFound("This study is not here, or has been erased. Choose another from the worklist.")
        if sight is Sight.IMAGES and not images_only:
            raise NotFound(
                "This study could give away one of your reads in a reader study. "
                "To open it, finish or leave that study, under Reader studies."
            )
        return study

    def clinical(self, study_id: int) -> Study:
        """The same, for what must not be done to a reader study's copy."""
        study = self.study(study_id)
        if study.assignment:
            raise InputError("reader study", "this read is only for the study, so that cannot be done to it")
        return study

    def listed(self, studies: Select[Study, _Other], most: int) -> tuple[Sequence[Row[Study, _Other]], int]:
        """The first rows of a query whose studies this reader may open, and how many there are in all."""
        shown = Study.id.not_in(blinding.withheld(self.reader.name))
        studies = studies.where(Study.owner == self.reader.owner, shown)
        rows = self.session.execute(studies.limit(most)).all()
        count = select(func.count()).select_from(studies.subquery())
        return rows, self.session.execute(count).scalar_one() if rows else 0

    def audit(self, action: str, study_id: int | None = None, detail: str = "") -> None:
        by = {"owner": self.reader.owner, "reader": self.reader.name}
        self.session.add(AuditEvent(**by, action=action, study_id=study_id, detail=detail))


class Access:
    """Opens transactions for readers, and admits and rations demo visitors."""

    def __init__(self, database: Database, settings: Settings) -> None:
        self._database = database
        rates = {"uploads": settings.demo_uploads, "drafts": settings.demo_drafts, **_FIXED_RATES}
        self._rations = {what: (Ration(rate), Ration(rate, _CROWD)) for what, rate in rates.items()}
        self._stay = datetime.timedelta(minutes=settings.demo_minutes)

    @contextmanager
    def read(self, reader: Reader) -> Iterator[Scope]:
        self._admit(reader)
        with self._database.read() as session:
            yield Scope(session, reader, locks=False)

    @contextmanager
    def write(self, reader: Reader) -> Iterator[Scope]:
        self._admit(reader)
        self.spend(reader, "changes")
        with self._database.write() as session:
            yield Scope(session, reader, locks=True)

    def spend(self, reader: Reader, what: Literal["uploads", "drafts", "visits", "changes"]) -> None:
        """Count one use against a demo visitor's share, or refuse it."""
        if reader.owner == SITE:
            return
        share, crowd = self._rations[what]
        for ration, key, whose in ((share, reader.owner, "each visitor"), (crowd, "", "all visitors")):
            if not ration.take(key):
                rate = ration.rate
                raise RateLimited(
                    f"This demo allows {whose} {rate.amount} {what} per {rate.GRANULARITY.name}. "
                    f"Try again in {math.ceil(ration.wait(key) / 60)} min."
                )

    def _admit(self, reader: Reader) -> None:
        """Give a new visitor their copy of the demo patients, and put off a known one's expiry."""
        if reader.owner == SITE:
            return
        with self._database.read() as session:
            visitor = session.get(Visitor, reader.owner)
            if visitor and now() - visitor.seen_at < self._stay / 60:
                return
        with self._database.write() as session:
            if visitor := session.get(Visitor, reader.owner):
                visitor.seen_at = now()
            else:
                self.spend(reader, "visits")
                session.add(Visitor(owner=reader.owner))
                patients.copy_public(session, reader.owner)
