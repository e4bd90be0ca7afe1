"""What `suremed learn` gains at a new site, for which NIH stands in.

    python -m benchmarks.learning DATA [--bundle DIR]

The labels of NIH's `train` films are worded as signed reports. After 100, 500 and 2,000 of them, the
correction is fitted as `learn` fits it, with a fifth held back, and measured on NIH's `test` split.
"""

import argparse
import random
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tqdm import tqdm

from suremed.bundle.factory import Models
from suremed.bundle.folder import Bundle
from suremed.datasets.example import Example
from suremed.datasets.load import load_examples
from suremed.domain.case import Case
from suremed.domain.observation import CONCEPTS, Observation
from suremed.domain.vocabulary import View
from suremed.evaluation.tables import markdown_table
from suremed.files.paths import DEFAULT_BUNDLE
from suremed.imaging.read import read_radiograph
from suremed.language.wording import write
from suremed.metrics.clinical import label_matrix
from suremed.training.learning.comparison import CALIBRATION, F1, Verdicts, cell, compare
from suremed.training.learning.fitting import fit_site
from suremed.training.learning.reviews import Review, Signed

COUNTS = (100, 500, 2000)


def signed(examples: Sequence[Example], models: Models) -> Signed:
    def review(example: Example) -> Review:
        findings = " ".join(write(Observation(concept=c)) for c in CONCEPTS if example.has(c))
        case = Case([read_radiograph(example.images[0].path)])
        return Review(example.patient, case, [View.PA], findings or "The lungs are clear.", "")

    return Signed.of(map(review, tqdm(examples, "reading", mininterval=10)), models.images, models.labeller)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--bundle", type=Path, default=DEFAULT_BUNDLE)
    args = parser.parse_args()
    nih = [e for e in load_examples(args.data) if e.source == "nih" and e.labels]
    train, test = ([e for e in nih if e.split == split] for split in ("train", "test"))
    models = Models(Bundle(args.bundle))
    concepts = models.bundle.manifest.concepts
    site, unseen = signed(random.Random(0).sample(train, max(COUNTS)), models), signed(test, models)
    truth = label_matrix(example.labels for example in test)
    before = Verdicts(models.images.estimator.probabilities(unseen.logits).detach(), concepts)
    lines = []
    for count in COUNTS:
        learnt = site.where([row < count for row in range(max(COUNTS))]).split()[0]
        head, moved = fit_site(learnt, concepts)
        figures = compare(
            unseen.patients, truth, before, Verdicts(head(unseen.logits).sigmoid(), moved)
        ).figures
        lines.append(
            [str(count), *(cell(each) for old, new in figures.values() for each in (new, new - old))]
        )
    start = ["None", cell(figures[CALIBRATION][0]), "", cell(figures[F1][0]), ""]
    print(markdown_table(["Signed reports", CALIBRATION, "Change", F1, "Change"], [start, *lines]))
    prevalence = np.nanmean(truth)
    print(f"\n{len(test)} test films. Drafting everything has F1 {2 * prevalence / (1 + prevalence):.3f}.")


if __name__ == "__main__":
    main()
