"""The check: a verdict on each thing that a draft says, whichever drafter wrote it."""

from suremed.drafting.grounds import COVERED_BY, Backed, Grounds
from suremed.language.parser import parse
from suremed.language.sentences import split_sentences
from suremed.language.statements import compares, contradicts, unnamed_abnormalities
from suremed.observation import Concept, Observation, Presence
from suremed.result import Author, Band, Claim, DraftSentence, Estimate, Support, Verdict
from suremed.vocabulary import FINDINGS, Side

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
    observations = observations_in(text)
    claims = [(_stated if o.seen else _denied)(o, grounds) for o in observations]
    if unnamed_abnormalities(text):
        claims.append(Claim(observation=None, verdict=Verdict.CANNOT_VERIFY, reason="not assessed"))
    if compares(text) and not grounds.has_priors:
        reason = "it compares, but there is no prior"
        claims.append(Claim(observation=None, verdict=Verdict.CONTRADICTED, reason=reason))
    backing = [each for o in observations if (each := _backing(o, grounds))]
    return DraftSentence(
        text=text,
        finding=next((o.concept.finding for o in observations if o.seen and o.concept.finding), None),
        support=backing[0].support if backing else Support.NEITHER,
        confirm=[] if author is Author.OTHER else [note for each in backing for note in each.confirm],
        observations=observations,
        author=author,
        claims=claims,
    )


def observations_in(sentence: str) -> list[Observation]:
    """What the sentence names, and then what it denies by a blanket such as "the lungs are clear"."""
    named = list(parse(sentence))
    blanket = [Concept(finding) for finding in FINDINGS if contradicts(sentence, finding)]
    covered = {observation.concept.finding for observation in named}
    return named + [Observation.of(concept, Presence.ABSENT) for concept in blanket if concept not in covered]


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
        verdict, reason = Verdict.CANNOT_VERIFY, "not assessed"
    return Claim(observation=said, verdict=verdict, reason=reason)


def _denied(said: Observation, grounds: Grounds) -> Claim:
    """The verdict on a denial. One such as "no large effusion" or "none on the left" is at worst doubtful."""
    present = next((each for each in grounds.seen if each.observation.concept is said.concept), None)
    prior = next((q.prior for q in grounds.open if q.concept is said.concept and q.prior), None)
    estimate = grounds.estimates.get(said.concept)
    if said.concept in grounds.rejected:
        verdict, reason = Verdict.SUPPORTED, "the reader rejected it"
    elif present:
        flatly = present.observation.status is Presence.PRESENT and not (said.side or said.severity)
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
