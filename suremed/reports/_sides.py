"""Find the side that belongs to a phrase."""

import re

from suremed.reports._wording import phrases
from suremed.vocabulary import Side

SIDE_WORD = phrases(
    r"(?P<left>left|lt|lul|lll|lingular?)",
    r"(?P<right>right|rt|rul|rml|rll|(?<!left )middle lobe)",
    r"(?P<bilateral>bilateral(?:ly)?|bibas(?:il)?[ae][rl]|biapical|both|b/l)",
)
"""The name of the group that matches is the value of a `Side`."""

_PHRASE_END = re.compile(r",|\b(?:with|and|without|no)\b")
_BOTH_SIDES = re.compile(
    r"\b(?:left|right)(?: \w+){0,2} (?:than|>) (?:the |on the )?(?:left|right)\b"
    r"|\b(?:left|right)(?: (?:upper|middle|mid|lower|lobes?|lung|base|basilar|apex|zone|sided))* "
    r"(?:and|or) (?:(?:in|the|small|moderate|large|trace|tiny) )*(?:left|right)\b"
)
_OTHER_ORGAN = re.compile(r" (?:atri|ventric|heart|main)\w*| (?:\w+ )?(?:views?|projections?|decubitus)")
_TRAILING = re.compile(r", (?:\w+ ){0,3}?(?:bilateral|left|right)(?: sided?)?\s*(?:$|,)")
_INTERPRETS = phrases(r"likely|represent\w*|reflect\w*|consistent|compatible|suggest\w*|concerning|due|may")
_REACH = 200


def sides_in(text: str) -> set[Side]:
    """The sides that the text names, but for those of the heart's chambers and of projections."""
    words = (word for word in SIDE_WORD.finditer(text) if not _OTHER_ORGAN.match(text, word.end()))
    return {Side(str(word.lastgroup)) for word in words}


def one_side(sides: set[Side]) -> Side | None:
    """Left and right together are bilateral."""
    return Side.BILATERAL if len(sides) > 1 else next(iter(sides), None)


def side_at(clause: str, start: int, end: int) -> Side | None:
    """The side in the phrase around `clause[start:end]`, else that of the opacity which it explains."""
    before = _join_sides(clause[max(0, start - _REACH) : start])
    before = re.sub(r"\b(upper|mid|middle|lower) and\b", r"\1", before)
    # In "effusion on the left and right atelectasis" the second side has its own subject.
    after = re.sub(
        r" and (?:left|right) (?!(?:\w+ )?(?:lobes?|lungs?|bases?|apex|zones?|sides?)\b).*",
        "",
        clause[end : end + _REACH],
    )
    after = _join_sides(after)
    trailing = _TRAILING.match(after)
    nearest_first = (
        _PHRASE_END.split(before)[-1],
        _PHRASE_END.split(after)[0],
        trailing[0] if trailing else "",
        before if _INTERPRETS.search(before) else "",
    )
    return next((side for phrase in nearest_first if (side := one_side(sides_in(phrase)))), None)


def _join_sides(text: str) -> str:
    """Rewrite "left and right" and "left greater than right" as one word."""
    return _BOTH_SIDES.sub(lambda match: "bilateral" if len(sides_in(match[0])) > 1 else match[0], text)
