"""From a study's tokens to an estimate of each concept: how likely, where, and what a draft may say."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from suremed.domain.observation import CONCEPTS, Concept, Device, Severity, Zone
from suremed.domain.result import Band, Estimate
from suremed.domain.vocabulary import FINDINGS, Side
from suremed.vision.anatomy import Anatomy
from suremed.vision.finding_head import SIDES, FindingHead
from suremed.vision.heads import CATHETER, IMPLANT, OUTPUTS, REGIONS, PatchHeads, film_regions, pool
from suremed.vision.resampler import Resampled, Resampler
from suremed.vision.site_head import SiteHead
from suremed.vision.specs import Blend, Calibration, Geometry

ZONES = (Zone.UPPER, Zone.MIDDLE, Zone.LOWER)
_RIGHT, _LEFT = REGIONS.index("right"), REGIONS.index("left")
_NO_ESTIMATE = -20.0


class Scores(NamedTuple):
    """Uncalibrated logits, with a row for each study."""

    queries: Tensor
    """(studies, findings), from the disease queries and the probe."""
    frontal: Tensor
    """(studies, outputs, regions), from the patch heads."""
    lateral: Tensor
    """(studies, outputs): the frontal's logit again where there is no lateral."""

    def blended(self, blend: Blend) -> Tensor:
        """(studies, outputs)."""
        patches = torch.lerp(self.frontal[..., 0], self.lateral, blend.lateral)
        findings = torch.lerp(patches[:, : len(FINDINGS)], self.queries, blend.queries)
        return torch.cat([findings, patches[:, len(FINDINGS) :]], 1)


def calibrated(logits: Tensor, calibration: Mapping[Concept, Calibration]) -> Tensor:
    """(..., concepts): logits whose sigmoid is the probability. Outputs that are no concept are dropped."""
    found = [calibration[concept] for concept in CONCEPTS]
    slope, intercept = logits.new_tensor([[each.slope, each.intercept] for each in found]).T
    return slope * logits[..., : len(CONCEPTS)] + intercept


def hedging_thresholds(probabilities: Tensor, calibration: Mapping[Concept, Calibration]) -> Tensor:
    """From what probability each concept is drafted in each study. Both are (..., concepts)."""
    found = [calibration[concept] for concept in CONCEPTS]
    possible = probabilities.new_tensor([each.possible for each in found])
    leading = probabilities.new_tensor([each.lowest for each in found])
    rivals = probabilities * probabilities.new_tensor([bool(e.assessed and e.leading) for e in found])
    return torch.where(rivals == rivals.amax(-1, keepdim=True), leading, possible)


def band_of(probability: float, calibration: Calibration, uncorrected: float | None = None) -> Band:
    """`uncorrected` is the probability before a site's correction. Only that can rule a concept out."""
    if not calibration.assessed:
        return Band.NOT_ASSESSED
    if probability >= calibration.possible:
        return Band.STATED if probability >= calibration.stated else Band.POSSIBLE
    if calibration.floor is None:
        return Band.NOT_ASSESSED
    return Band.OPEN if (uncorrected or probability) >= calibration.floor else Band.DENIED


def side_logits(halves: Tensor, geometry: Geometry) -> Tensor:
    """(..., 3) in the order of `SIDES`, from the calibrated logits of the right and left halves (..., 2)."""
    right, left = halves.unbind(-1)
    rightward = geometry.side_gain * (right - left)
    by_side = {Side.RIGHT: rightward, Side.LEFT: -rightward}
    by_side[Side.BILATERAL] = geometry.both_gain * torch.minimum(right, left) + geometry.both_bias
    return torch.stack([by_side[side] for side in SIDES], -1)


def halves_of(frontal: Tensor, calibration: Mapping[Concept, Calibration]) -> Tensor:
    """(studies, concepts, 2), from `Scores.frontal`."""
    return calibrated(frontal[..., [_RIGHT, _LEFT]].mT, calibration).mT


def zone_shares(patches: Tensor, anatomy: Anatomy) -> Tensor:
    """(outputs, zones): how one film's odds (outputs, patches) are shared among the lungs' zones."""
    grid = math.isqrt(patches.shape[1])
    depth = (torch.arange(grid, device=patches.device) + 0.5) / grid
    zones = functional.one_hot(torch.bucketize(depth, depth.new_tensor(anatomy.zone_edges)), len(ZONES))
    return patches.softmax(1).unflatten(1, (grid, grid)).sum(2) @ zones.float()


def catheter_margin(logits: Tensor) -> Tensor:
    """How far "catheter" is ahead of "implanted device", from logits (..., outputs)."""
    return logits[..., OUTPUTS.index(CATHETER)] - logits[..., OUTPUTS.index(IMPLANT)]


class Assessment(NamedTuple):
    """What the image model made of one study."""

    tokens: Tensor
    """(frontal images, patches, width)."""
    resampled: Resampled
    logits: Tensor
    """(concepts,), calibrated."""
    halves: Tensor
    """(concepts, 2): the same for the right half of the chest, and for the left."""
    estimates: list[Estimate]


