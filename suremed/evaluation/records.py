"""What an evaluation saves: enough to score it again with no model and no data set."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from suremed.datasets.example import Box, Split
from suremed.domain.errors import InputError
from suremed.domain.observation import Concept
from suremed.domain.result import Estimate, PriorSentence
from suremed.domain.vocabulary import FilterMode, Finding, Side, View

Point = tuple[float, float]
"""x and y, as fractions of the image."""
PriorKind = Literal["real", "simulated", "follow-up"]
"""`follow-up` priors state a real earlier visit's labels in sentences borrowed from other reports."""


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, ser_json_bytes="base64", val_json_bytes="base64")


class Collection(_Record):
    """One collection's place in a run, and the facts of its `train` split that baselines use."""

    studies: int
    """How many are to be predicted."""
    prior_kind: PriorKind
    train_positives: dict[Finding, int]
    train_prevalence: dict[Finding, float]
    box_centres: dict[Finding, Point]
    usual_sides: dict[Finding, Side]
    mean_ratio: float | None
    """The mean cardiothoracic ratio, where the collection has measured some."""


class Plan(_Record):
    split: Split
    fingerprint: str
    """Of the studies and their priors, so that a changed data set is not resumed."""
    collections: dict[str, Collection]
    probes: dict[str, Finding]
    """Sentences that are scored against every study, each with the finding it states."""
    side_probes: dict[Finding, list[tuple[str, str]]]
    """Pairs of sentences that differ only in their side: the left one, then the right."""


class Run(_Record):
    bundle: str
    reference: bool
    modes: bool = True
    """Whether a draft was written with the priors under each filter mode."""
    drafter: str | None = None
    plan: Plan


class StudyRecord(_Record):
    """A study's truth. A `train` study saved as this is a candidate for retrieval."""

    id: str
    source: str
    patient: str
    findings: str
    labels: dict[Finding, bool]
    embedding: bytes
    """Of the first frontal image, as float16; empty when there is none."""


class ViewOutcome(_Record):
    truth: list[View]
    tagged: View | None
    repaired: View
    from_pixels: View
    """With the tag withheld."""


class Prediction(StudyRecord):
    impression: str
    abnormal: bool
    """Whether it has any code, within the 13 findings or not."""
    sides: dict[Finding, Side]
    boxes: dict[Finding, tuple[Box, ...]]
    views: list[ViewOutcome]
    estimates: dict[Finding, Estimate]
    """Without priors or indication, as is `draft`."""
    other_labels: dict[Concept, bool]
    other_estimates: dict[Concept, Estimate]
    ratio: float | None
    drafted_ratio: float | None
    peaks: dict[Finding, Point]
    draft: str
    """Empty when the study has neither a report nor labels to compare with, or the pipeline wrote none."""
    drafted_impression: str
    by_decoder: list[bool]
    """For each sentence of the draft that states a finding, whether the decoder worded it."""
    beside: dict[str, str] = {}
    """The drafts to compare it with, by title: the text before the check, and the bundle's own drafters'."""
    true_side_wins: list[bool]
    """For each of `Plan.side_probes` on a finding that the study has on one side."""
    probes: list[float | None]
    """The similarity of each of `Plan.probes`."""
    tau: float
    tau_high: float
    prior_sentences: list[PriorSentence]
    drafts: dict[FilterMode, str]
    """Given the priors."""


_S = TypeVar("_S", bound=StudyRecord)


@dataclass(frozen=True)
class RunFolder:
    """`run.json` and JSON Lines files, one for each process, that survive a kill."""

    path: Path

    def run(self) -> Run:
        file = self.path / "run.json"
        if not file.is_file():
            raise InputError(self.path, "holds no predictions; run `suremed evaluate DATA` first")
        try:
            return Run.model_validate_json(file.read_bytes())
        except ValidationError as error:
            raise InputError(file, "is not the record of an evaluation by this version") from error

    def start(self, run: Run) -> None:
        """Begin a run, or check that this is the one being resumed."""
        if not (self.path / "run.json").exists():
            self.path.mkdir(parents=True, exist_ok=True)
            partial = self.path / f"run.{os.getpid()}.tmp"
            partial.write_text(run.model_dump_json(indent=1), encoding="utf-8")
            partial.replace(self.path / "run.json")
        elif self.run() != run:
            raise InputError(
                self.path, "holds predictions of another bundle, data or options; choose another --out"
            )

    @contextmanager
    def appending(self, kind: type[StudyRecord], shard: int) -> Iterator[BinaryIO]:
        """Open a shard's file, dropping the half line that a kill may have left."""
        with (self.path / f"{_stem(kind)}-{shard}.jsonl").open("a+b") as file:
            file.seek(0)
            file.truncate(file.read().rfind(b"\n") + 1)
            yield file

    def read(self, kind: type[_S]) -> list[_S]:
        """The predictions, or as plain `StudyRecord`s the gallery."""
        records = {}
        for file in sorted(self.path.glob(f"{_stem(kind)}-*.jsonl")):
            for number, line in enumerate(file.read_bytes().split(b"\n")[:-1], start=1):
                try:
                    record = kind.model_validate_json(line)
                except ValidationError as error:
                    raise InputError(file, f"line {number} is damaged; delete it and run again") from error
                records[record.source, record.id] = record
        return [records[key] for key in sorted(records)]


def _stem(kind: type[StudyRecord]) -> str:
    return "predictions" if kind is Prediction else "gallery"
