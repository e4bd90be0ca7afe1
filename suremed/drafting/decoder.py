"""The report decoder as transformers and peft run it: in training, on a GPU and on the reference path."""

import inspect
import warnings
from typing import Any

import torch
import transformers
from torch import Tensor, nn
from transformers.modeling_layers import GradientCheckpointingLayer

from suremed.drafting.specs import DecoderSpec
from suremed.drafting.writer import Pass
from suremed.networks.base_models import locate
from suremed.networks.lora import add_lora


class Decoder(nn.Module):
    """A causal language model with LoRA."""

    can_go_back = False

    def __init__(self, spec: DecoderSpec, device: torch.device | None = None) -> None:
        """For a GPU, a model that searches by beams is taken to be large, and has bfloat16 weights."""
        super().__init__()
        self.large = device is not None and device.type == "cuda" and not spec.greedy
        self.spec = spec
        transformers.logging.disable_progress_bar()
        self.model = transformers.AutoModelForCausalLM.from_pretrained(
            locate(spec.model), dtype=torch.bfloat16 if self.large else torch.float32
        )
        add_lora(self.model, spec.lora_targets, spec.lora_rank, spec.lora_alpha, spec.lora_dropout)
        self.eval()

    @classmethod
    def for_training(cls, spec: DecoderSpec, device: torch.device) -> "Decoder":
        decoder = cls(spec, device)
        if decoder.large:
            decoder.model.gradient_checkpointing_enable({"use_reentrant": False})
        for name, layer in list(decoder.named_modules()):
            if isinstance(layer, nn.Dropout) and "lora" not in name:  # the base model is not trained
                layer.p = 0.0
            if type(layer).__name__ == "NewGELUActivation":  # the same function in one kernel, not eight
                decoder.set_submodule(name, nn.GELU("tanh"))
        return decoder

    @property
    def words(self) -> Tensor:
        """(tokens, width): each token's embedding."""
        return self.model.get_input_embeddings().weight

    def blocks(self) -> list[nn.Module]:
        return [layer for layer in self.model.modules() if isinstance(layer, GradientCheckpointingLayer)]

    def begin(self, vocabulary: Tensor) -> Pass:
        # transformers is renaming its key-value cache, one model at a time.
        name = "cache" if "cache" in inspect.signature(self.model.forward).parameters else "past_key_values"
        cache: Any = None

        def read(embeddings: Tensor, position: int, scored: int) -> Tensor:
            nonlocal cache
            output = self.model(inputs_embeds=embeddings[None], use_cache=True, **{name: cache})
            cache = output[name]
            return output.logits[0, -scored:].float().cpu()[:, vocabulary]

        return read

    def beam_search(self, prompt: Tensor, end: int) -> list[int]:
        # It warns that the prompt's words do not count as repetitions, which is as intended.
        warnings.filterwarnings("ignore", "Passing `repetition_penalty` with `inputs_embeds`")
        return self.model.generate(
            inputs_embeds=prompt[None],
            attention_mask=prompt.new_ones((1, len(prompt)), dtype=torch.long),
            do_sample=False,
            num_beams=self.spec.beams,
            min_new_tokens=self.spec.min_tokens,
            max_new_tokens=self.spec.max_tokens,
            repetition_penalty=self.spec.repetition_penalty,
            length_penalty=self.spec.length_penalty,
            eos_token_id=end,
            pad_token_id=end,
        )[0].tolist()
