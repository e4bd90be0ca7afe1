"""A study and its priors in; views, evidence, findings and a draft out: the paper's Figure 2."""

import threading
import time
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from suremed.bundle.factory import Models
from suremed.bundle.folder import Bundle
from suremed.case import MAX_PRIORS, Case, Choices, Prior, Radiograph, latest_first
from suremed.drafting.free_writer import departures
from suremed.drafting.impression import write_impression
from suremed.drafting.plan import Plan, make_plan
from suremed.errors import InputError
from suremed.evidence.candidates import score_candidates, split_priors
from suremed.evidence.filter import apply_filter
from suremed.paths import DEFAULT_BUNDLE
from suremed.reports.admission import check_case
from suremed.result import (
    Landmarks,
    Measurements,
    PriorSentence,
    Result,
    Support,
    ViewRepair,
)
from suremed.vision.estimator import Sighting
from suremed.vision.image_model import Appearance, FeatureStore
from suremed.vision.view_repair import repair_view
from suremed.vocabulary import View

__all__ = ["FeatureStore", "Pipeline"]

NEVER_ASSESSED = ("tube position", "soft tissues")
"""What matters on a chest film and is none of the concepts."""


class _Analysis(NamedTuple):
    result: Result
    sighting: Sighting | None
    plan: Plan


