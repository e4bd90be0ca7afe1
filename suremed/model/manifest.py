"""A bundle's `manifest.json`: which base models it needs and how to use its weights."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator

from suremed.vocabulary import FINDINGS, Finding

FORMAT = 1


class Spec(BaseModel):
    """Settings that refuse unknown keys, so that a typing error cannot pass unseen."""

    model_config = ConfigDict(frozen=True, extra="forbid")


class EncoderSpec(Spec):
    model: str
    """A transformers vision transformer, by hub name or folder."""
    size: int | None = Field(default=None, gt=0)
    """Side of its input in pixels; None reads it from the model's config."""
    working_size: int = Field(default=256, gt=0)
    """Every image is first squashed to a square of this side, as the training images were."""
    equalise: bool = True
    mean: tuple[float, float, float] = (0.485, 0.456, 0.406)
    std: tuple[float, float, float] = (0.229, 0.224, 0.225)
    blocks: int | None = Field(default=None, ge=1)
    """Run only so many of its first blocks; None runs them all."""
    layers: int = Field(default=1, ge=1)
    """How many of the last blocks' outputs are averaged."""
    drop_first_patch: bool = False
    """As the paper's code does with SigLIP, which has no class token."""
    lora_rank: int = Field(default=0, ge=0)
    """Above 0, the encoder is adapted to radiographs before it is frozen."""


class ResamplerSpec(Spec):
    queries: int = Field(default=32, ge=len(FINDINGS))
    heads: int = Field(default=6, gt=0)
    hidden: int = Field(default=512, gt=0)
    dropout: float = Field(default=0.1, ge=0, lt=1)


class VisionSpec(Spec):
    encoder: EncoderSpec
    resampler: ResamplerSpec


class PromptSpec(Spec):
    """The decoder's prompt. `template` has `{image}`, and may have `{indication}` and `{evidence}`."""

    template: str = "{image}{indication}{evidence}Findings:\n"
    indication: str = "Indication: {}\n"
    """Stands for `{indication}` when there is one; likewise `evidence`."""
    evidence: str = "Prior: {}\n"
    evidence_as: Literal["sentences", "labels"] = "sentences"
    bos: bool = False

    @model_validator(mode="after")
    def _has_image(self) -> "PromptSpec":
        if self.template.count("{image}") != 1:
            raise ValueError("the template must have {image} exactly once")
        return self


class DecoderSpec(Spec):
    model: str
    """A transformers causal language model, by hub name or folder."""
    lora_rank: int = Field(default=16, gt=0)
    lora_alpha: int = Field(default=32, gt=0)
    lora_dropout: float = Field(default=0.05, ge=0, lt=1)
    lora_targets: tuple[str, ...] = ("q_proj", "v_proj")
    prompt: PromptSpec = PromptSpec()
    planned: bool = True
    """Write one sentence per planned finding and then the rest, or else decode freely."""
    min_sentences: int = Field(default=4, ge=0)
    """Planned decoding: normal statements that follow the findings, where the model has any to offer."""
    min_tokens: int = Field(default=50, ge=0)
    """Free decoding, like the next three."""
    beams: int = Field(default=3, ge=1)
    repetition_penalty: float = Field(default=2.0, gt=0)
    length_penalty: float = 2.0
    max_tokens: int = Field(default=150, gt=0)


class ScorerSpec(Spec):
    model: str | None = None
    """An open_clip architecture, `hf-hub:` name or `local-dir:` folder; None is the bundle's own."""
    weights: str | None = None
    """An open_clip pretrained tag or a file, where `model` names only an architecture."""
    preprocessing: Literal["open_clip", "cxr-repair"] = "open_clip"


class FindingCalibration(Spec):
    """Probability = sigmoid(slope × logit + intercept), and what the model may say of the finding."""

    slope: float = 1.0
    intercept: float = 0.0
    assessed: bool = False
    auc_lower_bound: float | None = None
    positives: int = 0
    collection: str | None = None
    """Where the bound was measured."""
    side_confidence: float | None = None
    """A side is stated from this confidence up; None means never."""


class Thresholds(Spec):
    tau: float = Field(default=0.22, ge=-1, le=1)
    tau_high: float = Field(default=0.30, ge=-1, le=1)
    image: float = Field(default=0.5, ge=0, le=1)
    """The probability at which a finding enters the draft on the image alone."""
    with_prior: float = Field(default=0.25, ge=0, le=1)
    """The same when a kept prior sentence states it."""
    overrule_tag: float = Field(default=0.9, ge=0, le=1)
    """The view classifier's confidence at which it overrules a tag."""


class Manifest(Spec):
    format: Literal[1] = 1
    name: str
    encoder: EncoderSpec
    resampler: ResamplerSpec = ResamplerSpec()
    decoder: DecoderSpec
    decoder_vision: VisionSpec | None = None
    """For an imported checkpoint: the decoder's own encoder and resampler. Those above then only assess."""
    scorer: ScorerSpec = ScorerSpec()
    labeller: str = "rules"
    thresholds: Thresholds = Thresholds()
    findings: dict[Finding, FindingCalibration] = Field(
        default_factory=lambda: dict.fromkeys(FINDINGS, FindingCalibration())
    )

    @model_validator(mode="after")
    def _has_every_finding(self) -> "Manifest":
        if missing := [str(finding) for finding in FINDINGS if finding not in self.findings]:
            raise ValueError(f"findings lacks {', '.join(missing)}")
        return self

    @property
    def verifiable(self) -> frozenset[Finding]:
        """The findings that the scorer can judge. The bundle's own sees only what the image model sees."""
        return frozenset(f for f in FINDINGS if self.scorer.model or self.findings[f].assessed)
