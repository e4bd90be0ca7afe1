"""What a report's own text says of its patient, its examination, its date and its status."""

import dataclasses
import re

from suremed.domain.case import Prior, Standing
from suremed.language.sections import SectionKind, split_sections
from suremed.reports.dates import birth_dates
from suremed.reports.formats.assembling import require_same_ids

_START = r"(?:^[ \t*#|-]*|(?<=\s\s)|(?<=\t)|(?<=[|,;] )|(?<=header: ))"
_IS = r"[ *.]*(?:[:=]|(?<= )[-–—](?= ))[\s*]*"
"""What stands between a field's label and its value."""
_END = r"(?=\s\s|[\t|;(\n]|\Z|,? (?:mrn|dob|sex|age|id|date of birth)\b)"
_EXAM = r"(?:exam(?:ination)?|study|service|procedure)"
_DAY = (
    r"\d{1,4}[-/.] ?\d\d?[-/.] ?\d{1,4}|\d{8}|\d{4} \d\d \d\d|\d\d \d\d \d{4}"
    r"|\d{4}[ /-]?[a-z]{3,9}[ /-]?\d\d?"
    r"|\d\d?(?:st|nd|rd|th|\.)?(?: of)?[ /-]?[a-z]{3,9}\.?,?[ /-]?\d{2,4}"
    r"|[a-z]{3,9}\.?[ /-]\d\d?(?:st|nd|rd|th)?(?:, ?|[ /-])(?:\d{4}|\d\d(?![\d:]))"
)


def _field(label: str, value: str) -> re.Pattern[str]:
    return re.compile(rf"{_START}(?:{label}){_IS}{value}", re.I | re.M)


_DATES = [
    _field(rf"(?:{label})(?: ?(?:/|and|&) ?time)?", rf"(?:[a-z]+day,? )?({_DAY})")
    for label in (rf"{_EXAM} date|date of {_EXAM}|dos|performed(?: on)?", r"(?<![^\n])date|report date")
]
"""Best first. A bare "Date" counts only at the start of a line, so "Birth  Date" does not."""
_BIRTH = re.compile(rf"\b(?:d\.?o\.?b\.?|date of birth|birth +date|birthdate|born)[ *:]+({_DAY})", re.I)
_NAME = _field(
    r"patient(?:'s)? name|patient|(?<![^\n])name", rf"([^\W\d]+(?:[ ,.'’^-]{{1,2}}[^\W\d]+){{1,5}})\.?{_END}"
)
_NO_NAME = re.compile(
    r"\b(?:(?:fe)?male|(?:wo)?man|adult|child|year|with|is|was|of|the|not|name|id|mrn)\b", re.I
)
_EXAMINED = _field(
    rf"{_EXAM}(?: (?:type|description|name|performed))?|type of {_EXAM}|technique|body part", r"(.+)"
)
_RECORD_NUMBER = re.compile(
    r"\b(mrn|mr(?= ?#)|(?:medical |med\.? )?rec(?:ord|\.)? (?:number|no\.?|(?=#))|"
    r"(?:patient|pt\.?|hospital|unit|chart) ?(?:id(?:entifier)?|number|no\.?|(?=#)))"
    rf"(?:[ *]*#[\s*:]*|{_IS}|[ \t.]+(?=[A-Z]{{0,3}}\d{{4}}))"
    r"(?=[\w./-]{0,63}\d)(\w(?:[\w./-]{0,62}\w)?)(?![\w./-]*\w| \d+\b(?![/.-]))",
    re.I,
)
_STATUS_WORDS = {
    Standing.FINAL: r"final(?:i[sz]ed)?|verified|authori[sz]ed",
    Standing.CORRECTED: r"corrected|amended",
    Standing.PRELIMINARY: r"prelim(?:inary)?|provisional|draft|unsigned|unverified|unauthori[sz]ed|partial|"
    r"not (?:yet )?(?:been )?(?:final(?:i[sz]ed)?|verified|signed|reviewed)|(?:awaiting|pending) \w+",
    Standing.WITHDRAWN: r"withdrawn|retracted|cancell?ed|void(?:ed)?|superseded|(?:entered|issued|filed) "
    r"in error",
}
_STATUS_LINES = {
    standing: re.compile(
        rf"\bstatus{_IS}(?:{words})\b|\bthis (?:report|result) (?:is |has been |has |was )(?:an? "
        rf")?(?:{words})\b"
        rf"|\bthis is an? (?:{words}) (?:report|result|read)"
        rf"|(?:^|header: |\| )[^\w\n]*(?:report )?(?:{words})(?: (?:radiology )?(?:report|results?|"
        rf"read(?:ing)?|copy))?"
        r"(?:[^\w\n]*$| +[-–—(|])",
        re.I | re.M,
    )
    for standing, words in _STATUS_WORDS.items()
}
_BODY = (SectionKind.FINDINGS, SectionKind.IMPRESSION)


def described(prior: Prior) -> Prior:
    """Fill in from the text what the file's own fields left blank."""
    header, numbers = header_of(prior.text), _record_numbers(prior)
    require_same_ids([prior.ids, numbers], prior.name)
    ids = tuple(dict.fromkeys([*prior.ids, *numbers]))
    names = (match[1] for match in _NAME.finditer(header) if not _NO_NAME.search(match[1]))
    births = (day for match in _BIRTH.finditer(header) for day in birth_dates(match[1]))
    return dataclasses.replace(
        prior,
        patient_id=next(iter(ids), ""),
        other_ids=ids[1:],
        patient_name=prior.patient_name or next(names, ""),
        birth_dates=prior.birth_dates or tuple(births),
        exam="; ".join(dict.fromkeys(filter(None, [*prior.exam.split("; "), *_EXAMINED.findall(header)]))),
        status=Standing.worst([prior.status, _standing(prior.text)]),
    )


def written_date(text: str) -> str:
    """The examination's date as the report's header spells it, or else the report's own."""
    header = header_of(text)
    return next((match[1] for line in _DATES if (match := line.search(header))), "")


def header_of(text: str) -> str:
    """What stands before the report proper, without the Comparison section and its dates."""
    header = next((text[: section.start] for section in split_sections(text) if section.kind in _BODY), text)
    return re.sub(r"(?im)^[^\w\n]*(?:comparison|prior|previous)\b.*(?:\n[ \t]*date\b.*)?", "", header)


def _record_numbers(prior: Prior) -> list[str]:
    """A header may give both an MRN and a hospital number, but never two under one label."""
    found = _RECORD_NUMBER.findall(prior.text)
    for label in {label.lower() for label, _ in found}:
        require_same_ids(([number] for own, number in found if own.lower() == label), prior.name)
    return [number for _, number in found]


def _standing(text: str) -> Standing:
    """A final report often quotes the preliminary one."""
    said = {standing for standing, line in _STATUS_LINES.items() if line.search(text)}
    if said & {Standing.FINAL, Standing.CORRECTED} and not re.search(r"\bstatus\W*prelim", text, re.I):
        said.discard(Standing.PRELIMINARY)
    return Standing.worst(said)
