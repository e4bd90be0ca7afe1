"""The two priors side by side: a row for each finding, with the sentences of each prior that speak of it."""

from collections.abc import Sequence
from typing import NamedTuple

from suremed.domain.result import PriorSentence, Reason
from suremed.domain.vocabulary import FINDINGS, Finding


class Cell(NamedTuple):
    number: int
    """Among the sentences of both priors."""
    sentence: PriorSentence
    verdict: Reason | None
    """On the row's finding. None where the sentence denies or only hedges it."""
    score: float | None


class Row(NamedTuple):
    finding: Finding
    vanished: bool
    priors: list[list[Cell]]
    """The latest first."""


def align(sentences: Sequence[PriorSentence], priors: int) -> list[Row]:
    """The findings that the filter can score come first, and among them the vanished."""

    def cells(finding: Finding, prior: int) -> list[Cell]:
        return [
            _cell(index, sentence, finding)
            for index, sentence in enumerate(sentences)
            if sentence.prior == prior
            and finding in (*sentence.findings, *(each.concept.finding for each in sentence.observations))
        ]

    rows = [
        Row(
            finding, any(finding in s.vanished for s in sentences), [cells(finding, n) for n in range(priors)]
        )
        for finding in FINDINGS
        if any(finding in sentence.findings for sentence in sentences)
    ]
    return sorted(rows, key=lambda row: (not scores_in([row]), not row.vanished))


def scores_in(rows: Sequence[Row]) -> list[float]:
    return [cell.score for row in rows for cells in row.priors for cell in cells if cell.score is not None]


def _cell(index: int, sentence: PriorSentence, finding: Finding) -> Cell:
    if finding not in sentence.findings:
        return Cell(index, sentence, None, None)
    return Cell(index, sentence, sentence.verdicts.get(finding, sentence.reason), score_of(sentence, finding))


def score_of(sentence: PriorSentence, finding: Finding) -> float | None:
    """A result of an earlier release has one score for the whole sentence."""
    return sentence.scores.get(finding, sentence.similarity if sentence.verifiable else None)
