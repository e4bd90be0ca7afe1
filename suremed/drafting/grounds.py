"""What the image, the kept prior sentences and the reader give a draft grounds to state or deny."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from suremed.domain.observation import CONCEPTS, Concept, Observation, Presence, joint_side
from suremed.domain.result import Band, Estimate, OpenQuestion, PriorSentence, Reason, Support
from suremed.domain.vocabulary import Side
from suremed.drafting.open_findings import left_open, unnamed_parts

DRAFTED_AS = {Band.STATED: Presence.PRESENT, Band.POSSIBLE: Presence.POSSIBLE}
COVERED_BY = {
    Concept.LUNG_LESION: Concept.MASS,
    Concept.BLUNTED_ANGLE: Concept.PLEURAL_EFFUSION,
    Concept.INTERSTITIAL_MARKINGS: Concept.EDEMA,
    Concept.VASCULAR_CONGESTION: Concept.EDEMA,
    Concept.EMPHYSEMA: Concept.HYPERINFLATION,
}
"""Two concepts that show as one sign. Where the image suggests both, only the second is drafted."""
DENIABLE = {
    Concept.CARDIOMEGALY: (),
    Concept.EDEMA: (Concept.VASCULAR_CONGESTION,),
    Concept.PLEURAL_EFFUSION: (Concept.BLUNTED_ANGLE,),
    Concept.PNEUMOTHORAX: (),
}
"""The concepts that our own drafts deny, each with those that its denial would seem to deny too.

An opacity is not among them: to deny one is to deny a nodule, which the image model may not assess.
"""
_FIELD_NAMES = {"side": "side", "zones": "zone", "severity": "severity", "detail": "kind"}


class Backed(NamedTuple):
    """An observation that a draft has grounds for."""

    observation: Observation
    support: Support
    confirm: tuple[str, ...] = ()
    """The fields that only a prior gives."""


@dataclass(frozen=True)
class Grounds:
    estimates: Mapping[Concept, Estimate] = field(default_factory=dict)
    backed: tuple[Backed, ...] = ()
    """All that our own draft states, hedges and denies."""
    open: tuple[OpenQuestion, ...] = ()
    rejected: frozenset[Concept] = frozenset()
    """What the reader says is absent."""
    evidence: tuple[PriorSentence, ...] = ()
    """The kept prior sentences."""
    has_priors: bool = False
    warnings: tuple[str, ...] = ()

    @property
    def seen(self) -> list[Backed]:
        return [each for each in self.backed if each.observation.seen]


def find_grounds(
    estimates: Sequence[Estimate],
    sentences: Sequence[PriorSentence],
    with_prior: float,
    edits: Mapping[Concept, Sequence[Observation]],
) -> Grounds:
    """`edits` are the reader's observations. `with_prior` is the probability at which evidence counts."""
    kept = tuple(sentence for sentence in sentences if sentence.kept)
    by_concept = {estimate.concept: estimate for estimate in estimates}
    backed: list[Backed] = []
    warnings: list[str] = []
    for concept in CONCEPTS:
        if concept in edits:
            backed += [Backed(o, Support.READER) for o in edits[concept] if o.seen or o.change]
        else:
            backed += _backed(concept, by_concept, kept, with_prior, warnings)
    backed = [each for each in backed if not _is_covered(each, backed)]
    written = {each.observation.concept for each in backed}
    seen = {each.observation.concept for each in backed if each.observation.seen}
    rejected = frozenset(edits) - seen
    ruled_out = {estimate.concept for estimate in estimates if estimate.band is Band.DENIED}

    from_priors = [q for q in left_open(sentences, ruled_out) if q.concept not in seen | rejected]
    standing = seen | {question.concept for question in from_priors if question.concept}
    doubted = {o.concept for sentence in kept for o in sentence.observations if o.seen}
    doubted |= {e.concept for e in estimates if e.band is Band.OPEN and e.concept.finding == e.concept}
    doubted -= {concept for concept, cover in COVERED_BY.items() if cover in seen}
    from_image = [OpenQuestion(concept=c) for c in CONCEPTS if c in doubted - standing - rejected - written]

    unexplained = unnamed_parts(sentences)
    deniable = {c for c in ruled_out - doubted if c.part not in unexplained} | rejected
    backed += _denials(deniable - written, standing, rejected)
    return Grounds(
        by_concept,
        tuple(backed),
        (*from_priors, *from_image),
        rejected,
        kept,
        bool(sentences),
        tuple(warnings),
    )


