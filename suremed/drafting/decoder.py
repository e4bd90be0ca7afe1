"""The report decoder: a causal language model with LoRA, and the layout of what it reads."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import torch
import transformers
from torch import Tensor, nn
from transformers.modeling_layers import GradientCheckpointingLayer

from suremed.drafting.specs import DecoderSpec
from suremed.networks.base_models import locate
from suremed.networks.lora import add_lora
from suremed.result import PriorSentence

_INDICATION_WORDS = 30
_EVIDENCE_WORDS = 120
_TEXT_TOKENS = 320
"""On either side of the image, so that any report fits in the smallest usual context."""


class Prompt(NamedTuple):
    """Token ids on either side of the visual tokens."""

    before: list[int]
    after: list[int]


class ReportVocabulary(NamedTuple):
    """The tokens that greedy decoding may write."""

    ids: Tensor
    """(tokens,), sorted; the end token is among them."""
    phrases: Tensor
    """(n, 5): four token ids that often run together in training targets, and how often."""


class Decoder(nn.Module):
    def __init__(self, spec: DecoderSpec, device: torch.device | None = None) -> None:
        """For a GPU, a model that searches by beams is taken to be large, and has bfloat16 weights."""
        super().__init__()
        self.large = device is not None and device.type == "cuda" and not spec.greedy
        dtype = torch.bfloat16 if self.large else torch.float32
        self.spec = spec
        folder = locate(spec.model)
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
        self.model = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=dtype)
        add_lora(self.model, spec.lora_targets, spec.lora_rank, spec.lora_alpha, spec.lora_dropout)
        self.width: int = self.model.get_input_embeddings().embedding_dim
        self.end: int = self.tokenizer.eos_token_id
        # SentencePiece puts a space before every text by itself; byte-level tokenizers need one.
        self._space = "" if self.text(self._ids("a") * 2) == "a a" else " "
        self.eval()

    @classmethod
    def for_training(cls, spec: DecoderSpec, device: torch.device) -> "Decoder":
        decoder = cls(spec, device)
        if decoder.large:
            decoder.model.gradient_checkpointing_enable({"use_reentrant": False})
        for name, layer in list(decoder.named_modules()):
            if type(layer).__name__ == "NewGELUActivation":  # the same function in one kernel, not eight
                decoder.set_submodule(name, nn.GELU("tanh"))
        return decoder

    def blocks(self) -> list[nn.Module]:
        return [layer for layer in self.model.modules() if isinstance(layer, GradientCheckpointingLayer)]

    def prompt(self, indication: str, evidence: Sequence[PriorSentence]) -> Prompt:
        spec = self.spec.prompt
        if spec.evidence_as == "labels":
            prior = ", ".join(dict.fromkeys(finding for s in evidence for finding in s.findings))
        else:
            prior = " ".join(dict.fromkeys(s.text for s in evidence))
        fields = {
            "indication": _filled(spec.indication, indication, _INDICATION_WORDS),
            "evidence": _filled(spec.evidence, prior, _EVIDENCE_WORDS),
        }
        before, after = (
            self._ids(re.sub(r"\{(indication|evidence)\}", lambda field: fields[field[1]], part))[
                -_TEXT_TOKENS:
            ]
            for part in spec.template.split("{image}")
        )
        return Prompt([self.tokenizer.bos_token_id] * spec.bos + before, after)

    def cue_ids(self, cue: str) -> list[int]:
        """What is fed before a planned sentence."""
        return self._ids(f"\n{cue}:")

    def sentence_ids(self, sentence: str) -> list[int]:
        return self._ids(self._space + sentence)

    def text(self, ids: Sequence[int]) -> str:
        return self.tokenizer.decode(ids, skip_special_tokens=True).strip()

    def embed(self, prompt: Prompt, visual: Tensor, report: Sequence[int] = ()) -> Tensor:
        """(length, width): the prompt around the visual tokens Z, then the report so far."""
        ids = torch.tensor([*prompt.before, *prompt.after, *report], dtype=torch.long, device=visual.device)
        words, cut = self.model.get_input_embeddings()(ids), len(prompt.before)
        return torch.cat([words[:cut], visual.to(words.dtype), words[cut:]])

    def _ids(self, text: str) -> list[int]:
        return self.tokenizer.encode(text, add_special_tokens=False, split_special_tokens=True)


def _filled(template: str, text: str, words: int) -> str:
    text = " ".join(text.split()[:words])
    return template.replace("{}", text) if text else ""
