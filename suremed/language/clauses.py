"""Cut a sentence into independent statements, which no cue crosses."""

import re
from functools import lru_cache

from suremed.language.cues import COURSE, DENIES_NEXT, OPENS_STATEMENT, REACH, SUPERSEDED, VERB
from suremed.language.normalising import gap, normalise, phrases

_NEVER_DENIED = re.compile(
    r" (?:with )?(?:mild|minimal|minor|slight|some|only|stable|unchanged|persistent|improv\w+|likely|"
    r"probabl[ye]|possibl[ye]|questionable|borderline|bibasilar|subsegmental|discoid|cannot|difficult|"
    r"present|positive|heart size|the heart)\b"
)
_HARD_BREAK = re.compile(
    r";|\b(?:but|however|although|(?:even )?though|whereas|while|whilst|yet(?! been| resolved)|except|"
    r"apart from|aside from|other than|besides|save for|despite|with the exception of|in addition to|"
    r"(?<!not )positive(?= for)|for which|nevertheless|nonetheless|therefore|thus|hence)\b|(?:,|\band\b| "
    r"-)(?= (?:now |again )?there\b)"
    r"|(?:(?<=: yes)|(?<=: present)),"
    r"|(?<=\w)(?<!\bif)(?<!whether)(?<!that)(?<!think)(?<!believe) (?=there (?:is|are|has|have)\b)"
)
_JOINT = re.compile(r",(?: and\b)?|\band\b| - ")
_HAS_VERB = phrases(VERB, "seen|identified|noted|present|resolved|removed")
_OWN_PREDICATE = re.compile(
    rf" ?{gap(5)}(?:persists?|remains?|in situ|in place|unchanged|stable|again|still|cannot be|not excluded|"
    r"(?:has|have|is|are) (?:\w+ly )?(?:increas|decreas|improv|worsen|enlarg|develop|been placed)\w*)\b"
)
_OWN_VERB = re.compile(rf" ?(?!which|that|{VERB}\b)(?:(?!n?or )[\w.'/]+ ){{0,7}}?{VERB}\b")
_IS_PRESENT = re.compile(rf" ?{gap(4)}is (?:present|noted)\b")
_LIST_GOES_ON = re.compile(r"(?:(?!\b(?:no|without|with|likely|may|could|which)\b).)*?(,? n?or)\b")
_LARGE_PAIR = re.compile(
    r" large (?:pleural )?(?:effusions? ?/ ?pneumothorax|pneumothorax ?/ ?(?:pleural )?effusion)"
)
_ARRIVAL = re.compile(r" (?:new|placement|insertion|development|persist\w+|interval|stable)\b")


@lru_cache(maxsize=1024)
def clauses_of(sentence: str) -> tuple[str, ...]:
    """Normalise a sentence and cut it into independent statements, keeping each list whole."""
    text = normalise(sentence)
    for earlier_state in SUPERSEDED:
        text = earlier_state.sub(
            lambda match: f"{match.groupdict().get('opening', '')} ".replace("  ", " "), text
        )
    parts = _HARD_BREAK.split(text)
    return tuple(clause.strip(" ,") for part in parts for clause in _split_at_joints(part))


def _split_at_joints(part: str) -> list[str]:
    clauses, start = [], 0
    for joint in _JOINT.finditer(part):
        before = part[max(start, joint.start() - REACH) : joint.start()]
        if _starts_new_statement(before, joint[0], part[joint.end() : joint.end() + REACH]):
            clauses.append(part[start : joint.start()])
            start = joint.end()
    return [*clauses, part[start:]]


def _starts_new_statement(before: str, joint: str, after: str) -> bool:
    if _HAS_VERB.search(re.sub(r"\bpreviously \w+", "", before)) and _OWN_VERB.match(after):
        return True
    if DENIES_NEXT.search(before):
        return _ends_denied_list(before, joint, after)
    doubted_alone = re.match(r" ?(?:possible|probable|questionable) ", before) and not _LIST_GOES_ON.match(
        after
    )
    return bool(doubted_alone and OPENS_STATEMENT.match(after) and not COURSE.match(joint + after))


def _ends_denied_list(before: str, joint: str, after: str) -> bool:
    """Tell "no pneumothorax, small effusion" from "no pneumothorax, large effusion or edema"."""
    if joint == " - " or _NEVER_DENIED.match(after):
        return True
    if _LARGE_PAIR.match(after):
        return False
    goes_on = _LIST_GOES_ON.match(after)
    if goes_on and (goes_on[1].startswith(",") or not re.search(r"\bn?or\b", before)):
        return False
    if _OWN_PREDICATE.match(after) or (joint == "," and "," not in before and _IS_PRESENT.match(after)):
        return True
    if joint == "and" and re.search(r"\b(?:removal|resolution) of\b", before):
        return bool(_ARRIVAL.match(after))
    return bool(OPENS_STATEMENT.match(after) or _ARRIVAL.match(after))
