"""Signed reports as training data, split by patient."""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import torch
from torch import Tensor

from suremed.domain.case import Case
from suremed.domain.errors import SuremedError
from suremed.domain.observation import CONCEPTS
from suremed.domain.vocabulary import View
from suremed.reports.labeller import Labeller, label_report, report_observations
from suremed.vision.image_model import ImageModel

LEAST_LEARNT, LEAST_HELD_OUT = 60, 12


@dataclass(frozen=True)
class Review:
    """A signed report. `views` are those of the case's images, as the reader left them."""

    patient: str = field(repr=False)
    case: Case
    views: Sequence[View]
    findings: str = field(repr=False)
    impression: str = field(repr=False)

    @property
    def usable(self) -> bool:
        return bool(self.findings.strip()) and any(view.frontal for view in self.views)


class Signed(NamedTuple):
    """Reports as numbers, a row for each."""

    patients: list[str]
    logits: Tensor
    """(reports, concepts), calibrated and without any site's correction."""
    labels: Tensor
    """(reports, concepts): 1 where the report states or hedges it, and otherwise 0."""

    @classmethod
    def of(cls, reviews: Iterable[Review], images: ImageModel, labeller: Labeller) -> "Signed":
        rows = [(r.patient, _logits(r, images).tolist(), _labels(r, labeller)) for r in reviews if r.usable]
        return cls([row[0] for row in rows], *(torch.tensor([row[at] for row in rows]) for at in (1, 2)))

    def split(self) -> tuple["Signed", "Signed"]:
        """Those to learn from, and a fifth to compare on. A patient is always in the same part."""
        held_out = [zlib.crc32(patient.encode()) % 20 >= 16 for patient in self.patients]
        if len(held_out) - sum(held_out) < LEAST_LEARNT or sum(held_out) < LEAST_HELD_OUT:
            raise SuremedError(
                f"Too little to learn from: {len(held_out) - sum(held_out)} signed reports to learn from and "
                f"{sum(held_out)} to compare on, where {LEAST_LEARNT} and {LEAST_HELD_OUT} are needed. "
                "That takes about 100 reports of different patients, each with a frontal view."
            )
        return self.where([not each for each in held_out]), self.where(held_out)

    def where(self, wanted: Sequence[bool]) -> "Signed":
        rows = [row for row, each in enumerate(wanted) if each]
        return Signed([self.patients[row] for row in rows], self.logits[rows], self.labels[rows])


def _logits(review: Review, images: ImageModel) -> Tensor:
    chest = [pair for pair in zip(review.case.images, review.views, strict=True) if pair[1] is not View.OTHER]
    frontals = [images.encode(image).tokens[0] for image, view in chest if view.frontal]
    laterals = [images.encode(image).tokens[0] for image, view in chest if not view.frontal]
    return images.estimator.assess(dict(enumerate(frontals)), laterals, None, upright=False).logits


def _labels(review: Review, labeller: Labeller) -> list[float]:
    text = f"FINDINGS: {review.findings}\nIMPRESSION: {review.impression}"
    seen = {observation.concept for observation in report_observations(text) if observation.seen}
    present = seen | label_report(text, labeller).present
    return [float(concept in present) for concept in CONCEPTS]
