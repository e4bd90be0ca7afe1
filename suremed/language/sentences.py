"""Split report text into sentences, keeping each one's place in the text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from suremed.language.reading import read
from suremed.language.sections import Section, split_sections
from suremed.language.tagging import MONTH


@dataclass(frozen=True)
class Sentence:
    """`text` is `source[start:end]` on one line, with single spaces, and a colon after a sub-heading."""

    text: str
    start: int
    end: int


MASK = re.compile("XXXX|___", re.IGNORECASE)
"""What Open-i and MIMIC put in place of a name or a date."""
_DENIED_LIST = re.compile(r"(?:there (?:is|are) )?(?:no|negative)\b[\w ]{0,40}\b(?:of|for|following):", re.I)
"""A line whose denial covers the items listed under it."""
_BULLET = (
    r"-(?![vV][eE]\b)|[–—*•·▪●◦‣>=]|\+(?!/)|#\d\d?\.?|\(?\d\d?(?:\)|\.(?!\d)|[-:](?=\s+[A-Za-z]|[A-Z][a-z]))"
    r"|\d(?=\s+(?!(?:[CM]M|TO|AND|OR|X|ON|IN|OF)\b)[A-Z])"
    r"|\(?(?:[a-hA-H]|i{1,3}|iv)(?:\)|\.(?=\s))|o(?=\s+[A-Z])"
)
_MARKER = re.compile(rf"(?:[\s\ufeff\u200b]|{_BULLET})*+")
_BREAK = re.compile(
    r"(?P<stop>[.!?]++[\"'”’)\]]*+)|(?P<lines>(?:\r\n?|[\n\v\f\x85\u2028\u2029])\s*+)|(?=[•▪●◦‣])"
    r"|(?<=[a-z] )(?=[2-9][.)] ?[A-Z][a-z])"
)
_NEWLINE = re.compile(r"\r\n?|[\n\v\f\x85\u2028\u2029]")
_NEW_ITEM = re.compile(rf"{_BULLET}|[A-Za-z][A-Za-z /&,]{{1,40}}:")
_ABBREVIATION = re.compile(
    r"\b(?:drs?|mrs?|prof|approx|appr|vs|v|cf|e\.g|i\.e|eg|ie|incl|esp|fig|st|pt|rt|lt|bilat|resp|prev|"
    r"poss|prob|susp|neg|mod|sig|ant|inf|sup)\Z",
    re.I,
)
_MAY_END_SENTENCE = re.compile(r"(?:\b[ap]\.m|\bm\.d|\betc|\d ?[cm]m|\b[a-z])\Z", re.I)
_DANGLING = re.compile(
    r"(?:[,(/&-]|\b(?:a|an|the|of|or|nor|and|no|not|without|with|for|to|in|on|at|by|from|is|are|was|were|be|"
    r"been|has|have|may|could|cannot|than|as|but|versus|vs\.?|any|there|left|right|bilateral|focal|pleural|"
    r"pulmonary|pericardial|large|definite|significant|acute|airspace|evidence|possible|rib|displaced|"
    r"upper|lower|middle|lobar|size?able|appreciable|obvious|overt|gross|frank|suspicious|residual|further|"
    r"convincing|confluent|active|radiographic|discrete|definitive|recurrent|apical|basal|basilar|dr\.)"
    r"|\bno (?:new|visible|evident|apparent|demonstrable|identifiable))\Z",
    re.I,
)
_CONTINUING = re.compile(
    r"(?i:or|nor|and|of|is|are|was|were|has|have|cannot|versus|vs|which|seen|identified|excluded)\b"
    r"|(?i:resolved|removed|cleared|enlarged|present|visible)\W*$"
    r"|(?:Swan|Port|Hickman|Dobb?hoff|Kerley|Pleur[xX]|Groshong|January|February|March|April|June|July|"
    r"August|September|October|November|December)\b"
)
_OPENS_FINDING = re.compile(r"(?:small|mild|moderate|stable|heart)\b|[\w ]+ on the (?:left|right)\.", re.I)
_LONE_ANSWER = re.compile(r":\s*(?:no|left|right|bilateral|large|possible)\Z", re.I)
_BROKEN_WORD = re.compile(r"\b([^\W\d]{1,30})[-\xad]\s{0,9}[\r\n]\s*(?=[^\W\d])")
_HYPHENATED = re.compile(
    r"left|right|mid|well|ill|non|post|x|air|ground|follow|dual|port|a|to|mild|swan", re.I
)
_LIST_ITEMS = re.compile(r"(?:[ \t\xa0]*(?:\r\n?|\n)[ \t]*(?:[-–—*•·]|\d\d?[.)])[^\r\n]*)+")
_ANSWER = re.compile(
    r"(?:none|no|nil|negative|absent|yes|present|n/a|not (?:seen|present|identified|visible|evident))"
    r"(?: (?:seen|identified|present|visible|evident|detected|noted|demonstrated|bilaterally))?\W*",
    re.I,
)
_SUBHEADING = re.compile(r"[^\W\d][\w /&,()-]{0,40}[*_]*([:?]?)[*_]*")
_SHORTEST_WRAPPED_LINE = 50
_CONTEXT = 120


def split_sentences(text: str) -> list[Sentence]:
    """Every sentence of the text, without section headings, list numbers and bullets."""
    return [sentence for section in split_sections(text) for sentence in section_sentences(text, section)]


def section_sentences(text: str, section: Section) -> list[Sentence]:
    """The sentences of one section, placed in the whole text."""
    body = text[section.start : section.end]
    sentences: list[Sentence] = []
    for start, end in _spans(body):
        piece = body[start:end].rstrip()
        if any(character.isalpha() for character in piece):
            start += section.start
            sentence = Sentence(_unwrap(piece), start, start + len(piece))
            if sentences and _answers(sentence.text, sentences[-1].text):
                asked = sentences.pop()
                between = "".join(filter(str.isalnum, text[asked.end : start]))  # a list's number
                joined = f"{asked.text.rstrip(':?*_')}: {between and f'({between}) '}{sentence.text}"
                sentence = Sentence(joined, asked.start, sentence.end)
            sentences.append(sentence)
    return sentences


def _answers(sentence: str, before: str) -> bool:
    """Whether `before` is a sub-heading, such as "Pneumothorax", and the sentence stands under it."""
    heading = _SUBHEADING.fullmatch(before)
    if not heading or sentence.endswith(":"):
        return False
    if _ANSWER.fullmatch(sentence):
        return not re.match(r"no\b", before, re.I)
    named = {mention.concept for mention in read(before.rstrip(":*_"))} - {None}
    if heading[1] == ":":
        return bool(named) and not re.match(r"[\w /&,]{1,30}:", sentence)
    denied = {m.concept for m in read(sentence) if not m.seen and not m.side}
    return bool(named & denied) and len(before.split()) <= 3 and not any(m.side for m in read(before))


def _unwrap(piece: str) -> str:
    piece = _BROKEN_WORD.sub(lambda m: m[1] + ("-" if _HYPHENATED.fullmatch(m[1]) else ""), piece)
    return " ".join(piece.split())


def _spans(body: str) -> Iterator[tuple[int, int]]:
    start = _after_marker(body, 0)
    for match in _BREAK.finditer(body):
        if match.start() <= start:
            continue
        lead_in = _DENIED_LIST.match(" ".join(body[start : start + _CONTEXT].split()))
        if lead_in and match["lines"] and (items := _listed_items(body, start, match.start())):
            yield start, items.end()
            start = _after_marker(body, items.end())
            continue
        before = body[max(start, match.start() - _CONTEXT) : match.start()]
        after = body[match.end() : match.end() + _CONTEXT]
        if match["stop"] and not _stop_ends_sentence(before, match["stop"], after):
            continue
        if match["lines"] and not _line_ends_sentence(before.rstrip(), match["lines"], after):
            continue
        yield start, match.end()
        start = _after_marker(body, match.end())
    yield start, len(body)


def _listed_items(body: str, start: int, line_end: int) -> re.Match[str] | None:
    return _LIST_ITEMS.match(body, line_end) if body[start:line_end].rstrip().endswith(":") else None


def _after_marker(body: str, position: int) -> int:
    marker = _MARKER.match(body, position)
    return marker.end() if marker else position


def _stop_ends_sentence(before: str, stop: str, after: str) -> bool:
    following = after.lstrip()
    if stop.startswith("?"):
        # "Opacity, ? pneumonia" queries what follows; "Pneumonia? No." answers what precedes.
        answered = re.match(r"(?:no|yes|none)\s*(?:[.\r\n]|\Z)", following, re.I)
        return before[-1].isalpha() and not after[:1].isalpha() and not answered
    if not stop.startswith("."):
        return True
    if after[:1].isdigit() and not before[-1].isalpha():
        return False
    if re.search(rf"\b{MONTH}\Z", before, re.I) and following[:1].isdigit():
        return False
    if after[:1] in (",", ";") or _ABBREVIATION.search(before):
        return False
    if re.search(r"\b[a-z]\Z", before, re.I) and re.match(r"[a-z]\.", after, re.I):
        return False
    continues = (following[:1].islower() and following[:3] != "no ") or re.match(r"(?:OR|AND)\b", following)
    return not (_MAY_END_SENTENCE.search(before) and continues)


def _line_ends_sentence(before: str, gap: str, after: str) -> bool:
    """Tell a list of unpunctuated lines from one hard-wrapped sentence."""
    line, next_line = _NEWLINE.split(before)[-1].strip(), _NEWLINE.split(after)[0].strip()
    dangling = _DANGLING.search(line) and not _LONE_ANSWER.search(line)
    if _NEW_ITEM.match(next_line) and not (dangling and re.match(r"[A-Za-z]|\d\s", next_line)):
        return True
    if len(_NEWLINE.findall(gap)) > 1:
        return not (dangling and (next_line[:1].islower() or line.isupper()))
    if _ANSWER.fullmatch(line):
        return bool(not dangling or next_line[:1].isupper() != next_line.isupper())
    if dangling or line.endswith(":") or _CONTINUING.match(next_line):
        return False
    if re.match(r"[A-Z][a-z]|A ", next_line) or re.match(r"no\b|there\b", next_line, re.I):
        return True
    # Case gives no clue here. Prose has full stops and long lines; a list has neither.
    if len(line) >= _SHORTEST_WRAPPED_LINE:
        return False
    if re.match(r"no\b", line, re.I) and _OPENS_FINDING.match(next_line):
        return True
    same_case = line[:1].islower() or next_line[:1].isupper()
    return same_case and not re.search(r"[a-z]\.", after, re.I) and not re.search(r"\bor\b", next_line, re.I)
