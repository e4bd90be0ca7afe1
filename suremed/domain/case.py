"""What goes into the pipeline: one study's images, its priors and the reader's choices."""

import datetime
import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field

from suremed.domain.errors import InputError
from suremed.domain.observation import Concept, Observation, Presence
from suremed.domain.vocabulary import FilterMode, Finding, View

MAX_PRIORS = 2


@dataclass(frozen=True)
class Header:
    """What a DICOM file says of its patient and study. All empty for a plain picture."""

    patient_id: str = ""
    issuer: str = ""
    patient_name: str = ""
    birth_date: datetime.date | None = None
    sex: str = ""
    study_uid: str = ""
    accession: str = ""
    study_time: datetime.datetime | None = None
    description: str = ""
    series_uid: str = ""
    instance_uid: str = ""
    sop_class_uid: str = ""
    indication: str = ""
    stat: bool = False
    """The order or the study is marked STAT."""
    chest: bool | None = None
    """Whether its modality and body part are a chest radiograph's. None where it names no part."""


@dataclass(frozen=True, eq=False)
class Radiograph:
    """One image, ready to view: `pixels` is (rows, columns) over 0-65535, with bone bright."""

    name: str
    pixels: NDArray[np.uint16] = field(repr=False)
    tagged: str | None = None
    """The view label as the file or the user spelled it."""
    header: Header = field(default_factory=Header, repr=False)
    warnings: tuple[str, ...] = ()
    spacing: tuple[float, float] | None = None
    """Millimetres between rows and between columns."""
    calibrated: bool = False
    """Whether `spacing` is in the patient. At the detector, everything is larger."""

    def __post_init__(self) -> None:
        if self.pixels.ndim != 2 or self.pixels.dtype != np.uint16:
            raise InputError(self.name, "pixels must be a two-dimensional uint16 array")

    @cached_property
    def digest(self) -> str:
        return pixel_digest(self.pixels)


def pixel_digest(pixels: NDArray[np.uint16]) -> str:
    """SHA-256 of the shape and pixels."""
    digest = hashlib.sha256(repr(pixels.shape).encode())
    digest.update(np.ascontiguousarray(pixels).data)
    return digest.hexdigest()


class Standing(StrEnum):
    """How far a report can be relied on."""

    FINAL = "final"
    CORRECTED = "corrected"
    PRELIMINARY = "preliminary"
    """Also partial or unverified."""
    WITHDRAWN = "withdrawn"

    @classmethod
    def worst(cls, standings: Iterable["Standing"]) -> "Standing":
        return max(standings, key=list(cls).index, default=cls.FINAL)


@dataclass(frozen=True)
class Prior:
    """An earlier report, whatever format it came in. What the report does not say is blank."""

    text: str = field(repr=False)
    date: datetime.date | None = None
    name: str = ""
    patient_id: str = field(default="", repr=False)
    other_ids: tuple[str, ...] = field(default=(), repr=False)
    """The patient's further record numbers."""
    patient_name: str = field(default="", repr=False)
    other_names: tuple[str, ...] = field(default=(), repr=False)
    """Any further names that the file lists for the patient, such as a maiden name."""
    birth_dates: tuple[datetime.date, ...] = field(default=(), repr=False)
    """There are two where the day cannot be told from the month."""
    exam: str = ""
    status: Standing = Standing.FINAL
    unread: tuple[str, ...] = ()
    """The parts of the file that could not be read."""
    uid: str = ""
    replaces: tuple[str, ...] = ()
    """The `uid` of each earlier version."""
    written_date: str = ""
    """The file's own date field, as it is spelled there."""

    @property
    def ids(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.patient_id.strip(), *self.other_ids)))


def latest_first(priors: Sequence[Prior]) -> list[Prior]:
    """Order the dated priors by date. An undated one keeps its place."""
    dated = iter(
        sorted((p for p in priors if p.date), key=lambda p: p.date or datetime.date.min, reverse=True)
    )
    return [next(dated) if prior.date else prior for prior in priors]


@dataclass(frozen=True)
class Case:
    """One patient's study. The pipeline uses the two latest priors."""

    images: Sequence[Radiograph]
    priors: Sequence[Prior] = ()
    indication: str = field(default="", repr=False)
    ids: Sequence[str] = field(default=(), repr=False)
    """What a file of drafts may call the study, besides the accession number and UID in its images."""


class Choices(BaseModel):
    """The filter's settings and the reader's overrides, which win over the models."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    mode: FilterMode = FilterMode.DYNAMIC
    tau: float | None = Field(default=None, ge=-1, le=1)
    """None takes the bundle's value, as for `tau_high`."""
    tau_high: float | None = Field(default=None, ge=-1, le=1)
    views: dict[int, View] = {}
    """By index into `Case.images`."""
    sentences: dict[int, bool] = {}
    """Keep or prune, by index into `Result.prior_sentences`."""
    findings: dict[Finding, bool] = {}
    """Accept or reject: short for an observation that is present or absent."""
    observations: tuple[Observation, ...] = ()
    """The reader's own. They replace whatever the models make of their concepts."""
    drafter: str | None = None
    """The name of one of the pipeline's drafters; None takes its default."""

    @property
    def edits(self) -> dict[Concept, list[Observation]]:
        """All that the reader has said, by concept."""
        statuses = {True: Presence.PRESENT, False: Presence.ABSENT}
        said = [
            Observation(concept=Concept(f), status=statuses[accept]) for f, accept in self.findings.items()
        ]
        return {o.concept: [o] for o in said} | {
            o.concept: [each for each in self.observations if each.concept is o.concept]
            for o in self.observations
        }
