"""Signed reports as training data, split by patient."""

import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import torch
from torch import Tensor

from suremed.case import Case, Choices
from suremed.datasets.example import Example, Split
from suremed.errors import SuremedError
from suremed.model.image_model import ImageModel
from suremed.reports.labeller import Labeller, label_report
from suremed.reports.statements import side_of
from suremed.result import PriorSentence, Result
from suremed.training.studies import Study
from suremed.vocabulary import FINDINGS, Finding, Side, View

NEEDED: dict[Split, int] = {"train": 60, "val": 15, "test": 20}
"""The fewest signed reports in each split."""
_SHARES: tuple[Split, ...] = ("train",) * 13 + ("val",) * 3 + ("test",) * 4


@dataclass(frozen=True)
class Review:
    """A signed report, with what the reader saw and chose."""

    patient: str = field(repr=False)
    case: Case
    findings: str = field(repr=False)
    impression: str = field(repr=False)
    result: Result = field(repr=False)
    choices: Choices

    @property
    def split(self) -> Split:
        """Fixed for a patient, so that no later round trains on one who was held out before."""
        return _SHARES[zlib.crc32(self.patient.encode()) % len(_SHARES)]

    @property
    def usable(self) -> bool:
        return bool(self.findings.strip()) and any(view.repaired.frontal for view in self.result.views)

    def labels(self, labeller: Labeller) -> tuple[dict[Finding, bool], dict[Finding, Side]]:
        report = label_report(f"FINDINGS: {self.findings}\nIMPRESSION: {self.impression}", labeller)
        sides = {f: side for s in report.sentences for f in s.labels if (side := side_of(s.text, f))}
        return {finding: finding in report.present for finding in FINDINGS}, sides


def require_enough(reviews: Iterable[Review]) -> None:
    counts = Counter(review.split for review in reviews)
    if any(counts[split] < needed for split, needed in NEEDED.items()):
        raise SuremedError(
            f"Too little to learn from: {counts['train']} signed reports to train on, "
            f"{counts['val']} to tune on and {counts['test']} to compare on, "
            f"where {NEEDED['train']}, {NEEDED['val']} and {NEEDED['test']} "
            "are needed. That takes about 120 reports of different patients, each with a frontal view."
        )


class SiteData:
    """The `train` and `val` reviews with their encoder features, and without their pixels."""

    def __init__(self, reviews: Iterable[Review], images: ImageModel, labeller: Labeller) -> None:
        self._tokens: dict[Path, Tensor] = {}
        self.sentences: dict[Study, list[PriorSentence]] = {}
        """Each study's prior sentences, as the reader left them."""
        self.bundles: dict[Study, str] = {}
        """The bundle that scored them."""
        for review in reviews:
            if review.split != "test":
                study = self._encoded(review, images, labeller)
                self.sentences[study], self.bundles[study] = (
                    review.result.prior_sentences,
                    review.result.bundle,
                )

    def studies(self, split: Split) -> list[Study]:
        return [study for study in self.sentences if study.example.split == split]

    def tokens(self, keys: Sequence[Path]) -> Tensor:
        return torch.stack([self._tokens[key] for key in keys])

    def _encoded(self, review: Review, images: ImageModel, labeller: Labeller) -> Study:
        frontals: list[Path] = []
        laterals: list[Path] = []
        for image, view in zip(review.case.images, review.result.views, strict=True):
            if view.repaired is not View.OTHER:
                key = Path(image.digest)
                self._tokens[key] = images.encode(image).tokens[0].half().cpu()
                (frontals if view.repaired.frontal else laterals).append(key)
        labels, sides = review.labels(labeller)
        example = Example(
            id=str(len(self.sentences)),
            source="site",
            patient=review.patient,
            split=review.split,
            images=(),
            findings=review.findings,
            impression=review.impression,
            indication=review.case.indication,
            labels=labels,
            sides=sides,
        )
        return Study(example, tuple(frontals), tuple(laterals))
