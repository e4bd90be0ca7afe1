"""A coded result as a sentence. Only an answer that is known to be positive makes a finding."""

import re
from collections.abc import Iterable, Sequence
from enum import Enum
from typing import NamedTuple

from suremed.domain.case import Prior
from suremed.language.reading import concepts_in


class Code(NamedTuple):
    """A code and its words. Either may be blank."""

    value: str = ""
    words: str = ""


class _Answer(Enum):
    """How the sentence opens. Of several answers, the first in this order stands."""

    UNKNOWN = None
    NO = "No "
    FORMER = "History of "
    POSSIBLE = "Possible "
    YES = ""


YES, NO, UNKNOWN = Code("Y"), Code("N"), Code("UNK")

_CODES = {
    _Answer.UNKNOWN: "UNK U NI NA NASK ASKU NAV MSK OTH IND INC E LA4489-6 LA11884-6 LA9663-1 LA4720-4 "
    "373068000 261665006 82334004 419984006 42425007 385432009 385660001 373121007 R-0038A",
    _Answer.NO: "N NEG ND NR LA32-8 LA6577-6 LA9634-2 LA11883-8 LA137-2 LA6626-1 410516002 410594000 2667000 "
    "260385009 260415000 260413007 272519000 373067005 17621005 R-00339 R-40759 R-4089B",
    _Answer.FORMER: "392521001 410513005",
    _Answer.POSSIBLE: "410590009 415684004 410592001 2931005 371930009 60022001",
    _Answer.YES: "Y POS DET LA33-6 LA6576-8 LA9633-4 LA11882-0 LA12748-2 410515003 410605003 410591008 "
    "52101004 373066001 10828004 260373001 263654008 R-0038D G-A203",
}
"""HL7's null flavours and tables 0136 and 0078, LOINC's answers, and SNOMED CT with its older SRT codes."""
_ABNORMAL_FLAGS = ("A", "AA", "H", "HH", "ABN")
_WORDS = {
    _Answer.UNKNOWN: r"unknown|[ui]ndeterm|inconclus|equivoc|unable|non-?diagn|pending|^n/?a$|^\?$|"
    r"(?:not|cannot be) (?:known|asked|sought|assess|evaluat|examin|determin|applic|avail|done|perform)",
    _Answer.POSSIBLE: r"(?:not|cannot be) (?:excluded|ruled out)|^(?:possib|suspect|probab|likely|query)",
    _Answer.NO: r"^(?:known |definitely )?(?:absen|negat|not |no\b|none|nil\b|neg\b|n$|false|normal|"
    r"unremarkable|ruled out|exclu|refuted|resolved|removed|undetect|0(?:\.0*)? ?(?:[cm]m)?$)",
    _Answer.FORMER: r"^(?:history|past)\b",
    _Answer.YES: r"^(?:known |definitely |confirmed )?(?:present|yes|y$|true|pos(?:itive)?\b|detected|seen|"
    r"confirmed|abnormal)",
}
_DESCRIPTION = re.compile(
    r"(?:there is |there are )?(?:an? |very )?(?:trace|tiny|minimal|slight|small|mild|moderate|large|marked|"
    r"severe|massive|tension|left|right|bilateral|both|apical|basal|bibas|basilar|upper|lower|patchy|diffuse|"
    r"new|unchanged|stable|persist|improv|wors|increas|decreas|enlarg|healed|"
    r"in (?:place|situ)|[\d. x×]+[cm]m)",
    re.I,
)
"""An answer that gives a size, a place or a change says that the finding is there."""
_PLACEMENT = re.compile(r"position|\btip", re.I)


def result(question: str, answer: Code, modifiers: Sequence[Code] = (), flags: Sequence[Code] = ()) -> Prior:
    """One observation. Its question names the finding ("Edema: no"), or its answer does ("Finding: edema").

    `modifiers` qualify the answer. `flags` are the sender's interpretation, and yield to a yes or no.
    """
    asks = bool(concepts_in(question)) and not (concepts_in(answer.words) and not _verdict([answer]))
    said = [answer, *modifiers] if asks else modifiers
    verdict = _verdict(said) or _verdict(YES if flag.value in _ABNORMAL_FLAGS else flag for flag in flags)
    details = [code.words for code in said if code.words and not _is_bare_answer(code)]
    if not asks and not concepts_in(answer.words):
        if answer.value and not answer.words:
            return Prior("", unread=("a coded result that has no words",))
        return Prior(_sentence(f"{question}: " * bool(question), answer.words, details) * bool(answer.words))
    if asks and answer.words and verdict is not _Answer.UNKNOWN and _PLACEMENT.search(question):
        return Prior(_sentence(f"{question}: ", answer.words, ()))  # "Tube position: normal" denies no tube
    finding = question if asks else answer.words
    if not verdict and (not asks or any(map(_DESCRIPTION.match, details))):
        verdict = _Answer.YES
    if verdict and verdict.value is not None:
        return Prior(_sentence(verdict.value, finding, details))
    given = next((code.words or code.value for code in (*said, *flags) if any(code)), "")
    return Prior("", unread=(f"the answer “{given[:60]}” for {finding[:60].lower()}",) if given else ())


def written(question: str, text: str, modifiers: Sequence[Code] = (), flags: Sequence[Code] = ()) -> Prior:
    """An observation whose value is text: a short answer, a finding's bare name, or the report's own prose.

    A flag never changes a longer text.
    """
    words = text.strip()
    if concepts_in(question) and not concepts_in(words):
        answered = result(question, Code("", words), modifiers, flags)
        return answered if answered.text or len(words.split()) < 4 else Prior(text, unread=answered.unread)
    if words.endswith(".") or _DESCRIPTION.match(words):
        flags = [flag for flag in flags if flag.value != "N"]  # "normal" is often only a sender's default
    is_name = re.fullmatch(r"[\w -]{1,40}\.?", words) and not _verdict([Code("", words)])
    if concepts_in(words) and (modifiers or (flags and is_name)):
        return result("", Code("", words), modifiers, flags)
    return Prior(f"{question}: {text}" if concepts_in(question) and _DESCRIPTION.match(words) else text)


def _verdict(codes: Iterable[Code]) -> _Answer | None:
    found = set(map(_answer_of, codes))
    return next((answer for answer in _Answer if answer in found), None)


def _answer_of(code: Code) -> _Answer | None:
    """A short code, such as "N", may be a site's own, so its words come first."""
    worded = next((a for a, words in _WORDS.items() if re.search(words, code.words.strip(" ."), re.I)), None)
    coded = next((a for a, values in _CODES.items() if code.value.upper() in values.split()), None)
    if len(code.value) > 4:
        return coded or worded
    return worded or (None if _DESCRIPTION.match(code.words) else coded)


def _is_bare_answer(code: Code) -> bool:
    answer = _answer_of(code)
    return answer is not None and (answer is _Answer.NO or len(code.words.split()) < 3 - ("," in code.words))


def _sentence(opening: str, name: str, details: Sequence[str]) -> str:
    aside = f" ({', '.join(detail.rstrip('.').lower() for detail in details)})" if details else ""
    name = name.strip().rstrip(".")
    return f"{opening}{name[:1].lower() + name[1:] if opening and name[1:2].islower() else name}{aside}."
