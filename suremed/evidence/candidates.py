"""From prior reports to the sentences that the filter judges."""

from collections.abc import Callable, Collection, Sequence

from suremed.domain.case import Prior
from suremed.domain.observation import joint_side
from suremed.domain.result import PriorSentence
from suremed.domain.vocabulary import FINDINGS, Finding, Side, Status
from suremed.evidence.filter import mark_vanished
from suremed.language.reading import observations
from suremed.reports.labeller import Labeller, label_report


def split_priors(priors: Sequence[Prior], labeller: Labeller) -> list[PriorSentence]:
    """Every sentence of the priors' Findings and Impression, labelled. `priors` are latest first."""
    return mark_vanished(
        [
            PriorSentence(
                prior=index,
                text=sentence.text,
                start=sentence.start,
                end=sentence.end,
                findings=[finding for finding in FINDINGS if sentence.labels.get(finding) is Status.POSITIVE],
                observations=observations(sentence.text),
            )
            for index, prior in enumerate(priors)
            for sentence in label_report(prior.text, labeller).sentences
        ]
    )


def side_in(sentence: PriorSentence, finding: Finding) -> Side | None:
    return joint_side(o.side for o in sentence.observations if o.seen and o.concept.finding is finding)


def score_candidates(
    sentences: Sequence[PriorSentence],
    similarities: Callable[[list[PriorSentence]], list[float]],
    verifiable: Collection[Finding],
) -> list[PriorSentence]:
    """Score each finding of each sentence against the images. A sentence has the lowest of its scores."""
    scores = iter(similarities(pairs) if (pairs := by_finding(sentences)) else ())
    scored = []
    for sentence in sentences:
        each = {finding: next(scores) for finding in sentence.findings}
        judged = {finding: score for finding, score in each.items() if finding in verifiable}
        fields = {
            "scores": {finding: judged.get(finding) for finding in each},
            "similarity": min((judged or each).values(), default=None),
            "verifiable": bool(judged or not each),
        }
        scored.append(sentence.model_copy(update=fields))
    return scored


def by_finding(sentences: Sequence[PriorSentence]) -> list[PriorSentence]:
    """A copy of each sentence for each of its findings, with that finding alone."""
    return [s.model_copy(update={"findings": [finding]}) for s in sentences for finding in s.findings]
