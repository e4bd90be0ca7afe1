"""BLEU, ROUGE-L and METEOR by pycocoevalcap, on R2Gen's tokens. They show fluency, not accuracy."""

import re
import shutil
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from suremed.domain.errors import SuremedError
from suremed.metrics.bootstrap import Bootstrap, Floats, Statistic, divide

try:
    from pycocoevalcap.bleu.bleu_scorer import BleuScorer
    from pycocoevalcap.meteor.meteor import Meteor
    from pycocoevalcap.rouge.rouge import Rouge
except ImportError as error:
    raise SuremedError(
        "scoring needs pycocoevalcap. In a clone, run pip install '.[evaluate]' and repeat with --score-only"
    ) from error

_SENTENCE_END = re.compile(r"\.+(?:\s+|$)")
_PUNCTUATION = re.compile(r"[^\w\s-]|_")


def tokenise(text: str) -> str:
    """Lower case, with no punctuation but hyphens and a full stop as a token after each sentence."""
    sentences = (_PUNCTUATION.sub("", sentence).split() for sentence in _SENTENCE_END.split(text.lower()))
    return " ".join(" ".join([*words, "."]) for words in sentences if words)


class TextScorer:
    """Scores drafts against references. METEOR runs in Java, and is left out where there is none."""

    def __init__(self, *, meteor: bool = True) -> None:
        self._meteor = Meteor() if meteor and shutil.which("java") else None
        self.warnings = (
            ["METEOR is left out: it needs Java on the PATH."] if meteor and not self._meteor else []
        )

    def score(
        self, drafts: Sequence[str], references: Sequence[str], bootstrap: Bootstrap
    ) -> dict[str, Statistic]:
        """A study whose reference is empty is left out."""
        truths = {index: [tokens] for index, text in enumerate(references) if (tokens := tokenise(text))}
        if not truths:
            return {}
        guesses = {index: [tokenise(drafts[index])] for index in truths}
        weights = bootstrap.weights[:, list(truths)]
        scores = {f"BLEU-{n}": samples for n, samples in enumerate(_bleu(guesses, truths, weights), start=1)}
        scores["ROUGE-L"] = _mean(Rouge().compute_score(truths, guesses)[1], weights)
        if self._meteor:
            # The corpus score is no mean of the studies' scores, so it borrows the spread of that mean.
            corpus, each = self._meteor.compute_score(truths, guesses)
            spread = _mean(each, weights)
            scores["METEOR"] = spread - spread[0] + corpus
        return {name: Statistic(samples, len(truths)) for name, samples in scores.items()}


def _mean(values: ArrayLike, weights: Floats) -> Floats:
    return divide(weights @ np.asarray(values), weights.sum(axis=1))


def _bleu(guesses: dict[int, list[str]], truths: dict[int, list[str]], weights: Floats) -> Floats:
    """(4, samples): the package's corpus BLEU, then its n-gram counts summed over each resample."""
    scorer = BleuScorer(n=4)
    for index, truth in truths.items():
        scorer += (guesses[index][0], truth)
    correct, guessed, length, true_length = (
        weights @ np.array([counts[key] for counts in scorer.ctest], dtype=float).reshape(len(truths), -1)
        for key in ("correct", "guess", "testlen", "reflen")
    )
    precision = np.cumprod(correct / np.maximum(guessed, 1), axis=1) ** (1 / np.arange(1, 5))
    samples = precision * np.exp(np.minimum(0, 1 - true_length / np.maximum(length, 1)))
    samples[0] = scorer.compute_score(option="closest")[0]
    return samples.T
