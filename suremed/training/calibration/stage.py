"""Turns a trained image model into one that knows what it may say."""

import statistics
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor

from suremed.domain.observation import CONCEPTS, Concept
from suremed.domain.result import NORMAL_RATIO
from suremed.domain.vocabulary import View
from suremed.training.cache import Source
from suremed.training.calibration.bands import choose_bands
from suremed.training.calibration.places import choose_device_margin, choose_mild, choose_sides, choose_zones
from suremed.training.calibration.probabilities import Scored, calibrate, choose_blend
from suremed.training.corpus import Corpus
from suremed.training.studies import TrainingStudy, score_studies
from suremed.vision.anatomy import anatomy_of
from suremed.vision.encoder import Encoded
from suremed.vision.estimator import ZONES, Estimator, calibrated, zone_shares
from suremed.vision.heads import OUTPUTS, TRAITS, Maps, PatchHeads
from suremed.vision.specs import Geometry

_PA_KEPT = 0.95
"""The share of each collection's PA films that must still be called PA."""
_MOST_AP_OFFSET = 2.0
_MOST_GRADED = 5000
_LEAST_HEARTS = 10


def calibrate_estimator(
    estimator: Estimator,
    heads: PatchHeads,
    corpus: Corpus,
    features: Source,
    test_features: Source,
    laterals: bool,
) -> None:
    """Sets the estimator's blend, calibration and geometry. The sources give packed features."""

    def scored(studies: Sequence[TrainingStudy], source: Source) -> Scored:
        scores = score_studies(
            studies, estimator, lambda paths: Encoded.unpacked(source(paths)).tokens, laterals
        )
        return Scored([study.example for study in studies], scores)

    @torch.no_grad()
    def maps(path: Path) -> Maps:
        encoded = Encoded.unpacked(features([path]).to(heads.traits.weight.device).float())
        return Maps(*(part[0].cpu() for part in heads(encoded.tokens, encoded.class_token)))

    home, studies = corpus.home, corpus.labelled("val")
    val = scored(studies, features)
    blend = choose_blend(val, home)
    test = scored(corpus.assessing, test_features) if corpus.assessing else None
    found = calibrate(val, test, corpus.train, blend, home)
    logits = val.scores.blended(blend)
    probabilities = calibrated(logits, found).sigmoid()
    found = choose_bands(val, probabilities, found, home)

    sided = [s for s in corpus.labelled("train") if any(map(s.example.side, CONCEPTS))][:_MOST_GRADED]
    geometry, sides = Geometry(), dict[Concept, float]()
    if sided:
        geometry, sides = choose_sides(scored(sided, features), val, blend, found, home)
    films = [maps(study.frontals[0]) for study in studies]
    zones = choose_zones(val, probabilities, found, torch.stack([_zone_shares(film) for film in films]))
    graded = [s for s in corpus.studies if any(o.severity for o in s.example.observations)][:_MOST_GRADED]
    mild = {}
    if graded:
        grades = scored(graded, features)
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


def _zone_shares(film: Maps) -> Tensor:
    anatomy = anatomy_of(film.outlines)
    return (
        zone_shares(film.patches, anatomy) if anatomy else torch.full((len(OUTPUTS), len(ZONES)), torch.nan)
    )


def _ap_offset(studies: Sequence[TrainingStudy], films: Sequence[Maps]) -> float:
    """Lean towards AP as far as the PA films allow: an AP film taken for PA gets a false heart size."""
    logits: dict[str, list[float]] = {}
    for study, film in zip(studies, films, strict=True):
        if any(
            image.path == study.frontals[0] and image.views == {View.PA} for image in study.example.images
        ):
            logits.setdefault(study.example.source, []).append(film.traits[TRAITS.index("AP")].item())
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
