"""Next-token scores for greedy decoding, by plain transformers. This is the reference path."""

import inspect
from collections.abc import Sequence
from typing import Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from suremed.drafting.decoder import Decoder, Prompt, ReportVocabulary


class Session(Protocol):
    def logits(self, report: Sequence[int]) -> NDArray[np.float32]:
        """Scores over the report vocabulary for the token after `report`, which may backtrack freely."""


class Engine(Protocol):
    ids: list[int]
    """The report vocabulary."""

    def begin(self, prompt: Prompt, visual: Tensor) -> Session: ...


def common_prefix(one: Sequence[int], other: Sequence[int]) -> int:
    return next(
        (i for i, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other))
    )


def cache_argument(model: nn.Module) -> str:
    """What the model calls its key-value cache: transformers is renaming it, one model at a time."""
    return "cache" if "cache" in inspect.signature(model.forward).parameters else "past_key_values"


class ReferenceEngine:
    """Eager transformers with its usual key-value cache, unmerged LoRA and the whole output layer."""

    def __init__(self, decoder: Decoder, vocabulary: ReportVocabulary) -> None:
        self._decoder, self._ids, self.ids = decoder, vocabulary.ids, vocabulary.ids.tolist()

    @torch.inference_mode()
    def begin(self, prompt: Prompt, visual: Tensor) -> Session:
        return _ReferenceSession(self._decoder, self._ids, self._decoder.embed(prompt, visual))


class _ReferenceSession:
    def __init__(self, decoder: Decoder, ids: Tensor, prompt: Tensor) -> None:
        self._model, self._ids = decoder.model, ids.to(prompt.device)
        name = cache_argument(self._model)
        output = self._model(inputs_embeds=prompt[None], use_cache=True)
        self._cache, self._first = output[name], self._scores(output.logits)
        self._options = {name: self._cache, "use_cache": True}
        self._report: list[int] = []

    @torch.inference_mode()
    def logits(self, report: Sequence[int]) -> NDArray[np.float32]:
        if not report:
            return self._first
        shared = min(common_prefix(self._report, report), len(report) - 1)
        if stale := len(self._report) - shared:
            self._cache.crop(-stale)
        new = torch.tensor([report[shared:]], device=self._ids.device)
        output = self._model(input_ids=new, **self._options)
        self._report = list(report)
        return self._scores(output.logits)

    def _scores(self, logits: Tensor) -> NDArray[np.float32]:
        return logits[0, -1, self._ids].float().cpu().numpy()
