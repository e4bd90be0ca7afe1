"""The findings that someone must be told of at once."""

import re

from suremed.language.normalising import gap, phrases
from suremed.language.rules import mentions
from suremed.language.scope import judge
from suremed.language.sentences import split_sentences
from suremed.observation import Concept
from suremed.vocabulary import Status

_CONCEPTS = {
    Concept.PNEUMOTHORAX: "pneumothorax",
    Concept.FREE_AIR: "free air",
}
_FEEDING = r"(?:feeding|(?:naso|oro)?(?:gastric|enteric)|[no]gt?|dobb?hoff|ryles?)"
_BREATHING = r"(?:endotracheal|ett?)"
_AIRWAY = r"(?:lungs?(?! (?:is|are|volumes?))|lobe|bronch\w+|main ?stem|airways?|trachea|pleural space)"
_INTO = r"(?:in|into|within|over|overl\w+|enters?|down|towards?)"
_AIR = r"(?:air|gas|lucency)"
_PHRASES = {
    "free air": phrases(
        r"pneumoperitoneum|free (?:\w+ ){0,2}(?:air|gas)|(?:sub|infra)(?:diaphragmatic|phrenic) (?:air|gas)",
        rf"(?<!bowel )(?<!gastric )(?<!colonic ){_AIR} {gap(3)}"
        rf"(?:under\w*|beneath|below) {gap(3)}\w*diaphragms?",
    ),
    "pneumomediastinum": phrases(r"pneumomediastinum|pneumopericardium|mediastinal (?:air|gas|emphysema)"),
    "aortic injury or dissection": phrases(r"aortic (?:injury|dissection|rupture|transection)"),
    "hemothorax": phrases(r"hemo(?:pneumo)?thorax"),
    "widened mediastinum": phrases(
        rf"widen\w+ {gap(3)}mediastin\w+|wide (?:\w+ )?mediastinum|mediastin\w+ {gap(3)}(?:widen\w+|wide)"
    ),
    "mediastinal shift": phrases(
        rf"mediastin\w+ {gap(4)}(?:shift\w*|displace\w+|deviat\w+|pushed)",
        r"(?:shift\w*|displace\w+|deviat\w+) (?:of )?(?:the )?(?:heart and |trachea and )?mediastin\w+",
    ),
    "misplaced tube or line": phrases(
        r"mal ?position\w*|misplaced|reposition\w*|(?:main ?stem|bronchial|esophageal) intubation",
        r"(?:should|must|needs? to|could) be (?:\w+ )?(?:withdrawn|retracted|advanced|pulled back)",
        r"(?:recommend|suggest|advise)\w* (?:\w+ ){0,2}(?:withdraw\w+|retract\w+|advanc\w+|pulling back)",
        r"(?:withdrawal|retraction|advancement) (?:\w+ ){0,5}(?:recommended|suggested|advised)",
        rf"(?:tube|tip|ett) {gap(4)}{_INTO} {gap(5)}(?:bronchus|main ?stem)",
        rf"{_FEEDING} (?:(?!and |with |stomach)\w+ ){{0,7}}{_INTO} (?:(?!stomach|and )\w+ ){{0,4}}{_AIRWAY}",
        rf"{_FEEDING} {gap(4)}(?:coiled|looped|curled) {gap(4)}(?:esophagus|pharynx|throat|neck)",
        rf"{_BREATHING} {gap(5)}(?:too (?:low|deep|high|far)|low(?: lying)?(?! lung| vol)|"
        r"(?:at|below|beyond|past|abuts?|touch\w+) (?:the )?(?:level of the )?carina)",
        rf"low(?: lying)? (?:position\w* )?(?:of the )?{_BREATHING}",
    ),
}
_ABOVE_CARINA = re.compile(r"(\d*\.?\d+) ?([cm])m (?:above|from|proximal to) the carina", re.I)
_NEAREST_MM = 20
"""A breathing tube any nearer to the carina can enter a bronchus when the neck bends."""


def critical_findings(findings: str, impression: str = "") -> list[str]:
    """Those that the text affirms or suspects."""
    sentences = [sentence.text for text in (findings, impression) for sentence in split_sentences(text)]
    stated = {
        m.concept for sentence in sentences for m in mentions(sentence) if m.status is not Status.NEGATIVE
    }
    found = [name for concept, name in _CONCEPTS.items() if concept in stated]
    found += [name for name, pattern in _PHRASES.items() if any(_affirms(pattern, s) for s in sentences)]
    found += ["misplaced tube or line"] * any(map(_too_near_the_carina, sentences))
    return list(dict.fromkeys(found))


def _affirms(pattern: re.Pattern[str], sentence: str) -> bool:
    return any(
        status in (Status.POSITIVE, Status.UNCERTAIN) and not re.search(r"\b(?:not|no|without)\b", match[0])
        for _, match, status in judge(pattern, sentence)
    )


def _too_near_the_carina(sentence: str) -> bool:
    distance = _ABOVE_CARINA.search(sentence) if re.search(rf"\b{_BREATHING}\b", sentence, re.I) else None
    return bool(distance and float(distance[1]) * (10 if distance[2].lower() == "c" else 1) < _NEAREST_MM)
