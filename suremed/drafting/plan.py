"""The plan: which observations a draft states, hedges and denies, and on whose word."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from suremed.drafting.open_findings import left_open, unnamed_parts
from suremed.language.normals import CLEAR_LUNGS, NORMALS, Normal
from suremed.language.parser import merged
from suremed.language.wording import write
from suremed.observation import CONCEPTS, Concept, Observation, Part, Presence
from suremed.result import Author, Band, DraftSentence, Estimate, OpenQuestion, PriorSentence, Reason, Support
from suremed.vocabulary import Side

_IN_THE_DRAFT = {Band.STATED: Presence.PRESENT, Band.POSSIBLE: Presence.POSSIBLE}
_COVERED_BY = {
    Concept.LUNG_LESION: Concept.MASS,
    Concept.BLUNTED_ANGLE: Concept.PLEURAL_EFFUSION,
    Concept.INTERSTITIAL_MARKINGS: Concept.EDEMA,
    Concept.VASCULAR_CONGESTION: Concept.EDEMA,
    Concept.EMPHYSEMA: Concept.HYPERINFLATION,
}
"""Two heads that answer to one sign. On the image's word alone, only the second is drafted."""
_FIELD_NAMES = {"side": "side", "zones": "zone", "severity": "severity", "detail": "kind"}


@dataclass(frozen=True)
class Line:
    """One sentence to write: an observation, or a normal statement with all that it denies."""

    observations: tuple[Observation, ...]
    plain: str
    support: Support
    confirm: tuple[str, ...] = ()

    @classmethod
    def of(cls, observation: Observation, support: Support, confirm: Sequence[str] = ()) -> "Line":
        return cls((observation,), write(observation), support, tuple(confirm))

    @classmethod
    def denying(cls, normal: Normal, support: Support, confirm: Sequence[str] = ()) -> "Line":
        absent = tuple(Observation(concept=concept, status=Presence.ABSENT) for concept in normal.denies)
        return cls(absent, normal.text, support, tuple(confirm))

    @property
    def lead(self) -> Observation:
        return self.observations[0]

    @property
    def cue(self) -> str:
        """What the decoder is given, such as "possible mild left lower atelectasis"."""
        lead = self.lead
        status = {Presence.POSSIBLE: "possible", Presence.ABSENT: "no"}.get(lead.status)
        words = (
            status,
            lead.change,
            lead.severity,
            lead.side,
            *lead.zones,
            lead.detail,
            lead.concept.lower(),
        )
        return " ".join(map(str, filter(None, words)))

    def sentence(self, text: str | None) -> DraftSentence:
        """With the decoder's words or, where it found none that are faithful, with the plain ones."""
        return DraftSentence(
            text=text or self.plain,
            finding=self.lead.concept.finding if self.lead.seen else None,
            support=self.support,
            confirm=list(self.confirm),
            observations=list(self.observations),
            author=Author.DECODER if text else Author.PLAIN,
        )


@dataclass(frozen=True)
class Plan:
    lines: tuple[Line, ...] = ()
    open: tuple[OpenQuestion, ...] = ()
    rejected: frozenset[Concept] = frozenset()
    undeniable: frozenset[Concept] = frozenset()
    """What the priors leave open or the reader has put in, whether or not it is among the lines."""
    evidence: tuple[PriorSentence, ...] = ()
    """The kept prior sentences. Pruned ones never reach a decoder."""
    warnings: tuple[str, ...] = ()

    @property
    def seen(self) -> list[Line]:
        return [line for line in self.lines if line.lead.seen]


def make_plan(
    estimates: Sequence[Estimate],
    sentences: Sequence[PriorSentence],
    with_prior: float,
    edits: Mapping[Concept, Sequence[Observation]],
) -> Plan:
    """`edits` are the reader's observations. `with_prior` is the probability at which evidence counts."""
    kept = tuple(sentence for sentence in sentences if sentence.kept)
    by_concept = {estimate.concept: estimate for estimate in estimates}
    lines: list[Line] = []
    warnings: list[str] = []
    for concept in CONCEPTS:
        if concept in edits:
            lines += [Line.of(o, Support.READER) for o in edits[concept] if o.seen or o.change]
        else:
            lines += _lines(concept, by_concept, kept, with_prior, warnings)
    lines = [line for line in lines if not _is_covered(line, lines)]
    seen = {line.lead.concept for line in lines if line.lead.seen}
    rejected = frozenset(edits) - seen
    ruled_out = {estimate.concept for estimate in estimates if estimate.band is Band.DENIED}
    settled = seen | rejected
    unresolved = left_open(sentences, ruled_out)
    undeniable = ({question.concept for question in unresolved if question.concept} | set(edits)) - rejected
    from_priors = [question for question in unresolved if question.concept not in settled]
    # Evidence that did not bring its finding in, and what the image shows under another name.
    doubted = {o.concept for sentence in kept for o in sentence.observations if o.seen}
    doubted |= {e.concept for e in estimates if e.band in (Band.OPEN, *_IN_THE_DRAFT)} - rejected
    standing = seen | {question.concept for question in from_priors if question.concept}
    hidden = {line.lead.concept for line in lines} | {c for c, cover in _COVERED_BY.items() if cover in seen}
    from_image = [OpenQuestion(concept=c) for c in CONCEPTS if c in doubted - standing - rejected - hidden]
    lines += _normal_lines(standing, doubted - rejected, unnamed_parts(sentences), ruled_out, rejected, lines)
    lines.sort(key=lambda line: (list(Part).index(line.lead.concept.part), _rank_in_part(line)))
    return Plan(
        tuple(lines), (*from_priors, *from_image), rejected, frozenset(undeniable), kept, tuple(warnings)
    )


