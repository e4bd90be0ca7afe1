"""Trains the bundle's own scorer: a sentence should be similar to the studies that have its findings."""

import random
from collections.abc import Sequence

from torch import Tensor, nn
from torch.nn import functional

from suremed.case import Prior
from suremed.datasets.example import Example
from suremed.evidence.candidates import split_priors
from suremed.evidence.scorer import BundleScorer, similarity
from suremed.reports.labeller import Labeller
from suremed.result import PriorSentence
from suremed.training.recipe import Schedule
from suremed.training.workspace import Workspace
from suremed.vocabulary import FINDINGS

_MOST_REPORTS = 20_000


class _Objective(nn.Module):
    """A sigmoid loss in which each sentence's matching and other studies weigh the same.

    That makes a similarity mean the same for a rare finding as for a common one, so one τ serves all.
    """

    def __init__(self, scorer: BundleScorer, logits: Tensor, labels: Tensor, words: Sequence[str]) -> None:
        super().__init__()
        self.scorer, self.logits, self.labels, self.words = scorer, logits, labels, words

    def forward(self, batch: Sequence[tuple[PriorSentence, random.Random]]) -> Tensor:
        clip = self.scorer.clip
        texts = self.scorer.embed_texts([(s.findings, self._reworded(s.text, rng)) for s, rng in batch])
        cosines = similarity(self.scorer.embed_study(self.logits), texts).float()
        stated = cosines.new_tensor([[finding in s.findings for finding in FINDINGS] for s, _ in batch])
        matches = self.labels.to(cosines.device) @ stated.T / stated.sum(1)
        scores = cosines * clip.logit_scale.exp() + clip.logit_bias
        matching, other = (
            -(share * functional.logsigmoid(signed)).sum(0) / share.sum(0).clamp_min(1)
            for share, signed in ((matches, scores), (1 - matches, -scores))
        )
        return (matching + other).mean()

    def _reworded(self, text: str, rng: random.Random) -> str:
        """Drop words and slip in others, as another hospital's wording would."""
        dropped = rng.choice((0.0, 0.3, 0.6, 1.0))
        words = [word for word in text.split() if rng.random() >= dropped]
        for _ in range(rng.randrange(4)):
            words.insert(rng.randint(0, len(words)), rng.choice(self.words))
        return " ".join(words)


def train_scorer(
    key: str,
    workspace: Workspace,
    schedule: Schedule,
    reports: Sequence[Example],
    labeller: Labeller,
    logits: Tensor,
    labels: Tensor,
) -> BundleScorer:
    """`logits` (studies, findings) are calibrated, and best from studies that the image model never saw."""
    texts = [Prior(f"{e.findings}\n{e.impression}") for e in reports[:_MOST_REPORTS]]
    sentences = [sentence for text in texts for sentence in split_priors([text], labeller)]
    words = sorted({word for sentence in sentences for word in sentence.text.split()})
    scorer = BundleScorer()
    nn.init.normal_(scorer.clip.text.token_embedding.weight, std=0.002)  # an unseen word should change little
    objective = _Objective(scorer, logits[:_MOST_REPORTS], labels[:_MOST_REPORTS].nan_to_num(), words)
    workspace.fit(key, objective, [sentence for sentence in sentences if sentence.findings], schedule)
    return scorer.eval()
