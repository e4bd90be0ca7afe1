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


class Concept(StrEnum):
    """What can be observed. The first 13 are spelled as the `Finding` that they are."""

    ENLARGED_CARDIOMEDIASTINUM = "Enlarged Cardiomediastinum"
    CARDIOMEGALY = "Cardiomegaly"
    LUNG_OPACITY = "Lung Opacity"
    LUNG_LESION = "Lung Lesion"
    EDEMA = "Edema"
    CONSOLIDATION = "Consolidation"
    PNEUMONIA = "Pneumonia"
    ATELECTASIS = "Atelectasis"
    PNEUMOTHORAX = "Pneumothorax"
    PLEURAL_EFFUSION = "Pleural Effusion"
    PLEURAL_OTHER = "Pleural Other"
    FRACTURE = "Fracture"
    SUPPORT_DEVICES = "Support Devices"
    MASS = "Mass"
    VASCULAR_CONGESTION = "Vascular Congestion"
    SCARRING = "Scarring"
    GRANULOMA = "Granuloma"
    HYPERINFLATION = "Hyperinflation"
    EMPHYSEMA = "Emphysema"
    LOW_VOLUMES = "Low Lung Volumes"
    INTERSTITIAL_MARKINGS = "Interstitial Markings"
    BLUNTED_ANGLE = "Blunted Angle"
    ELEVATED_HEMIDIAPHRAGM = "Elevated Hemidiaphragm"
    TORTUOUS_AORTA = "Tortuous Aorta"
    AORTIC_CALCIFICATION = "Aortic Calcification"
    HILAR_ENLARGEMENT = "Hilar Enlargement"
    HIATAL_HERNIA = "Hiatal Hernia"
    FREE_AIR = "Free Air"
    STERNOTOMY = "Sternotomy"
    SURGICAL_CLIPS = "Surgical Clips"
    DEGENERATIVE_SPINE = "Degenerative Spine"
    SCOLIOSIS = "Scoliosis"
    VERTEBRAL_DEFORMITY = "Vertebral Deformity"
    SUBCUTANEOUS_AIR = "Subcutaneous Air"

    @property
    def finding(self) -> Finding | None:
        """Its CheXpert label, if it has one."""
        return _FINDINGS.get(self)

    @property
    def part(self) -> Part:
        return _FACTS[self][0]

    @property
    def urgency(self) -> Urgency:
        return _FACTS[self][1]

    @property
    def fields(self) -> frozenset[str]:
        """Which of `side`, `zones`, `severity` and `detail` apply to it."""
        return frozenset(_FACTS[self][2].split())


CONCEPTS = tuple(Concept)

_FINDINGS = {Concept(finding): finding for finding in Finding} | {
    Concept.MASS: Finding.LUNG_LESION,
    Concept.VASCULAR_CONGESTION: Finding.EDEMA,
}
_FACTS = {
    Concept.ENLARGED_CARDIOMEDIASTINUM: (Part.HEART, Urgency.ACTIONABLE, "severity"),
    Concept.CARDIOMEGALY: (Part.HEART, Urgency.CHRONIC, "severity"),
    Concept.LUNG_OPACITY: (Part.LUNGS, Urgency.ACTIONABLE, "side zones severity"),
    Concept.LUNG_LESION: (Part.LUNGS, Urgency.ACTIONABLE, "side zones detail"),
    Concept.EDEMA: (Part.LUNGS, Urgency.ACTIONABLE, "severity"),
    Concept.CONSOLIDATION: (Part.LUNGS, Urgency.ACTIONABLE, "side zones"),
    Concept.PNEUMONIA: (Part.LUNGS, Urgency.ACTIONABLE, "side zones"),
    Concept.ATELECTASIS: (Part.LUNGS, Urgency.ACTIONABLE, "side zones severity"),
    Concept.PNEUMOTHORAX: (Part.PLEURA, Urgency.CRITICAL, "side zones severity"),
    Concept.PLEURAL_EFFUSION: (Part.PLEURA, Urgency.ACTIONABLE, "side severity"),
    Concept.PLEURAL_OTHER: (Part.PLEURA, Urgency.CHRONIC, "side zones severity"),
    Concept.FRACTURE: (Part.BONES, Urgency.ACTIONABLE, "side detail"),
    Concept.SUPPORT_DEVICES: (Part.DEVICES, Urgency.CHRONIC, "side detail"),
    Concept.MASS: (Part.LUNGS, Urgency.ACTIONABLE, "side zones detail"),
    Concept.VASCULAR_CONGESTION: (Part.LUNGS, Urgency.ACTIONABLE, "severity"),
    Concept.SCARRING: (Part.LUNGS, Urgency.INCIDENTAL, "side zones severity"),
    Concept.GRANULOMA: (Part.LUNGS, Urgency.INCIDENTAL, "side zones detail"),
    Concept.HYPERINFLATION: (Part.LUNGS, Urgency.CHRONIC, "severity"),
    Concept.EMPHYSEMA: (Part.LUNGS, Urgency.CHRONIC, "severity"),
    Concept.LOW_VOLUMES: (Part.LUNGS, Urgency.INCIDENTAL, ""),
    Concept.INTERSTITIAL_MARKINGS: (Part.LUNGS, Urgency.CHRONIC, "severity"),
    Concept.BLUNTED_ANGLE: (Part.PLEURA, Urgency.CHRONIC, "side severity"),
    Concept.ELEVATED_HEMIDIAPHRAGM: (Part.ABDOMEN, Urgency.INCIDENTAL, "side severity"),
    Concept.TORTUOUS_AORTA: (Part.HEART, Urgency.INCIDENTAL, "severity"),
    Concept.AORTIC_CALCIFICATION: (Part.HEART, Urgency.INCIDENTAL, "severity"),
    Concept.HILAR_ENLARGEMENT: (Part.HEART, Urgency.ACTIONABLE, "side severity"),
    Concept.HIATAL_HERNIA: (Part.ABDOMEN, Urgency.CHRONIC, "severity"),
    Concept.FREE_AIR: (Part.ABDOMEN, Urgency.CRITICAL, ""),
    Concept.STERNOTOMY: (Part.DEVICES, Urgency.INCIDENTAL, ""),
    Concept.SURGICAL_CLIPS: (Part.DEVICES, Urgency.INCIDENTAL, "side"),
    Concept.DEGENERATIVE_SPINE: (Part.BONES, Urgency.INCIDENTAL, "severity"),
    Concept.SCOLIOSIS: (Part.BONES, Urgency.INCIDENTAL, "severity"),
    Concept.VERTEBRAL_DEFORMITY: (Part.BONES, Urgency.CHRONIC, "severity"),
    Concept.SUBCUTANEOUS_AIR: (Part.BONES, Urgency.ACTIONABLE, "side severity"),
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
