"""Decide whether a phrase is affirmed, denied or doubted, from the cues around it.

Within a clause a cue such as "no" reaches forwards over a list, and one such as "has resolved" reaches
backwards over its subject. No cue reaches a finding that its clause takes as given: "no tension
component to the pneumothorax" and "consider draining the effusion" are about something else.
"""

import re
from collections.abc import Iterator

from suremed.language import cues
from suremed.language.clauses import clauses_of
from suremed.vocabulary import Status


def judge(pattern: re.Pattern[str], sentence: str) -> Iterator[tuple[str, re.Match[str], Status | None]]:
    """Each match of the pattern in the sentence, with its clause and `status_at`."""
    for clause in clauses_of(sentence):
        for match in pattern.finditer(clause):
            yield clause, match, status_at(clause, *match.span())


def status_at(clause: str, start: int, end: int) -> Status | None:
    """How the clause treats `clause[start:end]`; None where it is only supposed, as in "evaluate for"."""
    before = cues.FALSE_CUE.sub("~", clause[max(0, start - cues.REACH) : start])
    after = cues.FALSE_CUE.sub("~", clause[end : end + cues.REACH])
    supposed = cues.GENERAL_TRUTH.search(clause) or _reaches(cues.HYPOTHETICAL, before, cues.ENDS_DOUBT)
    if supposed and not cues.KNOWN.search(before):
        return None
    if answered := _answer(before, after):
        return answered
    if _reaches(cues.NOT_EXCLUDING_NEXT, before, cues.ENDS_DOUBT):
        return Status.UNCERTAIN
    if _reaches(cues.DENIES_NEXT, _without_backward_cues(before), cues.ENDS_DENIAL):
        return Status.NEGATIVE
    if _reaches_back(cues.DOUBTS_LAST, before, after):
        return Status.UNCERTAIN
    if _reaches_back(cues.DENIES_LAST, before, after):
        return Status.NEGATIVE
    if _reaches(cues.DOUBTS_NEXT, before, cues.ENDS_DOUBT) or cues.QUERIED.search(before):
        return Status.UNCERTAIN
    alternative = cues.ALTERNATIVE_FOLLOWS.match(after) or cues.ALTERNATIVE_PRECEDES.search(before)
    return Status.UNCERTAIN if alternative and not re.search(r"~|change in", before) else Status.POSITIVE


def _answer(before: str, after: str) -> Status | None:
    """The status in a form's line, such as "Pneumothorax: none" or "Effusion: no effusion is seen"."""
    if cues.OTHER_SIDE_AFFECTED.search(after):
        return Status.POSITIVE if cues.ANSWER.match(after) else None
    if answer := cues.ANSWER.match(after):
        return Status.UNCERTAIN if answer["maybe"] else Status.NEGATIVE
    is_heading = not cues.OPENS_STATEMENT.match(before) or re.fullmatch(r"(?:left|right) (?:\w+ )?", before)
    return (
        Status.NEGATIVE
        if is_heading and cues.HEADING_OF_DENIAL.match(after) and "tension" not in after
        else None
    )


def _without_backward_cues(before: str) -> str:
    """Drop cues that belong to an earlier phrase, as "resolved" in "edema resolved, effusion remains"."""
    before = re.sub(r"(?:[:=]| -) ?(?:none|no|nil|negative|absent) ?,", " with", before)
    for cue in (cues.DOUBTS_LAST, cues.DENIES_LAST):
        before = cue.sub(" with ", before + "…")[:-1]
    return before


def _reaches(cue: re.Pattern[str], before: str, stop: re.Pattern[str]) -> bool:
    """Whether the last cue in `before` still holds at its end."""
    found = list(cue.finditer(before))
    if not found:
        return False
    between = before[found[-1].end() :]
    closed = between.count(")") > between.count("(")
    return not closed and not stop.search(between) and not _is_given(between)


def _is_given(between: str) -> bool:
    """Whether the phrase is a known one, and the cue before it governs some other word."""
    known = cues.KNOWN.search(between)
    return bool(known and not cues.SAME_THING.search(between[: known.start()]))


def _reaches_back(cue: re.Pattern[str], before: str, after: str) -> bool:
    """Whether the phrase between `before` and `after` is a subject of the first cue in `after`."""
    match = cue.search(after)
    if not match or cues.ASPECT.search(before):
        return False
    between = re.sub(
        r", (?:\w+ ){0,2}(?:seen|noted|described|present)[^,]*,|\([^)]*\)", "", after[: match.start()]
    )
    between = re.sub(r"\b(?:that|which) (?:was|were)\b|, which\b", "", between)
    if cues.ENDS_SUBJECT.search(between) or "(" in between:
        return False
    if re.match(r"remov|withdrawn|pulled", match[0]) and re.search(
        r"\b(?:after|following|post|since)\b", between
    ):
        return False
    last_joint = re.split(r",(?! (?:and|or|now|since)\b)| - ", between)
    if len(last_joint) > 1 and last_joint[-1].strip() and not re.search(r"\b(?:and|or)\b", last_joint[-1]):
        return False
    if re.search(r"\band\b", between) and re.search(r"\b(?:has|is|was)\b", between):
        return False
    own_statement = re.search(r"\b(?:there (?:is|are)|stable|persistent|unchanged|new)\b", before)
    return not (own_statement and re.search(r",|\band\b", between))