class Estimator(nn.Module):
    """Without patch `heads`, the disease queries give the 13 findings, sides and maps."""

    def __init__(
        self,
        resampler: Resampler,
        head: FindingHead,
        heads: PatchHeads | None,
        blend: Blend,
        calibration: Mapping[Concept, Calibration],
        geometry: Geometry | None,
        site: SiteHead | None = None,
    ) -> None:
        super().__init__()
        self.site = site
        self.resampler, self.head, self.heads = resampler, head, heads
        self.blend, self.calibration, self.geometry = blend, calibration, geometry or Geometry()

    def scores(self, resampled: Resampled, frontal: Tensor, lateral: Tensor | None) -> Scores:
        """Tokens are (studies, images, patches, width). `lateral` has a row for each study that has one."""
        regional = self._regional(frontal)
        seen_sideways = regional[..., 0].clone()
        if lateral is not None:
            seen_sideways[resampled.has_lateral] = self._regional(lateral)[..., 0]
        return Scores(self.head(resampled), regional, seen_sideways)

    @torch.inference_mode()
    def assess(
        self,
        frontals: Mapping[int, Tensor],
        laterals: Sequence[Tensor],
        anatomy: Anatomy | None,
        upright: bool,
    ) -> Assessment:
        """Tokens are (patches, width), and `frontals` are by index in the study.

        `anatomy` is the first frontal's. Nothing is placed unless the films are `upright`.
        """
        frontal = torch.stack(list(frontals.values()))[None]
        lateral = torch.stack(list(laterals))[None] if laterals else None
        resampled = self.resampler(frontal.flatten(1, 2), None if lateral is None else lateral.flatten(1, 2))
        scores = self.scores(resampled, frontal, lateral)
        blended = scores.blended(self.blend)[0]
        logits = calibrated(blended, self.calibration)
        halves = halves_of(scores.frontal, self.calibration)[0]
        if self.heads:
            patches = self.heads.patches(frontal[0])
            heat = patches.transpose(0, 1).flatten(1).softmax(1)
            sides = side_logits(halves, self.geometry)
            zones = zone_shares(patches[0], anatomy) if anatomy else None
        else:
            heat, sides, zones = resampled.attention[0], self.head.sides(resampled)[0], None
        estimates, uncorrected = [], logits.sigmoid().tolist()
        probabilities = self.probabilities(logits).double()
        thresholds = hedging_thresholds(probabilities, self.calibration).tolist()
        for index, concept in enumerate(CONCEPTS):
            probability = probabilities[index].item()
            calibration = self.calibration[concept].model_copy(update={"possible": thresholds[index]})
            if concept.finding != concept and not calibration.assessed:
                continue
            band, fields = band_of(probability, calibration, uncorrected[index]), {}
            if band in (Band.STATED, Band.POSSIBLE):
                fields = self._kind(concept, uncorrected[index], catheter_margin(blended).item())
                if upright:
                    fields |= _place(calibration, sides[index], None if zones is None else zones[index])
                    both_halves = halves[index].min().sigmoid() >= calibration.possible
                    if both_halves and fields.get("side") is not Side.BILATERAL:
                        fields.pop("side", None)  # the other half alone would have been drafted
            estimates.append(
                Estimate(
                    concept=concept,
                    probability=probability,
                    threshold=calibration.possible,
                    assessed=calibration.assessed,
                    band=band,
                    heat_maps=dict(zip(frontals, _grids(heat[index], len(frontals)), strict=True)),
                    **{name: value for name, value in fields.items() if name in {*concept.fields, "device"}},
                )
            )
        return Assessment(frontal[0], resampled, logits, halves, estimates)

    def probabilities(self, logits: Tensor) -> Tensor:
        """From calibrated logits (..., concepts), with the site's correction if there is one."""
        return (self.site(logits) if self.site else logits).sigmoid()

    def _regional(self, tokens: Tensor) -> Tensor:
        """The mean over each study's images."""
        if self.heads is None:
            return tokens.new_full((len(tokens), len(OUTPUTS), len(REGIONS)), _NO_ESTIMATE)
        patches = self.heads.patches(tokens.flatten(0, 1))
        return pool(patches, film_regions(patches)).unflatten(0, tokens.shape[:2]).mean(1)

    def _kind(self, concept: Concept, probability: float, catheter: float) -> dict[str, Any]:
        mild_below, margin = self.calibration[concept].mild_below, self.geometry.device_margin
        if concept is Concept.SUPPORT_DEVICES and margin is not None and abs(catheter) >= margin:
            return {"device": Device.CATHETER if catheter > 0 else Device.IMPLANT}
        return {"severity": Severity.MILD} if mild_below and probability < mild_below else {}


def _place(calibration: Calibration, sides: Tensor, zones: Tensor | None) -> dict[str, Any]:
    place: dict[str, Any] = {}
    confidence, choice = sides.softmax(0).max(0)
    if calibration.side_confidence and confidence >= calibration.side_confidence:
        place["side"] = SIDES[int(choice)]
    if calibration.zone_share and zones is not None and zones.max() >= calibration.zone_share:
        place["zones"] = (ZONES[int(zones.argmax())],)
    return place


def _grids(weights: Tensor, images: int) -> list[list[list[float]]]:
    """One weight for each patch of each image, as (images, rows, columns) with a peak of 1."""
    maps = (weights / weights.max()).view(images, -1)
    grid = math.ceil(math.sqrt(maps.shape[1]))
    maps = functional.pad(maps, (grid**2 - maps.shape[1], 0)).view(images, grid, grid)
    return maps.double().round(decimals=3).tolist()
