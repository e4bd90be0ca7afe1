"""A signed report as every export sees it, and its plain-text form."""

import datetime
import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from pydicom.uid import generate_uid
from pydicom.valuerep import PersonName

from suremed.domain.case import Header

TITLE = "Chest radiograph report"
NOTICE = "Written with SURE-Med: research software, not a medical device."

_LINE_BREAK = re.compile("\r\n|[\r\v\f\x85\u2028\u2029]")
_UNWRITABLE = re.compile("[\0-\x08\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


class Heading(StrEnum):
    HISTORY = "History"
    TECHNIQUE = "Technique"
    COMPARISON = "Comparison"
    FINDINGS = "Findings"
    IMPRESSION = "Impression"
    COMMUNICATION = "Communication"
    ADDENDUM = "Addendum"


@dataclass(frozen=True)
class Note:
    """Text added by a reader at a time that has a zone."""

    text: str
    reader: str
    at: datetime.datetime


@dataclass(frozen=True)
class Report:
    header: Header
    images: Sequence[Header]
    indication: str
    findings: str
    impression: str
    reader: str
    signed_at: datetime.datetime
    addenda: Sequence[Note] = ()
    communications: Sequence[str] = ()
    """One sentence each: who was told of a critical finding, when and how."""
    institution: str = ""
    technique: str = ""
    comparison: str = ""

    @property
    def revised_at(self) -> datetime.datetime:
        return max([self.signed_at, *(addendum.at for addendum in self.addenda)])

    @property
    def has_study_time(self) -> bool:
        """Midnight stands for a study of which only the day is known."""
        return bool(self.header.study_time and self.header.study_time.time() != datetime.time.min)

    @property
    def series_uid(self) -> str:
        """The same for every version of this report."""
        return generate_uid(entropy_srcs=["series", self.header.study_uid, str(self.signed_at.timestamp())])

    @property
    def instance_uid(self) -> str:
        """Follows the content, so that a retry stores no second copy and an addendum is a new document."""
        content = (self.findings, self.impression, [a.text for a in self.addenda], list(self.communications))
        return generate_uid(entropy_srcs=[self.series_uid, ascii(content)])

    def details(self) -> list[tuple[str, str]]:
        """The labelled lines that identify the patient and study, without blank ones."""
        header = self.header
        taken = f"{header.study_time:%Y-%m-%d %H:%M}" if header.study_time else ""
        lines = {
            "Institution": self.institution,
            "Patient": display_name(header.patient_name),
            "Patient ID": header.patient_id,
            "ID issued by": header.issuer,
            "Date of birth": header.birth_date.isoformat() if header.birth_date else "",
            "Sex": header.sex,
            "Study date": taken if self.has_study_time else taken[:10],
            "Study": header.description,
            "Accession": header.accession,
            "Signed": f"{self.reader}, {local_time(self.signed_at)}",
        }
        return [(label, one_line(value)) for label, value in lines.items() if one_line(value)]

    def sections(self) -> list[tuple[Heading, str]]:
        """The body in reading order, without empty sections or control characters."""
        texts = [
            (Heading.HISTORY, self.indication),
            (Heading.TECHNIQUE, self.technique),
            (Heading.COMPARISON, self.comparison),
            (Heading.FINDINGS, self.findings),
            (Heading.IMPRESSION, self.impression),
            (Heading.COMMUNICATION, "\n".join(self.communications)),
            *(
                (Heading.ADDENDUM, f"{a.text.strip()}\n({a.reader}, {local_time(a.at)})")
                for a in self.addenda
            ),
        ]
        return [(heading, clean(text)) for heading, text in texts if clean(text)]


def to_text(report: Report) -> str:
    details = "\n".join(f"{label}: {value}" for label, value in report.details())
    sections = (f"{heading.upper()}:\n{text}" for heading, text in report.sections())
    return "\n\n".join([f"{TITLE}\n{NOTICE}", details, *sections]) + "\n"


def clean(text: str) -> str:
    """Text that every format can hold: LF line ends and no other control character but the tab."""
    return _UNWRITABLE.sub(" ", _LINE_BREAK.sub("\n", text)).strip()


def one_line(text: str) -> str:
    return " ".join(clean(text).split())


def local_time(moment: datetime.datetime) -> str:
    return moment.astimezone().isoformat(" ", "minutes")


def display_name(name: str) -> str:
    """DICOM's "Doe^Jane^M" as "Doe, Jane M"."""
    person = PersonName(next(filter(None, name.split("=")), ""))
    rest = one_line(f"{person.name_prefix} {person.given_name} {person.middle_name} {person.name_suffix}")
    return ", ".join(filter(None, (person.family_name, rest)))
