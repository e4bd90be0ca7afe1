"""A bundle's `manifest.json`: which base models it needs, how to use its weights, and their digests."""

from typing import Annotated, Literal

from pydantic import Field, model_validator

from suremed.domain.observation import CONCEPTS, Concept
from suremed.domain.vocabulary import FINDINGS, Finding
from suremed.drafting.specs import DecoderSpec
from suremed.evidence.specs import ScorerSpec
from suremed.networks.spec import Spec
from suremed.vision.specs import Blend, Calibration, EncoderSpec, Geometry, ResamplerSpec, VisionSpec

FORMAT = 3
_InsideBundle = Annotated[str, Field(pattern=r"^(encoder/)?\w[\w.-]*$")]


class Thresholds(Spec):
    tau: float = Field(default=0.22, ge=-1, le=1)
    tau_high: float = Field(default=0.30, ge=-1, le=1)
    with_prior: float = Field(default=0.25, ge=0, le=1)
    """The probability at which a finding enters the draft when a kept prior sentence states it."""
    overrule_tag: float = Field(default=0.9, ge=0, le=1)
    """The view classifier's confidence at which it overrules a tag."""


class Manifest(Spec):
    format: Literal[3] = 3
    name: str
    encoder: EncoderSpec
    resampler: ResamplerSpec = ResamplerSpec()
    decoder: DecoderSpec | None
    """None for a bundle that drafts in plain wording."""
    decoder_vision: VisionSpec | None = None
    """For an imported checkpoint: the decoder's own encoder and resampler. Those above then only assess."""
    scorer: ScorerSpec = ScorerSpec()
    labeller: str = "rules"
    thresholds: Thresholds = Thresholds()
    blend: Blend = Blend()
    geometry: Geometry | None = None
    """None for an image model with no patch heads."""
    concepts: dict[Concept, Calibration] = Field(
        default_factory=lambda: dict.fromkeys(CONCEPTS, Calibration())
    )
    files: dict[_InsideBundle, str] = Field(default_factory=dict)
    """The SHA-256 of every file but the manifest and the card, by its path in the bundle."""

    @model_validator(mode="after")
    def _has_every_concept(self) -> "Manifest":
        if missing := [str(concept) for concept in CONCEPTS if concept not in self.concepts]:
            raise ValueError(f"concepts lacks {', '.join(missing)}")
        return self

    @property
    def base_models(self) -> list[str]:
        """The public models that must be on the machine."""
        encoders = [self.encoder, *([self.decoder_vision.encoder] if self.decoder_vision else [])]
        names = [spec.model for spec in encoders if not spec.bundled]
        return list(dict.fromkeys([*names, *([self.decoder.model] if self.decoder else [])]))

    @property
    def verifiable(self) -> frozenset[Finding]:
        """The findings that the scorer can judge. The bundle's own sees only what the image model sees."""
        return frozenset(f for f in FINDINGS if self.scorer.model or self.concepts[Concept(f)].assessed)
