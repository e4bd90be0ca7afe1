"""Find a report's headings, so that a clinical question is never read as a finding."""

import difflib
import re
from dataclasses import dataclass
from enum import StrEnum


class SectionKind(StrEnum):
    """What a heading introduces. `UNTITLED` is text that stands under no heading."""

    FINDINGS = "findings"
    IMPRESSION = "impression"
    ADDENDUM = "addendum"
    DESCRIPTION = "description"
    """What stands under the examination's title, such as "CHEST, TWO VIEWS:"."""
    INDICATION = "indication"
    COMPARISON = "comparison"
    RECOMMENDATION = "recommendation"
    COMMUNICATION = "communication"
    OTHER = "other"
    UNTITLED = "untitled"


@dataclass(frozen=True)
class Section:
    """`text[start:end]` is the section's body, without its heading."""

    kind: SectionKind
    start: int
    end: int


_TITLES = {
    SectionKind.FINDINGS: "findings, finding, findings and impression, findings impression, report, "
    "observations, description, interpretation, results, result, report text, "
    "findings and conclusion, imaging findings",
    SectionKind.IMPRESSION: "impression, impressions, conclusion, conclusions, opinion, summary, comment, "
    "comments, final impression, assessment, impression and recommendation, impression and plan",
    SectionKind.ADDENDUM: "addendum, addenda, correction, amendment",
    SectionKind.INDICATION: "indication, indications, clinical indication, clinical indications, history, "
    "clinical history, clinical information, clinical details, clinical question, clinical data, "
    "clinical, clinical notes, clinical context, patient history, reason, reason for exam, hx, question, "
    "reason for examination, reason for this examination, reason for study, reason for request, symptoms, "
    "reason for referral, medical condition, underlying medical condition, admitting diagnosis, "
    "presenting complaint, presentation, complaint, background, diagnosis provided, order comments, pmh, "
    "hpi, "
    "pmhx, problem list, purpose, requested for, request, query, referrer comments, order notes, "
    "past medical history, chief complaint, signs and symptoms, history indication, referral",
    SectionKind.COMPARISON: "comparison, comparisons, comparison study, comparison studies, prior, priors, "
    "comparison exam, comparison date, prior study, prior studies, previous study, reference exam",
    SectionKind.RECOMMENDATION: "recommendation, recommendations, plan, follow up, followup",
    SectionKind.COMMUNICATION: "wet read, preliminary report, provisional findings impression, notification, "
    "communication",
    SectionKind.OTHER: "examination, exam, study, procedure, technique, type of examination, views, "
    "final report, radiology report, page header, status, report status, "
    "patient, patient name, name, patient id, mrn, dob, "
    "date of birth, date, exam date, study date, date of exam, date of examination, date of service, "
    "report date, examination date, accession, accession number, hospital number, nhs number, sex, age, "
    "referring physician, referrer, radiologist, reported by, dictated by, signed by, "
    "electronically signed by, verified by",
}
_KINDS = {title: kind for kind, titles in _TITLES.items() for title in titles.split(", ")}

