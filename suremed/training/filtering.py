"""The evidence filter as training sees it: its thresholds, and the priors that it lets through."""

import random
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from suremed.case import Prior
from suremed.datasets.simulation import SentenceBank, simulate_priors
from suremed.evidence.candidates import score_candidates, split_priors
from suremed.evidence.filter import apply_filter
from suremed.evidence.scorer import BundleScorer, Scorer, score
from suremed.imaging.read import read_radiograph
from suremed.model.manifest import Manifest, Thresholds
from suremed.reports.labeller import Labeller
from suremed.result import PriorSentence
from suremed.training.calibration import best_threshold
from suremed.training.finding_step import label_matrix
from suremed.training.recipe import Recipe
from suremed.training.studies import Study
from suremed.vocabulary import FINDINGS, FilterMode

_STALE_KEPT, _VANISHED_KEPT = 0.28, 0.10
"""The share of stale sentences that τ and τ_high let through on `val`, at most."""
_VARIANTS = 6
"""Simulated histories for each study."""


class TrainingFilter:
    """Scores a study's real priors or, in a collection that has none, simulated ones."""

    def __init__(
        self,
        manifest: Manifest,
        scorer: Scorer,
        labeller: Labeller,
        bank: SentenceBank | None,
        logits: dict[tuple[str, str], Tensor],
    ) -> None:
        """`logits` are calibrated and by `Study.key`; out-of-fold where there are folds."""
        self._manifest, self._scorer, self._labeller = manifest, scorer, labeller
        self._bank, self._logits = bank, logits
        self._scored = lru_cache(maxsize=2**16)(self._score)

    def kept(self, study: Study, rng: random.Random, thresholds: Thresholds) -> list[PriorSentence]:
        return self._kept(
            study, rng.randrange(_VARIANTS) if self._bank else 0, thresholds.tau, thresholds.tau_high
        )

    def calibrate(self, recipe: Recipe, val: Sequence[Study]) -> Thresholds:
        """Choose every threshold that the recipe leaves open."""
        histories = [(study, variant) for study in val for variant in range(_VARIANTS if self._bank else 1)]
        stale, supported = (self._similarities(histories, present) for present in (False, True))
        # Where the two hardly overlap, no stale sentence need be kept.
        gap = min(np.quantile(supported, 0.05), (np.median(stale) + np.median(supported)) / 2)
        tau, tau_high = (
            round(float(max(np.quantile(stale, 1 - share), gap)), 3) if given is None else given
            for given, share in ((recipe.tau, _STALE_KEPT), (recipe.tau_high, _VANISHED_KEPT))
        )
        probabilities = torch.stack([self._logits[study.key] for study, _ in histories]).sigmoid()
        labels = label_matrix([study.example for study, _ in histories])
        assessed = torch.tensor([self._manifest.findings[finding].assessed for finding in FINDINGS])
        image = best_threshold(probabilities, labels, assessed)
        backed = [
            {f for s in self._kept(*history, tau, tau_high) for f in s.findings} for history in histories
        ]
        eligible = assessed & torch.tensor([[finding in stated for finding in FINDINGS] for stated in backed])
        with_prior = best_threshold(
            probabilities, labels, eligible, already=assessed & (probabilities >= image)
        )
        return Thresholds(
            tau=tau, tau_high=max(tau, tau_high), image=image, with_prior=min(with_prior, image)
        )

    def _similarities(self, histories: Sequence[tuple[Study, int]], present: bool) -> list[float]:
        """Of the verifiable sentences whose findings the study is known to have, or known not to have."""
        return [
            sentence.similarity
            for study, variant in histories
            for sentence in self._scored(study, variant)
            if sentence.similarity is not None and sentence.verifiable
            if all(study.example.labels.get(finding) is present for finding in sentence.findings)
        ] or [Thresholds().tau]

    def _kept(self, study: Study, variant: int, tau: float, tau_high: float) -> list[PriorSentence]:
        return [
            s for s in apply_filter(self._scored(study, variant), FilterMode.DYNAMIC, tau, tau_high) if s.kept
        ]

    @torch.no_grad()
    def _score(self, study: Study, variant: int) -> list[PriorSentence]:
        priors: Sequence[Prior] = study.example.priors
        if self._bank:
            priors = simulate_priors(study.example, self._bank, random.Random(f"{study.key}/{variant}"))

        def similarities(sentences: list[PriorSentence]) -> list[float]:
            paths = () if isinstance(self._scorer, BundleScorer) else study.frontals + study.laterals
            images = [read_radiograph(path) for path in paths]
            return score(self._scorer, self._scorer.embed_study(self._logits[study.key], images), sentences)

        return score_candidates(split_priors(priors, self._labeller), similarities, self._manifest.verifiable)
