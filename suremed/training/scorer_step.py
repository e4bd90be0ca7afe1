"""Trains the bundle's own scorer: a sentence should be like the studies with its findings and side."""

import random
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import torch
from accelerate.utils import concatenate
from torch import Tensor, nn
from torch.nn import functional

from suremed.datasets.example import Example
from suremed.domain.case import Prior
from suremed.domain.observation import Concept, Observation
from suremed.domain.result import PriorSentence
from suremed.domain.vocabulary import FINDINGS, Side
from suremed.evidence.candidates import by_finding, side_in, split_priors
from suremed.evidence.scorer import PublishedScorer, Scorer, TokenScorer, heading, similarity
from suremed.language.editing import mirrored
from suremed.language.wording import write
from suremed.training.cache import Features
from suremed.training.context import Training
from suremed.training.studies import StudyLogits, TrainingStudy, label_matrix
from suremed.training.workspace import Parts, Weights, fingerprint, halved
from suremed.vision.heads import PatchHeads

_MOST_STUDIES = 20_000
_MIRRORED_FILMS = 400
_AWAY = 0.2
"""The weight of a study from another collection than home."""
_ANOTHER_FINDING = 1.5
"""The weight of a study that has some other finding, against a normal one's."""
_SIDE_WEIGHT = 0.7
_EVEN, _SCALE = 0.5, 8.0
"""The similarity that stands for even odds, and how steeply they rise. So scores run from about 0 to 1."""
_PLAIN_REPEATS = 4
_SIGNS: dict[Side | None, float] = {Side.RIGHT: 1, Side.LEFT: -1}


class Films(NamedTuple):
    """The studies that each sentence is set against. All but `weights` are (studies, findings)."""

    leanings: Tensor
    logits: Tensor
    labels: Tensor
    signs: Tensor
    """1 for a finding on the right, -1 for one on the left, and otherwise 0."""
    weights: Tensor


class _Objective(nn.Module):
    """A sigmoid loss in which each sentence's matching and other studies weigh the same.

    That makes a similarity mean the same for a rare finding as for a common one, so one τ serves all.
    A sentence with a side must also beat its mirror image on films of that side, and lose on the others.
    """

    def __init__(self, scorer: TokenScorer, films: Films, words: Sequence[str]) -> None:
        super().__init__()
        self.scorer, self.films, self.words = scorer, films, words

    def forward(self, batch: Sequence[tuple[PriorSentence, random.Random]]) -> Tensor:
        clip = self.scorer.clip
        films = Films(*(column.to(clip.logit_scale.device) for column in self.films))
        texts = [f"{heading(sentence)}: {self._reworded(sentence.text, rng)}" for sentence, rng in batch]
        embedded = self.scorer.embed_texts([*texts, *map(mirrored, texts)])
        cosines = similarity(clip.visual.embed(films.leanings, films.logits), embedded).float()
        scores, mirror_scores = (_SCALE * (cosines - _EVEN)).chunk(2, dim=1)
        stated = cosines.new_tensor([[finding in s.findings for finding in FINDINGS] for s, _ in batch])
        signs = cosines.new_tensor([[_SIGNS.get(side_in(s, f), 0) for f in FINDINGS] for s, _ in batch])
        matches = films.labels.nan_to_num() @ stated.T / stated.sum(1)
        agreement = (films.signs @ (signs * stated).T).sign()
        weights = films.weights[:, None] * (films.labels.isnan().float() @ stated.T == 0)
        hard = torch.where((films.labels == 1).any(1, keepdim=True), _ANOTHER_FINDING, 1)
        return (
            _weighted(scores, weights * matches * (agreement >= 0))
            + _weighted(-scores, weights * (1 - matches) * hard)
            + _SIDE_WEIGHT * _weighted(agreement * (scores - mirror_scores), agreement.abs())
        )

    def _reworded(self, text: str, rng: random.Random) -> str:
        """Drop words and slip in others, as another hospital's wording would."""
        dropped = rng.choice((0.0, 0.3, 0.6, 1.0))
        words = [word for word in text.split() if rng.random() >= dropped]
        for _ in range(rng.randrange(4)):
            words.insert(rng.randint(0, len(words)), rng.choice(self.words))
        return " ".join(words)


