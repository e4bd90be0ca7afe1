"""Find the side, zones, severity, change and detail that belong to a phrase in a clause."""

import re
from collections.abc import Iterator

from suremed.language.cues import COURSE
from suremed.language.normalising import phrases
from suremed.observation import Bone, Change, Device, Severity, Zone, joint_side
from suremed.vocabulary import Side

SIDE_WORD = phrases(
    r"(?P<left>left|lt|lul|lll|lingular?)",
    r"(?P<right>right|rt|rul|rml|rll|(?<!left )middle lobe)",
    r"(?P<bilateral>bilateral(?:ly)?|bibas(?:il)?[ae][rl]|biapical|both|b/l)",
)
"""The name of the group that matches is the value of a `Side`."""

SEVERITY_WORD = phrases(
    r"(?P<minimal>(?:trace|tiny|minimal|borderline|slight)(?:ly)?)",
    r"(?P<mild>mild(?:ly)?|small|minor)",
    r"(?P<moderate>moderate(?:ly)?)",
    r"(?P<severe>(?:severe|marked|extensive|massive)(?:ly)?|large|tension)",
)
ZONE_WORD = phrases(
    r"(?P<apical>apex|apices|(?:bi)?apical)",
    r"(?P<upper>upper(?! limit| abdom| quadrant| normal)|[rl]ul|suprahilar)",
    r"(?P<middle>mid(?:dle|lungs?|zones?)?|lingular?|rml)",
    r"(?P<lower>lower|(?:bi)?bas(?:es?|al|ilar)|[rl]ll|retrocardiac|infrahilar)",
    r"(?P<perihilar>(?:peri|para)?hilar|hil(?:um|a))",
)
MEASUREMENT = re.compile(
    r"(?<![\w.])(?:(?:\d{0,4}\.)?\d{1,4}(?: ?(?:[cm]m ?)?(?:x|×|by|to|-) ?(?:\d{0,4}\.)?\d{1,4}){0,2}[ -]?|"
    r"(?:one|two|three|four|five|six|several|few|X{4})[ -])"
    r"(?:(?:[cm]m|(?:centi|milli)met(?:er|re)s?|inch(?:es)?)\b|%|percent\b)",
    re.I,
)
_CHANGE_WORD = phrases(
    r"(?P<unchanged>unchanged|stable|similar|(?:no|without) (?:\w+ ){0,2}change|"
    r"not (?:\w+ly )?(?:changed|increased|decreased))",
    r"(?P<better>improv\w+|decreas(?:e|ed|ing)|smaller|resolving|better|"
    r"(?:part\w+|near\w*|almost) (?:\w+ )?resol\w+)",
    r"(?P<worse>wors\w+|increas(?:e|ing)|(?:has|have) (?:\w+ly )?increased|increased (?:in|from|since)|"
    r"larger(?! than| on)|enlarging|progress\w+|grown)",
    r"(?P<new>new(?:ly)?|develop(?:ed|ment))",
)
_GONE = phrases(r"resolved|resolution|cleared|remov\w+|no longer|withdrawn|discontinued|extubat\w+")
DEVICE_NAMES = {
    Device.DEFIBRILLATOR: phrases(r"defibrillators?|a?icd"),
    Device.PACEMAKER: phrases(r"pace ?makers?|pacers?|pacing|ppm"),
    Device.VALVE: phrases(r"valv\w+"),
    Device.TRACHEOSTOMY: phrases(r"tracheostomy"),
    Device.ENDOTRACHEAL_TUBE: phrases(r"endotracheal|ett?|(?:ex|in)tubat\w+"),
    Device.ENTERIC_TUBE: phrases(r"[no]gt?|(?:naso|oro)?(?:gastric|enteric)|feeding|dobb?hoff"),
    Device.CHEST_TUBE: phrases(
        r"(?:chest|pleural|intercostal|thoracostomy) (?:tubes?|drains?|catheters?)|pigtail"
    ),
    Device.PICC: phrases(r"piccs?|peripherally inserted"),
    Device.PORT: phrases(r"(?:medi|power ?)?ports?|portacath\w*"),
    Device.CENTRAL_LINE: phrases(r"cvc|cvl|central|jugular|ij|subclavian|dialysis|hickman|swan"),
    Device.CATHETER: phrases(r"cath(?:eters?)?"),
    Device.IMPLANT: phrases(r"implanted|generator|\w*stimulator|loop recorder"),
}
"""The more particular come first."""
_BONE_NAMES = {
    Bone.RIB: phrases(r"ribs?"),
    Bone.CLAVICLE: phrases(r"clavic\w+"),
    Bone.HUMERUS: phrases(r"humer\w+"),
    Bone.SCAPULA: phrases(r"scapul\w+"),
    Bone.STERNUM: phrases(r"stern(?:um|al)"),
    Bone.VERTEBRA: phrases(r"vertebra\w*|compression|spine|wedge|[tl]\d\d?"),
}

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