_TITLE = r"(?P<title>[A-Za-z]{2,20}(?:(?:[ \t\xa0]{1,3}|[ ]?[/&][ ]?)[A-Za-z]{1,20}){0,3})(?:\([sS]\))?"
_LINE_START = r"(?:^|(?<=\r))[ \t\xa0\f\ufeff]{0,80}[#*_=\[]{0,6}[ \xa0]{0,3}(?:\d\.[ ]?)?"
_CANDIDATES = (
    re.compile(rf"(?:{_LINE_START}|(?<=[.?!;])[ \t]{{0,9}}){_TITLE}[*_ \t\xa0]{{0,9}}[:：][*_]{{0,2}}", re.M),
    re.compile(rf"{_LINE_START}{_TITLE}(?:[*_=\]. \t]{{0,80}}(?=[\r\n]|\Z)|[ \xa0]{{1,3}}[-–—]\s)", re.M),
)
_ADDENDUM = re.compile(
    rf"{_LINE_START}[- \t]{{0,80}}+(?:(?:begin|start)(?: of)? |report |final |first |second |third )?"
    r"(?P<title>addendum|amendment|correction|addended report)\b(?![ ](?:to follow|ends?|will|is|was|of))"
    r"(?:[ \t#*()\[\],/-]|\d[\d:./]*(?<!:)(?! ?[cm]m)|no\.|\b(?:on|at|dated|[ap]m)\b|by [^\r\n:]{1,60})*+:?",
    re.I | re.M,
)
"""With whatever number, date or author follows on its line."""
_EXAM_WORD = (
    r"(?:chest|thorax|cxr|xr|x-? ?rays?|radiographs?|radiography|films?|views?|projections?|images?|"
    r"frontal|lateral|lat|pa|ap|portable|mobile|sitting|bedside|(?:semi-?)?(?:upright|erect)|supine|decubitus|"
    r"single|one|two|three|[1-4](?:v|(?=[ -]view))|plain|digital|standard|routine|expiratory|"
    r"(?:left |right )?ribs?)\b"
)
_EXAM_TITLE = re.compile(
    rf"(?:{_LINE_START}|(?<=[.?!;:])[ \t]{{1,9}})"
    rf"(?P<title>(?:an? |the )?{_EXAM_WORD}"
    rf"(?:[ ,/&()+-]{{1,4}}(?:(?:and|of|the|with|in) ){{0,2}}{_EXAM_WORD}){{0,11}}+\)?)"
    r"(?:(?P<label>(?:[ ,(]{1,3}(?:(?:on|dated|from|of|at) )?\d[\d/.:, -]{3,20}(?<!:)(?: ?[ap]m)?\)?)?"
    r"(?:[*_ \t]{0,9}:[*_]{0,2}|[ ]{1,3}[-–—][ ]))|[*_=. \t]{0,80}(?=[\r\n])|\.(?= )"
    r"|(?P<verb> (?:shows?|demonstrates?|reveals?|(?:was|were|is|are) (?:obtained|provided|submitted))\b))",
    re.I | re.M,
)
_ANY_LABEL = re.compile(
    rf"(?:{_LINE_START}|(?<=[.?!;])[ \t]{{1,9}})(?P<title>[A-Z][\w ,/&()+-]{{2,70}}+):", re.M
)
_NO_TITLE = re.compile(
    r"pain|injur|trauma|infection|tube|drain|wall|prior|previous|last|recent|outside|reason|history|\bfor\b|"
    r"date|finding|impression|conclusion|comparison|indication|review|(?:left|right) (?:chest|hemi|thorax)",
    re.I,
)
"""A label that names an examination is its title in any words, unless it has one of these."""
_NAMES_AN_EXAM = re.compile(
    r"chest|thorax|cxr|x-? ?ray|radiograph|film|view|projection|frontal|\b(?:pa|ap)\b", re.I
)
_RUN_IN = re.compile(
    r"\b(?<!other )(?<!additional )(?<!incidental )(?<!critical )(?<!following )"
    r"(?P<title>findings|impression|conclusion|comparison)[ ]?:",
    re.I,
)
_PARAGRAPH_END = re.compile(
    r"\S[^\S\r\n]*+(?>\r\n?|\n)[^\S\r\n]*+(?=[\r\n]|"
    r"(?i:lungs?|heart|pleura|mediastinum|lines)\b[^:\n]{0,30}:)"
)
_LINE_END = re.compile(r"\S[^\S\r\n]*+[\r\n](?![^\S\r]*+[a-z])")
_FIELD_END = re.compile(r"[\r\n]")
_FINISHED_LINE = re.compile(r"[.!][^\S\r\n]*+[\r\n]|\S[^\S\r\n]*+(?>\r\n?|\n)\s*?(?:[\r\n]|(?=[-•*] ))")
_SUBHEADING_AHEAD = re.compile(
    r"[\r\n](?=\s*(?i:lungs?|heart|pleura|mediastinum|lines|bones)\b[^:\n]{0,30}:)"
)
_NUMBERED = re.compile(r"(?<![^\s:])(\d\d?)[.)](?=\s*[A-Za-z])")
_SENTENCE_END = re.compile(r"\.\s++")
_SENTENCE_OR_LINE_END = re.compile(rf"{_SENTENCE_END.pattern}(?=[A-Z])|{_LINE_END.pattern}")
_FIRST_WORDS = {
    "indication": SectionKind.INDICATION,
    "indications": SectionKind.INDICATION,
    "clinical": SectionKind.INDICATION,
    "presenting": SectionKind.INDICATION,
    "history": SectionKind.INDICATION,
    "reason": SectionKind.INDICATION,
    "comparison": SectionKind.COMPARISON,
}