def _weighted(margins: Tensor, weights: Tensor) -> Tensor:
    return (-(weights * functional.logsigmoid(margins)).sum(0) / weights.sum(0).clamp_min(1)).mean()


def train_scorer(training: Training, key: str, logits: StudyLogits) -> tuple[Scorer, Parts]:
    """The scorer, and what the bundle stores of it. A published one is taken as it is."""
    recipe, workspace = training.recipe, training.workspace
    if recipe.scorer.model:
        return PublishedScorer(recipe.scorer, workspace.device), {}
    key = f"scorer-{fingerprint(key, recipe.scorer_training)}"

    def fit() -> Weights:
        scorer = _untrained(training.heads)
        films, sentences = _films(training, scorer, logits), _sentences(training)
        words = sorted({word for s in sentences for word in s.text.split() if mirrored(word) == word})
        workspace.fit(key, _Objective(scorer, films, words), by_finding(sentences), recipe.scorer_training)
        return halved(scorer.state_dict())

    weights = workspace.step(key, fit)
    scorer = _untrained(training.heads).eval()
    scorer.load_state_dict(weights)
    return scorer, {"scorer": weights}


def _untrained(heads: PatchHeads) -> TokenScorer:
    """Its first layer is the patch heads', which learnt from far more films, and it stays frozen."""
    scorer = TokenScorer(heads.findings.in_features)
    first = scorer.clip.visual.patches.requires_grad_(False)
    first.load_state_dict({name: rows[: len(FINDINGS)] for name, rows in heads.findings.state_dict().items()})
    nn.init.normal_(scorer.clip.text.token_embedding.weight, std=0.002)  # an unseen word should change little
    return scorer


@torch.no_grad()
def _films(training: Training, scorer: TokenScorer, logits: StudyLogits) -> Films:
    """The studies, and then a mirrored film of some that have a finding on one side."""
    home, studies = training.corpus.home, training.corpus.labelled("train")

    def films(some: Sequence[TrainingStudy], features: Features, sign: int) -> Films:
        examples = [study.example for study in some]
        return Films(
            torch.cat([scorer.clip.visual.leanings(features([_frontal(e)]).tokens.cpu()) for e in examples]),
            torch.stack([logits[study.key].whole for study in some]),
            label_matrix(examples),
            sign * torch.tensor([_signs(example) for example in examples]),
            torch.tensor([(1 if example.source == home else _AWAY) * (sign > 0) for example in examples]),
        )

    sample = studies[:: 1 + len(studies) // _MOST_STUDIES]
    sample = [study for study in sample if any(image.frontal for image in study.example.images)]
    sided = sorted((s for s in sample if any(_signs(s.example))), key=lambda s: s.example.source != home)
    parts = [films(sample, training.features, 1)]
    if sided := sided[:_MIRRORED_FILMS]:
        paths = [_frontal(study.example) for study in sided]
        parts.append(films(sided, training.encoding("mirrored", paths, mirrored=True), -1))
    return Films(*(column.float() for column in concatenate(parts)))


def _sentences(training: Training) -> list[PriorSentence]:
    """The reports' own, and each finding's plain wording on each side, so that a rare one is not left out."""
    plain = {write(Observation.of(Concept(f), side=side)) for f in FINDINGS for side in (None, *Side)}
    texts = [f"{s.example.findings}\n{s.example.impression}" for s in training.corpus.reports[:_MOST_STUDIES]]
    texts += sorted(plain) * _PLAIN_REPEATS
    return [sentence for text in texts for sentence in split_priors([Prior(text)], training.labeller)]


def _frontal(example: Example) -> Path:
    return next(image.path for image in example.images if image.frontal)


def _signs(example: Example) -> list[float]:
    return [_SIGNS.get(example.side(Concept(finding)), 0.0) for finding in FINDINGS]
