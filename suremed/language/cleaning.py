"""Rewrite report sentences as training targets that claim only what one study's images can show.

Each function deletes phrases, then checks that nothing unwanted is left, that the labels are the same and
that the rest still reads as a sentence. Where a check fails it gives None, never a broken sentence.
"""

import re

from suremed.language import statements
from suremed.language.normalising import MASK, phrases
from suremed.language.rules import RuleLabeller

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
