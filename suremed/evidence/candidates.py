"""From prior reports to the sentences that the filter judges."""

from collections.abc import Callable, Collection, Sequence

from suremed.case import Prior
from suremed.evidence.filter import mark_vanished
from suremed.language.labeller import Labeller, label_report
from suremed.language.parser import parse
from suremed.observation import joint_side
from suremed.result import PriorSentence
from suremed.vocabulary import FINDINGS, Finding, Side, Status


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
                observations=list(parse(sentence.text)),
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
    """Give each sentence with a positive finding its similarity to the images."""
    candidates = [sentence for sentence in sentences if sentence.findings]
    scores = iter(similarities(candidates) if candidates else ())
    return [
        s.model_copy(
            update={"similarity": next(scores), "verifiable": any(f in verifiable for f in s.findings)}
        )
        if s.findings
        else s
        for s in sentences
    ]