def split_sections(text: str) -> list[Section]:
    """Cut the text at each known heading, in any case and with one or two letters mistyped."""
    sections = []
    kind, start = SectionKind.UNTITLED, 0
    for heading_start, heading_end, next_kind in _headings(text):
        if next_kind is SectionKind.DESCRIPTION and not _may_end(kind, text, start, heading_start):
            continue
        if heading_start >= start:
            sections.append(Section(kind, start, heading_start))
            kind, start = next_kind, heading_end
    sections.append(Section(kind, start, len(text)))
    return [section for section in sections if text[section.start : section.end].strip()]


def _may_end(kind: SectionKind, text: str, start: int, title_at: int) -> bool:
    """An exam's title is only a sub-heading in the report proper, and may be all that a Comparison says."""
    if kind in (SectionKind.FINDINGS, SectionKind.IMPRESSION, SectionKind.ADDENDUM):
        return False
    title = _EXAM_TITLE.match(text, title_at)
    if (
        title
        and title["label"]
        and kind in (SectionKind.UNTITLED, SectionKind.OTHER, SectionKind.DESCRIPTION)
    ):
        return True
    return kind is not SectionKind.UNTITLED and bool(text[start:title_at].strip())


def reporting_sections(text: str) -> list[Section]:
    """The parts that say what the images show: Findings, Impression and addenda.

    Text before the Impression that no Findings heading follows is the description, where it stands under
    no heading or after the end of a section such as Comparison. Once the report has begun, it goes on after
    any line that interrupts it: a signature, a page's header, a recommendation.
    """
    sections = split_sections(text)
    findings_at = min((s.start for s in sections if s.kind is SectionKind.FINDINGS), default=len(text))
    last_findings_at = max((s.start for s in sections if s.kind is SectionKind.FINDINGS), default=0)
    impression_at = min((s.start for s in sections if s.kind is SectionKind.IMPRESSION), default=len(text))
    chosen: list[Section] = []
    for section in sections:
        last_resort = section is sections[-1] and not chosen
        if section.kind in (SectionKind.FINDINGS, SectionKind.IMPRESSION, SectionKind.ADDENDUM):
            chosen.append(section)
            continue
        if section.kind is SectionKind.DESCRIPTION:
            # Above a Findings heading, a title with no colon is only a line of the letterhead.
            in_letterhead = section.start < findings_at < len(text) and text[section.start - 1] not in ":*_"
            start = section.end if in_letterhead else section.start
        elif section.start > min(findings_at, impression_at):
            start = _resumed_at(text, section, chosen[-1])
            if section.kind is SectionKind.COMPARISON or last_findings_at < section.start < impression_at:
                start = min(start, _untitled_start(text, section, last_resort))
        elif findings_at == len(text):
            start = _untitled_start(text, section, last_resort)
        else:
            continue
        if text[start : section.end].strip():
            chosen.append(Section(SectionKind.UNTITLED, start, section.end))
    return chosen


def _resumed_at(text: str, section: Section, interrupted: Section) -> int:
    """At the next number of an interrupted list, or else after a section that fits on its heading's line."""
    numbers = _NUMBERED.findall(text, interrupted.start, interrupted.end)
    following = _NUMBERED.search(text, section.start, section.end)
    if numbers and following and int(following[1]) == int(numbers[-1]) + 1:
        return following.start()
    on_its_line = text[section.start : section.end].lstrip(" \t*_")[:1] not in "\r\n"
    if section.kind is SectionKind.OTHER:
        ending = _FIELD_END if on_its_line else _LINE_END
    elif on_its_line and section.kind is not SectionKind.INDICATION:
        ending = _FINISHED_LINE
    else:
        ending = _SUBHEADING_AHEAD
    end = ending.search(text, section.start, section.end)
    return end.end() if end else section.end


