"""Read observations from a sentence or a report."""

from collections.abc import Iterable
from functools import lru_cache

from suremed.language import qualifiers
from suremed.language.labeller import label_report
from suremed.language.rules import Mention, mentions
from suremed.observation import Bone, Concept, Device, Observation, Presence, Severity, joint_side
from suremed.vocabulary import Status

_PRESENCE = {
    Status.POSITIVE: Presence.PRESENT,
    Status.UNCERTAIN: Presence.POSSIBLE,
    Status.NEGATIVE: Presence.ABSENT,
}


@lru_cache(maxsize=8192)
def parse(sentence: str) -> tuple[Observation, ...]:
    """What the sentence affirms, doubts or denies by name. "The lungs are clear" names nothing."""
    return tuple(dict.fromkeys(map(_observation, mentions(sentence))))


def parse_report(text: str) -> list[Observation]:
    """Of its Findings and Impression, or of the whole text where there are no headings."""
    return list(dict.fromkeys(o for sentence in label_report(text).sentences for o in parse(sentence.text)))


def merged(observations: Iterable[Observation]) -> Observation:
    """One observation for several of one concept that are all present or possible.

    Left and right make bilateral. A severity, change or detail stays only if they do not differ in it.
    """
    first, *_ = each = list(observations)

    def agreed(name: str) -> object:
        values = {getattr(observation, name) for observation in each} - {None}
        return values.pop() if len(values) == 1 else None

    return first.but(
        status=min((o.status for o in each), key=list(Presence).index),
        side=joint_side(o.side for o in each),
        zones=[zone for o in each for zone in o.zones],
        **{name: agreed(name) for name in ("severity", "change", "detail")},
    )


def _observation(mention: Mention) -> Observation:
    place = mention.clause, *mention.phrase
    status = _PRESENCE[mention.status]
    return Observation.of(
        mention.concept,
        status,
        side=mention.side,
        zones=qualifiers.zones_at(*place),
        severity=_severity(mention),
        change=qualifiers.change_at(*place, present=status is not Presence.ABSENT),
        detail=_detail(mention),
    )


def _severity(mention: Mention) -> Severity | None:
    """In "the heart is large", the word that names the finding gives no grade."""
    heart = mention.concept is Concept.CARDIOMEGALY
    clause = mention.clause.replace(" large", " ~~~~~") if heart else mention.clause
    return qualifiers.severity_at(clause, *mention.phrase)


def _detail(mention: Mention) -> Device | Bone | float | None:
    place = mention.clause, *mention.phrase
    if mention.concept is Concept.SUPPORT_DEVICES:
        return qualifiers.device_at(*place)
    return qualifiers.bone_at(*place) if mention.concept is Concept.FRACTURE else qualifiers.size_at(*place)
