"""One report from the fields, coded results and attachments of a message."""

import dataclasses
import re
from collections.abc import Iterable, Sequence
from typing import Any

from suremed.domain.case import Prior, Standing
from suremed.domain.errors import InputError
from suremed.language.reading import concepts_in
from suremed.language.sections import SectionKind, kind_of_heading, split_sections
from suremed.reports import limits
from suremed.reports.formats.choosing import read_any
from suremed.reports.labeller import label_report

_HEADING_CODES = {
    "FINDINGS": ("59776-5", "18782-3", "121070", "121071", "GDT"),
    "IMPRESSION": ("19005-8", "55110-1", "121072", "121073", "121076", "121077", "IMP"),
    "HISTORY": (
        *"11329-0 55752-0 18785-6 55115-0 59768-2 29299-5 42349-1 10154-3 10164-2 11348-0 46239-0".split(),
        *"121060 121062 121109".split(),
    ),
    "COMPARISON": ("18834-2", "55114-3", "121066", "121068"),
    "TECHNIQUE": ("55111-9", "121064", "121065"),
    "RECOMMENDATION": ("18783-1", "121074", "121075", "REC"),
    "ADDENDUM": ("55107-7", "121078", "ADT"),
    "COMMUNICATION": ("73568-8",),
}
"""LOINC, DICOM's own codes, and HL7's suffixes for narrative reports."""
_HEADINGS = {code: heading for heading, codes in _HEADING_CODES.items() for code in codes}
_ORDER_TEXT = re.compile(
    r"indicat|histor|\bhx\b|reason|symptom|complain|clin(?:ical)?[ _.]*(?:info|data|detail|note|quest|hx)|"
    r"(?:admi\w+|referr\w+|order\w*|working|provisional|clinical) (?:diagnos|dx|comment|note|quest)",
    re.I,
)
"""The names under which an order's own words are sent back with the result."""
_NOT_RECORD_NUMBERS = frozenset("AN VN SS SB DL PPN ACSN PLAC FILL MA MC SN MB TAX".split())
"""HL7's table 0203: account, visit, order and insurance numbers, which may equal another's record number."""
_BODY = (SectionKind.FINDINGS, SectionKind.IMPRESSION, SectionKind.ADDENDUM)


def heading_for(code: str, meaning: str = "") -> str:
    """The heading that a coded name stands for, if any. The code decides, as its meaning may be foreign."""
    worded = kind_of_heading(meaning) and not re.search("report|result", meaning, re.I)
    ordered = "HISTORY" if _ORDER_TEXT.search(meaning) and not concepts_in(meaning) else ""
    return _HEADINGS.get(code) or (meaning.upper() if worded else ordered)


def named(names: Iterable[str]) -> dict[str, Any]:
    """A `Prior`'s fields for all the names that a file lists for its patient."""
    first, *others = dict.fromkeys(filter(None, (" ".join(name.split()) for name in names))) or [""]
    return {"patient_name": first, "other_names": tuple(others)}


def identified(numbers: Iterable[tuple[str, str]]) -> dict[str, Any]:
    """A `Prior`'s fields for these identifiers, each with its type. The record number comes first."""
    usable = [(number, kind) for number, kind in numbers if number and kind not in _NOT_RECORD_NUMBERS]
    ids = list(dict.fromkeys(number for number, kind in sorted(usable, key=lambda pair: pair[1] != "MR")))
    return {"patient_id": next(iter(ids), ""), "other_ids": tuple(ids[1:])}


def attachment(data: bytes, name: str) -> Prior:
    """One that cannot be read has no text, and says why."""
    try:
        return read_any(data, name)
    except InputError as error:
        return unread(f"an attachment ({error.cause})")
    except MemoryError:
        raise
    except Exception:  # each library fails in its own ways
        return unread("an attachment that is damaged or cut off")


def unread(what: str) -> Prior:
    return Prior("", unread=(what,))


def joined(parts: Iterable[Prior], separator: str = "\n") -> Prior:
    """The lines of one text, with whatever could not be read among them."""
    texts: list[str] = []
    unread_parts: list[str] = []
    length = 0
    for part in parts:
        texts += [part.text] if part.text or not part.unread else []
        unread_parts += part.unread
        limits.CHARACTERS.check(length := length + len(part.text))
    return Prior(separator.join(texts), unread=tuple(unread_parts))


def assembled(envelope: Prior, parts: Sequence[Prior], name: str) -> Prior:
    """The parts in order, less any that only repeats the others. They fill in what the envelope lacks."""
    everyone = [envelope, *parts]
    require_same_ids([part.ids for part in everyone], name)
    limits.CHARACTERS.check(max(len(part.text) for part in everyone))
    texts: list[str] = []
    said: set[str] = set()
    for text in (part.text.strip() for part in everyone if part.text.strip()):
        sentences = {sentence.text.casefold() for sentence in label_report(text).sentences}
        if sentences and sentences <= said:
            texts.insert(0, text[: body_start(text)])  # its header may name the patient
            continue
        follows_aside = texts and any(s.kind not in _BODY for s in split_sections(texts[-1])[-1:])
        texts.append(f"FINDINGS:\n{text}" if follows_aside and _untitled(text) and _titled(texts) else text)
        said |= sentences
    names = ("written_date", "patient_id", "other_ids", "patient_name", "other_names", "birth_dates", "exam")
    known = {name: value for part in everyone[::-1] for name in names if (value := getattr(part, name))}
    return dataclasses.replace(
        envelope,
        text="\n\n".join(texts),
        status=max((part.status for part in everyone), key=list(Standing).index),
        unread=tuple(dict.fromkeys(what for part in everyone for what in part.unread)),
        **known,
    )


def require_same_ids(sets: Iterable[Sequence[str]], name: str) -> None:
    """Within one file, a number may be printed without its padding or its dashes."""
    plain = [{re.sub(r"\W", "", number).lstrip("0").upper() for number in ids} for ids in sets if ids]
    if plain and not set.intersection(*plain):
        raise InputError(name, "the report names more than one patient")


def body_start(text: str) -> int:
    """Where the first Findings, Impression or addendum heading begins; 0 if there is none."""
    sections = split_sections(text)
    body = next((at for at, section in enumerate(sections) if section.kind in _BODY), 0)
    return sections[body - 1].end if body else 0


def _untitled(text: str) -> bool:
    return all(section.kind is SectionKind.UNTITLED for section in split_sections(text))


def _titled(texts: Sequence[str]) -> bool:
    return not _untitled(texts[-1])