class Pipeline:
    """A loaded bundle. Threads may share it. Between calls it keeps only the features of recent images."""

    def __init__(self, models: Models) -> None:
        self._models = models
        self._manifest = models.bundle.manifest
        self.bundle_hash = models.bundle.hash
        self.thresholds = self._manifest.thresholds.tau, self._manifest.thresholds.tau_high
        """The bundle's own τ and τ_high."""
        self._turn = threading.Lock()
        """One run already uses every core, so several at once would only starve the program around them."""

    @classmethod
    def load(
        cls,
        bundle: Path | str | None = None,
        *,
        reference: bool = False,
        features: FeatureStore | None = None,
    ) -> "Pipeline":
        """Open a bundle folder, by default the shipped one. `reference` takes the untuned path."""
        return cls(Models(Bundle(Path(bundle or DEFAULT_BUNDLE)), reference, features))

    def warm_up(self) -> None:
        """Load the scorer and decoder now, rather than for the first study that needs them."""
        self._models.scorer()
        self._models.writer()

    def analyse(self, case: Case, choices: Choices | None = None) -> Result:
        """Repair the views, estimate the findings and filter the priors, without drafting."""
        with self._turn:
            return self._analyse(case, choices or Choices()).result

    def draft(self, case: Case, choices: Choices | None = None) -> Result:
        return deque(self.stream(case, choices), maxlen=1)[0]

    def stream(self, case: Case, choices: Choices | None = None) -> Iterator[Result]:
        """The analysis, then a result for each sentence as it is written. The last one is final."""
        choices = choices or Choices()
        with self._turn:
            result, sighting, plan = self._analyse(case, choices)
        yield result
        if sighting is None:
            return
        writer, stages, resampled = (
            self._models.writer(),
            dict(result.stages),
            sighting.resampled,
        )
        if imported := self._models.imported_vision():
            resampled = imported.resample(case.images, [view.repaired for view in result.views])
        with self._turn, _timed(stages, "decoder"):
            writing = writer.write(resampled, plan, case.indication)
        result = result.model_copy(update={"sentences": [], "drafter": "suremed"})
        while True:
            with _timed(stages, "decoder"):
                sentence = next(writing, None)
            if sentence is None:
                break
            result = result.model_copy(update={"sentences": [*(result.sentences or ()), sentence]})
            yield result
        yield result.model_copy(
            update={
                "impression": write_impression(result.observations, bool(plan.open or plan.seen)),
                "warnings": result.warnings + departures(plan, result.observations),
                "stages": stages,
                "seconds": sum(stages.values()),
            }
        )

    def embed(self, image: Radiograph) -> NDArray[np.float32]:
        """The mean of the image's encoder tokens, for retrieval."""
        return self._models.images.encode(image).tokens[0].mean(0).cpu().numpy()

    def _analyse(self, case: Case, choices: Choices) -> _Analysis:
        if not case.images:
            raise InputError("study", "it has no image")
        models, thresholds = self._models, self._manifest.thresholds
        priors, warnings = _usable_priors(case)
        stages = dict.fromkeys(("encoder", "views", "findings", "filter"), 0.0)
        with _timed(stages, "filter"):
            sentences = split_priors(priors, models.labeller)
        if any(sentence.findings for sentence in sentences):
            models.scorer()  # loading is no stage of a study

        with _timed(stages, "encoder"):
            encoded = [models.images.encode(image) for image in case.images]

        with _timed(stages, "views"):
            looks = [models.images.appearance(features) for features in encoded]
            views = [
                repair_view(image, look.views, thresholds.overrule_tag, choices.views.get(index)).model_copy(
                    update={"faults": look.faults}
                )
                for index, (image, look) in enumerate(zip(case.images, looks, strict=True))
            ]
            tokens = {index: features.tokens[0] for index, features in enumerate(encoded)}
            frontals = {index: tokens[index] for index, view in enumerate(views) if view.repaired.frontal}
            laterals = [tokens[index] for index, view in enumerate(views) if view.repaired is View.LATERAL]
            for image, view in zip(case.images, views, strict=True):
                warnings += _view_warnings(image, view)

        with _timed(stages, "findings"):
            sighting, upright = None, not any(looks[index].faults for index in frontals)
            if frontals:
                sighting = models.images.estimator.sight(
                    frontals, laterals, looks[min(frontals)].anatomy, upright
                )
            else:
                warnings.append("No draft: the study has no frontal (PA or AP) chest radiograph.")
            measurements, landmarks = self._measure({i: looks[i] for i in frontals}, views)

        with _timed(stages, "filter"):
            tau = thresholds.tau if choices.tau is None else choices.tau
            tau_high = thresholds.tau_high if choices.tau_high is None else choices.tau_high
            chest = [
                image for image, v in zip(case.images, views, strict=True) if v.repaired is not View.OTHER
            ]
            sentences = self._score(sentences, sighting, chest)
            sentences = apply_filter(sentences, choices.mode, tau, tau_high, choices.sentences)
            plan = (
                make_plan(sighting.estimates, sentences, thresholds.with_prior, choices.edits)
                if sighting
                else Plan()
            )

        supports = {line.lead.concept: line.support for line in plan.seen}
        estimates = [
            estimate.model_copy(update={"support": supports.get(estimate.concept, Support.NEITHER)})
            for estimate in (sighting.estimates if sighting else ())
        ]
        result = Result(
            bundle=self.bundle_hash,
            mode=choices.mode,
            tau=tau,
            tau_high=tau_high,
            views=views,
            prior_sentences=sentences,
            estimates=estimates,
            open=list(plan.open),
            measurements=measurements,
            landmarks=landmarks,
            not_assessed=[
                *(str(c) for c, found in self._manifest.concepts.items() if not found.assessed),
                *NEVER_ASSESSED,
            ],
            warnings=[*warnings, *plan.warnings],
            seconds=sum(stages.values()),
            stages=stages,
        )
        return _Analysis(result, sighting, plan)

    def _measure(
        self, frontals: Mapping[int, Appearance], views: Sequence[ViewRepair]
    ) -> tuple[Measurements, dict[int, Landmarks]]:
        """The ratio is that of the first PA film that has one."""
        ratios = {i: self._models.images.cardiothoracic_ratio(look) for i, look in frontals.items()}
        measured = next((i for i in frontals if ratios[i] and views[i].repaired is View.PA), None)
        return Measurements(cardiothoracic_ratio=None if measured is None else ratios[measured]), {
            index: look.anatomy.landmarks(ratios[index] if index == measured else None)
            for index, look in frontals.items()
            if look.anatomy and not look.faults
        }

    def _score(
        self, sentences: list[PriorSentence], sighting: Sighting | None, chest: Sequence[Radiograph]
    ) -> list[PriorSentence]:
        if sighting is None or not any(sentence.findings for sentence in sentences):
            return sentences
        from suremed.evidence.scorer import StudyImages, score  # open_clip is slow to import

        study = StudyImages(sighting.tokens, sighting.logits, chest)
        return score_candidates(
            sentences, partial(score, self._models.scorer(), study), self._manifest.verifiable
        )


def _usable_priors(case: Case) -> tuple[list[Prior], list[str]]:
    """The two latest priors, and the warnings on them."""
    priors, warnings = check_case(case)
    priors = latest_first(priors)
    if len(priors) > MAX_PRIORS:
        warnings.append(f"Only the latest {MAX_PRIORS} of {len(priors)} priors are used.")
    return priors[:MAX_PRIORS], warnings


def _view_warnings(image: Radiograph, view: ViewRepair) -> list[str]:
    notes = list(image.warnings)
    if view.repaired is View.OTHER:
        notes.append("not a chest radiograph, so it is left out")
    elif view.faults:
        notes.append(f"looks {' and '.join(view.faults)}, so the findings may be wrong")
    return [f"{image.name}: {note}" for note in notes]


@contextmanager
def _timed(stages: dict[str, float], stage: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    stages[stage] = stages.get(stage, 0.0) + time.perf_counter() - start
