"""Decide whether a phrase is affirmed, denied or doubted, from the cues around it.

A sentence is cut into clauses, which no cue crosses. Within a clause a cue such as "no" reaches forwards
over a list, and one such as "has resolved" reaches backwards over its subject.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

from suremed.reports._wording import gap, normalise, phrases
from suremed.vocabulary import Status

_REACH = 300
"""Characters either side of a phrase in which a cue counts."""

_VERB = (
    r"(?:is|are|was|were|has|have|had|appears?|remains?|persists?|seems?|shows?|lies|terminates?|projects?|"
    r"measures?|continues?|may|might|could|cannot)"
)
_AFFIRMING = (
    r"(?:an?|the|mild(?:ly)?|minimal(?:ly)?|moderate(?:ly)?|severe|marked|small|tiny|trace|slight(?:ly)?|"
    r"some|stable|unchanged|persistent|persisting|residual|continued|chronic|old|healed|low|only|just|"
    r"increased|increasing|worsening|improving|improved|decreased|likely|probabl[ye]|possibl[ye]|"
    r"questionable|left|right|bilateral|bibasilar|bibasal|patchy|streaky|multiple|scattered|borderline|new|"
    r"large|calcified|degenerative|tortuous|normal|clear|heart|cardiac|lungs|mediastinum|\d[\d.]*)"
)
_NEVER_DENIED = re.compile(
    r" (?:with )?(?:mild|minimal|minor|slight|some|only|stable|unchanged|persistent|improv\w+|likely|probabl[ye]|"
    r"possibl[ye]|questionable|borderline|bibasilar|cannot|difficult|heart size|the heart)\b"
)
_HARD_BREAK = re.compile(
    r";|\b(?:but|however|although|(?:even )?though|whereas|while|whilst|yet(?! been| resolved)|except|"
    r"apart from|aside from|other than|besides|save for|despite|with the exception of|in addition to|"
    r"for which|therefore|thus|hence)\b|(?:,|\band\b| -)(?= (?:now |again )?there\b)"
    r"|(?<=\w)(?<!\bif)(?<!whether)(?<!that)(?<!think)(?<!believe) (?=there (?:is|are|has|have)\b)"
)
_JOINT = re.compile(r",(?: and\b)?|\band\b| - ")
_HAS_VERB = phrases(_VERB, "seen|identified|noted|present|resolved|removed")
_OPENS_STATEMENT = re.compile(rf" ?(?:with )?{_AFFIRMING}\b")
_OWN_PREDICATE = re.compile(
    rf" ?{gap(5)}(?:persists?|remains?|in situ|in place|unchanged|stable|again|still|cannot be|not excluded|"
    r"(?:has|have|is|are) (?:\w+ly )?(?:increas|decreas|improv|worsen|enlarg|develop|been placed)\w*)\b"
)
_OWN_VERB = re.compile(rf" ?(?!which|that|{_VERB}\b)(?:(?!n?or )[\w.'/]+ ){{0,7}}?{_VERB}\b")
_IS_PRESENT = re.compile(rf" ?{gap(4)}is (?:present|noted)\b")
_LIST_GOES_ON = re.compile(r"(?:(?!\b(?:no|without|with|likely|may|could|which)\b).)*?(,? n?or)\b")
_ARRIVAL = re.compile(r" (?:new|placement|insertion|development|persist\w+|interval|stable)\b")

_CHANGE = r"(?:changes?|increase|decrease|improvement|worsening|progression|difference|growth|reduction)"
_DEGREE = (
    r"(?:(?:significant|substantial|appreciable|relevant|definite|major|gross|interval|further)(?:ly)? )*"
)
_PARTLY = (
    r"(?:part(?:ial)?ly|partial|incomplete(?:ly)?|near(?:ly)?|almost|largely|mostly|virtually|some|slight|"
    r"slowly|somewhat|substantially|not|no|without|to|ensure|document|confirm|until|for)"
)
_FALSE_CUE = phrases(
    rf"(?:no|without) (?:evidence of )?{_DEGREE}{_CHANGE}(?! of (?:pulmonary|acute|congestive))",
    rf"not {_DEGREE}(?:changed|increased|decreased|improved|worsened|progressed)",
    rf"{_PARTLY} (?:(?:yet|been|complete|completely|fully|entirely|totally|interval) )*"
    r"(?:resolved|resolution|cleared|clearing|clearance|removed|removal)",
    r"(?:no|not) (?:larger|smaller|bigger|worse|better|different)|not only|no doubt",
    r"(?:should|could|can|must|will|may) be (?:removed|withdrawn)",
    r"not (?:as )?(?:well|clearly|fully|completely|optimally) (?:seen|visualized|evaluated|assessed)",
    r"not (?:previously (?:seen|present|visualized)|(?:seen|present|visible|evident) (?:previously|before))",
    rf"not (?:seen|present|visible|visualized|evident|identified) (?:on|in) {gap(2)}(?:prior|previous|earlier)",
    rf"tip {gap(3)}not (?:seen|visualized|visible|included|imaged)",
    r"gram negative|with (?:and|or) without|without contrast|not (?:typical|specific) for",
)
_EXCLUDED = r"(?:excluded?|excludable|excluding|ruled? out|discounted)"
_NOT_EXCLUDED = (
    rf"(?:cannot|not|difficult to|hard to|impossible to|unable to) (?:(?:be|been|\w+ly) ){{0,3}}{_EXCLUDED}"
)
_DENIES_NEXT = phrases(
    r"no|not|without|nor|neither|never|nil|absent|absence of|lack of|free (?:of|from)|clear of|negative for",
    r"resolved|(?:resolution|removal|clearing|clearance|disappearance|extraction|explantation) of|removed",
    r"rather than|instead of|rules out|ruled out|excludes|nothing to suggest|fails? to (?:show|demonstrate)",
    r"(?:cannot|unable to) (?:\w+ly )?(?:see|identify|detect|find|demonstrate|appreciate)",
)
_ENDS_DENIAL = re.compile(
    r"\b(?:(?<!consistent )(?<!compatible )(?<!keeping )(?<!associated )with(?! certainty)|after|following|post|"
    rf"since|given|because|now|leaving|reveals|setting of|{_CHANGE} in|(?:tube|drain|catheter|line) (?:an?|the))"
    r"\b(?!.*\b(?:to suggest|to indicate|suggestive of)\b)(?!.*\bn?or (?:\w+ ){0,3}$)"
    # "No cavitation in the consolidation" takes the consolidation as given.
    r"|\w(?<!evidence)(?<!sign)(?<!signs)(?<!recurrence)(?<!trace)(?<!visualization) "
    r"(?:of|in|within|around|about|along|near|adjacent to|surrounding|beyond|related to|associated with|from) "
    r"the (?:(?!(?:or|nor|and|to|for|of|with|suggest\w+)\b)\w+ ){0,4}$"
)
_DOUBTS_NEXT = phrases(
    r"may|might|could|can (?:be seen|represent|reflect)|maybe|perhaps|possibl[ey]|possibilit(?:y|ies)",
    r"probabl[ey]|likely|presum\w+|question\w*|query|equivocal|doubtful|suspect\w*|suspicio\w+|potential(?:ly)?",
    r"concern(?:ing)?|worrisome|suggest\w*|favou?r\w*|differential|consider\w*|rule out|either|versus|whether",
    r"correlat\w+ (?:\w+ )?for|thought to|poss|prob",
)
_ENDS_DOUBT = re.compile(rf"\b(?:(?<!consistent )(?<!compatible )(?<!keeping )with|and (?={_AFFIRMING}))\b")
_HYPOTHETICAL = phrases(
    r"if|(?:evaluat|assess|look|monitor|screen|watch|check)\w* (?:\w+ )?for|history of|risk (?:of|for)",
    r"(?:evaluation|assessment|detection|exclusion) of|to (?:detect|identify)|(?:in)?sensitiv\w+|detecting",
    r"(?:may|might|could) obscure|(?:may|might) not (?:show|demonstrate|detect|reveal)|(?:simulat|mimick?)(?:e|es|s|ing)?",
)
_NOT_EXCLUDING_NEXT = phrases(rf"{_NOT_EXCLUDED}(?<!ed)(?<!ruled out)|to exclude")

_SEEN = (
    r"(?:seen|identified|present|visible|visuali[sz]ed|evident|apparent|appreciated|demonstrated|detected|"
    r"noted|observed|shown|found|confirmed|suspected|discernible|redemonstrated|in place|in situ|reproduced)"
)
_DENIES_LAST = re.compile(
    rf"\b(?:(?:not|no longer|cannot) (?:(?:be|been|\w+ly|now|again) ){{0,3}}{_SEEN}|no longer\b(?= ?$)|"
    r"(?:resolved|cleared|disappeared|removed|discontinued|explanted|gone|absent|excluded|ruled out|removal|"
    r"resolution|evacuated|taken out|(?:withdrawn|pulled)(?! back| by| slightly| to| \d| approx| into| and))"
    r"(?=$|[,)]| (?:and|with|in|since|from|on|at|as|when|compared|after|following|without|today|now|by|"
    r"bilaterally|completely|over|during)\b))\b"
)
_NO = r"(?:none|no|nil|negative|absent|not present|n/a)\b"
_ANSWER = re.compile(
    rf"[\w /(),]{{0,40}}?(?:[:=?]| -|,(?= \w+$)) ?(?:{_NO}(?: (?:\w+ly )?(?:{_SEEN}|evidence|significant))?"
    r"(?=$|[,;(]| \(| on| bilat)|n$|"
    r"(?P<maybe>possible|probable|equivocal|uncertain|indeterminate|questionable|suspected)$)"
    r"| (?:none|nil|negative)$"
)
_HEADING_OF_DENIAL = re.compile(rf"[\w /(),]{{0,40}}: ?(?:there (?:is|are) )?{_NO}")
_OTHER_SIDE_AFFECTED = re.compile(
    r", (?:trace|tiny|small|moderate|large|present) (?:on (?:the )?)?(?:left|right)$"
)
_DOUBTS_LAST = re.compile(
    rf"\b(?:{_NOT_EXCLUDED}(?:(?<!exclude)(?<!rule out)|(?=$|[,)]| in| on| given| at| with| \w+ly))|(?:may|might|could) (?:also )?(?:be present|coexist|exist|have)|"
    r"(?:is|are|be|remains?|seems?) (?:(?:also|an?|another|the|most|more|less|\w+ly|thought|felt) ){0,3}"
    r"(?:possible|possibility|suspected|suggested|questioned|questionable|considered|considerations?|"
    r"favou?red|unlikely|(?:likely|probable)(?=$|,| present| given| in\b)|concern|in the differential)|"
    r"(?:suspected|unlikely|less likely|possible)(?=$|[,)]))\b|\?$"
)
_ENDS_SUBJECT = phrases(
    rf"(?<!which )(?<!that ){_VERB}(?! been| be\b| now| since| also| \w+ly $| $)|with(?:out)?|no|in situ|in place"
)
_ALTERNATIVE_FOLLOWS = re.compile(
    rf"(?: \w+)??(?: (?:or|versus) (?!(?:right|left|both)\b)| ?/ ?)| (?:at|in|of) {gap(5)}versus\b"
)
_ALTERNATIVE_PRECEDES = re.compile(rf"(?:\bor {gap(3)}|/ ?)$")
_QUERIED = re.compile(r"\? ?[\w ]*$")


@lru_cache(maxsize=1024)
def clauses_of(sentence: str) -> tuple[str, ...]:
    """Normalise a sentence and cut it into independent statements, keeping each list whole."""
    parts = _HARD_BREAK.split(normalise(sentence))
    return tuple(clause.strip(" ,") for part in parts for clause in _split_at_joints(part))


def judge(pattern: re.Pattern[str], sentence: str) -> Iterator[tuple[str, re.Match[str], Status | None]]:
    """Each match of the pattern in the sentence, with its clause and `status_at`."""
    for clause in clauses_of(sentence):
        for match in pattern.finditer(clause):
            yield clause, match, status_at(clause, *match.span())


def _split_at_joints(part: str) -> list[str]:
    clauses, start = [], 0
    for joint in _JOINT.finditer(part):
        before = part[max(start, joint.start() - _REACH) : joint.start()]
        if _starts_new_statement(before, joint[0], part[joint.end() : joint.end() + _REACH]):
            clauses.append(part[start : joint.start()])
            start = joint.end()
    return [*clauses, part[start:]]


def _starts_new_statement(before: str, joint: str, after: str) -> bool:
    if _HAS_VERB.search(re.sub(r"\bpreviously \w+", "", before)) and _OWN_VERB.match(after):
        return True
    if _DENIES_NEXT.search(before):
        return _ends_denied_list(before, joint, after)
    doubted_alone = re.match(r" ?(?:possible|probable|questionable) ", before) and not _LIST_GOES_ON.match(
        after
    )
    return bool(doubted_alone and _OPENS_STATEMENT.match(after))


def _ends_denied_list(before: str, joint: str, after: str) -> bool:
    """Tell "no pneumothorax, small effusion" from "no pneumothorax, large effusion or edema"."""
    if joint == " - " or _NEVER_DENIED.match(after):
        return True
    goes_on = _LIST_GOES_ON.match(after)
    if goes_on and (goes_on[1].startswith(",") or not re.search(r"\bn?or\b", before)):
        return False
    if _OWN_PREDICATE.match(after) or (joint == "," and "," not in before and _IS_PRESENT.match(after)):
        return True
    if joint == "and" and re.search(r"\b(?:removal|resolution) of\b", before):
        return bool(_ARRIVAL.match(after))
    return bool(_OPENS_STATEMENT.match(after) or _ARRIVAL.match(after))


def status_at(clause: str, start: int, end: int) -> Status | None:
    """How the clause treats `clause[start:end]`; None where it is only supposed, as in "evaluate for"."""
    before = _FALSE_CUE.sub("~", clause[max(0, start - _REACH) : start])
    after = _FALSE_CUE.sub("~", clause[end : end + _REACH])
    if _reaches(_HYPOTHETICAL, before, _ENDS_DOUBT):
        return None
    if answered := _answer(before, after):
        return answered
    if _reaches(_NOT_EXCLUDING_NEXT, before, _ENDS_DOUBT):
        return Status.UNCERTAIN
    if _reaches(_DENIES_NEXT, _without_backward_cues(before), _ENDS_DENIAL):
        return Status.NEGATIVE
    if _reaches_back(_DOUBTS_LAST, before, after):
        return Status.UNCERTAIN
    if _reaches_back(_DENIES_LAST, before, after):
        return Status.NEGATIVE
    if _reaches(_DOUBTS_NEXT, before, _ENDS_DOUBT) or _QUERIED.search(before):
        return Status.UNCERTAIN
    alternative = _ALTERNATIVE_FOLLOWS.match(after) or _ALTERNATIVE_PRECEDES.search(before)
    return Status.UNCERTAIN if alternative and not re.search(r"~|change in", before) else Status.POSITIVE


def _answer(before: str, after: str) -> Status | None:
    """The status in a form's line, such as "Pneumothorax: none" or "Effusion: no effusion is seen"."""
    if _OTHER_SIDE_AFFECTED.search(after):
        return Status.POSITIVE if _ANSWER.match(after) else None
    if answer := _ANSWER.match(after):
        return Status.UNCERTAIN if answer["maybe"] else Status.NEGATIVE
    is_heading = not _OPENS_STATEMENT.match(before) or re.fullmatch(r"(?:left|right) (?:\w+ )?", before)
    return (
        Status.NEGATIVE if is_heading and _HEADING_OF_DENIAL.match(after) and "tension" not in after else None
    )


