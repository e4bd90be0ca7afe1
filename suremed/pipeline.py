"""A study and its priors in; views, evidence, findings and a draft out: the paper's Figure 2."""

import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from suremed.case import MAX_PRIORS, Case, Choices, Prior, Radiograph, latest_first
from suremed.errors import InputError
from suremed.evidence.candidates import score_candidates, split_priors
from suremed.evidence.filter import apply_filter
from suremed.imaging.collect import require_one_patient
from suremed.model.bundle import Bundle
from suremed.model.decoder_vision import DecoderVision
from suremed.model.image_model import FeatureStore, Reading
from suremed.model.models import Models
from suremed.model.plan import Plan, departures, make_plan
from suremed.paths import DEFAULT_BUNDLE
from suremed.result import PriorSentence, Result, Support, ViewRepair
from suremed.views.repair import repair_view
from suremed.vocabulary import View

__all__ = ["FeatureStore", "Pipeline"]

NEVER_ASSESSED = (
    "free air",
    "tube position",
    "lymph nodes and hila",
    "aorta",
    "bones",
    "soft tissues",
    "emphysema",
)
"""What matters on a chest film and has none of the 13 labels."""


class _Analysis(NamedTuple):
    result: Result
    reading: Reading | None
    plan: Plan


class Pipeline:
    """A loaded bundle. It keeps no patient's state between calls, and threads may share it."""

    def __init__(self, models: Models) -> None:
        self._models = models
        self._manifest = models.bundle.manifest
        self._decoder_vision = DecoderVision(models.bundle) if self._manifest.decoder_vision else None
        self.bundle_hash = models.bundle.hash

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
        self._models.drafter()

    def analyse(self, case: Case, choices: Choices | None = None) -> Result:
        """Repair the views, estimate the findings and filter the priors, without drafting."""
        return self._analyse(case, choices or Choices()).result

    def draft(self, case: Case, choices: Choices | None = None) -> Result:
        return deque(self.stream(case, choices), maxlen=1)[0]

    def stream(self, case: Case, choices: Choices | None = None) -> Iterator[Result]:
        """The analysis, then a result for each sentence as it is written. The last one is final."""
        result, reading, plan = self._analyse(case, choices or Choices())
        yield result
        if reading is None:
            return
        drafter, stages, sentences = self._models.drafter(), dict(result.stages), []
        resampled = reading.resampled
        if self._decoder_vision:
            resampled = self._decoder_vision.resample(case.images, [view.repaired for view in result.views])
        writing = drafter.write(resampled, plan, case.indication)
        while True:
            with _timed(stages, "decoder"):
                sentence = next(writing, None)
            if sentence is None:
                break
            sentences.append(sentence)
            yield result.model_copy(update={"sentences": list(sentences)})
        warnings = result.warnings + departures(plan, sentences)
        yield result.model_copy(
            update={
                "sentences": sentences,
                "warnings": warnings,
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
        require_one_patient(case.images, case.priors)
        models, thresholds = self._models, self._manifest.thresholds
        priors, warnings = _usable_priors(case)
        if priors:
            models.scorer()  # loading is no stage of a study
        stages: dict[str, float] = {}

        with _timed(stages, "encoder"):
            encoded = [models.images.encode(image) for image in case.images]

        with _timed(stages, "views"):
            looks = [models.images.appearance(features) for features in encoded]
            views = [
                repair_view(image, look.views, thresholds.overrule_tag, choices.views.get(index))
                for index, (image, look) in enumerate(zip(case.images, looks, strict=True))
            ]
            frontals = {index: encoded[index] for index, view in enumerate(views) if view.repaired.frontal}
            laterals = [encoded[index] for index, view in enumerate(views) if view.repaired is View.LATERAL]
            for image, view, look in zip(case.images, views, looks, strict=True):
                warnings += _view_warnings(image, view, look.faults)

        with _timed(stages, "findings"):
            upright = not any(looks[index].faults for index in frontals)
            reading = models.images.read(frontals, laterals, sides=upright) if frontals else None
            estimates = reading.estimates if reading else []
            if reading is None:
                warnings.append("No draft: the study has no frontal (PA or AP) chest radiograph.")

        with _timed(stages, "filter"):
            tau = thresholds.tau if choices.tau is None else choices.tau
            tau_high = thresholds.tau_high if choices.tau_high is None else choices.tau_high
            chest = [
                image
                for image, view in zip(case.images, views, strict=True)
                if view.repaired is not View.OTHER
            ]
            scored = self._score(priors, reading, chest)
            sentences = apply_filter(scored, choices.mode, tau, tau_high, choices.sentences)
            plan = make_plan(estimates, sentences, thresholds, choices.findings)

        supports = {cue.finding: cue.support for cue in plan.cues}
        result = Result(
            bundle=self.bundle_hash,
            mode=choices.mode,
            tau=tau,
            tau_high=tau_high,
            views=views,
            prior_sentences=sentences,
            estimates=[
                e.model_copy(update={"support": supports.get(e.finding, Support.NEITHER)}) for e in estimates
            ],
            not_assessed=[
                *(f.value for f, c in self._manifest.findings.items() if not c.assessed),
                *NEVER_ASSESSED,
            ],
            warnings=[*warnings, *plan.warnings],
            seconds=sum(stages.values()),
            stages=stages,
        )
        return _Analysis(result, reading, plan)

    def _score(
        self, priors: Sequence[Prior], reading: Reading | None, chest: Sequence[Radiograph]
    ) -> list[PriorSentence]:
        sentences = split_priors(priors, self._models.labeller)
        if reading is None:
            return sentences
        return score_candidates(
            sentences,
            lambda candidates: self._models.similarities(reading.logits, chest, candidates),
            self._manifest.verifiable,
        )


def _usable_priors(case: Case) -> tuple[list[Prior], list[str]]:
    """The two latest priors, and a warning for each that is left out or is dated after the study."""
    taken = max(
        (image.header.study_time.date() for image in case.images if image.header.study_time), default=None
    )
    priors = latest_first(case.priors)
    warnings = [
        f"{prior.name or 'A prior'} is dated after this study: check that it is really a prior."
        for prior in priors[:MAX_PRIORS]
        if taken and prior.date and prior.date > taken
    ]
    if len(priors) > MAX_PRIORS:
        warnings.append(f"Only the latest {MAX_PRIORS} of {len(priors)} priors are used.")
    return priors[:MAX_PRIORS], warnings


def _view_warnings(image: Radiograph, view: ViewRepair, faults: Sequence[str]) -> list[str]:
    notes = list(image.warnings)
    if view.repaired is View.OTHER:
        notes.append("not a chest radiograph, so it is left out")
    elif faults:
        notes.append(f"looks {' and '.join(faults)}, so the findings may be wrong")
    return [f"{image.name}: {note}" for note in notes]


@contextmanager
def _timed(stages: dict[str, float], stage: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    stages[stage] = stages.get(stage, 0.0) + time.perf_counter() - start
