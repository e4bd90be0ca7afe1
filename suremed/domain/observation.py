"""A finding as a value: what is estimated from an image, or read from a span of text."""

from collections.abc import Iterable
from enum import StrEnum
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from suremed.domain.vocabulary import Finding, Side


class Presence(StrEnum):
    PRESENT = "present"
    POSSIBLE = "possible"
    ABSENT = "absent"


class Zone(StrEnum):
    APICAL = "apical"
    UPPER = "upper"
    MIDDLE = "middle"
    LOWER = "lower"
    PERIHILAR = "perihilar"


class Severity(StrEnum):
    """Also a size in words: `MILD` is a small effusion, and `SEVERE` a large one."""

    MINIMAL = "minimal"
    MILD = "mild"
    MODERATE = "moderate"
    SEVERE = "severe"


class Change(StrEnum):
    NEW = "new"
    UNCHANGED = "unchanged"
    BETTER = "better"
    WORSE = "worse"
    RESOLVED = "resolved"
    """Of a device, removed."""
    ADVANCED = "advanced"
    RETRACTED = "retracted"


class Age(StrEnum):
    ACUTE = "acute"
    OLD = "old"
    """Also healed or chronic."""


class Device(StrEnum):
    PACEMAKER = "pacemaker"
    DEFIBRILLATOR = "defibrillator"
    VALVE = "prosthetic valve"
    IMPLANT = "implanted device"
    CENTRAL_LINE = "central venous catheter"
    PICC = "PICC"
    PORT = "chest port"
    CATHETER = "catheter"
    ENDOTRACHEAL_TUBE = "endotracheal tube"
    TRACHEOSTOMY = "tracheostomy tube"
    ENTERIC_TUBE = "enteric tube"
    CHEST_TUBE = "chest tube"


class Bone(StrEnum):
    """What is fractured."""

    RIB = "rib"
    CLAVICLE = "clavicle"
    HUMERUS = "humerus"
    SCAPULA = "scapula"
    STERNUM = "sternum"
    VERTEBRA = "vertebra"


class Part(StrEnum):
    """The parts of a report, in the order in which a draft takes them."""

    DEVICES = "devices"
    HEART = "heart and mediastinum"
    LUNGS = "lungs"
    PLEURA = "pleura"
    ABDOMEN = "diaphragm and abdomen"
    BONES = "bones and soft tissues"


class Urgency(StrEnum):
    """What an Impression does with a concept, from first place to leaving it out."""

    CRITICAL = "critical"
    ACTIONABLE = "actionable"
    CHRONIC = "chronic"
    INCIDENTAL = "incidental"


NEEDS_ACTION = (Urgency.CRITICAL, Urgency.ACTIONABLE)


