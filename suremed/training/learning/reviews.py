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
from suremed.language.labeller import Labeller, label_report
from suremed.language.parser import parse_report
from suremed.result import PriorSentence, Result
from suremed.training.studies import TrainingStudy
from suremed.vision.image_model import ImageModel
from suremed.vocabulary import FINDINGS, Finding, View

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

    @property
    def text(self) -> str:
        return f"FINDINGS: {self.findings}\nIMPRESSION: {self.impression}"

    def labels(self, labeller: Labeller) -> dict[Finding, bool]:
        present = label_report(self.text, labeller).present
        return {finding: finding in present for finding in FINDINGS}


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
        self.sentences: dict[TrainingStudy, list[PriorSentence]] = {}
        """Each study's prior sentences, as the reader left them."""
        self.bundles: dict[TrainingStudy, str] = {}
        """The bundle that scored them."""
        for review in reviews:
            if review.split != "test":
                study = self._encoded(review, images, labeller)
                self.sentences[study], self.bundles[study] = (
                    review.result.prior_sentences,
                    review.result.bundle,
                )

    def studies(self, split: Split) -> list[TrainingStudy]:
        return [study for study in self.sentences if study.example.split == split]

    def tokens(self, keys: Sequence[Path]) -> Tensor:
        return torch.stack([self._tokens[key] for key in keys])

    def _encoded(self, review: Review, images: ImageModel, labeller: Labeller) -> TrainingStudy:
        frontals: list[Path] = []
        laterals: list[Path] = []
        for image, view in zip(review.case.images, review.result.views, strict=True):
            if view.repaired is not View.OTHER:
                key = Path(image.digest)
                self._tokens[key] = images.encode(image).tokens[0].half().cpu()
                (frontals if view.repaired.frontal else laterals).append(key)
        example = Example(
            id=str(len(self.sentences)),
            source="site",
            patient=review.patient,
            split=review.split,
            images=(),
            findings=review.findings,
            impression=review.impression,
            indication=review.case.indication,
            labels=review.labels(labeller),
            observations=tuple(observation for observation in parse_report(review.text) if observation.seen),
        )
        return TrainingStudy(example, tuple(frontals), tuple(laterals))
