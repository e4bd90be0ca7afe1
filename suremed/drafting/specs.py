"""The decoder's settings."""

from typing import Literal

from pydantic import Field, model_validator

from suremed.networks.spec import Spec


class PromptSpec(Spec):
    """The decoder's prompt. `template` has `{image}`, and may have `{indication}` and `{evidence}`."""

    template: str = "{image}{indication}{evidence}Findings:\n"
    indication: str = "Indication: {}\n"
    """Stands for `{indication}` when there is one; likewise `evidence`."""
    evidence: str = "Prior: {}\n"
    evidence_as: Literal["sentences", "labels"] = "sentences"
    bos: bool | Literal[2] = False
    """Whether the start token comes first. The authors' code puts it there twice."""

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
    """Write one sentence for each planned observation, or else decode freely."""
    cues: Literal["observations", "findings"] = "observations"
    """A format 1 decoder was cued with side and finding, and with "other" for all normal statements."""
    min_tokens: int = Field(default=50, ge=0)
    """Free decoding, like the rest."""
    beams: int = Field(default=3, ge=1)
    """With 1, it decodes greedily among the words of its training reports, on the tuned runtime."""
    repetition_penalty: float = Field(default=2.0, gt=0)
    length_penalty: float = 2.0
    max_tokens: int = Field(default=150, gt=0)

    @property
    def greedy(self) -> bool:
        return self.planned or self.beams == 1
