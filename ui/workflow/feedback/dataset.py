"""Signed reports with their images, as a folder that `datasets.load_dataset` opens, for fine-tuning."""

import json
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from suremed.domain.errors import InputError
from ui.workflow.values import SignedReview


def write_dataset(reviews: Iterable[SignedReview], folder: Path) -> int:
    """Write `train/metadata.jsonl` and the images into a new private folder. Returns the number of rows."""
    try:
        folder.mkdir(mode=0o700)
    except OSError as error:
        raise InputError(folder, f"cannot be made as a new folder: {error.strerror}") from None
    try:
        (train := folder / "train").mkdir()
        with (train / "metadata.jsonl").open("w", encoding="utf-8") as file:
            return sum(bool(file.write(json.dumps(_row(review, train)) + "\n")) for review in reviews)
    except BaseException:
        shutil.rmtree(folder)
        raise


def _row(review: SignedReview, folder: Path) -> dict[str, Any]:
    """The images are 8-bit, since vision-language processors clip deeper ones to white."""
    result, names = review.result, []
    for index, image in enumerate(review.case.images):
        names.append(f"{review.study_id}-{index}.png")
        Image.fromarray((image.pixels >> 8).astype(np.uint8)).save(folder / names[-1])
    return {
        "file_names": names,
        "study": review.study_id,
        "patient": review.patient_key,
        "views": [view.repaired for view in result.views] if result else [],
        "indication": review.case.indication,
        "kept_priors": " ".join(each.text for each in result.prior_sentences if each.kept) if result else "",
        "drafter": result.drafter if result else "",
        "draft": (result and result.draft) or "",
        "findings": review.findings,
        "impression": review.impression,
        "addenda": "\n\n".join(addendum.text for addendum in review.addenda),
    }