def side_at(clause: str, start: int, end: int) -> Side | None:
    """The side in the phrase around `clause[start:end]`, else that of the opacity which it explains."""
    sides = (joint_side(sides_in(text)) for text in _surroundings(clause, start, end))
    return next(filter(None, sides), None)


def zones_at(clause: str, start: int, end: int) -> list[Zone]:
    found = (
        [Zone(str(w.lastgroup)) for w in ZONE_WORD.finditer(t)] for t in _surroundings(clause, start, end)
    )
    return next(filter(None, found), [])


def severity_at(clause: str, start: int, end: int) -> Severity | None:
    """Of a range such as "small to moderate", the greater."""
    leading, own, following, *_ = _surroundings(clause, start, end)
    for text in (f"{leading} {own}", _INTERPRETS.split(following)[0]):
        if found := {word.lastgroup for word in SEVERITY_WORD.finditer(text)}:
            return next(severity for severity in reversed(Severity) if severity in found)
    return None


def change_at(clause: str, start: int, end: int, present: bool) -> Change | None:
    if not present:
        return Change.RESOLVED if _GONE.search(clause) else None
    leading, own, following, *_ = _surroundings(clause, start, end)
    predicate = COURSE.match(clause, end + len(following))
    words = (
        _CHANGE_WORD.search(text) for text in (leading, own + following, predicate[0] if predicate else "")
    )
    return next((Change(str(word.lastgroup)) for word in words if word), None)


def device_at(clause: str, start: int, end: int) -> Device | None:
    """A device is named before its noun. What follows tells where its tip lies."""
    leading, own, following, *_ = _surroundings(clause, start, end)
    name = leading + own + " ".join(following.split(" ")[:2])
    return next((device for device, names in DEVICE_NAMES.items() if names.search(name)), None)


def bone_at(clause: str, start: int, end: int) -> Bone | None:
    texts = _surroundings(clause, start, end)
    return next((bone for text in texts for bone, names in _BONE_NAMES.items() if names.search(text)), None)


def size_at(clause: str, start: int, end: int) -> float | None:
    """The largest dimension, in millimetres."""
    size = MEASUREMENT.search(" ".join([*_surroundings(clause, start, end)][:3]))
    if not size or not (unit := re.search(r"(c|m)(?:m|enti|illi)\w*$", size[0])):
        return None
    largest = max(map(float, re.findall(r"\d*\.?\d+", size[0])), default=0) * (10 if unit[1] == "c" else 1)
    return round(largest, 1) if 0.1 <= largest < 999 else None


def _surroundings(clause: str, start: int, end: int) -> Iterator[str]:
    """Nearest first: the words before the phrase, its own, those after it, and what else may place it."""
    before = _join_sides(clause[max(0, start - _REACH) : start])
    # In "effusion on the left and right atelectasis" the second side has its own subject.
    after = re.sub(
        r" and (?:left|right) (?!(?:\w+ )?(?:lobes?|lungs?|bases?|apex|zones?|sides?)\b).*",
        "",
        clause[end : end + _REACH],
    )
    after = _join_sides(after)
    yield _PHRASE_END.split(before)[-1]
    yield clause[start:end]
    yield _PHRASE_END.split(after)[0]
    if trailing := _TRAILING.match(after):
        yield trailing[0]
    if _INTERPRETS.search(before):
        yield before


def _join_sides(text: str) -> str:
    """Rewrite "left and right" and "left greater than right" as one word, but keep their zones."""

    def joined(both: re.Match[str]) -> str:
        zones = (word[0] for word in ZONE_WORD.finditer(both[0]))
        return " ".join(["bilateral", *zones]) if len(sides_in(both[0])) > 1 else both[0]

    return _BOTH_SIDES.sub(joined, text)


def mirrored(text: str) -> str:
    """With "left" and "right" exchanged."""

    def other(word: re.Match[str]) -> str:
        swapped = "right" if word[0].lower() == "left" else "left"
        return swapped.title() if word[0][0].isupper() else swapped

    return re.sub(r"\b(?:left|right)\b", other, text, flags=re.I)
