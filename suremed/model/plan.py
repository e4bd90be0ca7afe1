"""The plan: which findings a draft states, on which side and on whose word."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from suremed.model.manifest import Thresholds
from suremed.reports.statements import side_of
from suremed.result import DraftSentence, FindingEstimate, PriorSentence, Reason, Support
from suremed.vocabulary import Finding, Side


@dataclass(frozen=True)
class Cue:
    """One finding to write a sentence for."""

    finding: Finding
    side: Side | None = None
    support: Support = Support.IMAGE
    wording: str = ""
    """The kept prior sentence whose places and sizes it may repeat."""

    def __str__(self) -> str:
        return " ".join(filter(None, [self.side, self.finding.lower()]))


@dataclass(frozen=True)
class Plan:
    cues: tuple[Cue, ...] = ()
    suspected: frozenset[Finding] = frozenset()
    """Not stated, but too likely to deny."""
    rejected: frozenset[Finding] = frozenset()
    evidence: tuple[PriorSentence, ...] = ()
    """The kept prior sentences. Pruned ones never come this far."""
    warnings: tuple[str, ...] = ()

    @property
    def undeniable(self) -> frozenset[Finding]:
        findings = self.suspected | {cue.finding for cue in self.cues}
        if Finding.LUNG_OPACITY in findings:  # which may well be either
            return findings | ({Finding.CONSOLIDATION, Finding.PNEUMONIA} - self.rejected)
        return findings


def make_plan(
    estimates: Sequence[FindingEstimate],
    sentences: Sequence[PriorSentence],
    thresholds: Thresholds,
    decisions: Mapping[Finding, bool],
) -> Plan:
    """`decisions` are the findings that the reader accepted or rejected."""
    kept = tuple(sentence for sentence in sentences if sentence.kept)
    cues, suspected, warnings = [], set(), []
    for estimate in estimates:
        finding = estimate.finding
        if decisions.get(finding) is False:
            continue
        evidence = [sentence for sentence in kept if finding in sentence.findings]
        support = _support(estimate, evidence, thresholds, accepted=finding in decisions)
        if support is Support.NEITHER:
            if evidence or estimate.probability >= thresholds.image:
                suspected.add(finding)
            continue
        side, wording = prior_wording(finding, evidence)
        if side and estimate.side and side is not estimate.side:
            warnings.append(
                f"{finding}: the prior says {side} but the image suggests {estimate.side}, "
                "so the draft names no side."
            )
            cues.append(Cue(finding, None, support))
        else:
            cues.append(Cue(finding, side or estimate.side, support, wording))
    rejected = frozenset(finding for finding, accepted in decisions.items() if not accepted)
    return Plan(tuple(cues), frozenset(suspected), rejected, kept, tuple(warnings))


def departures(plan: Plan, sentences: Sequence[DraftSentence]) -> list[str]:
    """Warnings of planned findings that the draft leaves out or, decoding freely, puts on another side."""
    warnings = []
    for cue in plan.cues:
        sides = {side for sentence in sentences if (side := side_of(sentence.text, cue.finding))}
        both = cue.side is Side.BILATERAL and sides >= {Side.LEFT, Side.RIGHT}
        if cue.side and not both and (others := sides - {cue.side}):
            warnings.append(f"{cue.finding}: the draft says {min(others)}, but the evidence says {cue.side}.")
        elif all(sentence.finding is not cue.finding for sentence in sentences):
            warnings.append(f"{cue.finding} is indicated, but the draft does not state it.")
    return warnings


def prior_wording(finding: Finding, evidence: Sequence[PriorSentence]) -> tuple[Side | None, str]:
    """The side and sentence of the latest prior that states the finding; neither if it names two sides."""
    latest = [s.text for s in evidence if s.prior == evidence[0].prior]
    sides = {side: text for text in reversed(latest) if (side := side_of(text, finding))}
    if len(sides) == 1:
        return sides.popitem()
    return None, latest[0] if latest and not sides else ""


def _support(
    estimate: FindingEstimate, evidence: Sequence[PriorSentence], thresholds: Thresholds, accepted: bool
) -> Support:
    if estimate.assessed and estimate.probability >= thresholds.image:
        return Support.IMAGE
    if accepted:
        return Support.READER
    unconditional = any(sentence.reason in (Reason.UNFILTERED, Reason.READER) for sentence in evidence)
    if unconditional or (evidence and estimate.assessed and estimate.probability >= thresholds.with_prior):
        return Support.PRIOR
    return Support.NEITHER
