"""Rewrite report sentences as training targets that claim only what one study's images can show.

Each function deletes phrases, then checks that nothing unwanted is left, that the labels are the same and
that the rest still reads as a sentence. Where a check fails it gives None, never a broken sentence.
"""

import re

from suremed.reports import statements
from suremed.reports._sides import SIDE_WORD
from suremed.reports._wording import MASK, phrases
from suremed.reports.rules import RuleLabeller

_Rewrites = list[tuple[re.Pattern[str], str]]


def _compile(*rewrites: tuple[str, str]) -> _Rewrites:
    return [(re.compile(pattern, re.I), replacement) for pattern, replacement in rewrites]


_HEDGE = r"(?:(?:grossly|relatively|essentially|largely|overall|otherwise|not significantly|also) )?"
_SAME = rf"{_HEDGE}(?:stable|unchanged|similar)(?: in (?:size|appearance|position|configuration))?"
_EARLIER = (
    r"(?:the )?(?:most recent )?(?:prior|previous|comparison|last|earlier|XXXX)"
    r"(?: (?:chest|XXXX|exam\w*|stud(?:y|ies)|radiographs?|films?|images?|imaging|x-XXXX|CT|scan|dated))*"
)
_BE = r"(?:is|are|appears?|remains?)"
_END = r"(?=[.,;]|$)"
_MASK_REWRITES = _compile(
    (r"\bx-XXXX", "x-ray"),
    (r"\b(costophrenic|cardiophrenic) XXXX(?= are)", r"\1 angles"),
    (r"\b((?:left|right) (?:costophrenic|cardiophrenic)) XXXX", r"\1 angle"),
    (r"\bsternotomy XXXX", "sternotomy wires"),
    (r"\bpulmonary XXXX(?= are)", "pulmonary vessels"),
    (r"\blung XXXX(?= are)", "lungs"),
    (r"\bare no XXXX of\b", "are no signs of"),
    (r"\bXXXX(?= (?:represent|reflect|be)\b)", "may"),
    (r"\b(heart size|silhouette) XXXX(?= large| enlarged)", r"\1 is"),
    (r"\bin XXXX(?= with)", "in place"),
    (r"\bXXXX(?= (?:represent|reflect|relat|due to|secondary to)\w*)", "likely"),
    (
        rf"(?:^|(?<=are )|(?<=is )|(?<=with )|"
        rf"(?<=and ))(?:(?:{MASK}),? )+(?=(?:patchy|left|right|bi\w+|opacit|atele|scar))",
        "",
    ),
    (rf"(?:{MASK}) (?=(?:opacit|atelecta|airspace|infiltrat|densit|pleural effusion|effusion)\w*)", ""),
)
_COMPARISON_REWRITES = _compile(
    (rf",? ?\b(?:(?:as |when )?compared (?:to|with)|in comparison (?:to|with)|since) {_EARLIER},?", ""),
    (rf"\b({_SAME}) (?:from|to) {_EARLIER}", r"\1"),
    (r",? ?\b(?:in the (?:interval|interim)|as before)\b,?", ""),
    (
        r"^(?:there (?:is|has been) )?(?:interval )?(?:development|placement|redemonstration) of(?: the)?\b",
        "There is",
    ),
    (r"^re-?demonstrated ", ""),
    (r"^(?:stable|unchanged) (?:cardio)?mediastinal (?:silhouette|contours?)(?: with|,) ", ""),
    (r", (?:stable|unchanged) (?:cardio)?mediastinal (?:and hilar )?(?:silhouette|contours?)(?=[,.])", ""),
    (r"^(?:there (?:is|has been) )?no (?:significant |interval )*change in (?:the )?", ""),
    (r"^again,? (?:seen|noted|demonstrated|identified|visualized) (is|are)\b", r"There \1"),
    (rf"^{_HEDGE}(?:stable|unchanged) (?:appearance|position) of (?:the )?", ""),
    (rf", {_SAME}{_END}", ""),
    (rf"\b{_SAME},? and (?=\w)|\b(?:and|but) {_SAME}{_END}", ""),
    (rf"\b({_BE}) {_SAME},? (?=within|normal|mildly|enlarged|at the)", r"\1 "),
    (r"\b(?:has|have) (?:been placed|developed)\b", "is present"),
    (r"\b(?:re-?demonstrated|reidentified)\b", "seen"),
    (
        rf"\b{_HEDGE}(?:stable|unchanged|similar|persistent|continued|new|residual|known)"
        r"(?: appearing)?,? (?=\w)"
        r"(?!(?:in|from|with|at|and|since|to|on|without|appearance|position)\b)",
        "",
    ),
    (r"\b(?:(?:once )?again|still|now|stably|persistently)\b,?", ""),
    (r"(?<=s )remain\b", "are"),
    (r"\bremains\b", "is"),
    (r"\bremain\b", "are"),
    (r"\bpersists\b", "is present"),
    (r"\bpersist\b", "are present"),
)
_STILL_THERE = re.compile(rf"(?: (?:(is|appears)|(are|appear)))? {_SAME}(?=\.?$)", re.I)

