"""Next-token scores for greedy decoding, by plain transformers. This is the reference path."""

import copy
import inspect
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from suremed.drafting.decoder import Decoder, Prompt, ReportVocabulary


class Session(Protocol):
    def logits(self, reports: Sequence[Sequence[int]]) -> NDArray[np.float32]:
        """(reports, report vocabulary): scores for each one's next token. Each follows the prompt alone."""


class Engine(Protocol):
    ids: list[int]
    """The report vocabulary."""

    def begin(self, prompt: Prompt, visual: Tensor) -> Session: ...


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
        self._argument = cache_argument(self._model)
        output = self._model(inputs_embeds=prompt[None], use_cache=True)
        self._read: dict[tuple[int, ...], tuple[Any, NDArray[np.float32]]] = {
            (): (output[self._argument], self._scores(output.logits))
        }

    def logits(self, reports: Sequence[Sequence[int]]) -> NDArray[np.float32]:
        return np.stack([self._after(tuple(report))[1] for report in reports])

    @torch.inference_mode()
    def _after(self, report: tuple[int, ...]) -> tuple[Any, NDArray[np.float32]]:
        """The cache and the scores after `report`, from those of its longest start that has been read."""
        if report not in self._read:
            known = next(report[:end] for end in reversed(range(len(report))) if report[:end] in self._read)
            cache = self._read.pop(known)[0] if known else copy.deepcopy(self._read[known][0])
            new = torch.tensor([report[len(known) :]], device=self._ids.device)
            output = self._model(input_ids=new, use_cache=True, **{self._argument: cache})
            self._read[report] = output[self._argument], self._scores(output.logits)
        return self._read[report]

    def _scores(self, logits: Tensor) -> NDArray[np.float32]:
        return logits[0, -1, self._ids].float().cpu().numpy()
