"""Takes identifiers out of an export's text. It knows this patient's, and guesses at the rest."""

import re

from storage import tables
from suremed.language.parser import parse
from suremed.language.wording import write
from ui.workflow.people import identities_of

REMOVED = "[removed]"
_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*\.?"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_LIKELY = re.compile(
    r"\b(?i:dr|doctor|prof|mrs?|ms|miss|nurse)\b\.?(?: +[A-ZÀ-Þ](?:\.|[\w'’-]*))+"
    r"|\b(?:[A-ZÀ-Þ][\w'’.-]* ){0,2}[A-ZÀ-Þ][\w'’-]+,? (?:M\.?D|D\.?O|RN|NP|PA-C)\b"
    rf"|\b(?:{_DAY} {_MONTH}(?:,? \d{{4}})?|{_MONTH} {_DAY}\b(?:,? \d{{4}})?)"
    r"|\b\d{1,4}([-/.])\d\d?\1\d{2,4}\b|\b[A-Z]*\d[\d-]{3,}\d\b|[\w.+-]{1,64}@[\w-]+\.[\w.]+"
)
"""Titled names, days, long numbers and mail addresses."""


def plainly(sentence: str) -> str:
    """What a sentence observes, in words that cannot name anyone."""
    return " ".join(map(write, parse(sentence)))


class Redactor:
    def __init__(self, study: tables.Study, reader: str) -> None:
        people = [reader, *(each.patient_name for each in identities_of(study.patient))]
        words = {word for name in people for word in re.findall(r"[^\W\d_]{2,}", name)}
        # As names are written, so that Mr Long's report keeps its "long".
        known = {
            form for word in words for form in (word.capitalize(), word.upper(), word) if not form.islower()
        }
        known |= {study.patient.mrn, study.accession, study.uid} - {""}
        self._known = re.compile(
            "|".join(rf"(?<!\w){re.escape(k)}(?!\w)" for k in sorted(known, key=len, reverse=True))
        )

    def __call__(self, text: str) -> str:
        return self._known.sub(REMOVED, _LIKELY.sub(REMOVED, text))
