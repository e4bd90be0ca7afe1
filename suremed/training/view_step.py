"""Trains the view classifier on the frozen encoder's summaries of plain, augmented and synthetic images."""

import random
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
from accelerate.utils import concatenate
from torch import Tensor, nn
from torch.nn import functional
from tqdm import tqdm

from suremed.datasets.example import ImageRef, Split
from suremed.datasets.grouping import grouped
from suremed.domain.vocabulary import View
from suremed.training.augmentation import augment
from suremed.training.context import Training
from suremed.training.precision import half_precision
from suremed.training.synthetic import not_a_chest
from suremed.training.workspace import Weights, fingerprint, halved
from suremed.vision.view_classifier import VIEWS, ViewClassifier

_CHUNK = 64
_SHARE_OTHER, _SHARE_ROTATED, _SHARE_INVERTED = 0.25, 0.2, 0.15
_MOST_PLAIN = 20_000
_NOVELTY_MARGIN = 1.15


class _Samples(NamedTuple):
    summary: Tensor
    views: Tensor
    """(samples, 4), true for each view that the image may be."""
    rotation: Tensor
    inverted: Tensor

    @property
    def chest(self) -> Tensor:
        return ~self.views[:, VIEWS.index(View.OTHER)]


class _Objective(nn.Module):
    def __init__(self, classifier: ViewClassifier, samples: _Samples) -> None:
        super().__init__()
        self.classifier, self.samples = classifier, samples

    def forward(self, batch: Sequence[tuple[int, random.Random]]) -> Tensor:
        rows = torch.tensor([row for row, _ in batch])
        samples = _Samples(*(column[rows] for column in self.samples))
        logits = self.classifier(samples.summary)
        view = -logits.view.float().log_softmax(1).masked_fill(~samples.views, -torch.inf).logsumexp(1)
        rotation = functional.cross_entropy(logits.rotation.float(), samples.rotation, reduction="none")
        inverted = functional.binary_cross_entropy_with_logits(
            logits.inverted.float(), samples.inverted.float(), reduction="none"
        )
        return (view + samples.chest * (rotation + inverted)).mean()


def train_views(training: Training) -> Weights:
    """The novelty limit lies a margin beyond nearly all chest radiographs of `val`, however turned."""
    workspace, schedule = training.workspace, training.recipe.views
    encoding = fingerprint(training.key, training.corpus.labels_key, workspace.seed)
    key = f"views-{fingerprint(encoding, schedule)}"

    def gather(split: Split, count: int) -> _Samples:
        refs, rng = training.corpus.known_views(split), random.Random(workspace.seed)
        columns = workspace.step(
            f"view-samples-{split}-{count}-{encoding}",
            lambda: tuple(concatenate([*_plain(training, refs, rng), *_changed(training, refs, count, rng)])),
        )
        return _Samples(*(column.to(workspace.device) for column in columns))

    def fit() -> Weights:
        samples, held_out = gather("train", schedule.images), gather("val", schedule.images // 8)
        torch.manual_seed(workspace.seed)
        classifier = ViewClassifier(samples.summary.shape[1]).to(workspace.device)
        early_token = torch.arange(samples.summary.shape[1]) >= 3 * training.encoder.width
        classifier.fit_novelty(samples.summary[samples.chest], early_token)
        workspace.fit(key, _Objective(classifier, samples), range(len(samples.summary)), schedule)
        novelty = classifier.novelty(held_out.summary[held_out.chest])
        classifier.novelty_limit.copy_(_NOVELTY_MARGIN * novelty.quantile(0.998))
        return halved(classifier.state_dict())

    return workspace.step(key, fit)


def _plain(training: Training, refs: Sequence[ImageRef], rng: random.Random) -> Iterator[_Samples]:
    """The images as they are, whose features the other steps need anyway."""
    refs = rng.sample(refs, min(len(refs), _MOST_PLAIN))
    for start in range(0, len(refs), _CHUNK):
        chunk = refs[start : start + _CHUNK]
        summary = training.features([ref.path for ref in chunk]).summary()
        yield _labelled(summary, [ref.views for ref in chunk], [0] * len(chunk), [False] * len(chunk))


@torch.no_grad()
def _changed(training: Training, refs: list[ImageRef], count: int, rng: random.Random) -> Iterator[_Samples]:
    """Draw about `count` images, favouring the rarer views, and change and encode them."""
    kinds = grouped((ref.views, ref) for ref in refs)
    weights = [len(kind) ** 0.5 for kind in kinds.values()]
    for _ in tqdm(range(0, count, _CHUNK), "encoding views", mininterval=2):
        drawn = [rng.choice(kind) for kind in rng.choices(list(kinds.values()), weights, k=_CHUNK)]
        pixels = training.images([ref.path for ref in drawn])
        views = [frozenset({View.OTHER}) if rng.random() < _SHARE_OTHER else ref.views for ref in drawn]
        for row, ref in enumerate(drawn):
            if views[row] != ref.views:
                pixels[row] = not_a_chest(pixels[row], rng)
            elif ref.lateral and rng.random() < 0.5:
                pixels[row] = pixels[row].flip(-1)
        pixels = augment(pixels, rng.choice((0.3, 0.7, 1.0, 1.5)))[0]
        turns = [rng.randint(1, 3) if rng.random() < _SHARE_ROTATED else 0 for _ in drawn]
        inverted = [rng.random() < _SHARE_INVERTED for _ in drawn]
        changes = zip(pixels, turns, inverted, strict=True)
        pixels = torch.stack([(1 - x if invert else x).rot90(turn) for x, turn, invert in changes])
        with half_precision(pixels.device):
            encoded = training.encoder(pixels)
        yield _labelled(encoded.summary(), views, turns, inverted)


def _labelled(
    summary: Tensor, views: Sequence[frozenset[View]], turns: Sequence[int], inverted: Sequence[bool]
) -> _Samples:
    possible = torch.tensor([[view in allowed for view in VIEWS] for allowed in views])
    return _Samples(summary.cpu(), possible, torch.tensor(turns), torch.tensor(inverted))
