"""Speculative decoding from the phrases of the training reports.

A pass of the decoder over five tokens costs little more than a pass over one, since the time goes on
reading the weights. So each pass also scores the tokens that usually come next. A guess is only ever a
score worked out early: the writer still chooses every token.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from suremed.drafting.decoder import Decoder, Prompt, ReportVocabulary
from suremed.drafting.engine import Session, common_prefix

_CONTEXT = 3
_MOST_GUESSES = 10
_WORTH_GUESSING = 0.25
"""About the cost of one more token in a pass, as a share of what a right guess saves."""


class Run(Protocol):
    """A decoder with the key-value cache of one report."""

    def __call__(self, embeddings: Tensor, start: int, scored: int) -> NDArray[np.float32]:
        """Read (tokens, width) from position `start`, forgetting what stood there and after.

        Returns (scored, report vocabulary): the scores that follow each of the last `scored` tokens.
        """


class Phrasebook:
    def __init__(self, phrases: Tensor) -> None:
        """`phrases` as in `ReportVocabulary`. Shorter contexts stand in where three tokens are unknown."""
        counts: defaultdict[tuple[int, ...], Counter[int]] = defaultdict(Counter)
        for *context, token, count in phrases.tolist():
            for start in range(_CONTEXT):
                counts[tuple(context[start:])][token] += count
        self._next = {
            context: (token, count / following.total())
            for context, following in counts.items()
            for token, count in following.most_common(1)
        }

    def guess(self, report: Sequence[int]) -> list[int]:
        """The likeliest continuation, for as long as all of it is likely enough."""
        tokens, chance = tuple(report), 1.0
        for _ in range(_MOST_GUESSES):
            known = (self._next.get(tokens[-length:]) for length in range(_CONTEXT, 0, -1))
            token, share = next(filter(None, known), (0, 0.0))
            chance *= share
            if chance < _WORTH_GUESSING:
                break
            tokens += (token,)
        return list(tokens[len(report) :])


class SpeculativeEngine:
    def __init__(self, decoder: Decoder, vocabulary: ReportVocabulary, new_run: Callable[[], Run]) -> None:
        self._decoder, self._phrasebook, self._new_run = decoder, Phrasebook(vocabulary.phrases), new_run
        self.ids: list[int] = vocabulary.ids.tolist()

    @torch.inference_mode()
    def begin(self, prompt: Prompt, visual: Tensor) -> Session:
        words = self._decoder.model.get_input_embeddings().weight.detach()
        return _Session(self._new_run(), self._phrasebook, words, self._decoder.embed(prompt, visual))


class _Session:
    def __init__(self, run: Run, phrasebook: Phrasebook, words: Tensor, prompt: Tensor) -> None:
        self._run, self._phrasebook, self._words, self._prompt = run, phrasebook, words, prompt
        self._cached: list[int] = []
        self._scores: dict[tuple[int, ...], NDArray[np.float32]] = {}

    def logits(self, report: Sequence[int]) -> NDArray[np.float32]:
        if tuple(report) not in self._scores:
            self._score(report)
        return self._scores[tuple(report)]

    @torch.inference_mode()
    def _score(self, report: Sequence[int]) -> None:
        tokens = [*report, *self._phrasebook.guess(report)]
        shared = max(0, min(common_prefix(self._cached, report), len(report) - 1))
        embeddings, start = self._words[tokens[shared:]], len(self._prompt) + shared
        if not self._cached or not report:  # the prompt goes in with the first tokens, which saves a pass
            embeddings, start = torch.cat([self._prompt, embeddings]), 0
        rows = self._run(embeddings, start, len(tokens) - len(report) + 1)
        self._cached = tokens
        for length, row in enumerate(rows, len(report)):
            self._scores[tuple(tokens[:length])] = row
