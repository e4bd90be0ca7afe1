"""What one sentence states besides its labels: sides, sizes, comparisons and denials."""

import re
from functools import lru_cache

from suremed.language import topics
from suremed.language.clauses import clauses_of
from suremed.language.negation import judge
from suremed.language.normalising import phrases
from suremed.language.qualifiers import MEASUREMENT
from suremed.language.rules import mentions
from suremed.observation import joint_side
from suremed.vocabulary import FINDINGS, Finding, Side, Status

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


def side_of(sentence: str, finding: Finding) -> Side | None:
    """The side on which the sentence affirms or suspects the finding, if it names one."""
    stated = [m for m in mentions(sentence) if m.finding is finding and m.status is not Status.NEGATIVE]
    return joint_side(mention.side for mention in stated)


def compares(sentence: str) -> bool:
    """Whether the sentence makes sense only beside an earlier study."""
    return bool(_COMPARISON.search(_HISTORY.sub("", sentence)))


def measures(sentence: str) -> bool:
    """Whether the sentence gives a size or distance."""
    return bool(MEASUREMENT.search(sentence))


def other_abnormalities(sentence: str) -> list[str]:
    """The words that affirm or suspect something abnormal outside the 13 labels. It errs towards more."""
    known = tuple((m.clause, m.start, m.end) for m in mentions(sentence) if m.finding)
    return list(_abnormalities(sentence, known))


def unnamed_abnormalities(sentence: str) -> list[str]:
    """The same, outside every concept."""
    return list(_abnormalities(sentence, tuple((m.clause, *m.phrase) for m in mentions(sentence))))


@lru_cache(maxsize=1024)
def _abnormalities(sentence: str, known: tuple[tuple[str, int, int], ...]) -> tuple[str, ...]:
    labelled = {(clause, position) for clause, start, end in known for position in range(start, end)}
    found = [
        match[0]
        for clause, match, status in judge(topics.ABNORMALITY, sentence)
        if status is not Status.NEGATIVE
        and not any((clause, position) in labelled for position in range(*match.span()))
        and not (match[0] == "markings" and topics.CALLED_NORMAL.search(clause))
    ]
    return tuple(dict.fromkeys(found))


def contradicts(sentence: str, finding: Finding) -> bool:
    """Whether the sentence would be false if the finding were present.

    General statements count: "The lungs are clear" contradicts an opacity, unless it says "otherwise".
    """
    return finding in _denied_findings(sentence, spare_the_rest=True)


@lru_cache(maxsize=1024)
def denials(sentence: str) -> tuple[str, ...]:
    """What the sentence denies or calls normal: `Finding` values, then topics that have no label."""
    denied = _denied_findings(sentence, spare_the_rest=False)
    unlabelled = [
        topic
        for topic, pattern in topics.UNLABELLED_TOPICS.items()
        if any(
            status is Status.NEGATIVE or pattern.search(_called_normal(clause))
            for clause, _, status in judge(pattern, sentence)
        )
    ]
    if topics.WELL_PLACED.search(sentence):
        unlabelled.append("tube position")
    return (*(finding.value for finding in FINDINGS if finding in denied), *unlabelled)


def _called_normal(clause: str) -> str:
    """What the clause calls normal: of "lungs clear, tortuous aorta" only the first half."""
    parts = [
        part
        for part in re.split(r", | with ", clause)
        if topics.CALLED_NORMAL.search(part) or not (topics.ABNORMALITY.search(part) or compares(part))
    ]
    return ", ".join(parts) if topics.CALLED_NORMAL.search(clause) else ""


@lru_cache(maxsize=4096)
def _denied_findings(sentence: str, spare_the_rest: bool) -> frozenset[Finding]:
    def counts(clause: str) -> bool:
        return not (spare_the_rest and topics.SPARES_THE_REST.search(clause))

    denied = {
        m.finding
        for m in mentions(sentence)
        if m.finding and m.status is Status.NEGATIVE and counts(m.clause)
    }
    for pattern, findings in topics.DENIED_IN_GENERAL:
        for clause, _, status in judge(pattern, sentence):
            if status is Status.NEGATIVE and counts(clause):
                denied |= {Finding.FRACTURE} if topics.ABOUT_BONES.match(clause) else findings
    for clause in filter(counts, clauses_of(sentence)):
        normal = _called_normal(clause)
        denied.update(*(findings for part, findings in topics.NORMAL_PARTS if part.search(normal)))
    return frozenset(denied - {m.finding for m in mentions(sentence) if m.status is not Status.NEGATIVE})
