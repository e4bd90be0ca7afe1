"""Many reports in one pass of the decoder, over one key-value cache.

The reports of a study are branches of a tree whose trunk is the prompt. Each token is read once, and a
mask lets it see only its own way back to the root.
"""

from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from suremed.drafting.decoder import Decoder, Prompt, ReportVocabulary
from suremed.drafting.engine import Session
from suremed.drafting.fast.speculation import Phrasebook

_Report = tuple[int, ...]


class Run(Protocol):
    """A decoder with the key-value cache of one study."""

    def __call__(
        self, embeddings: Tensor, visible: NDArray[np.bool_], scored: Sequence[int]
    ) -> NDArray[np.float32]:
        """Add (tokens, width) to the cache, and score what follows each of the tokens `scored`.

        `visible` is (tokens, all tokens so far). A token's position is the number of others that it sees.
        """


class BatchingEngine:
    def __init__(self, decoder: Decoder, vocabulary: ReportVocabulary, new_run: Callable[[], Run]) -> None:
        self._decoder, self._phrasebook, self._new_run = decoder, Phrasebook(vocabulary), new_run
        self.ids: list[int] = vocabulary.ids.tolist()

    @torch.inference_mode()
    def begin(self, prompt: Prompt, visual: Tensor) -> Session:
        words = self._decoder.model.get_input_embeddings().weight.detach()
        return _Session(self._new_run(), self._phrasebook, words, self._decoder.embed(prompt, visual))


class _Session:
    def __init__(self, run: Run, phrasebook: Phrasebook, words: Tensor, prompt: Tensor) -> None:
        self._run, self._phrasebook, self._words, self._prompt = run, phrasebook, words, prompt
        self._paths: dict[_Report, list[int]] = {(): list(range(len(prompt)))}
        """The places in the cache that each report's last token sees. The last is its own."""
        self._scores: dict[_Report, NDArray[np.float32]] = {}
        self._length = 0

    def logits(self, reports: Sequence[Sequence[int]]) -> NDArray[np.float32]:
        wanted = [tuple(report) for report in reports]
        if unknown := [report for report in wanted if report not in self._scores]:
            self._read([(*report, *self._phrasebook.guess(report)) for report in unknown])
        return np.stack([self._scores[report] for report in wanted])

    @torch.inference_mode()
    def _read(self, reports: Sequence[_Report]) -> None:
        prompt = self._prompt[self._length :]  # it goes in with the first tokens, which saves a pass
        starts = dict.fromkeys(report[:end] for report in reports for end in range(len(report) + 1))
        new = [start for start in starts if start not in self._scores]
        grown = [start for start in new if start]
        first = self._length + len(prompt)
        visible = np.zeros((len(prompt) + len(grown), first + len(grown)), bool)
        visible[: len(prompt), : len(prompt)] = np.tri(len(prompt), dtype=bool)
        for place, start in enumerate(grown, first):
            self._paths[start] = [*self._paths[start[:-1]], place]
            visible[place - self._length, self._paths[start]] = True
        embeddings = torch.cat([prompt, self._words[[start[-1] for start in grown]]])
        rows = self._run(embeddings, visible, [self._paths[start][-1] - self._length for start in new])
        self._scores.update(zip(new, rows, strict=True))
        self._length = visible.shape[1]
