"""One report from the fields, coded results and attachments of a message."""

import dataclasses
import re
from collections.abc import Iterable, Sequence

from suremed.domain.case import Prior, Standing
from suremed.domain.errors import InputError
from suremed.language.reading import concepts_in
from suremed.language.sections import SectionKind, kind_of_heading, split_sections
from suremed.reports import limits
from suremed.reports.dates import birth_dates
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
_BLANK_STAMP = ' "0-/.:TZ'
"""Systems write an empty date as zeros or as two quotes."""
_BODY = (SectionKind.FINDINGS, SectionKind.IMPRESSION, SectionKind.ADDENDUM)


def heading_for(code: str, meaning: str = "") -> str:
    """The heading that a coded name stands for, if any. The code decides, as its meaning may be foreign."""
    worded = kind_of_heading(meaning) and not re.search("report|result", meaning, re.I)
    ordered = "HISTORY" if _ORDER_TEXT.search(meaning) and not concepts_in(meaning) else ""
    return _HEADINGS.get(code) or (meaning.upper() if worded else ordered)


def envelope(
    *,
    stamps: Iterable[str | None],
    born: str | None,
    names: Iterable[str],
    numbers: Iterable[tuple[str, str]],
    exam: str,
    status: Standing,
) -> Prior:
    """What a file's own fields say of its report. `stamps` are its date fields, best first.

    `numbers` are the patient's identifiers, each with its type. The record number is put first.
    """
    name, *other_names = dict.fromkeys(filter(None, (" ".join(each.split()) for each in names))) or [""]
    usable = [(number, kind) for number, kind in numbers if number and kind not in _NOT_RECORD_NUMBERS]
    ids = list(dict.fromkeys(number for number, kind in sorted(usable, key=lambda pair: pair[1] != "MR")))
    return Prior(
        "",
        patient_id=next(iter(ids), ""),
        other_ids=tuple(ids[1:]),
        patient_name=name,
        other_names=tuple(other_names),
        birth_dates=birth_dates(born),
        exam=exam,
        status=status,
        written_date=next((stamp for stamp in stamps if stamp and stamp.strip(_BLANK_STAMP)), ""),
    )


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


def unread(*parts: str) -> Prior:
    return Prior("", unread=parts)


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


def assembled(outer: Prior, parts: Sequence[Prior], name: str) -> Prior:
    """The parts in order, less any that only repeats the others. They fill in what `outer` lacks."""
    everyone = [outer, *parts]
    require_same_ids([part.ids for part in everyone], name)
    limits.CHARACTERS.check(max(len(part.text) for part in everyone))
    texts: list[str] = []
    said: set[str] = set()
    for text in (part.text.strip() for part in everyone if part.text.strip()):
        sentences = {sentence.text.casefold() for sentence in label_report(text).sentences}
        if sentences and sentences <= said:
            texts.insert(0, text[: _body_start(text)])  # its header may name the patient
            continue
        texts.append(f"FINDINGS:\n{text}" if texts and _ends_aside(texts[-1]) and _untitled(text) else text)
        said |= sentences
    names = ("written_date", "patient_id", "other_ids", "patient_name", "other_names", "birth_dates", "exam")
    known = {name: value for part in everyone[::-1] for name in names if (value := getattr(part, name))}
    return dataclasses.replace(
        outer,
        text="\n\n".join(texts),
        status=Standing.worst(part.status for part in everyone),
        unread=tuple(dict.fromkeys(what for part in everyone for what in part.unread)),
        **known,
    )


def require_same_ids(sets: Iterable[Sequence[str]], name: str) -> None:
    """Within one file, a number may be printed without its padding or its dashes."""
    plain = [{re.sub(r"\W", "", number).lstrip("0").upper() for number in ids} for ids in sets if ids]
    if plain and not set.intersection(*plain):
        raise InputError(name, "the report names more than one patient")


def _body_start(text: str) -> int:
    """Where the first Findings, Impression or addendum heading begins; 0 if there is none."""
    sections = split_sections(text)
    body = next((at for at, section in enumerate(sections) if section.kind in _BODY), 0)
    return sections[body - 1].end if body else 0


def _untitled(text: str) -> bool:
    return all(section.kind is SectionKind.UNTITLED for section in split_sections(text))


def _ends_aside(text: str) -> bool:
    """Whether what follows the text would fall under a heading such as History."""
    return not _untitled(text) and split_sections(text)[-1].kind not in _BODY