def _untitled_start(text: str, section: Section, last_resort: bool) -> int:
    """Where the section's own content ends. `last_resort`: the report has nothing else to offer."""
    if section.kind is SectionKind.UNTITLED or (last_resort and section.kind is SectionKind.COMMUNICATION):
        return section.start
    if section.kind is SectionKind.INDICATION:
        endings = (_PARAGRAPH_END, _LINE_END)
    elif section.kind is SectionKind.COMPARISON:
        endings = (_SENTENCE_OR_LINE_END, _SENTENCE_END)
    elif section.kind is SectionKind.OTHER:
        titled = _NAMES_AN_EXAM.search(text, section.start, section.start + 40)
        endings = (_SENTENCE_OR_LINE_END if titled else _LINE_END, _SENTENCE_END)
    else:
        return section.end
    for ending in endings if last_resort else endings[:1]:
        end = ending.search(text, section.start, section.end)
        if end and text[end.end() : section.end].strip():
            return end.end()
    return section.end


def _headings(text: str) -> list[tuple[int, int, SectionKind]]:
    found = [(m.start(), m.end(), SectionKind.ADDENDUM) for m in _ADDENDUM.finditer(text) if _stands_apart(m)]
    found += [
        (m.start(), m.start("title") if m["verb"] else m.end(), SectionKind.DESCRIPTION)
        for m in _EXAM_TITLE.finditer(text)
        if _NAMES_AN_EXAM.search(m["title"])
        and not kind_of_heading(m["title"])
        and (m["label"] or m["title"][0].isupper() or m["title"][0].isdigit())
    ]
    found += [
        (m.start(), m.end(), SectionKind.DESCRIPTION)
        for m in _ANY_LABEL.finditer(text)
        if _NAMES_AN_EXAM.search(m["title"])
        and not (_NO_TITLE.search(m["title"]) or kind_of_heading(m["title"]))
    ]
    for pattern in (*_CANDIDATES, _RUN_IN):
        for match in pattern.finditer(text):
            title, has_colon = match["title"], pattern is not _CANDIDATES[1]
            if (has_colon or _stands_alone(match)) and (kind := kind_of_heading(title, has_colon)):
                found.append((match.start(), match.end(), kind))
    return sorted(found, key=lambda heading: (heading[0], -heading[1]))


def _stands_apart(match: re.Match[str]) -> bool:
    """It is no word of a wrapped sentence, and nothing of the addendum itself is taken for its heading."""
    return match["title"][0].isupper() or match[0].endswith(":")


def _stands_alone(match: re.Match[str]) -> bool:
    """Tell a heading without a colon from the last word of a hard-wrapped sentence."""
    if "." in match[0][match.end("title") - match.start() :]:
        return False
    return match["title"][0].isupper() or not re.search(r"[a-z,][ \t]*\r?\n?\Z", _before(match))


def _before(match: re.Match[str]) -> str:
    return match.string[max(0, match.start() - 20) : match.start()]


def kind_of_heading(title: str, loosely: bool = False) -> SectionKind | None:
    """What a heading such as "Clinical history" introduces; None if it is no known heading.

    `loosely` also accepts typing errors and variants such as "Reason for visit".
    """
    title = " ".join(title.lower().replace("&", " and ").replace("/", " ").split())
    if title in _KINDS:
        return _KINDS[title]
    if not loosely or len(title) < 6:
        return None
    if title.split()[0] in _FIRST_WORDS and "correlation" not in title:
        return _FIRST_WORDS[title.split()[0]]
    asks = title.endswith((" history", " indication", " diagnosis", " complaint", " symptoms", " question"))
    if asks and not title.startswith(("diff", "radio", "final", "imaging")):
        return SectionKind.INDICATION
    close = difflib.get_close_matches(title, _KINDS, n=1, cutoff=0.87)
    return _KINDS[close[0]] if close else None
