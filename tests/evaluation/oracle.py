"""A tiny data set whose pictures spell out their own truth, and a pipeline that reads it back.

The pipeline is right about everything but effusions, which it never sees and always finds stale.
So every figure can be worked out from the counts in `STUDIES`.
"""

import csv
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from PIL import Image

from suremed.domain.case import Choices, latest_first
from suremed.domain.result import DraftSentence, Estimate, PriorSentence, Result, Support, ViewRepair
from suremed.domain.vocabulary import FINDINGS, Finding, Side, Status, View
from suremed.evidence.filter import apply_filter, mark_vanished
from suremed.imaging.tags import normalise_view
from suremed.reports.labeller import label_report

HEART, OPACITY, EFFUSION = Finding.CARDIOMEGALY, Finding.LUNG_OPACITY, Finding.PLEURAL_EFFUSION
SENTENCES = {
    HEART: "The heart is enlarged.",
    OPACITY: "There is an opacity in the left lung.",
    EFFUSION: "There is a pleural effusion.",
}
NORMAL = "There is no pneumothorax."
CODES = {HEART: "Cardiomegaly", OPACITY: "Opacity/lung/left", EFFUSION: "Pleural Effusion"}
STUDIES = [(HEART,)] * 6 + [(OPACITY,)] * 6 + [(EFFUSION,)] * 4 + [()] * 8
"""Of each split."""
VIEWS = list(View)


def report(findings):
    return " ".join([*(SENTENCES[finding] for finding in findings), NORMAL])


def save_picture(path, findings, view):
    """Column i is bright if bit i is set. The last column is always bright, so that none is blank."""
    bits = [finding in findings for finding in FINDINGS] + [view is each for each in VIEWS] + [True]
    path.parent.mkdir(parents=True, exist_ok=True)
    pixels = np.tile(np.repeat(np.array(bits, np.uint8) * 255, 8), (144, 1))
    Image.fromarray(pixels).save(path, "PNG")


def write_csv(path, header, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])


def write_openi(folder):
    """Each study has a frontal tagged PA, and a lateral that is tagged PA too."""
    studies, images = [], []
    for split in ("train", "test"):
        for number, findings in enumerate(STUDIES):
            uid, mesh = f"{split}{number}", ";".join(CODES[f] for f in findings) or "normal"
            studies.append(
                [uid, split, 1, mesh, *(int(f in findings) for f in FINDINGS), "", report(findings), ""]
            )
            for projection, view in (("frontal", View.PA), ("lateral", View.LATERAL)):
                images.append([uid, f"{uid}-{projection}", projection, "PA"])
                save_picture(folder / "images" / f"{uid}-{projection}.jpg", findings, view)
    sections = ["indication", "findings", "impression"]
    write_csv(folder / "studies.csv", ["uid", "split", "coded", "mesh", *FINDINGS, *sections], studies)
    write_csv(folder / "images.csv", ["uid", "image_id", "projection", "dicom_view_position"], images)
    return folder


def write_nih(folder):
    """Four patients a split. Visit 0 has both findings; by visit 1 the opacity has gone.

    The pictures of the last patient's first visit are PA, against their AP tag. Every opacity is boxed
    at the top right of the image in `test`, and at the bottom left in `train`.
    """
    entries, splits, boxes = [], [], []
    for patient in range(8):
        split = "train" if patient < 4 else "test"
        for visit, (codes, tag) in enumerate((("Cardiomegaly|Infiltration", "AP"), ("Cardiomegaly", "PA"))):
            name = f"{patient}_{visit}.png"
            entries.append([name, codes, visit, patient, tag])
            splits.append([name, split])
            view = View.PA if patient == 7 else View(tag)
            save_picture(folder / "images" / name, (HEART,) if visit else (HEART, OPACITY), view)
        boxes.append(
            [f"{patient}_0.png", "Infiltrate", *((0, 512) if split == "train" else (640, 0)), 384, 512]
        )
    columns = ["Image Index", "Finding Labels", "Follow-up #", "Patient ID", "View Position"]
    write_csv(folder / "Data_Entry_2017.csv", columns, entries)
    write_csv(folder / "split.csv", ["Image Index", "split"], splits)
    write_csv(
        folder / "BBox_List_2017.csv", ["Image Index", "Finding Label", "Bbox [x", "y", "w", "h]"], boxes
    )
    return folder


@dataclass
class Oracle:
    bundle_hash: str = "0123456789abcdef"
    blind_to: frozenset = frozenset({EFFUSION})
    drafters: tuple = ("oracle",)
    calls: Counter = field(default_factory=Counter)

    def embed(self, image):
        return (image.pixels[0, 4::8] > 30000).astype(np.float32)

    def analyse(self, case, choices=None):
        choices = choices or Choices()
        views = [self._view(image) for image in case.images]
        frontal = next((index for index, view in enumerate(views) if view.repaired.frontal), None)
        bits = self.embed(case.images[frontal or 0])
        seen = {finding for finding, bit in zip(FINDINGS, bits, strict=False) if bit} - self.blind_to
        sentences = apply_filter(mark_vanished(self._sentences(case, seen)), choices.mode, 0.5, 0.7)
        kept = {finding for sentence in sentences if sentence.kept for finding in sentence.findings}
        return Result(
            bundle=self.bundle_hash,
            mode=choices.mode,
            tau=0.5,
            tau_high=0.7,
            views=views,
            prior_sentences=sentences,
            estimates=[] if frontal is None else [self._estimate(f, seen, kept, frontal) for f in FINDINGS],
            not_assessed=[],
        )

    def draft(self, case, choices=None):
        self.calls["draft"] += 1
        result = self.analyse(case, choices)
        text = report([e.concept for e in result.estimates if e.support is not Support.NEITHER])
        sentences = [DraftSentence(text=text, support=Support.IMAGE)] if result.estimates else None
        return result.model_copy(update={"sentences": sentences, "raw_draft": text})

    def _view(self, image):
        """An AP tag is believed, right or wrong."""
        view = VIEWS[int(self.embed(image)[len(FINDINGS) : -1].argmax())]
        view = View.AP if normalise_view(image.tagged) is View.AP else view
        return ViewRepair(
            file=image.name, tagged=image.tagged, repaired=view, predicted=view, confidence=1, reason="pixels"
        )

    def _sentences(self, case, seen):
        return [
            PriorSentence(
                prior=index,
                text=sentence.text,
                start=sentence.start,
                end=sentence.end,
                findings=(
                    stated := [f for f, status in sentence.labels.items() if status is Status.POSITIVE]
                ),
                similarity=(0.9 if seen.issuperset(stated) else 0.1) if stated else None,
            )
            for index, prior in enumerate(latest_first(case.priors))
            for sentence in label_report(prior.text).sentences
        ]

    def _estimate(self, finding, seen, kept, frontal):
        return Estimate(
            concept=str(finding),
            probability=float(finding in seen),
            threshold=0.5,
            band="not assessed" if finding in self.blind_to else "stated" if finding in seen else "denied",
            assessed=finding not in self.blind_to,
            side=Side.LEFT if finding is OPACITY and finding in seen else None,
            support=Support.IMAGE
            if finding in seen
            else Support.PRIOR
            if finding in kept
            else Support.NEITHER,
            heat_maps={frontal: [[0.0, 1.0], [0.5, 0.0]]},
        )


def load(bundle: Path | None = None, *, reference: bool = False, drafter=None):
    return Oracle()
