"""The image model's settings, and what calibration found."""

from pydantic import Field

from suremed.domain.vocabulary import FINDINGS
from suremed.networks.spec import Spec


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
    """Above 0, the bundle holds LoRA matrices for the encoder, and not the encoder whole."""
    bundled: bool = False
    """The bundle holds the adapted encoder whole, and `model` only credits what it descends from."""


class ResamplerSpec(Spec):
    queries: int = Field(default=32, ge=len(FINDINGS))
    heads: int = Field(default=6, gt=0)
    hidden: int = Field(default=512, gt=0)
    dropout: float = Field(default=0.1, ge=0, lt=1)


class VisionSpec(Spec):
    encoder: EncoderSpec
    resampler: ResamplerSpec


class Blend(Spec):
    """How a study's logit is made of its parts."""

    queries: float = Field(default=1.0, ge=0, le=1)
    """The share of the disease queries and the probe, for the 13 findings. The patch heads have the rest."""
    lateral: float = Field(default=0.0, ge=0, le=1)
    """The lateral's share of the patch heads' logit."""


class Calibration(Spec):
    """Probability = sigmoid(slope × logit + intercept), and what the model may say of one concept."""

    slope: float = 1.0
    intercept: float = 0.0
    assessed: bool = False
    auc_lower_bound: float | None = None
    positives: int = 0
    collection: str | None = None
    """Where the bound was measured."""
    stated: float = Field(default=0.5, ge=0, le=1)
    """The probability from which it is stated."""
    possible: float = Field(default=0.5, ge=0, le=1)
    """The probability from which it is hedged."""
    leading: float | None = Field(default=None, ge=0, le=1)
    """A lower one from which it is hedged if it is the likeliest of the study's assessed findings."""
    floor: float | None = Field(default=None, ge=0, le=1)
    """The probability below which it is ruled out; None means that the model cannot rule it out."""
    side_confidence: float | None = None
    """A side is named from this confidence up; None means never, here and in the next two."""
    zone_share: float | None = None
    """A zone is named if it holds this share of the concept's odds."""
    mild_below: float | None = None
    """Below this probability it is called mild or small."""

    @property
    def lowest(self) -> float:
        """The probability below which it is never drafted."""
        return self.leading or self.possible


class Geometry(Spec):
    """What turns the patch heads' maps into sides, kinds of device, projections and measurements."""

    side_gain: float = 1.0
    """The logit of one side is this times the difference between the halves."""
    both_gain: float = 0.0
    both_bias: float = 0.0
    """The logit of bilateral is `both_gain` times the weaker side's calibrated logit, plus this."""
    device_margin: float | None = None
    """By how much "catheter" or "implanted device" must exceed the other to be named; None means never."""
    ap_offset: float = 0.0
    """Added to the logit of AP against PA."""
    ratio_offset: float = 0.0
    """Added to the cardiothoracic ratio of the outlines."""
