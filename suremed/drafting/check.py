"""The check: a verdict on each thing that a draft says, whichever drafter wrote it."""

from suremed.domain.observation import Concept, Observation, Presence
from suremed.domain.result import Author, Band, Claim, DraftSentence, Estimate, Support, Verdict
from suremed.domain.vocabulary import Side
from suremed.drafting.grounds import COVERED_BY, Backed, Grounds
from suremed.language.mention import Mention
from suremed.language.reading import compares, observations, read
from suremed.language.sentences import split_sentences

_UNKNOWN = Claim(
    observation=None, verdict=Verdict.CANNOT_VERIFY, reason="the image model does not assess this"
)
_KINDS_OF = {
    Concept.CONSOLIDATION: Concept.LUNG_OPACITY,
    Concept.PNEUMONIA: Concept.LUNG_OPACITY,
    Concept.VASCULAR_CONGESTION: Concept.EDEMA,
}
"""The image model learns the first as a kind of the second, so to rule out the second rules out both."""


def check_text(text: str, grounds: Grounds) -> list[DraftSentence]:
    """Another model's text, sentence by sentence and unchanged."""
    return [check_sentence(sentence.text, grounds, Author.OTHER) for sentence in split_sentences(text)]


def check_sentence(text: str, grounds: Grounds, author: Author) -> DraftSentence:
    said = observations(text)
    claims = list(dict.fromkeys(claim for mention in read(text) for claim in _claims(mention, grounds)))
    if compares(text) and not grounds.has_priors:
        reason = "it compares, but there is no prior"
        claims.append(Claim(observation=None, verdict=Verdict.CONTRADICTED, reason=reason))
    backing = [each for o in said if (each := _backing(o, grounds))]
    return DraftSentence(
        text=text,
        finding=next((o.concept.finding for o in said if o.seen and o.concept.finding), None),
        support=backing[0].support if backing else Support.NEITHER,
        confirm=[] if author is Author.OTHER else [note for each in backing for note in each.confirm],
        observations=said,
        author=author,
        claims=claims,
    )


def _claims(mention: Mention, grounds: Grounds) -> list[Claim]:
    """A denial has its own verdict, and one more for each doubt about something else that it denies."""
    if mention.advice:
        return []
    if mention.seen:
        return [_stated(mention.observation, grounds) if mention.observation else _UNKNOWN]
    limited = bool(mention.limited or mention.side or mention.zones or mention.severity)
    others = sorted(mention.denies - {mention.concept}) if not mention.limited else []
    implied = [_denied(Observation.of(concept, Presence.ABSENT), limited, grounds) for concept in others]
    own = _denied(mention.observation, limited, grounds) if mention.observation else _UNKNOWN
    return [own, *(claim for claim in implied if claim.verdict in (Verdict.DOUBTFUL, Verdict.CONTRADICTED))]


def _stated(said: Observation, grounds: Grounds) -> Claim:
    """The verdict on a finding that is stated or hedged."""
    backing, estimate = _backing(said, grounds), grounds.estimates.get(said.concept)
    general = grounds.estimates.get(_KINDS_OF.get(said.concept, said.concept))
    if said.concept in grounds.rejected:
        verdict, reason = Verdict.CONTRADICTED, "the reader rejected it"
    elif backing and backing.support is Support.READER:
        verdict, reason = Verdict.SUPPORTED, "the reader stated it"
    elif other_side := _other_side(said, grounds):
        verdict, reason = Verdict.DOUBTFUL, other_side
    elif backing and backing.support is Support.PRIOR:
        verdict, reason = Verdict.SUPPORTED, "a kept prior sentence states it"
    elif backing:
        stated = backing.observation.status is Presence.PRESENT
        verdict = Verdict.SUPPORTED if stated else Verdict.DOUBTFUL
        reason = _odds(grounds.estimates[backing.observation.concept], said)
    elif estimate and estimate.assessed:
        verdict = Verdict.CONTRADICTED if estimate.band is Band.DENIED else Verdict.DOUBTFUL
        reason = _odds(estimate, said)
    elif general and general.band is Band.DENIED:
        verdict, reason = Verdict.CONTRADICTED, _odds(general, said)
    else:
        verdict, reason = _UNKNOWN.verdict, _UNKNOWN.reason
    return Claim(observation=said, verdict=verdict, reason=reason)


def _denied(said: Observation, limited: bool, grounds: Grounds) -> Claim:
    """The verdict on a denial. A `limited` one, such as "no large effusion", is at worst doubtful."""
    present = next((each for each in grounds.seen if each.observation.concept is said.concept), None)
    prior = next((q.prior for q in grounds.open if q.concept is said.concept and q.prior), None)
    estimate = grounds.estimates.get(said.concept)
    if said.concept in grounds.rejected:
        verdict, reason = Verdict.SUPPORTED, "the reader rejected it"
    elif present:
        flatly = present.observation.status is Presence.PRESENT and not limited
        verdict = Verdict.CONTRADICTED if flatly else Verdict.DOUBTFUL
        reason = _stated(present.observation, grounds).reason
    elif prior:
        verdict, reason = Verdict.DOUBTFUL, f"a prior leaves it open: {prior}"
    elif estimate and estimate.band in (Band.DENIED, Band.OPEN):
        verdict = Verdict.SUPPORTED if estimate.band is Band.DENIED else Verdict.DOUBTFUL
        reason = _odds(estimate, said)
    else:
        verdict, reason = Verdict.CANNOT_VERIFY, "the image model cannot rule it out"
    return Claim(observation=said, verdict=verdict, reason=reason)


def _backing(said: Observation, grounds: Grounds) -> Backed | None:
    """The grounds for an observation: those for its own concept and kind before any for the same sign."""
    names = (said.concept, COVERED_BY.get(said.concept)) if said.seen else (said.concept,)
    fitting = [
        b for b in grounds.backed if b.observation.concept in names and b.observation.seen == said.seen
    ]
    return min(
        fitting,
        key=lambda b: (b.observation.concept is not said.concept, b.observation.detail != said.detail),
        default=None,
    )


def _other_side(said: Observation, grounds: Grounds) -> str | None:
    """Say so where the image or the kept prior sentences put the finding only on the opposite side."""
    opposite = {Side.LEFT: Side.RIGHT, Side.RIGHT: Side.LEFT}.get(said.side or Side.BILATERAL)
    estimate = grounds.estimates.get(said.concept)
    earlier = {
        o.side for s in grounds.evidence for o in s.observations if o.seen and o.concept is said.concept
    }
    if opposite and estimate and estimate.side is opposite:
        return f"the image suggests the {opposite} side"
    return f"the prior has it on the {opposite}" if opposite and earlier - {None} == {opposite} else None


def _odds(estimate: Estimate, said: Observation) -> str:
    name = "it" if estimate.concept is said.concept else estimate.concept.lower()
    chance = f"{estimate.probability:.0%}" if estimate.probability >= 0.01 else "under 1%"
    return f"the image model gives {name} {chance}"
