"""One study through the public pipeline."""

import sys
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from suremed.datasets.example import Example
from suremed.domain.case import Case, Choices, Prior, Radiograph
from suremed.domain.observation import CONCEPTS
from suremed.domain.result import Author, Result
from suremed.domain.vocabulary import FilterMode, Finding, Side
from suremed.drafting.drafter import SUREMED
from suremed.evaluation.records import Plan, Point, Prediction, StudyRecord, ViewOutcome
from suremed.evaluation.tables import UNCHECKED
from suremed.imaging.read import read_radiograph
from suremed.imaging.tags import normalise_view


class EvaluatedPipeline(Protocol):
    """What evaluation asks of `suremed.pipeline.Pipeline`."""

    @property
    def bundle_hash(self) -> str: ...
    @property
    def drafters(self) -> tuple[str, ...]: ...
    def analyse(self, case: Case, choices: Choices | None = None) -> Result: ...
    def draft(self, case: Case, choices: Choices | None = None) -> Result: ...
    def embed(self, image: Radiograph) -> NDArray[Any]: ...


def remember(pipeline: EvaluatedPipeline, example: Example) -> StudyRecord:
    """A `train` study, for retrieval."""
    known = [ref for ref in example.images if ref.frontal][:1]
    images = [read_radiograph(ref.path, ref.tagged) for ref in known or example.images]
    frontal = 0 if known else _first_frontal(pipeline.analyse(Case(images)))
    return _study(pipeline, example, None if frontal is None else images[frontal])


def predict(pipeline: EvaluatedPipeline, example: Example, plan: Plan, modes: bool) -> Prediction:
    """Every trial of one study, back to back, so that its images are encoded once."""
    images = [read_radiograph(ref.path, ref.tagged) for ref in example.images]
    alone = (pipeline.draft if example.findings or example.labels else pipeline.analyse)(
        Case(images, ids=[example.id])
    )
    if alone.failure and example.findings:
        tqdm.write(f"Study {example.id}: {alone.failure}", file=sys.stderr)
    frontal = _first_frontal(alone)
    with_priors = Case(images, example.priors, ids=[example.id])
    analysis = pipeline.analyse(with_priors) if example.priors else alone
    estimates = {e.concept: e.model_copy(update={"heat_maps": {}}) for e in alone.estimates}
    return Prediction(
        **dict(_study(pipeline, example, None if frontal is None else images[frontal])),
        impression=example.impression,
        abnormal=bool(example.codes) or any(example.labels.values()),
        sides=dict(example.sides),
        boxes=dict(example.boxes),
        views=_view_outcomes(pipeline, example, images, alone),
        estimates={Finding(c): e for c, e in estimates.items() if c.finding == c},
        other_labels={c: has for c in CONCEPTS if c.finding != c and (has := example.has(c)) is not None},
        other_estimates={c: e for c, e in estimates.items() if c.finding != c},
        ratio=example.cardiothoracic_ratio,
        drafted_ratio=alone.measurements.cardiothoracic_ratio,
        drafted_impression=alone.impression or "",
        by_decoder=[
            sentence.author is Author.DECODER
            for sentence in alone.sentences or ()
            if any(o.seen for o in sentence.observations)
        ],
        beside=_beside(pipeline, images, alone) if example.findings else {},
        true_side_wins=_true_side_wins(pipeline, images, example, plan),
        peaks=_peaks(alone, example, frontal),
        draft=alone.draft or "",
        probes=_probe(pipeline, images, list(plan.probes)),
        tau=alone.tau,
        tau_high=alone.tau_high,
        prior_sentences=[sentence for sentence in analysis.prior_sentences if sentence.findings],
        drafts=_drafts_by_mode(pipeline, with_priors, alone) if modes and example.findings else {},
    )


def _beside(pipeline: EvaluatedPipeline, images: Sequence[Radiograph], alone: Result) -> dict[str, str]:
    drafts = {UNCHECKED: alone.raw_draft or ""} if pipeline.drafters[0] == SUREMED else {}
    for name in pipeline.drafters[1:]:
        drafts[f"Drafter {name}"] = pipeline.draft(Case(images), Choices(drafter=name)).draft or ""
    return drafts


def _study(pipeline: EvaluatedPipeline, example: Example, frontal: Radiograph | None) -> StudyRecord:
    return StudyRecord(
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
    pipeline: EvaluatedPipeline, example: Example, images: Sequence[Radiograph], tagged: Result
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
        if estimate.concept in example.boxes and frontal in estimate.heat_maps:
            grid = np.array(estimate.heat_maps[frontal])
            row, column = np.unravel_index(grid.argmax(), grid.shape)
            peaks[Finding(estimate.concept)] = ((column + 0.5) / grid.shape[1], (row + 0.5) / grid.shape[0])
    return peaks


def _probe(
    pipeline: EvaluatedPipeline, images: Sequence[Radiograph], probes: Sequence[str]
) -> list[float | None]:
    if not probes:
        return []
    scored = pipeline.analyse(Case(images, [Prior(" ".join(probes))])).prior_sentences
    similarities = {sentence.text: sentence.similarity for sentence in scored}
    return [similarities.get(text) for text in probes]


def _true_side_wins(
    pipeline: EvaluatedPipeline, images: Sequence[Radiograph], example: Example, plan: Plan
) -> list[bool]:
    pairs = [
        pair if side is Side.LEFT else pair[::-1]
        for finding, side in example.sides.items()
        if side is not Side.BILATERAL
        for pair in plan.side_probes[finding]
    ]
    scores = _probe(pipeline, images, [text for pair in pairs for text in pair])
    return [
        true > other
        for true, other in zip(scores[::2], scores[1::2], strict=True)
        if true is not None and other is not None
    ]


def _drafts_by_mode(pipeline: EvaluatedPipeline, case: Case, alone: Result) -> dict[FilterMode, str]:
    """Modes that hand the decoder the same input, and leave the same things open, share a draft."""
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
    return kept, tuple(result.open), tuple((e.concept, e.support, e.side) for e in result.estimates)