def merged(observations: Iterable[Observation]) -> Observation:
    """One observation for several of one concept. Left and right make bilateral; other differences cancel."""
    first, *_ = each = list(observations)
    values = {
        name: {getattr(o, name) for o in each} - {None} for name in ("severity", "change", "detail", "age")
    }
    return first.but(
        side=joint_side(o.side for o in each),
        zones=[zone for o in each for zone in o.zones],
        **{name: found.pop() if len(found) == 1 else None for name, found in values.items()},
    )


def _denials(
    deniable: Collection[Concept], standing: Collection[Concept], rejected: Collection[Concept]
) -> list[Backed]:
    return [
        Backed(
            Observation.of(concept, Presence.ABSENT), Support.READER if concept in rejected else Support.IMAGE
        )
        for concept, related in DENIABLE.items()
        if concept in deniable and not any(other in standing for other in (concept, *related))
    ]


def _backed(
    concept: Concept,
    estimates: Mapping[Concept, Estimate],
    kept: Sequence[PriorSentence],
    with_prior: float,
    warnings: list[str],
) -> list[Backed]:
    """What the image and the kept evidence say of one concept."""
    own = estimates.get(concept)
    status = DRAFTED_AS.get(own.band) if own and own.band else None
    image = own.observation(status) if own and status else None
    evidence = [s for s in kept if concept.finding in s.findings and _stated_in(s, concept)]
    judge = own or (estimates.get(Concept(concept.finding)) if concept.finding else None)
    unconditional = any(sentence.reason in (Reason.UNFILTERED, Reason.READER) for sentence in evidence)
    likely = judge is not None and judge.assessed and judge.probability >= with_prior
    if not evidence or not (image or unconditional or likely):
        return [Backed(image, Support.IMAGE)] if image else []
    earlier = [o for s in evidence if s.prior == evidence[0].prior for o in _stated_in(s, concept)]
    if concept is Concept.SUPPORT_DEVICES:
        # The model cannot tell which of several devices is still there.
        devices = list(
            {o.detail: merged(d for d in earlier if d.detail == o.detail) for o in earlier}.values()
        )
        devices = [device for device in devices if device.detail] or devices
        if len(devices) > 1:
            return [_carried(device, None, unconditional, warnings) for device in devices]
        earlier = devices
    return [_carried(merged(earlier), image, unconditional, warnings)]


def _stated_in(sentence: PriorSentence, concept: Concept) -> list[Observation]:
    """Where a labeller found a finding that the parser did not, it has no fields."""
    same_label = [o for o in sentence.observations if o.seen and o.concept.finding is concept.finding]
    if not same_label and concept.finding == concept:
        return [Observation(concept=concept)]
    return [observation for observation in same_label if observation.concept is concept]


def _carried(
    prior: Observation, image: Observation | None, unconditional: bool, warnings: list[str]
) -> Backed:
    """A prior's observation, with what the image adds to it, and without its size and its change."""
    status = Presence.PRESENT if image or unconditional else Presence.POSSIBLE
    prior = prior.but(
        status=status, change=None, detail=None if isinstance(prior.detail, float) else prior.detail
    )
    seen = {name: getattr(image, name) for name in _FIELD_NAMES} if image else {}
    added = {name: value for name, value in seen.items() if value and not getattr(prior, name)}
    if image and {image.side, prior.side} == {Side.LEFT, Side.RIGHT}:
        warnings.append(f"{prior.concept}: the prior says {prior.side} but the image suggests {image.side}.")
        return Backed(image.but(side=None), Support.IMAGE)
    confirm = tuple(
        f"{word}, from the prior"
        for name, word in _FIELD_NAMES.items()
        if getattr(prior, name) and getattr(prior, name) != seen.get(name)
    )
    return Backed(prior.but(**added), Support.IMAGE if image else Support.PRIOR, confirm)


def _is_covered(one: Backed, backed: Sequence[Backed]) -> bool:
    cover = COVERED_BY.get(one.observation.concept)
    on_the_image_alone = one.support is Support.IMAGE and not one.confirm
    return on_the_image_alone and any(o.concept is cover and o.seen for o, *_ in backed)