_SIDE = r"(?:left|right|bilateral|both)"
_SPOT = (
    r"(?:upper|middle|mid|lower|lobes?|lungs?|zones?|fields?|mid-?lungs?|lingular?|(?:bi)?bas(?:es?|al|ilar)|"
    r"apex|apices|(?:bi)?apical|(?:peri|infra|supra|para)?hilar|hilum|retrocardiac|retrosternal|subpleural|"
    r"peripheral|periphery|posterior|anterior|medial|lateral|superior|inferior|(?:postero|antero)lateral|"
    r"costophrenic|cardiophrenic|angles?|sulcus|regions?|areas?|aspect|segments?|portion|chest|hemithorax)"
)
_ADJECTIVE = (
    r"(?:(?:upper|middle|mid|lower)(?: and (?:middle|mid|lower))? (?:lobes?|lungs?(?: zones?)?|zones?)|"
    r"mid-?lung|lingular|lung bases?|(?:bi)?bas(?:e|al|ilar)|(?:bi)?apical|(?:peri|infra|supra|para)hilar|"
    r"retrocardiac|subpleural|peripheral|posterior|anterior|medial|"
    r"(?:postero|antero)?lateral(?! view| radio)|"
    r"chest(?= central| port)|subclavian|(?:internal )?jugular|IJ|"
    r"(?:\d\d?(?:st|nd|rd|th)|first|second|third|fourth|fifth|sixth|"
    r"seventh|eighth|ninth|tenth)(?:,? and|,| through)?)"
)
_THING = (
    r"(?:opaci|densit|infiltrat|atelecta|air ?space|consolid|pneumo|nodul|mass|lesion|scar|effusion|edema|"
    r"thicken|ribs?\b|fractur|catheter|line\b|granulom|disease|congest|collaps|haz|port|pace|PICC)"
)
_PLACE_PHRASE = re.compile(
    r" (?:(?:projecting|located|overlying) )?"
    r"(?:in|at|within|of|over|involving|overlying|near|along|throughout) "
    rf"(?:the )?(?:(?:{_SIDE}|{_SPOT})(?:,? and(?: in)?(?: the)?|,| of the)? )*{_SPOT}(?: bilaterally)?"
    r"(?=[.,;]|$| (?:seen|noted|suggest|overlying|projecting|without|with|"
    r"and(?= (?:an?|there|small|mild|no|left|right|is|are|may)\b)|which|that|is|are|may|could|likely|most|"
    r"consistent|compatible|suggest\w+|represent\w*|concerning|on|but|measur\w+)\b)",
    re.I,
)
_PLACE_ADJECTIVES = re.compile(
    rf"\b(?:(?:{_SIDE}(?:[- ]sided)? )?{_ADJECTIVE}[ /](?:and (?={_SIDE} {_ADJECTIVE}|{_ADJECTIVE}))?)+"
    rf"(?:{_SIDE} )?(?=(?:\w+ ){{0,3}}{_THING})(?!(?:is|are|and|or|with|of|in|on|\w+ing)\b)",
    re.I,
)
_SIZE = rf"(?:(?:approximately|about|up to) )?{statements.MEASUREMENT.pattern}"
_DETAIL_REWRITES = _compile(
    (
        r",? (?:with (?:the |its |a )?)?(?:(?:distal|catheter|lead) )?(?:(?<!scapular )tips?|"
        r"leads? (?:project|overl|termin)\w+)\b.*[^.]",
        "",
    ),
    (r",? (?:(?:which|that) )?(?:terminat\w+|cours\w+)\b.*[^.]", ""),
    (
        rf",? (?:(?:which|that) )?(?:measuring|(?<=which )measures|"
        rf"(?<=that )measures) {_SIZE}(?: in (?:\w+ )?(?:diameter|size|dimension|width))?",
        "",
    ),
    (rf"{_SIZE} (?:diameter )?(?!above|below|from|of|in\b)", ""),
    (r",? \(?(?:left|right) (?:\w+ )?than (?:the )?(?:left|right)\)?(?:,(?= ))?", ""),
    (r" on (?:the )?(?:lateral|frontal|PA) (?:view|projection|radiograph|image|film)\b", ""),
    (r" (?:posteriorly|anteriorly|medially|laterally)\b", ""),
)
_SIDE_REWRITES = _compile(
    (rf" (?:on|in) the {_SIDE}(?: side)?{_END}| bilaterally\b", ""),
    (rf"\b(?:{_SIDE} and )?(?:left|right|bilateral)(?:[- ]sided)? (?!atri|ventric|heart)", ""),
)
_TIDY = _compile(
    (r"\s+", " "),
    (r" (?=[.,;])|^[ ,]+|,(?=[.,])", ""),
    (r"\ba (?=[aeio])", "an "),
    (r"\ban (?=[b-df-gj-np-tv-z][a-z])", "a "),
    (r"^There is (?=(?:\w+ ){0,3}(?:opacities|effusions|nodules|fractures)\b)", "There are "),
)
_BROKEN = re.compile(
    r"\b(?:the|an?|of|in|at|on|to|with|and|or|is|are|from|within|over|appears?|there|than|versus|overlying)"
    r"(?:[.,;]|$)|\b(?:the|an?|of|in|with|and) (?:of|in|is|are|with|and|on|at)\b|\b(?:is|are) (?:with|and)\b"
    r"|^(?:and|or|with|of|is|are|in|to)\b|(?:largest|, one)[.,]|"
    r"^The (?:\w+ ){0,4}(?:tube|catheter|line|PICC)\.|of hemi|the (?:(?:\w+ )?rib|hemidiaphragm|lung)[.,]|"
    r"\b(\w+) \1\b|\(\s*\)",
    re.I,
)
_BARE_ANATOMY = phrases(
    r"heart|silhouettes?|contours?|mediastinum|lungs|size|appearance|vascul\w+|structures"
)
_SAYS_SOMETHING = phrases(r"normal|clear|unremarkable|intact|no|without")


