"""What a drafted sentence may say. Training targets and decoding pass the same checks."""

import re
from collections.abc import Collection, Sequence
from functools import lru_cache

from suremed.model.plan import Cue
from suremed.reports import statements
from suremed.reports.rules import RuleLabeller
from suremed.vocabulary import Finding, Side, Status

ANY_DEVICE = "support device"
"""What a device is called when no kept prior names it."""
DEGREE = re.compile(
    r"\b(?:(?:very|mild|small|moderate)(?:ly)?[ -](?:to[ -])?)?(?:small|tiny|trace|minimal|minor|"
    r"mild|moderate|large|severe|marked|slight|massive|extensive|borderline|significant|"
    r"old|healed|healing|remote|developing|innumerable|multiple)(?:ly)?\b(?:[ -]sized?\b)?",
    re.I,
)
_SIDE = re.compile(r"\b(left|right|bilateral)", re.I)
_MASK = re.compile(r"XX|__")
_ONE_SENTENCE = re.compile(r"[A-Z][A-Za-z ,/'-]+\.")
_DISAGREEMENT = re.compile(r"\bThere are an? (?!few|couple|number)|\bThere is a few\b")
_STUTTER = re.compile(r"\b([a-z]{5,})\b.*\b\1\b", re.I)


def is_publishable(sentence: str, may_compare: bool) -> bool:
    """The least that any draft must meet: no mask, and no comparison with a prior that it was not given."""
    return not _MASK.search(sentence) and (may_compare or not statements.compares(sentence))


def states_cue(sentence: str, cue: Cue, undeniable: Collection[Finding]) -> bool:
    """Whether the sentence states the cue's finding and side, and adds no detail of its own.

    Places, degrees and other abnormalities may come only from the kept prior sentence.
    """
    if not _is_plain(sentence, undeniable) or _stated(sentence) != {cue.finding}:
        return False
    known_places = set() if cue.finding is Finding.SUPPORT_DEVICES else statements.places(cue.wording)
    return (
        statements.side_of(sentence, cue.finding) is cue.side
        and (cue.side is Side.BILATERAL or named_sides(sentence) <= {cue.side})
        and statements.places(sentence) <= known_places
        and _degrees(sentence) <= _degrees(cue.wording)
        and _abnormalities(sentence) <= _abnormalities(cue.wording)
    )


def is_normal_statement(sentence: str, undeniable: Collection[Finding], earlier: Sequence[str]) -> bool:
    """Whether the sentence calls something normal that is neither in doubt nor dealt with `earlier`."""
    if not _is_plain(sentence, undeniable) or _stated(sentence) or _abnormalities(sentence):
        return False
    denied = _denials(sentence)
    repeats = any(denied == _denials(other) or _labels(sentence).keys() & _labels(other) for other in earlier)
    return bool(denied) and not repeats and named_sides(sentence) <= {Side.BILATERAL}


def _is_plain(sentence: str, undeniable: Collection[Finding]) -> bool:
    return _is_well_formed(sentence) and not any(statements.contradicts(sentence, f) for f in undeniable)


@lru_cache(maxsize=8192)
def _is_well_formed(sentence: str) -> bool:
    return bool(
        _ONE_SENTENCE.fullmatch(sentence)
        and not _DISAGREEMENT.search(sentence)
        and not _STUTTER.search(re.sub(r"normal|pleural|pulmonary", "", sentence))
        and is_publishable(sentence, may_compare=False)
        and not statements.measures(sentence)
        and "tube position" not in _denials(sentence)
    )


@lru_cache(maxsize=8192)
def _labels(sentence: str) -> dict[Finding, Status]:
    return RuleLabeller().label([sentence])[0]


def _stated(sentence: str) -> set[Finding]:
    return {finding for finding, status in _labels(sentence).items() if status is not Status.NEGATIVE}


@lru_cache(maxsize=8192)
def _denials(sentence: str) -> frozenset[str]:
    return frozenset(statements.denials(sentence))


@lru_cache(maxsize=8192)
def _abnormalities(sentence: str) -> frozenset[str]:
    return frozenset(statements.other_abnormalities(sentence))


def named_sides(text: str) -> set[Side]:
    return {Side(word.lower()) for word in _SIDE.findall(text)}


def _degrees(sentence: str) -> set[str]:
    return {match.lower().removesuffix("ly") for match in DEGREE.findall(sentence)}
