"""The sentences that our own draft may contain.

A small decoder now and then writes nonsense, or a word that claims more than is known, and no parser can be
trusted to notice. So a sentence stands only if it is one of the ordinary ways to say just its observations.
"""

import itertools
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from suremed.domain.observation import Concept, Observation, Presence, Severity, Zone
from suremed.domain.vocabulary import Side
from suremed.language.wording import noun_phrase, write

NORMAL_HEART = Observation(concept=Concept.CARDIOMEGALY, status=Presence.ABSENT)
_HEART = ("the heart", "heart size", "the heart size", "the cardiac silhouette", "cardiac silhouette")
_AORTA = ("the aorta", "the thoracic aorta", "aorta")
_LUNGS = ("the lungs", "lungs")
_PREDICATES = {
    Concept.CARDIOMEGALY: (_HEART, ("enlarged",)),
    Concept.HYPERINFLATION: (_LUNGS, ("hyperexpanded", "hyperinflated")),
    Concept.LOW_VOLUMES: (("lung volumes", "the lung volumes"), ("low",)),
    Concept.TORTUOUS_AORTA: (_AORTA, ("tortuous", "unfolded")),
    Concept.AORTIC_CALCIFICATION: (_AORTA, ("calcified", "atherosclerotic")),
}
"""Subjects, and what can be said of them."""
_SYNONYMS = {
    "left pleural": ("left-sided pleural",),
    "right pleural": ("right-sided pleural",),
    "hyperinflation of the lungs": ("hyperinflation",),
    "tortuosity of the aorta": ("tortuosity of the thoracic aorta", "aortic tortuosity"),
    "aortic calcification": ("aortic calcifications", "atherosclerotic changes of the aorta"),
}
_UNGRADED = {
    Concept.EMPHYSEMA: ("emphysematous changes",),
    Concept.HYPERINFLATION: ("hyperinflated lungs", "hyperexpanded lungs"),
    Concept.INTERSTITIAL_MARKINGS: ("increased interstitial markings", "prominent interstitial markings"),
}
"""Further names, for an observation that has no severity."""
_ADVERBS = {None: "", Severity.MILD: "mildly", Severity.MODERATE: "moderately", Severity.SEVERE: "severely"}
_SEEN = ("present", "seen", "noted", "identified")
_IN_THE_LUNG = (Concept.LUNG_OPACITY, Concept.ATELECTASIS, Concept.SCARRING)
_COUNTED = (
    Concept.PLEURAL_EFFUSION,
    Concept.PNEUMOTHORAX,
    Concept.MASS,
    Concept.LUNG_LESION,
    Concept.SUPPORT_DEVICES,
)
_PLURAL = re.compile(r"(?<!of the )\b\w+(?:ies|ions|ces|sses|les|mes|ges|ngs)\b")


def plain_wording(observation: Observation) -> str:
    return "The heart size is normal." if observation == NORMAL_HEART else write(observation)


def says_only(sentence: str, observations: Sequence[Observation]) -> bool:
    """Whether the sentence is plain English for one finding, or for a list of denials, and nothing more."""
    return sentence.replace(", or ", " or ") in _sentences(tuple(observations))


@lru_cache(maxsize=1024)
def _sentences(observations: tuple[Observation, ...]) -> frozenset[str]:
    first = observations[0]
    if observations == (NORMAL_HEART,):
        states = ("normal", "within normal limits", "normal in size", "not enlarged")
        ways = [f"{subject} is {state}" for subject in _HEART for state in states]
        ways = [way for way in ways if way.count("size") < 2] + ["normal heart size"]
    elif all(o == Observation.of(o.concept, Presence.ABSENT) and o != NORMAL_HEART for o in observations):
        ways = list(_denials(observations))
    elif len(observations) == 1 and first.seen and not first.change:
        ways = [*_statements(first), *_predicates(first)]
    else:
        ways = []
    worded = {" ".join(way.split()) for way in ways}
    plain = [plain_wording(first)] if len(observations) == 1 else []
    return frozenset([*plain, *(f"{way[0].upper()}{way[1:]}." for way in worded)])


def _denials(observations: Sequence[Observation]) -> Iterator[str]:
    *others, last = map(noun_phrase, observations)
    listed = f"{', '.join(others)} or {last}" if others else last
    for evidence in ("", "evidence of"):
        yield from (f"no {evidence} {listed}", f"there is no {evidence} {listed}")
    yield from (f"no {listed} {verb} {seen}" for verb in ("is", "") for seen in _SEEN[1:])


def _statements(observation: Observation) -> Iterator[str]:
    hedged = observation.status is Presence.POSSIBLE
    for name in _names(observation):
        plural = bool(_PLURAL.search(name))
        counted = observation.concept in _COUNTED or "opacity" in name
        article = "" if plural or not counted else "an" if name[0] in "aeio" else "a"
        verb = "may be" if hedged else "are" if plural else "is"
        if hedged or observation.concept is not Concept.SUPPORT_DEVICES:
            yield f"possible {name}" if hedged else name
        for start in {article, article if observation.concept in _COUNTED else ""}:
            yield f"there {verb} {start} {name}"
            yield from (f"{start} {name} {verb} {seen}" for seen in _SEEN[: 1 if hedged else None])


def _names(observation: Observation) -> Iterator[str]:
    """Its noun phrases. One in the lung can also have its place after the noun."""
    plain = noun_phrase(observation)
    yield plain
    for words, synonyms in _SYNONYMS.items():
        yield from (plain.replace(words, synonym) for synonym in synonyms if words in plain)
    yield from () if observation.severity else _UNGRADED.get(observation.concept, ())
    one_side = observation.side in (Side.LEFT, Side.RIGHT)
    if observation.concept in _IN_THE_LUNG and one_side and observation.zones in ((), (Zone.LOWER,)):
        name = noun_phrase(observation.but(side=None, zones=())).replace("lung ", "")
        places = ("in the {} lung base", "at the {} lung base") if observation.zones else ("in the {} lung",)
        yield from (f"{name} {place.format(observation.side)}" for place in places)


def _predicates(observation: Observation) -> Iterator[str]:
    """Such as "the heart is mildly enlarged"."""
    if observation.severity not in _ADVERBS or observation.age:
        return
    for subject, state in itertools.product(*_PREDICATES.get(observation.concept, ((), ()))):
        certain = ("are", "appear") if subject.endswith("s") else ("is", "appears")
        verbs = ("may be",) if observation.status is Presence.POSSIBLE else certain
        yield from (f"{subject} {verb} {_ADVERBS[observation.severity]} {state}" for verb in verbs)
