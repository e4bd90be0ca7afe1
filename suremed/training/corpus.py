"""The training and validation studies of a run. `test` is dropped here, before anything can see it."""

from collections import Counter
from collections.abc import Sequence

from suremed.datasets.example import Example, ImageRef, Split
from suremed.errors import InputError
from suremed.training.recipe import Recipe
from suremed.training.studies import Study, patient_position, to_studies
from suremed.training.workspace import fingerprint


def in_fraction(example: Example, fraction: float) -> bool:
    """Whether a recipe with this `fraction` trains on the example's patient."""
    return patient_position(example, "fraction") < fraction


class Corpus:
    def __init__(self, examples: Sequence[Example], recipe: Recipe) -> None:
        reported = Counter(e.source for e in examples if e.split == "train" and e.findings)
        self.examples = [
            e
            for e in examples
            if e.split == "val"
            or (e.split == "train" and (e.source not in reported or in_fraction(e, recipe.fraction)))
        ]
        self.home = max(reported, key=lambda name: reported[name], default="")
        """The collection with most reports, whose prevalences the probabilities are calibrated to."""
        self.studies = to_studies(self.examples, recipe.favr)
        self.reports = [s for s in self.studies if s.example.split == "train" and s.example.findings]
        if not self.reports:
            raise InputError(
                "data",
                "no study in the train split has both Findings and a known frontal image; "
                "if its views are untagged, first run "
                "`suremed views repair DATA --out DATA/repaired_views.csv`",
            )
        if not any(study.example.source == self.home for study in self.labelled("val")):
            raise InputError("data", f"the val split has no labelled study of {self.home} to calibrate on")
        self.paths = list(dict.fromkeys(image.path for e in self.examples for image in e.images))
        self.images_key = fingerprint(
            [(e.source, e.id, [i.path.name for i in e.images]) for e in self.examples]
        )
        self.labels_key = fingerprint(
            self.images_key,
            [(e.split, e.patient, e.labels, e.sides, sorted(e.codes), e.boxes) for e in self.examples],
            [[(i.tagged, sorted(i.views)) for i in e.images] for e in self.examples],
        )
        self.text_key = fingerprint(
            [(e.findings, e.impression, e.indication, e.priors) for e in self.examples]
        )

    def labelled(self, split: Split) -> list[Study]:
        return [study for study in self.studies if study.example.split == split and study.example.labels]

    def known_views(self, split: Split) -> list[ImageRef]:
        return [image for e in self.examples if e.split == split for image in e.images if image.views]