def normal_statements(
    standing: Collection[Concept], doubted: Collection[Concept] = (), unknown: Collection[Part] = ()
) -> list[Normal]:
    allowed = [normal for normal in NORMALS if normal.allowed(standing, doubted, unknown)]
    if CLEAR_LUNGS in allowed:
        return [n for n in allowed if n is CLEAR_LUNGS or n.denies[0].part is not Part.LUNGS]
    return allowed


def _lines(
    concept: Concept,
    estimates: Mapping[Concept, Estimate],
    kept: Sequence[PriorSentence],
    with_prior: float,
    warnings: list[str],
) -> list[Line]:
    """What the image and the kept evidence say of one concept."""
    own = estimates.get(concept)
    status = _IN_THE_DRAFT.get(own.band) if own and own.band else None
    image = own.observation(status) if own and status else None
    evidence = [s for s in kept if concept.finding in s.findings and _stated_in(s, concept)]
    judge = own or (estimates.get(Concept(concept.finding)) if concept.finding else None)
    unconditional = any(sentence.reason in (Reason.UNFILTERED, Reason.READER) for sentence in evidence)
    likely = judge is not None and judge.assessed and judge.probability >= with_prior
    if not evidence or not (image or unconditional or likely):
        return [Line.of(image, Support.IMAGE)] if image else []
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


def _carried(prior: Observation, image: Observation | None, unconditional: bool, warnings: list[str]) -> Line:
    """A prior's observation, with what the image adds to it. Its size and course go."""
    status = Presence.PRESENT if image or unconditional else Presence.POSSIBLE
    prior = prior.but(
        status=status, change=None, detail=None if isinstance(prior.detail, float) else prior.detail
    )
    seen = {name: getattr(image, name) for name in _FIELD_NAMES} if image else {}
    added = {name: value for name, value in seen.items() if value and not getattr(prior, name)}
    if image and image.detail and not prior.detail:
        added["detail"] = image.detail
    if image and {image.side, prior.side} == {Side.LEFT, Side.RIGHT}:
        warnings.append(
            f"{prior.concept}: the prior says {prior.side} but the image suggests {image.side}, "
            "so the draft names no side."
        )
        return Line.of(image.but(side=None), Support.IMAGE)
    confirm = [
        f"{word}, from the prior"
        for name, word in _FIELD_NAMES.items()
        if getattr(prior, name) and getattr(prior, name) != seen.get(name)
    ]
    return Line.of(prior.but(**added), Support.IMAGE if image else Support.PRIOR, confirm)


def _is_covered(line: Line, lines: Sequence[Line]) -> bool:
    cover = _COVERED_BY.get(line.lead.concept)
    own_word = line.support is Support.IMAGE and not line.confirm
    return own_word and any(other.lead.concept is cover and other.lead.seen for other in lines)


def _normal_lines(
    standing: Collection[Concept],
    doubted: Collection[Concept],
    unknown: Collection[Part],
    ruled_out: Collection[Concept],
    rejected: Collection[Concept],
    lines: Sequence[Line],
) -> Iterator[Line]:
    resolved = {line.lead.concept for line in lines}
    for normal in normal_statements(standing, doubted, unknown):
        lead = normal.denies[0]
        if lead not in resolved:
            backed = (
                Support.IMAGE if any(concept in ruled_out for concept in normal.denies) else Support.NEITHER
            )
            unbacked = [str(c) for c in normal.denies if c not in ruled_out and c not in rejected]
            yield Line.denying(normal, Support.READER if lead in rejected else backed, unbacked)


def _rank_in_part(line: Line) -> tuple[bool, int]:
    """The heart's size leads its part. Elsewhere the stated come first, then the hedged and the denied."""
    return line.lead.concept is not Concept.CARDIOMEGALY, list(Presence).index(line.lead.status)
