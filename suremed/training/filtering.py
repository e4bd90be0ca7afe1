"""The evidence filter as training sees it: its thresholds, and the priors that it lets through."""

import random
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import chain

import numpy as np
import torch
from torch import Tensor

from suremed.bundle.manifest import Manifest, Thresholds
from suremed.datasets.simulation import SentenceBank, simulate_priors, with_follow_up_priors
from suremed.domain.case import Prior
from suremed.domain.observation import Concept
from suremed.domain.result import PriorSentence
from suremed.domain.vocabulary import FINDINGS, FilterMode
from suremed.evidence.candidates import score_candidates, split_priors
from suremed.evidence.filter import apply_filter
from suremed.evidence.scorer import Scorer, StudyImages, score
from suremed.imaging.read import read_radiograph
from suremed.reports.labeller import Labeller
from suremed.training.cache import Source
from suremed.training.calibration.bands import best_threshold
from suremed.training.finding_step import label_matrix
from suremed.training.recipe import Recipe
from suremed.training.studies import TrainingStudy

_STALE_KEPT = 0.25
"""The share of all stale sentences that the dynamic filter lets through on `val`, at most."""
_VANISHED_KEPT = 0.10
"""The share of verifiable stale sentences that reach τ_high."""
_LEAST_STALE = 30
"""Another collection has a say in τ_high only with so many stale sentences."""
_VARIANTS = 6
"""Simulated histories for each study."""


def choose_taus(
    stale: Sequence[PriorSentence],
    supported: Sequence[PriorSentence],
    tau: float | None,
    tau_high: float | None,
) -> tuple[float, float]:
    """τ and τ_high, where they are not given: those that keep most, within the limits on stale sentences."""
    gap = _gap(_scores(stale), _scores(supported))
    high = _tau_high(stale, supported) if tau_high is None else tau_high

    def within_limit(candidate: float) -> bool:
        kept = sum(s.kept for s in apply_filter(stale, FilterMode.DYNAMIC, candidate, high))
        return kept <= _STALE_KEPT * len(stale)

    if tau is None:
        grid = [step / 1000 for step in range(round(1000 * gap), 1001)]
        tau = grid[bisect_left(grid, True, hi=len(grid) - 1, key=within_limit)]
    return tau, max(tau, high)


def _scores(sentences: Sequence[PriorSentence]) -> list[float]:
    return [s.similarity for s in sentences if s.similarity is not None and s.verifiable] or [
        Thresholds().tau
    ]


def _gap(false: Sequence[float], true: Sequence[float]) -> float:
    """Where the two hardly overlap, a threshold from here up keeps no stale sentence and loses nothing."""
    return float(min(np.quantile(true, 0.05), (np.median(false) + np.median(true)) / 2))


def _tau_high(stale: Sequence[PriorSentence], supported: Sequence[PriorSentence]) -> float:
    false = _scores(stale)
    return round(max(float(np.quantile(false, 1 - _VANISHED_KEPT)), _gap(false, _scores(supported))), 3)


class TrainingFilter:
    """Scores a study's real priors or, in a collection that has none, simulated ones."""

    def __init__(
        self,
        manifest: Manifest,
        scorer: Scorer,
        labeller: Labeller,
        bank: SentenceBank | None,
        logits: dict[tuple[str, str], Tensor],
        tokens: Source,
    ) -> None:
        """`logits` are calibrated and by `TrainingStudy.key`."""
        self._manifest, self._scorer, self._labeller = manifest, scorer, labeller
        self._bank, self._logits, self._tokens = bank, logits, tokens
        self._scored = lru_cache(maxsize=2**16)(self._score)

    def kept(self, study: TrainingStudy, rng: random.Random, thresholds: Thresholds) -> list[PriorSentence]:
        return self._kept(
            study, rng.randrange(_VARIANTS) if self._bank else 0, thresholds.tau, thresholds.tau_high
        )

    def calibrate(self, recipe: Recipe, val: Sequence[TrainingStudy], home: str) -> Thresholds:
        """Choose every threshold that the recipe leaves open.

        τ_high must hold in each collection, and τ is chosen on the sentences of all together.
        """
        sources: dict[str, list[TrainingStudy]] = defaultdict(list)
        for study in val:
            sources[study.example.source].append(study)
        histories = [(s, n) for s in sources.pop(home) for n in range(_VARIANTS if self._bank else 1)]
        collections = [histories, *map(self._follow_ups, sources.values())]
        stale, supported = ([self._sentences(c, present) for c in collections] for present in (False, True))
        high = max(
            _tau_high(false, true)
            for false, true in zip(stale, supported, strict=True)
            if false is stale[0] or len(false) >= _LEAST_STALE
        )
        tau, tau_high = choose_taus(
            [*chain(*stale)],
            [*chain(*supported)],
            recipe.tau,
            high if recipe.tau_high is None else recipe.tau_high,
        )
        probabilities = torch.stack([self._logits[study.key] for study, _ in histories]).sigmoid()[
            :, : len(FINDINGS)
        ]
        labels = label_matrix([study.example for study, _ in histories])
        calibrations = [self._manifest.concepts[Concept(finding)] for finding in FINDINGS]
        assessed = torch.tensor([calibration.assessed for calibration in calibrations])
        image = torch.tensor([calibration.possible for calibration in calibrations])
        backed = [
            {f for s in self._kept(*history, tau, tau_high) for f in s.findings} for history in histories
        ]
        eligible = assessed & torch.tensor([[finding in stated for finding in FINDINGS] for stated in backed])
        with_prior = best_threshold(
            probabilities, labels, eligible, already=assessed & (probabilities >= image)
        )
        return Thresholds(tau=tau, tau_high=tau_high, with_prior=min(with_prior, image.max().item()))

    def _follow_ups(self, studies: Sequence[TrainingStudy]) -> list[tuple[TrainingStudy, int]]:
        examples = [study.example for study in studies]
        examples = with_follow_up_priors(examples, examples, self._bank) if self._bank else examples
        return [(replace(s, example=e), 0) for s, e in zip(studies, examples, strict=True) if e.priors]

    def _sentences(
        self, histories: Sequence[tuple[TrainingStudy, int]], present: bool
    ) -> list[PriorSentence]:
        """The candidates whose findings the study is known to have, or known not to have."""
        return [
            sentence
            for study, variant in histories
            for sentence in self._scored(study, variant)
            if sentence.findings and all(study.example.labels.get(f) is present for f in sentence.findings)
        ]

    def _kept(self, study: TrainingStudy, variant: int, tau: float, tau_high: float) -> list[PriorSentence]:
        return [
            s for s in apply_filter(self._scored(study, variant), FilterMode.DYNAMIC, tau, tau_high) if s.kept
        ]

    @torch.no_grad()
    def _score(self, study: TrainingStudy, variant: int) -> list[PriorSentence]:
        priors: Sequence[Prior] = study.example.priors
        if self._bank and not priors:
            priors = simulate_priors(study.example, self._bank, random.Random(f"{study.key}/{variant}"))

        def similarities(sentences: list[PriorSentence]) -> list[float]:
            if self._manifest.scorer.model:  # a published scorer looks at the images themselves
                images = [read_radiograph(path) for path in study.frontals + study.laterals]
                return score(self._scorer, StudyImages(torch.empty(0), torch.empty(0), images), sentences)
            seen = StudyImages(self._tokens(study.frontals).float().cpu(), self._logits[study.key], ())
            return score(self._scorer, seen, sentences)

        return score_candidates(split_priors(priors, self._labeller), similarities, self._manifest.verifiable)
