"""One study through the public pipeline."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from suremed.case import Case, Choices, Prior, Radiograph
from suremed.datasets.example import Example
from suremed.evaluation.records import Point, Prediction, Study, ViewOutcome
from suremed.imaging.read import read_radiograph
from suremed.imaging.tags import normalise_view
from suremed.result import Result
from suremed.vocabulary import FilterMode, Finding


class Drafter(Protocol):
    """What evaluation asks of `suremed.pipeline.Pipeline`."""

    @property
    def bundle_hash(self) -> str: ...
    def analyse(self, case: Case, choices: Choices | None = None) -> Result: ...
    def draft(self, case: Case, choices: Choices | None = None) -> Result: ...
    def embed(self, image: Radiograph) -> NDArray[Any]: ...


def remember(pipeline: Drafter, example: Example) -> Study:
    """A `train` study, for retrieval."""
    known = [ref for ref in example.images if ref.frontal][:1]
    images = [read_radiograph(ref.path, ref.tagged) for ref in known or example.images]
    frontal = 0 if known else _first_frontal(pipeline.analyse(Case(images)))
    return _study(pipeline, example, None if frontal is None else images[frontal])


def predict(pipeline: Drafter, example: Example, probes: Sequence[str], modes: bool) -> Prediction:
    """Every trial of one study, back to back, so that its images are encoded once."""
    images = [read_radiograph(ref.path, ref.tagged) for ref in example.images]
    alone = (pipeline.draft if example.findings else pipeline.analyse)(Case(images))
    frontal = _first_frontal(alone)
    with_priors = Case(images, example.priors)
    analysis = pipeline.analyse(with_priors) if example.priors else alone
    return Prediction(
        **dict(_study(pipeline, example, None if frontal is None else images[frontal])),
        impression=example.impression,
        abnormal=bool(example.codes) or any(example.labels.values()),
        sides=dict(example.sides),
        boxes=dict(example.boxes),
        views=_view_outcomes(pipeline, example, images, alone),
        estimates={e.finding: e.model_copy(update={"heat_maps": {}}) for e in alone.estimates},
        peaks=_peaks(alone, example, frontal),
        draft=alone.draft or "",
        probes=_probe(pipeline, images, probes),
        tau=alone.tau,
        tau_high=alone.tau_high,
        prior_sentences=[sentence for sentence in analysis.prior_sentences if sentence.findings],
        drafts=_drafts_by_mode(pipeline, with_priors, alone) if modes and example.findings else {},
    )


def _study(pipeline: Drafter, example: Example, frontal: Radiograph | None) -> Study:
    return Study(
        id=example.id,
        source=example.source,
        patient=example.patient,
        findings=example.findings,
        labels=dict(example.labels),
        embedding=pipeline.embed(frontal).astype("<f2").tobytes() if frontal else b"",
    )


def _first_frontal(result: Result) -> int | None:
    return next((index for index, view in enumerate(result.views) if view.repaired.frontal), None)


def _view_outcomes(
    pipeline: Drafter, example: Example, images: Sequence[Radiograph], tagged: Result
) -> list[ViewOutcome]:
    """Most collections take their truth from the tag, so the classifier is also asked without it."""
    untagged = tagged
    if any(image.tagged for image in images):
        untagged = pipeline.analyse(Case([replace(image, tagged=None) for image in images]))
    return [
        ViewOutcome(
            truth=sorted(ref.views),
            tagged=normalise_view(image.tagged),
            repaired=with_tag.repaired,
            from_pixels=without.repaired,
        )
        for ref, image, with_tag, without in zip(
            example.images, images, tagged.views, untagged.views, strict=True
        )
    ]


def _peaks(result: Result, example: Example, frontal: int | None) -> dict[Finding, Point]:
    """The centre of the hottest cell, for each boxed finding."""
    peaks = {}
    for estimate in result.estimates:
        if estimate.finding in example.boxes and frontal in estimate.heat_maps:
            grid = np.array(estimate.heat_maps[frontal])
            row, column = np.unravel_index(grid.argmax(), grid.shape)
            peaks[estimate.finding] = ((column + 0.5) / grid.shape[1], (row + 0.5) / grid.shape[0])
    return peaks


def _probe(pipeline: Drafter, images: Sequence[Radiograph], probes: Sequence[str]) -> list[float | None]:
    if not probes:
        return []
    scored = pipeline.analyse(Case(images, [Prior(" ".join(probes))])).prior_sentences
    similarities = {sentence.text: sentence.similarity for sentence in scored}
    return [similarities.get(text) for text in probes]


def _drafts_by_mode(pipeline: Drafter, case: Case, alone: Result) -> dict[FilterMode, str]:
    """A pruned sentence has no effect, so modes that hand the decoder the same input share a draft."""
    written = {_decoder_input(alone): alone.draft}
    drafts = {}
    for mode in FilterMode:
        choices = Choices(mode=mode)
        key = _decoder_input(pipeline.analyse(case, choices) if case.priors else alone)
        if key not in written:
            written[key] = pipeline.draft(case, choices).draft
        drafts[mode] = written[key] or ""
    return drafts


def _decoder_input(result: Result) -> Hashable:
    kept = tuple((sentence.prior, sentence.text) for sentence in result.prior_sentences if sentence.kept)
    return kept, tuple((e.finding, e.support, e.side) for e in result.estimates)
