"""Critical findings that were signed with no call recorded."""

from dataclasses import dataclass

from sqlalchemy import select

from storage.database import Database
from storage.tables import Review, Study
from suremed.reports.checks import critical_findings
from ui.workflow.access import Access, Reader
from ui.workflow.snapshots import study_info
from ui.workflow.values import Signature, StudyInfo

_BATCH, _MOST_LISTED = 20, 50


@dataclass(frozen=True)
class Uncalled:
    study: StudyInfo
    findings: str
    signature: Signature


class Calls:
    """Signing, an addendum and a call each set `Study.uncalled` to null, and `examine` fills it in."""

    def __init__(self, access: Access, database: Database) -> None:
        self._access = access
        self._database = database

    def waiting(self, reader: Reader) -> tuple[list[Uncalled], int]:
        """The latest signed, and how many there are in all."""
        self.examine()
        query = select(Study, Review).join(Review).where(Study.uncalled > "")
        with self._access.read(reader) as scope:
            rows, total = scope.listed(query.order_by(Review.signed_at.desc()), _MOST_LISTED)
            listed = [
                Uncalled(study_info(study), study.uncalled, Signature(review.reader, review.signed_at))
                for study, review in rows
                if study.uncalled and review.signed_at
            ]
            return listed, total

    def examine(self) -> bool:
        """Read some of the reports that wait for it, outside the write lock. False if none did."""
        with self._database.read() as session:
            query = select(Study).where(Study.uncalled.is_(None)).order_by(Study.id.desc()).limit(_BATCH)
            found = [(study.id, _entries(study), _uncalled(study)) for study in session.scalars(query)]
        if found:
            with self._database.write() as session:
                for study_id, entries, uncalled in found:
                    study = session.get(Study, study_id, with_for_update=True)
                    if study and _entries(study) == entries:
                        study.uncalled = uncalled
        return bool(found)


def _entries(study: Study) -> int:
    return len(study.addenda) + len(study.communications)


def _uncalled(study: Study) -> str:
    """Any call answers for the report. A finding that an addendum adds needs a call about it, or after it."""
    review, calls = study.review, study.communications
    signed = critical_findings(review.findings, review.impression) if review else []
    waiting = [] if calls else list(signed)
    for addendum in study.addenda:
        since = addendum.at.replace(second=0, microsecond=0)  # A call's time is given to the minute.
        for finding in critical_findings(addendum.text):
            told = any(call.at >= since or finding.lower() in call.finding.lower() for call in calls)
            waiting += [] if told or finding in signed else [finding]
    return ", ".join(dict.fromkeys(waiting))
