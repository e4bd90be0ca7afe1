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
    bos: bool = False
    """Whether the start token comes before the prompt."""
    bos_after: bool = False
    """Whether it also follows the prompt, as in the authors' code."""
    tokens_before_image: int = Field(default=320, gt=0)
    """The text before the image is cut to this length."""

    @model_validator(mode="after")
    def _has_image(self) -> "PromptSpec":
        if self.template.count("{image}") != 1:
            raise ValueError("the template must have {image} exactly once")
        return self

    def as_the_authors_feed_it(self) -> "PromptSpec":
        return self.model_copy(update={"bos": True, "bos_after": True, "tokens_before_image": 100})


class DecoderSpec(Spec):
    model: str
    """A transformers causal language model, by hub name or folder."""
    lora_rank: int = Field(default=16, gt=0)
    lora_alpha: int = Field(default=32, gt=0)
    lora_dropout: float = Field(default=0.05, ge=0, lt=1)
    lora_targets: tuple[str, ...] = ("q_proj", "v_proj")
    prompt: PromptSpec = PromptSpec()
    disease_prompts: bool = False
    """Add the image model's estimate of one concept to each visual token. The paper does not."""
    key_line: bool = False
    """Write a hidden list of the findings before the report. The paper does not. It needs `beams = 1`."""
    key_push: float = 0.0
    """Taken off the logit that ends that list, so that more is listed. Training chooses it on `val`."""
    beams: int = Field(default=3, ge=1)
    """With 1, it decodes greedily among the words of its training reports, on the tuned runtime."""
    min_tokens: int = Field(default=50, ge=0)
    max_tokens: int = Field(default=150, gt=0)
    repetition_penalty: float = Field(default=2.0, gt=0)
    """For beam search, like `length_penalty`."""
    length_penalty: float = 2.0

    @model_validator(mode="after")
    def _key_line_is_greedy(self) -> "DecoderSpec":
        if self.key_line and not self.greedy:
            raise ValueError("key_line needs beams = 1")
        return self

    @property
    def greedy(self) -> bool:
        return self.beams == 1
