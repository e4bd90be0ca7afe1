"""What reading a sentence gives: notes on spans of it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from suremed.domain.observation import (
    Age,
    Bone,
    Change,
    Concept,
    Device,
    Observation,
    Part,
    Presence,
    Severity,
    Zone,
)
from suremed.domain.vocabulary import Side
from suremed.language.lexicon import ORGANS

FIELDS = ("status", "side", "zones", "severity", "change", "detail", "age")

SHADOWS = frozenset({Concept.LUNG_OPACITY, Concept.CONSOLIDATION, Concept.PNEUMONIA, Concept.ATELECTASIS})
"""Names for one shadow on the film."""
_ACUTE = SHADOWS | {Concept.EDEMA, Concept.PLEURAL_EFFUSION, Concept.PNEUMOTHORAX, Concept.FRACTURE}
_ALSO_DENIES = {
    Concept.LUNG_OPACITY: SHADOWS,
    Concept.CONSOLIDATION: {Concept.PNEUMONIA},
    Concept.LUNG_LESION: {Concept.MASS},
    Concept.HYPERINFLATION: {Concept.EMPHYSEMA},
}
_FAMILIES = (
    {Device.PICC, Device.PORT, Device.CENTRAL_LINE, Device.CATHETER},
    {Device.PACEMAKER, Device.DEFIBRILLATOR, Device.IMPLANT},
)
"""Devices that two reports of one patient may well call by each other's names."""


class Span(NamedTuple):
    start: int
    end: int

    def of(self, sentence: str) -> str:
        return sentence[self.start : self.end]


@dataclass(frozen=True)
class Mention:
    """One thing that a sentence states, doubts or denies. A field that it does not give is empty.

    A mention with no `concept` is an abnormality that the lexicon has no concept for, a recommendation, or,
    if it is `blanket`, a statement that a whole organ is normal.
    """

    concept: Concept | None
    status: Presence
    name: Span
    """The word that names it: "effusion", or "enlarged" in "the heart is enlarged"."""
    noun: Span
    """The name with the words that qualify it directly: "small left pleural effusion"."""
    extent: Span
    """All that is said of it, without the commas and conjunctions on either side."""
    side: Side | None = None
    zones: tuple[Zone, ...] = ()
    severity: Severity | None = None
    change: Change | None = None
    detail: Device | Bone | float | None = None
    age: Age | None = None
    spans: Mapping[str, tuple[Span, ...]] = field(default_factory=dict)
    """Where each field was read. There are also a device's `tip`, and an `earlier` size or date."""
    organ: str = ""
    words: frozenset[str] = frozenset()
    """The stems of what else is said of it, such as "locula" and "tensio"."""
    blanket: bool = False
    advice: bool = False
    limited: bool = False
    """A denial that leaves room for something: "no other nodule", "no displaced fracture"."""
    interprets: bool = False
    """It is a reading of the mention before it, as in "opacity, likely atelectasis"."""
    critical: str = ""
    """The kind of critical finding that it is, if it is one and is not denied."""

    @property
    def seen(self) -> bool:
        """Whether it is present or possible."""
        return self.status is not Presence.ABSENT

    @property
    def told(self) -> bool:
        """Whether it is seen or has resolved, and so is more than a denial."""
        return self.seen or self.change is Change.RESOLVED

    @property
    def is_device(self) -> bool:
        return self.concept is Concept.SUPPORT_DEVICES

    @property
    def part(self) -> Part | None:
        """The part of a report where it belongs, if that is known."""
        if self.concept:
            return self.concept.part
        return ORGANS[self.organ].part if self.organ not in ("", "chest") else None

    @cached_property
    def observation(self) -> Observation | None:
        if self.concept is None:
            return None
        fields = {name: getattr(self, name) for name in FIELDS[1:]}
        return Observation.of(self.concept, self.status, **fields)

    @cached_property
    def denies(self) -> frozenset[Concept]:
        """Every concept that it rules out, by name or by calling an organ normal."""
        if self.seen:
            return frozenset()
        if self.blanket:
            denied = ORGANS[self.organ].denies
            return denied & _ACUTE if self.age is Age.ACUTE else denied
        return frozenset({self.concept, *_ALSO_DENIES.get(self.concept, ())} if self.concept else ())

    def rules_out(self, claim: "Mention") -> bool:
        """Whether this denial and the claim cannot both be true."""
        if (
            self.seen
            or self.limited
            or not claim.seen
            or claim.advice
            or not _sides_meet(self.side, claim.side)
        ):
            return False
        if self.age is Age.ACUTE and claim.age is Age.OLD:
            return False
        if self.severity and self.severity is not claim.severity and not self.change:
            return False
        if self.zones and not {*self.zones} & {*claim.zones}:
            return False
        if claim.concept is None:
            if self.blanket:
                whole = self.organ in ("lungs", "pleura", "bones") and claim.part is self.part
                return self.age is not Age.ACUTE and (whole or self.organ in (claim.organ, "chest"))
            return self.concept is None and bool(self.words) and self.words <= claim.words
        return claim.concept in self.denies and (self.blanket or _kinds_meet(self.detail, claim.detail))

    def is_like(self, other: "Mention") -> bool:
        """Whether the two name the same kind of thing, wherever each puts it."""
        if self.concept is not other.concept or self.advice != other.advice or self.blanket or other.blanket:
            return False
        if self.concept is None and (self.words or other.words) and not self.words & other.words:
            return False
        return _kinds_meet(self.detail, other.detail)

    def may_be(self, other: "Mention") -> bool:
        """Whether the two could be one finding, described at different times or more or less fully."""
        apart = bool(self.zones and other.zones) and not {*self.zones} & {*other.zones}
        return self.is_like(other) and _sides_meet(self.side, other.side) and not apart


def _sides_meet(one: Side | None, other: Side | None) -> bool:
    return {one, other} != {Side.LEFT, Side.RIGHT}


def _kinds_meet(one: object, other: object) -> bool:
    kinds = {kind for kind in (one, other) if isinstance(kind, str)}
    return len(kinds) < 2 or any(kinds <= family for family in _FAMILIES)
