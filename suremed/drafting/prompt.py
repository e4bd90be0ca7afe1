"""The text that the decoder reads and writes, as token ids."""

import json
import re
from collections.abc import Sequence
from typing import NamedTuple

import torch
from tokenizers import Tokenizer
from torch import Tensor

from suremed.domain.result import PriorSentence
from suremed.drafting.specs import DecoderSpec
from suremed.networks.base_models import locate

KEY_LINE_END, KEY_SEPARATOR = "\n", ";"
_INDICATION_WORDS = 30
_EVIDENCE_WORDS = 120
_TOKENS_AFTER_IMAGE = 320
"""So that any report fits in the smallest usual context."""


class Prompt(NamedTuple):
    """Token ids on either side of the visual tokens."""

    before: list[int]
    after: list[int]

    def embedded(self, words: Tensor, visual: Tensor, report: Sequence[int] = ()) -> Tensor:
        """(length, width): the prompt around the visual tokens Z, then the report so far."""
        return torch.cat([words[self.before], visual.to(words.dtype), words[[*self.after, *report]]])


class DecoderText:
    """The decoder's tokenizer, with the layout of its prompt."""

    def __init__(self, spec: DecoderSpec) -> None:
        self._spec, folder = spec.prompt, locate(spec.model)
        config = json.loads((folder / "config.json").read_bytes())
        if config["model_type"] == "gpt2" and (file := folder / "tokenizer.json").is_file():
            self._tokenizer = Tokenizer.from_file(str(file))
            self._start, self.end = config["bos_token_id"], config["eos_token_id"]
        else:
            from transformers import AutoTokenizer  # takes seconds to import

            loaded = AutoTokenizer.from_pretrained(folder)
            self._tokenizer = loaded.backend_tokenizer
            self._start, self.end = loaded.bos_token_id, loaded.eos_token_id
        self._tokenizer.encode_special_tokens = True  # a report that spells one out is only text
        # SentencePiece puts a space before every text by itself; byte-level tokenizers need one.
        self._space = "" if self.text(self.ids("a") * 2) == "a a" else " "
        self.key_line_end, self.key_separator = (
            self.ids(f"a{mark}")[-1] for mark in (KEY_LINE_END, KEY_SEPARATOR)
        )

    def prompt(self, indication: str, evidence: Sequence[PriorSentence]) -> Prompt:
        spec = self._spec
        if spec.evidence_as == "labels":
            prior = ", ".join(dict.fromkeys(finding for s in evidence for finding in s.findings))
        else:
            prior = " ".join(dict.fromkeys(s.text for s in evidence))
        fields = {
            "indication": _filled(spec.indication, indication, _INDICATION_WORDS),
            "evidence": _filled(spec.evidence, prior, _EVIDENCE_WORDS),
        }
        before, after = (
            self.ids(re.sub(r"\{(indication|evidence)\}", lambda field: fields[field[1]], part))
            for part in spec.template.split("{image}")
        )
        return Prompt(
            [self._start] * spec.bos + before[: spec.tokens_before_image],
            after[-_TOKENS_AFTER_IMAGE:] + [self._start] * spec.bos_after,
        )

    def phrase_ids(self, phrase: str) -> list[int]:
        """For words that follow a space."""
        return self.ids(self._space + phrase)

    def ids(self, text: str) -> list[int]:
        return self._tokenizer.encode(text, add_special_tokens=False).ids

    def text(self, ids: Sequence[int]) -> str:
        return self._tokenizer.decode(list(ids)).strip()


def _filled(template: str, text: str, words: int) -> str:
    text = " ".join(text.split()[:words])
    return template.replace("{}", text) if text else ""
