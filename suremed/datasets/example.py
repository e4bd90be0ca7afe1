"""One study of a data set, as training and evaluation see it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from suremed.domain.case import Prior
from suremed.domain.observation import Concept, Observation, Zone, joint_side
from suremed.domain.vocabulary import Finding, Side, View

Split = Literal["train", "val", "test"]
Box = tuple[float, float, float, float]
"""Left, top, right and bottom, as fractions of the image."""


@dataclass(frozen=True, slots=True)
class ImageRef:
    path: Path
    tagged: str | None = None
    """The header's view label, right or wrong."""
    views: frozenset[View] = frozenset()
    """What the image may truly be: {PA, AP} for a frontal of unknown direction, empty if unknown."""
    aspect: float | None = None
    """Rows over columns of the original, where the file was squashed to a square."""

    @property
    def frontal(self) -> bool:
        return bool(self.views) and all(view.frontal for view in self.views)

    @property
    def lateral(self) -> bool:
        return self.views == {View.LATERAL}


@dataclass(frozen=True, slots=True)
class Example:
    id: str
    source: str
    """The collection, such as `openi` or `nih`. Each is scored on its own."""
    patient: str
    split: Split
    images: tuple[ImageRef, ...]
    findings: str = ""
    impression: str = ""
    indication: str = ""
    labels: Mapping[Finding, bool] = field(default_factory=dict)
    """A finding that is left out is unknown, not absent."""
    observations: tuple[Observation, ...] = ()
    """What was coded as present, with such side, zone and severity as the coding has."""
    looked_for: frozenset[Concept] = frozenset()
    """Concepts beyond `labels` that are absent unless they are among the observations."""
    codes: frozenset[str] = frozenset()
    """Coded abnormalities by the collection's own names, such as `Calcified Granuloma`."""
    boxes: Mapping[Finding, tuple[Box, ...]] = field(default_factory=dict)
    """On the first frontal image."""
    priors: tuple[Prior, ...] = ()
    """Real earlier reports, latest first."""
    visit: int = 0
    """The study's place in its patient's history."""
    masks: tuple[Path, ...] = ()
    """Of the right lung, left lung and heart, on the first frontal image."""
    cardiothoracic_ratio: float | None = None

    def has(self, concept: Concept) -> bool | None:
        """None where the collection does not say."""
        if concept.finding == concept:
            return self.labels.get(concept.finding)
        return bool(self.of(concept)) if concept in self.looked_for else None

    def of(self, concept: Concept) -> list[Observation]:
        return [observation for observation in self.observations if observation.concept is concept]

    @property
    def sides(self) -> dict[Finding, Side]:
        return {finding: side for finding in Finding if (side := self.side(Concept(finding)))}

    def zones(self, concept: Concept) -> set[Zone]:
        return {zone for observation in self.of(concept) for zone in observation.zones}

    def side(self, concept: Concept) -> Side | None:
        return joint_side(observation.side for observation in self.of(concept))
