"""What one sentence states besides its labels: sides, places, sizes, comparisons and denials."""

import re
from functools import lru_cache

from suremed.reports import _topics
from suremed.reports._clauses import clauses_of
from suremed.reports._scope import judge
from suremed.reports._sides import one_side
from suremed.reports._wording import normalise, phrases
from suremed.reports.rules import mentions
from suremed.vocabulary import FINDINGS, Finding, Side, Status

MEASUREMENT = re.compile(
    r"(?<![\w.])(?:(?:\d{0,4}\.)?\d{1,4}(?: ?(?:[cm]m ?)?(?:x|×|by|to|-) ?(?:\d{0,4}\.)?\d{1,4}){0,2}[ -]?|"
    r"(?:one|two|three|four|five|six|several|few|X{4})[ -])"
    r"(?:(?:[cm]m|(?:centi|milli)met(?:er|re)s?|inch(?:es)?)\b|%|percent\b)",
    re.I,
)

_COMPARISON = phrases(
    r"stabl[ey]|stability|unchanged|unaltered|changed|again|interval|interim|previous(?:ly)?|priors?|since",
    r"compar\w+|persist\w*|remains?|remained|still|continue[sd]?|re-? ?(?:demonstrat|identif|accumul)\w+",
    r"new(?:ly)?|now|improv\w+|wors\w+|progress\w+|resol(?:v\w+|ution)|clear(?:ed|ing)|no longer|remov\w+",
    r"(?:in|de)creas(?:ing|e)|enlarging|develop(?:ed|ment)|similar|same|before|earlier|last|recurr\w+|known",
    r"(?:has|have) (?:\w+ly )?(?:in|de)creased|(?:in|de)creased (?:in|from)|larger|smaller|residual",
    r"(?:no|without|little) (?:\w+ )?change|(?:has|have) been|"
    r"(?:more|less) (?:prominent|conspicuous|apparent)",
    r"as on|today|current|redemonstration|extubat\w+|grown",
)
_HISTORY = phrases(
    r"(?:prior|previous) (?:\w+ )?(?:granulom\w+|\w+tomy|surgery|cabg|infection|trauma|injury|fractures?)"
)
_PLACE = phrases(
    r"(?:upper|middle|mid|lower)(?= (?:and \w+ )?(?:lobes?|lungs?|zones?|chest|thora\w+|left|right))",
    r"lobes?|zones?|mid(?:lung|zone|thoracic)s?|lingular?|[rl][ul]l|rml|(?:bi)?bas(?:e|es|al|ilar)|segment",
    r"apex|apices|(?:bi)?apical|(?:peri|infra|supra|para|juxta|retro)hilar|hilum|retro(?:cardiac|sternal)",
    r"(?:costo|cardio)phrenic|paratracheal|subpleural|peripheral|fissures?|posterior(?:ly)?|anterior(?:ly)?",
    r"medial(?:ly)?|laterally|(?:postero|antero)lateral|svc|vena cava|cavoatrial|atrium|ventricle|carina",
    r"stomach|subclavian|jugular|ij|brachiocephalic|\d\d?(?:st|nd|rd|th)|[tlc]\d\d?|tips?",
    r"(?:first|second|third|fourth|fifth|sixth|seventh|eighth|ninth|tenth|eleventh|twelfth)",
)


def side_of(sentence: str, finding: Finding) -> Side | None:
    """The side on which the sentence affirms or suspects the finding, if it names one."""
    stated = [m for m in mentions(sentence) if m.finding is finding and m.status is not Status.NEGATIVE]
    return one_side({side for mention in stated if (side := mention.side)})


def compares(sentence: str) -> bool:
    """Whether the sentence makes sense only beside an earlier study."""
    return bool(_COMPARISON.search(_HISTORY.sub("", sentence)))


def measures(sentence: str) -> bool:
    """Whether the sentence gives a size or distance."""
    return bool(MEASUREMENT.search(sentence))


def places(sentence: str) -> set[str]:
    """The words, in lower case, that place something more exactly than by its side."""
    return set(_PLACE.findall(normalise(sentence)))


def other_abnormalities(sentence: str) -> list[str]:
    """The words that affirm or suspect something abnormal outside the 13 labels. It errs towards more."""
    labelled = {(m.clause, position) for m in mentions(sentence) for position in range(m.start, m.end)}
    found = [
        match[0]
        for clause, match, status in judge(_topics.ABNORMALITY, sentence)
        if status is not Status.NEGATIVE
        and not any((clause, position) in labelled for position in range(*match.span()))
        and not (match[0] == "markings" and _topics.CALLED_NORMAL.search(clause))
    ]
    return list(dict.fromkeys(found))


def contradicts(sentence: str, finding: Finding) -> bool:
    """Whether the sentence would be false if the finding were present.

    General statements count: "The lungs are clear" contradicts an opacity, unless it says "otherwise".
    """
    return finding in _denied_findings(sentence, spare_the_rest=True)


def denials(sentence: str) -> list[str]:
    """What the sentence denies or calls normal: `Finding` values, then topics that have no label."""
    denied = _denied_findings(sentence, spare_the_rest=False)
    topics = [
        topic
        for topic, pattern in _topics.UNLABELLED_TOPICS.items()
        if any(
            status is Status.NEGATIVE or pattern.search(_called_normal(clause))
            for clause, _, status in judge(pattern, sentence)
        )
    ]
    if _topics.WELL_PLACED.search(sentence):
        topics.append("tube position")
    return [finding.value for finding in FINDINGS if finding in denied] + topics


def _called_normal(clause: str) -> str:
    """What the clause calls normal: of "lungs clear, tortuous aorta" only the first half."""
    parts = [
        part
        for part in re.split(r", | with ", clause)
        if _topics.CALLED_NORMAL.search(part) or not (_topics.ABNORMALITY.search(part) or compares(part))
    ]
    return ", ".join(parts) if _topics.CALLED_NORMAL.search(clause) else ""


@lru_cache(maxsize=4096)
def _denied_findings(sentence: str, spare_the_rest: bool) -> frozenset[Finding]:
    def counts(clause: str) -> bool:
        return not (spare_the_rest and _topics.SPARES_THE_REST.search(clause))

    denied = {m.finding for m in mentions(sentence) if m.status is Status.NEGATIVE and counts(m.clause)}
    for pattern, findings in _topics.DENIED_IN_GENERAL:
        for clause, _, status in judge(pattern, sentence):
            if status is Status.NEGATIVE and counts(clause):
                denied |= {Finding.FRACTURE} if _topics.ABOUT_BONES.match(clause) else findings
    for clause in filter(counts, clauses_of(sentence)):
        normal = _called_normal(clause)
        denied.update(*(findings for part, findings in _topics.NORMAL_PARTS if part.search(normal)))
    return frozenset(denied - {m.finding for m in mentions(sentence) if m.status is not Status.NEGATIVE})