class Concept(StrEnum):
    """What can be observed. The first 13 are spelled as the `Finding` that they are."""

    part: Part
    urgency: Urgency
    fields: frozenset[str]
    """Which of `side`, `zones`, `severity` and `detail` apply to it."""

    def __new__(cls, name: str, *facts: Any) -> Self:
        concept = str.__new__(cls, name)
        concept._value_ = name
        concept.part, concept.urgency, names = facts
        concept.fields = frozenset(names.split())
        return concept

    ENLARGED_CARDIOMEDIASTINUM = "Enlarged Cardiomediastinum", Part.HEART, Urgency.ACTIONABLE, "severity"
    CARDIOMEGALY = "Cardiomegaly", Part.HEART, Urgency.CHRONIC, "severity"
    LUNG_OPACITY = "Lung Opacity", Part.LUNGS, Urgency.ACTIONABLE, "side zones severity"
    LUNG_LESION = "Lung Lesion", Part.LUNGS, Urgency.ACTIONABLE, "side zones detail"
    EDEMA = "Edema", Part.LUNGS, Urgency.ACTIONABLE, "severity"
    CONSOLIDATION = "Consolidation", Part.LUNGS, Urgency.ACTIONABLE, "side zones"
    PNEUMONIA = "Pneumonia", Part.LUNGS, Urgency.ACTIONABLE, "side zones"
    ATELECTASIS = "Atelectasis", Part.LUNGS, Urgency.ACTIONABLE, "side zones severity"
    PNEUMOTHORAX = "Pneumothorax", Part.PLEURA, Urgency.CRITICAL, "side zones severity"
    PLEURAL_EFFUSION = "Pleural Effusion", Part.PLEURA, Urgency.ACTIONABLE, "side severity"
    PLEURAL_OTHER = "Pleural Other", Part.PLEURA, Urgency.CHRONIC, "side zones severity"
    FRACTURE = "Fracture", Part.BONES, Urgency.ACTIONABLE, "side detail"
    SUPPORT_DEVICES = "Support Devices", Part.DEVICES, Urgency.CHRONIC, "side detail"
    MASS = "Mass", Part.LUNGS, Urgency.ACTIONABLE, "side zones detail"
    VASCULAR_CONGESTION = "Vascular Congestion", Part.LUNGS, Urgency.ACTIONABLE, "severity"
    SCARRING = "Scarring", Part.LUNGS, Urgency.INCIDENTAL, "side zones severity"
    GRANULOMA = "Granuloma", Part.LUNGS, Urgency.INCIDENTAL, "side zones detail"
    HYPERINFLATION = "Hyperinflation", Part.LUNGS, Urgency.CHRONIC, "severity"
    EMPHYSEMA = "Emphysema", Part.LUNGS, Urgency.CHRONIC, "severity"
    LOW_VOLUMES = "Low Lung Volumes", Part.LUNGS, Urgency.INCIDENTAL, ""
    INTERSTITIAL_MARKINGS = "Interstitial Markings", Part.LUNGS, Urgency.CHRONIC, "severity"
    BLUNTED_ANGLE = "Blunted Angle", Part.PLEURA, Urgency.CHRONIC, "side severity"
    ELEVATED_HEMIDIAPHRAGM = "Elevated Hemidiaphragm", Part.ABDOMEN, Urgency.INCIDENTAL, "side severity"
    TORTUOUS_AORTA = "Tortuous Aorta", Part.HEART, Urgency.INCIDENTAL, "severity"
    AORTIC_CALCIFICATION = "Aortic Calcification", Part.HEART, Urgency.INCIDENTAL, "severity"
    HILAR_ENLARGEMENT = "Hilar Enlargement", Part.HEART, Urgency.ACTIONABLE, "side severity"
    HIATAL_HERNIA = "Hiatal Hernia", Part.ABDOMEN, Urgency.CHRONIC, "severity"
    FREE_AIR = "Free Air", Part.ABDOMEN, Urgency.CRITICAL, ""
    STERNOTOMY = "Sternotomy", Part.DEVICES, Urgency.INCIDENTAL, ""
    SURGICAL_CLIPS = "Surgical Clips", Part.DEVICES, Urgency.INCIDENTAL, "side"
    DEGENERATIVE_SPINE = "Degenerative Spine", Part.BONES, Urgency.INCIDENTAL, "severity"
    SCOLIOSIS = "Scoliosis", Part.BONES, Urgency.INCIDENTAL, "severity"
    VERTEBRAL_DEFORMITY = "Vertebral Deformity", Part.BONES, Urgency.CHRONIC, "severity"
    SUBCUTANEOUS_AIR = "Subcutaneous Air", Part.BONES, Urgency.ACTIONABLE, "side severity"

    @property
    def finding(self) -> Finding | None:
        """Its CheXpert label, if it has one."""
        return _FINDINGS.get(self)


CONCEPTS = tuple(Concept)

_FINDINGS = {Concept(finding): finding for finding in Finding} | {
    Concept.MASS: Finding.LUNG_LESION,
    Concept.VASCULAR_CONGESTION: Finding.EDEMA,
}
_KINDS: dict[Concept, type] = {Concept.SUPPORT_DEVICES: Device, Concept.FRACTURE: Bone}

Millimetres = Annotated[float, Field(gt=0, lt=1000)]


class Observation(BaseModel):
    """One thing said of a chest. A field that is not known is left empty."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    concept: Concept
    status: Presence = Presence.PRESENT
    side: Side | None = None
    zones: tuple[Zone, ...] = ()
    severity: Severity | None = None
    change: Change | None = None
    """Against a prior that was given."""
    detail: Device | Bone | Millimetres | None = None
    """The kind of device, the fractured bone, or a size in millimetres."""
    age: Age | None = Field(default=None, exclude_if=lambda age: age is None)

    @field_validator("zones")
    @classmethod
    def _in_order(cls, zones: tuple[Zone, ...]) -> tuple[Zone, ...]:
        return tuple(zone for zone in Zone if zone in zones)

    @model_validator(mode="after")
    def _fits_its_concept(self) -> Self:
        for name in ("side", "zones", "severity", "detail"):
            if getattr(self, name) and name not in self.concept.fields:
                raise ValueError(f"{self.concept} has no {name}")
        if self.detail and not isinstance(self.detail, _KINDS.get(self.concept, float)):
            raise ValueError(f"{self.detail} is no detail of {self.concept}")
        if self.change and (self.change is Change.RESOLVED) != (self.status is Presence.ABSENT):
            raise ValueError(f"what is {self.status} cannot be {self.change}")
        return self

    @classmethod
    def of(cls, concept: Concept, status: Presence = Presence.PRESENT, **fields: Any) -> Self:
        """Takes those of the fields that apply to the concept."""
        fitting = {
            name: value for name, value in fields.items() if name in concept.fields | {"change", "age"}
        }
        return cls(concept=concept, status=status, **fitting)

    def but(self, **fields: Any) -> Self:
        """A validated copy with other values."""
        return type(self)(**(dict(self) | fields))

    @property
    def seen(self) -> bool:
        """Whether it is present or possible."""
        return self.status is not Presence.ABSENT


def joint_side(sides: Iterable[Side | None]) -> Side | None:
    """One side for something that was observed several times."""
    distinct = {side for side in sides if side}
    return Side.BILATERAL if len(distinct) > 1 else next(iter(distinct), None)