def _without_backward_cues(before: str) -> str:
    """Drop cues that belong to an earlier phrase, as "resolved" in "edema resolved, effusion remains"."""
    before = re.sub(r"(?:[:=]| -) ?(?:none|no|nil|negative|absent) ?,", " with", before)
    for cue in (_DOUBTS_LAST, _DENIES_LAST):
        before = cue.sub(" with ", before + "…")[:-1]
    return before


def _reaches(cue: re.Pattern[str], before: str, stop: re.Pattern[str]) -> bool:
    """Whether the last cue in `before` still holds at its end."""
    cues = list(cue.finditer(before))
    if not cues:
        return False
    between = before[cues[-1].end() :]
    closed = between.count(")") > between.count("(")
    return not closed and not stop.search(between)


def _reaches_back(cue: re.Pattern[str], before: str, after: str) -> bool:
    """Whether the phrase between `before` and `after` is a subject of the first cue in `after`."""
    match = cue.search(after)
    if not match:
        return False
    between = re.sub(
        r", (?:\w+ ){0,2}(?:seen|noted|described|present)[^,]*,|\([^)]*\)", "", after[: match.start()]
    )
    between = re.sub(r"\b(?:that|which) (?:was|were)\b|, which\b", "", between)
    if _ENDS_SUBJECT.search(between) or "(" in between:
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
