"""Turns a trained image model into one that knows what it may say."""

import statistics
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import torch
from accelerate.utils import concatenate, send_to_device
from torch import Tensor

from suremed.datasets.grouping import grouped
from suremed.domain.observation import CONCEPTS, Concept
from suremed.domain.result import NORMAL_RATIO
from suremed.domain.vocabulary import View
from suremed.training.cache import Features
from suremed.training.calibration.bands import choose_bands
from suremed.training.calibration.places import choose_device_margin, choose_mild, choose_sides, choose_zones
from suremed.training.calibration.probabilities import Scored, calibrate, choose_blend
from suremed.training.context import Training
from suremed.training.finding_step import finding_modules
from suremed.training.studies import Logits, StudyLogits, TrainingStudy, first_views
from suremed.training.workspace import Parts
from suremed.vision.anatomy import anatomy_of
from suremed.vision.estimator import ZONES, Estimator, calibrated, halves_of, zone_shares
from suremed.vision.heads import OUTPUTS, TRAITS, Maps
from suremed.vision.specs import Blend, Geometry

_PA_KEPT = 0.95
"""The share of each collection's PA films that must still be called PA."""
_MOST_AP_OFFSET = 2.0
_MOST_GRADED = 5000
_LEAST_HEARTS = 10


@torch.no_grad()
def calibrated_estimator(training: Training, parts: Parts) -> Estimator:
    """The image model of these weights, with its blend, calibration and geometry chosen."""
    corpus, home, studies = training.corpus, training.corpus.home, training.corpus.labelled("val")
    estimator = Estimator(*finding_modules(training, parts), training.heads, Blend(), {}, None).eval()
    scored = partial(_scored, training, estimator)

    def maps(path: Path) -> Maps:
        encoded = training.features([path])
        return Maps(*(part[0].cpu() for part in training.heads(encoded.tokens, encoded.class_token)))

    val, test = scored(studies), None
    if paths := [image.path for study in corpus.assessing for image in study.example.images]:
        test = scored(corpus.assessing, training.encoding("assessing", paths))
    blend = choose_blend(val, home)
    found = calibrate(val, test, corpus.train, blend, home)
    logits = val.scores.blended(blend)
    probabilities = calibrated(logits, found).sigmoid()
    found = choose_bands(val, probabilities, found, home)

    sided = [s for s in corpus.labelled("train") if any(map(s.example.side, CONCEPTS))][:_MOST_GRADED]
    geometry, sides = Geometry(), dict[Concept, float]()
    if sided:
        geometry, sides = choose_sides(scored(sided), val, blend, found, home)
    films = [maps(study.frontals[0]) for study in studies]
    zones = choose_zones(val, probabilities, found, torch.stack([_zone_shares(film) for film in films]))
    graded = [s for s in corpus.studies if any(o.severity for o in s.example.observations)][:_MOST_GRADED]
    mild = {}
    if graded:
        grades = scored(graded)
        mild = choose_mild(grades.examples, calibrated(grades.scores.blended(blend), found).sigmoid(), found)
    estimator.blend = blend
    estimator.calibration = {
        c: found[c].model_copy(
            update={"side_confidence": sides.get(c), "zone_share": zones.get(c), "mild_below": mild.get(c)}
        )
        for c in CONCEPTS
    }
    estimator.geometry = geometry.model_copy(
        update={
            "device_margin": choose_device_margin(val, logits, probabilities, found),
            "ap_offset": _ap_offset(studies, films),
            "ratio_offset": _ratio_offset(studies, films, home),
        }
    )
    return estimator


def study_logits(training: Training, estimator: Estimator, studies: Sequence[TrainingStudy]) -> StudyLogits:
    scores = _scored(training, estimator, studies).scores
    whole = calibrated(scores.blended(estimator.blend), estimator.calibration)
    rows = map(Logits, whole, halves_of(scores.frontal, estimator.calibration))
    return {study.key: row for study, row in zip(studies, rows, strict=True)}


@torch.no_grad()
def _scored(
    training: Training, estimator: Estimator, studies: Sequence[TrainingStudy], other: Features | None = None
) -> Scored:
    """On the CPU. Studies from outside the corpus's `paths` need `other` features."""
    features, parts = other or training.features, []
    for at in range(0, len(studies), 32):
        views = first_views(studies[at : at + 32], features, training.recipe.findings.laterals)
        lateral = None if views.lateral is None else views.lateral[:, None]
        parts.append(estimator.scores(estimator.resampler(*views), views.frontal[:, None], lateral))
    return Scored([study.example for study in studies], send_to_device(concatenate(parts), "cpu"))


def _zone_shares(film: Maps) -> Tensor:
    if anatomy := anatomy_of(film.outlines):
        return zone_shares(film.patches, anatomy)
    return torch.full((len(OUTPUTS), len(ZONES)), torch.nan)


def _ap_offset(studies: Sequence[TrainingStudy], films: Sequence[Maps]) -> float:
    """Lean towards AP as far as the PA films allow: an AP film taken for PA gets a false heart size."""
    logits = grouped(
        (study.example.source, film.traits[TRAITS.index("AP")].item())
        for study, film in zip(studies, films, strict=True)
        if any(i.path == study.frontals[0] and i.views == {View.PA} for i in study.example.images)
    )
    limits = [-torch.tensor(each).quantile(_PA_KEPT).item() for each in logits.values()]
    knows_ap = any(image.views == {View.AP} for study in studies for image in study.example.images)
    return round(min([_MOST_AP_OFFSET, *limits]), 3) if knows_ap else -10.0


def _ratio_offset(studies: Sequence[TrainingStudy], films: Sequence[Maps], home: str) -> float:
    """Shift the ratio so that 0.5 best parts the PA films reported as cardiomegaly from the others.

    Measured ratios would serve better, but they come with the masks that the encoder is trained on.
    """
    known = [
        (ratio, enlarged)
        for study, film in zip(studies, films, strict=True)
        if study.example.source == home
        and (enlarged := study.example.has(Concept.CARDIOMEGALY)) is not None
        and film.traits[TRAITS.index("AP")] < -_MOST_AP_OFFSET
        and (anatomy := anatomy_of(film.outlines))
        and (ratio := anatomy.cardiothoracic_ratio)
    ]
    groups = [[ratio for ratio, enlarged in known if enlarged is wanted] for wanted in (False, True)]
    if min(map(len, groups)) < _LEAST_HEARTS:
        return 0.0
    return round(NORMAL_RATIO - statistics.fmean(map(statistics.median, groups)), 4)
