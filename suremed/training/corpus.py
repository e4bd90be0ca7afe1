"""The training and validation studies of a run. `test` is set aside here, and nothing is fitted to it."""

import zlib
from collections import Counter
from collections.abc import Iterable, Sequence

from suremed.datasets.example import Example, ImageRef, Split
from suremed.domain.errors import InputError
from suremed.training.recipe import Recipe
from suremed.training.studies import TrainingStudy, to_studies
from suremed.training.workspace import fingerprint


class Corpus:
    def __init__(self, examples: Sequence[Example], recipe: Recipe) -> None:
        reported = Counter(e.source for e in examples if e.split == "train" and e.findings)
        self.train = [
            e
            for e in examples
            if e.split == "train" and (e.source not in reported or _position(e) < recipe.fraction)
        ]
        """All that the encoder is adapted to."""
        val = [e for e in examples if e.split == "val"]
        self.examples = self.train + val
        """Those that the later steps use."""
        if recipe.others is not None:  # what has no `val` of its own is there for its boxes or masks
            others = _first(self.train, {e.source for e in val if e.labels}, recipe.others)
            self.examples = [e for e in self.train if e.source in reported or id(e) in others] + val
        tested = [e for e in examples if e.split == "test" and e.labels] if recipe.assess_on_test else []
        self.assessing = to_studies(tested, recipe.favr)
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
        self.adaptation_key, self.labels_key = _labels_key(self.train), _labels_key(self.examples)
        self.text_key = fingerprint(
            [(e.findings, e.impression, e.indication, e.priors) for e in self.examples]
        )

    def labelled(self, split: Split) -> list[TrainingStudy]:
        return [study for study in self.studies if study.example.split == split and study.example.labels]

    def known_views(self, split: Split) -> list[ImageRef]:
        return [image for e in self.examples if e.split == split for image in e.images if image.views]


def _position(example: Example) -> float:
    """A fixed number in [0, 1) for the patient, to draw a subset that never splits one."""
    return zlib.crc32(f"fraction/{example.source}/{example.patient}".encode()) / 2**32


def _first(examples: Sequence[Example], sources: Iterable[str], most: int) -> set[int]:
    """The `id()` of the first `most` studies of each source, where those with boxes come first."""
    ranked = sorted(examples, key=lambda e: (not e.boxes, zlib.crc32(e.id.encode())))
    return {id(e) for source in sources for e in [e for e in ranked if e.source == source][:most]}


def _labels_key(examples: Sequence[Example]) -> str:
    return fingerprint(
        [
            (e.source, e.id, e.split, e.patient, e.labels, e.observations, sorted(e.codes), e.boxes)
            for e in examples
        ],
        [[(i.path.name, i.tagged, sorted(i.views)) for i in e.images] for e in examples],
    )
