"""The evidence filter as training sees it: its thresholds, and the priors that it lets through."""

import random
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import chain

import numpy as np
import torch

from suremed.bundle.manifest import Manifest, Thresholds
from suremed.datasets.grouping import grouped
from suremed.datasets.simulation import SentenceBank, simulate_priors, with_follow_up_priors
from suremed.domain.case import Prior
from suremed.domain.observation import Concept
from suremed.domain.result import PriorSentence
from suremed.domain.vocabulary import FINDINGS, FilterMode
from suremed.evidence.candidates import score_candidates, split_priors
from suremed.evidence.filter import apply_filter
from suremed.evidence.scorer import Scorer, StudyImages, score
from suremed.imaging.read import read_radiograph
from suremed.training.calibration.bands import best_threshold
from suremed.training.context import Training
from suremed.training.corpus import Corpus
from suremed.training.recipe import Recipe
from suremed.training.studies import StudyLogits, TrainingStudy, label_matrix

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
    scores = [s.similarity for s in sentences if s.similarity is not None and s.verifiable]
    return scores or [Thresholds().tau]


def _gap(false: Sequence[float], true: Sequence[float]) -> float:
    """Where the two hardly overlap, a threshold from here up keeps no stale sentence and loses nothing."""
    return float(min(np.quantile(true, 0.05), (np.median(false) + np.median(true)) / 2))


def _tau_high(stale: Sequence[PriorSentence], supported: Sequence[PriorSentence]) -> float:
    false = _scores(stale)
    return round(max(float(np.quantile(false, 1 - _VANISHED_KEPT)), _gap(false, _scores(supported))), 3)


class TrainingFilter:
    """Scores a study's real priors or, in a collection that has none, simulated ones."""

    def __init__(self, training: Training, manifest: Manifest, scorer: Scorer, logits: StudyLogits) -> None:
        self._training, self.manifest, self._scorer, self.logits = training, manifest, scorer, logits
        reports = [study.example for study in training.corpus.reports]
        self._bank = None if any(e.priors for e in reports) else SentenceBank(reports, training.labeller)
        self._scored = lru_cache(maxsize=2**16)(self._score)
        self.thresholds = self._calibrate(training.recipe, training.corpus)

    def kept(self, study: TrainingStudy, rng: random.Random) -> list[PriorSentence]:
        variant = rng.randrange(_VARIANTS) if self._bank else 0
        return self._kept(study, variant, self.thresholds.tau, self.thresholds.tau_high)

    def _calibrate(self, recipe: Recipe, corpus: Corpus) -> Thresholds:
        """Choose every threshold that the recipe leaves open.

        τ_high must hold in each collection, and τ is chosen on the sentences of all together.
        """
        sources = grouped((study.example.source, study) for study in corpus.labelled("val"))
        histories = [(s, n) for s in sources.pop(corpus.home) for n in range(_VARIANTS if self._bank else 1)]
        collections = [histories, *map(self._follow_ups, sources.values())]
        stale, supported = ([self._sentences(c, present) for c in collections] for present in (False, True))
        high = max(
            _tau_high(false, true)
            for false, true in zip(stale, supported, strict=True)
            if false is stale[0] or len(false) >= _LEAST_STALE
        )
        high = high if recipe.tau_high is None else recipe.tau_high
        tau, tau_high = choose_taus([*chain(*stale)], [*chain(*supported)], recipe.tau, high)
        logits = torch.stack([self.logits[study.key].whole for study, _ in histories])
        probabilities = logits.sigmoid()[:, : len(FINDINGS)]
        labels = label_matrix([study.example for study, _ in histories])
        calibrations = [self.manifest.concepts[Concept(finding)] for finding in FINDINGS]
        assessed = torch.tensor([calibration.assessed for calibration in calibrations])
        image = torch.tensor([calibration.possible for calibration in calibrations])
        backed = [{f for s in self._kept(*each, tau, tau_high) for f in s.findings} for each in histories]
        eligible = assessed & torch.tensor([[finding in stated for finding in FINDINGS] for stated in backed])
        already = assessed & (probabilities >= image)
        with_prior = best_threshold(probabilities, labels, eligible, already)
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
        judged = apply_filter(self._scored(study, variant), FilterMode.DYNAMIC, tau, tau_high)
        return [sentence for sentence in judged if sentence.kept]

    @torch.no_grad()
    def _score(self, study: TrainingStudy, variant: int) -> list[PriorSentence]:
        priors: Sequence[Prior] = study.example.priors
        if self._bank and not priors:
            priors = simulate_priors(study.example, self._bank, random.Random(f"{study.key}/{variant}"))

        def similarities(sentences: list[PriorSentence]) -> list[float]:
            if self.manifest.scorer.model:  # a published scorer looks at the images themselves
                images = [read_radiograph(path) for path in study.frontals + study.laterals]
                return score(self._scorer, StudyImages(torch.empty(0), torch.empty(0), images), sentences)
            tokens = self._training.features(study.frontals).tokens.cpu()
            return score(self._scorer, StudyImages(tokens, self.logits[study.key].whole, ()), sentences)

        sentences = split_priors(priors, self._training.labeller)
        return score_candidates(sentences, similarities, self.manifest.verifiable)
