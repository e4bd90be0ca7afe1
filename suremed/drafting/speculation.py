"""Guessing ahead from the phrases of the training reports.

A pass of the decoder over five tokens costs little more than a pass over one, since the time goes on
reading the weights. So each pass also scores the tokens that usually come next. A guess is only ever a
score worked out early: the decoder still chooses every token.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence

from torch import Tensor

_MOST_GUESSES = 12
_WORTH_GUESSING = 0.12
"""About the cost of one more token in a pass, as a share of what a right guess saves."""


class Phrasebook:
    def __init__(self, phrases: Tensor) -> None:
        """Each row is a run of token ids, padded in front with -1, and then how often it was seen."""
        self._context = phrases.shape[1] - 2
        counts: defaultdict[tuple[int, ...], Counter[int]] = defaultdict(Counter)
        for *context, token, count in phrases.tolist():
            for start in range(len(context)):
                counts[tuple(context[start:])][token] += count
        self._next = {
            context: (token, count / following.total())
            for context, following in counts.items()
            for token, count in following.most_common(1)
        }

    def guess(self, report: Sequence[int]) -> list[int]:
        """The likeliest continuation, for as long as all of it is likely enough."""
        tokens, chance = (-1, *report), 1.0
        for _ in range(_MOST_GUESSES):
            known = (self._next.get(tokens[-length:]) for length in range(self._context, 0, -1))
            token, share = next(filter(None, known), (0, 0.0))
            chance *= share
            if chance < _WORTH_GUESSING:
                break
            tokens += (token,)
        return list(tokens[1 + len(report) :])
