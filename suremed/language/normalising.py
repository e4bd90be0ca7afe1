"""The plain lower-case form of a sentence that the rules are written against."""

import re
import unicodedata

MASK = r"\bX{4,}\b|_{2,}|\[\*\*[^\]]{0,60}\*\*\]"
"""What de-identification leaves behind in Open-i and MIMIC."""

DENIED_LIST = re.compile(r"(?:there (?:is|are) )?(?:no|negative)\b[\w ]{0,40}\b(?:of|for|following):", re.I)
"""A line whose denial covers the items listed under it."""

MONTH = (
    r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"
)
_DATE = (
    rf"\b(?:\d{{1,4}}[/.-]\d{{1,2}}[/.-]\d{{1,4}}|(?:\d\d?(?:st|nd|rd|th)? )?{MONTH}\.? \d{{1,4}}"
    r"(?:st|nd|rd|th)?(?:,? \d{4})?|(?:(?<=from )|(?<=since )|(?<=with )|(?<= to )|(?<= of )|(?<= in ))may|"
    r"\d\d?:\d\d)\b"
)
_BONE = r"(?:ribs?|nof|clavic\w+|humer\w+|scapul\w+|stern(?:um|al)|vertebra\w*|[tl]\d\d?|displaced|wedge)"
_AFTER_ITEM = r"(?=[,;.]|$)"
_SIGN = re.compile(r"[(\[] ?([-+−–]) ?[)\]]")
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\s+", " "),
        (rf"{MASK.lower()}|{_DATE}|[\[\]*\"“”]", " "),
        (r"[’‘]", "'"),
        (r"[–—]|--+", " - "),
        # Signs say present and absent. A dash with words after it is only punctuation.
        ("−", "-"),
        (r"(?<=, )- (?=[a-z])|\bø ?(?=[a-z])", "; no "),
        (r" ?[=:] ?[0ø](?=[,;]|\.?$)|(?<!\bis)(?<!\bare)(?<!\bwas) (?:negative|nil|none)(?=,)", " (-)"),
        (rf"(?<=[a-z]):? *(?:\( ?- ?\)|- *{_AFTER_ITEM})[,;]?", ": none;"),
        (rf"(?<=[a-z]):? *(?:\( ?\++ ?\)|\+ve\b(?! for)|\++{_AFTER_ITEM})[,;]?", ": present;"),
        (r"\+ve\b", "positive"),
        (r"\b(is|are|were|have|:) (?:both|all|each|likewise)\b(?! (?:the|lungs|sides|bases|lobes))", r"\1"),
        (rf"(\b{_BONE} ?)#s?(?! ?\d)|#s? ?(?= ?(?:(?!\d+ )\w+ ){{0,4}}{_BONE}\b)", r"\1 fracture "),
        (r"(?<=[a-z])[-‐‑](?=[a-z])", " "),
        (r"\bcan(?:'t| not)\b", "cannot"),
        (r"n't\b", " not"),
        (r"\bw/o\b", "without"),
        (r"\bw/", "with "),
        (r"\br/o\b", "rule out"),
        (r"\bc/w\b", "consistent with"),
        (r"\bggo(s?)\b", "ground glass opacity"),
        (r"\bs/p\b", "status post"),
        (r"\bh/o\b", "history of"),
        (r"\bb/l\b|\bbilat\b\.?", "bilateral"),
        (r"\brt\b\.?|\br\b(?= [a-z])", "right"),
        (r"\blt\b\.?|\bl\b(?= [a-z])", "left"),
        (r"\bneg\b\.?|-ve\b", "negative"),
        (r"\bvs?\b\.?", "versus"),
        (r"\band ?/ ?or\b|\+/-|±", " or "),
        (r"&", " and "),
        (r"\bnon (?=[a-z])", "non"),
        (r"\boedema", "edema"),
        (r"haem", "hem"),
        (r"\boesoph", "esoph"),
        (r"\bair space", "airspace"),
        (r"\bclear (?=(?:focal )?airspace disease)", "clear of "),
        (r"\bcardio (?=mediast|pulm|thora)", "cardio"),
        (r"\s+", " "),
        # A list of zones is one place, whose commas and "and" must not end a phrase.
        (r"\b(apical|upper|mid|middle|lower)(?:,? and|,)(?= (?:upper|mid|lower|perihilar|bas))", r"\1"),
        (r"\b(one of (?:\w+ ){1,7}?)(?=removed|resolved)", r"\1partly "),
        # Spell out a subject that is understood: "no effusion on the right but a small one on the left".
        (
            r"\b(effusion|pneumothorax|nodule|fracture|tube|"
            r"drain)(\b.{1,80}?\b(?:but|and) (?:\w+ ){0,4}?)one\b(?! of| or)",
            r"\1\2\1",
        ),
        (r" (?=[,.;:])", ""),
    )
]


def normalise(sentence: str) -> str:
    """Lower case, American spelling, shorthand spelled out, and no masks or dates."""
    text = unicodedata.normalize("NFKC", sentence).lower()
    if not text.isascii():
        text = "".join(character for character in text if unicodedata.category(character) != "Cf")
    if _SIGN.match(text):  # so each sign stands before its finding
        text = _SIGN.sub(lambda sign: "; " if sign[1] == "+" else "; no ", text)
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    if DENIED_LIST.match(text):
        text = re.sub(r"(?: [-•·]|(?<![\d.]) ?\d\d?[.)](?!\d)) ?", " or ", text).replace(":", "")
    return text.strip(" .!;")


def phrases(*alternatives: str) -> re.Pattern[str]:
    """A pattern for any of the alternatives as whole words, in either case."""
    return re.compile(rf"\b(?:{'|'.join(alternatives)})\b", re.I)


def gap(most: int) -> str:
    """A pattern for up to `most` words, each with its trailing space."""
    return rf"(?:[\w.'/]+ ){{0,{most}}}?"
