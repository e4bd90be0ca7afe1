"""Guessing ahead from the phrases of the training reports.

A pass of the decoder over five tokens costs little more than a pass over one, since the time goes on
reading the weights. So each pass also scores the tokens that usually come next. A guess is only ever a
score worked out early: the writer still chooses every token.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence

from suremed.drafting.decoder import ReportVocabulary

_CONTEXT = 3
_MOST_GUESSES = 10
_WORTH_GUESSING = 0.25
"""About the cost of one more token in a pass, as a share of what a right guess saves."""


class Phrasebook:
    def __init__(self, vocabulary: ReportVocabulary) -> None:
        """Shorter contexts stand in where three tokens are unknown."""
        counts: defaultdict[tuple[int, ...], Counter[int]] = defaultdict(Counter)
        for *context, token, count in vocabulary.phrases.tolist():
            for start in range(_CONTEXT):
                counts[tuple(context[start:])][token] += count
        writable = set(vocabulary.ids.tolist())  # the next sentence's cue is never worth guessing
        self._next = {
            context: (token, count / following.total() * (token in writable))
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
