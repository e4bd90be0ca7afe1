"""Two bundles' drafts beside the reports that were signed."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from suremed.case import Choices
from suremed.language.edits import relative_edit_distance
from suremed.language.labeller import Labeller, label_report
from suremed.metrics import clinical
from suremed.metrics.bootstrap import Bootstrap, Statistic
from suremed.pipeline import Pipeline
from suremed.training.learning.reviews import Review
from suremed.vocabulary import FINDINGS, Finding

EDITS, F1 = "Edit distance (share of words)", "Clinical F1 (micro-13)"


@dataclass(frozen=True)
class DraftPair:
    """One held-out study."""

    patient: str
    signed: str
    labels: dict[Finding, bool]
    drafts: tuple[str, str]
    """The current bundle's, then the new one's."""


@dataclass(frozen=True)
class Comparison:
    studies: int
    figures: dict[str, tuple[Statistic, Statistic]]

    @property
    def verdict(self) -> str:
        edits, f1 = (new - current for current, new in (self.figures[EDITS], self.figures[F1]))
        if edits.value < 0 and not f1.value < 0:
            sure = "" if edits.interval[1] < 0 else ", though that may be chance"
            return f"The new bundle needs fewer edits with no loss of F1{sure}."
        return "The new bundle needs no fewer edits than the current one, or loses F1."

    def table(self) -> str:
        rows = [
            f"| On {self.studies} held-out studies (95% intervals) | Current | New | Change |",
            "|---|---|---|---|",
        ]
        rows += [
            f"| {name} | {_cell(current)} | {_cell(new)} | {_cell(new - current)} |"
            for name, (current, new) in self.figures.items()
        ]
        return "\n".join([*rows, "", self.verdict])


def draft_both(
    reviews: Iterable[Review], current: Pipeline, new: Pipeline, labeller: Labeller
) -> list[DraftPair]:
    """Each drafts with the reader's view labels, but without the decisions that give the answer away."""
    outcomes = []
    for review in reviews:
        before, after = (
            p.draft(review.case, Choices(views=review.choices.views)).draft or "" for p in (current, new)
        )
        outcomes.append(DraftPair(review.patient, review.findings, review.labels(labeller), (before, after)))
    return outcomes


def compare(outcomes: Sequence[DraftPair], labeller: Labeller) -> Comparison:
    bootstrap = Bootstrap([outcome.patient for outcome in outcomes])
    truth = clinical.label_matrix(outcome.labels for outcome in outcomes)

    def edits(which: int) -> Statistic:
        distances = [relative_edit_distance(outcome.drafts[which], outcome.signed) for outcome in outcomes]
        return bootstrap.ratio(distances, [1] * len(outcomes))

    def f1(which: int) -> Statistic:
        stated = (label_report(outcome.drafts[which], labeller).present for outcome in outcomes)
        matrix = clinical.label_matrix(
            {finding: finding in present for finding in FINDINGS} for present in stated
        )
        return clinical.micro(truth, matrix, bootstrap)["F1"]

    return Comparison(len(outcomes), {EDITS: (edits(0), edits(1)), F1: (f1(0), f1(1))})


def _cell(figure: Statistic) -> str:
    if math.isnan(figure.value):  # no finding was signed or drafted
        return "undefined"
    return "{:.3f} ({:.3f} to {:.3f})".format(figure.value, *figure.interval)