def drop_comparison(sentence: str) -> str | None:
    """The sentence without comparisons and masks: "Stable mild cardiomegaly." gives "Mild cardiomegaly."."""
    if re.search(
        r"\b(?:in|de)creased (?:as |when )?(?:compared|since)|\b(?:no|without) .*\bnew\b", sentence, re.I
    ):
        return None
    text = _apply(_MASK_REWRITES, sentence)
    if statements.compares(text):
        text = _apply(_COMPARISON_REWRITES, text)
        text = _STILL_THERE.sub(lambda m: " is present" if m[1] else " are present" if m[2] else "", text)
        if _is_empty_claim(text):
            return None
    if statements.compares(text) or re.search(MASK, text):
        return None
    return _finish(sentence, text)


def drop_location(sentence: str, keep_side: bool) -> str | None:
    """The sentence without sizes, tip positions and places, and without sides unless `keep_side`.

    "Opacity in the right lower lobe." gives "Opacity in the right lung." or "Opacity.".
    """
    text = _apply(_DETAIL_REWRITES, sentence)
    text = _PLACE_PHRASE.sub(lambda match: _lung_phrase(match[0], keep_side), text)
    text = _PLACE_ADJECTIVES.sub(_side_adjective, text)
    if not keep_side:
        text = _apply(_SIDE_REWRITES, text)
        if SIDE_WORD.search(text):
            return None
    if statements.places(text) or statements.measures(text):
        return None
    return _finish(sentence, text)


def _side_in(phrase: str) -> str:
    sides = {str(word.lastgroup) for word in SIDE_WORD.finditer(phrase)}
    if len(sides) > 1 or (not sides and re.search(r"\b(?:bases|apices|lobes)\b", phrase)):
        return "bilateral"
    return next(iter(sides), "")


def _side_adjective(match: re.Match[str]) -> str:
    side = _side_in(match[0])
    if side in ("left", "right") and not re.match(r"ribs?|pleural|lung|clavic", match.string[match.end() :]):
        return f"{side}-sided "
    return f"{side} ".lstrip()


def _lung_phrase(phrase: str, keep_side: bool) -> str:
    side = _side_in(phrase)
    if phrase == " of the chest":
        return phrase
    if not (keep_side and side):
        return ""
    if re.search(r"chest|hemithorax|phrenic", phrase):
        return " bilaterally" if side == "bilateral" else f" on the {side}"
    return " in both lungs" if side == "bilateral" else f" in the {side} lung"


def _apply(rewrites: _Rewrites, text: str) -> str:
    for pattern, replacement in rewrites:
        text = pattern.sub(replacement, text)
    return text


def _is_empty_claim(text: str) -> bool:
    """Whether only anatomy is left, as of "Stable mediastinal contours."."""
    claims = RuleLabeller().label([text])[0] or statements.other_abnormalities(text)
    if _SAYS_SOMETHING.search(text):
        return bool(re.search(r"(?:silhouettes?|contours?|size|heart) (?:is|are) present", text))
    return not claims or bool(_BARE_ANATOMY.search(text) and " present" in text)


def _finish(original: str, text: str) -> str | None:
    if text == original:
        return original
    text = _apply(_TIDY, text).strip()
    before, after = RuleLabeller().label([original, text])
    if not text or _BROKEN.search(text) or before.keys() != after.keys():
        return None
    return text[0].upper() + text[1:].rstrip(".") + "."
