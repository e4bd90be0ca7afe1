"""The image side of a bundle: one encoder pass for each image, read by the view classifier and resampler."""

import threading
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import safetensors.torch
import torch
from cachetools import LRUCache
from torch import Tensor
from torch.nn import functional

from suremed.case import Radiograph
from suremed.model.bundle import Bundle
from suremed.model.encoder import Encoded, Encoder
from suremed.model.fast.encoding import speed_up
from suremed.model.finding_head import SIDES, FindingHead, calibrated
from suremed.model.lora import lora_weights
from suremed.model.preprocessing import squash
from suremed.model.resampler import Resampled, Resampler
from suremed.result import FindingEstimate
from suremed.views.classifier import VIEWS, ViewClassifier
from suremed.vocabulary import FINDINGS, View

_REMEMBERED_IMAGES = 32
_SURE = 0.8


class FeatureStore(Protocol):
    """Keeps encoder output by image digest and bundle hash, so that a redraft never runs the encoder."""

    def get(self, digest: str, bundle: str) -> bytes | None: ...

    def put(self, digest: str, bundle: str, data: bytes) -> None: ...


class Appearance(NamedTuple):
    views: dict[View, float]
    faults: list[str]
    """Such as "rotated" and "inverted"."""


class Reading(NamedTuple):
    resampled: Resampled
    logits: Tensor
    """(findings,), calibrated."""
    estimates: list[FindingEstimate]


class ImageModel:
    def __init__(
        self, bundle: Bundle, device: torch.device, store: FeatureStore | None = None, reference: bool = False
    ) -> None:
        self._bundle, self._device, self._store = bundle, device, store
        self.encoder = Encoder(bundle.manifest.encoder)
        self._views = ViewClassifier(3 * self.encoder.width)
        self._resampler = Resampler(bundle.manifest.resampler, self.encoder.width)
        self._head = FindingHead(self.encoder.width)
        bundle.restore("encoder", lora_weights(self.encoder))
        for part, module in {
            "views": self._views,
            "resampler": self._resampler,
            "findings": self._head,
        }.items():
            bundle.restore(part, module.state_dict())
            module.to(device).eval()
        self.encoder.to(device)
        if not reference:
            speed_up(self.encoder)
        self._remembered: LRUCache[str, bytes] = LRUCache(_REMEMBERED_IMAGES)
        self._lock = threading.Lock()

    @torch.inference_mode()
    def encode(self, image: Radiograph) -> Encoded:
        """Always read back from the stored form, so that a redraft sees what the first draft saw."""
        with self._lock:
            data = self._remembered.get(image.digest)
        if data is None and self._store:
            data = self._store.get(image.digest, self._bundle.hash)
        if data is None:
            pixels = squash(image.pixels, self.encoder.spec.working_size)
            encoded = self.encoder(pixels[None].to(self._device))
            data = safetensors.torch.save(
                {name: part.half().cpu() for name, part in encoded._asdict().items()}
            )
            if self._store:
                self._store.put(image.digest, self._bundle.hash, data)
        with self._lock:
            self._remembered[image.digest] = data
        return Encoded(
            **{name: part.to(self._device).float() for name, part in safetensors.torch.load(data).items()}
        )

    @torch.inference_mode()
    def appearance(self, encoded: Encoded) -> Appearance:
        logits = self._views(encoded.summary)
        faults = {"rotated": 1 - logits.rotation.softmax(1)[0, 0], "inverted": logits.inverted.sigmoid()[0]}
        views = dict(zip(VIEWS, self._views.view_probabilities(encoded.summary)[0].tolist(), strict=True))
        return Appearance(views, [fault for fault, probability in faults.items() if probability >= _SURE])

    @torch.inference_mode()
    def read(self, frontals: dict[int, Encoded], laterals: Sequence[Encoded], sides: bool) -> Reading:
        """Estimate the findings. `frontals` are by index in the study; without `sides`, none is named."""
        manifest = self._bundle.manifest
        resampled = self._resampler(
            torch.cat([encoded.tokens for encoded in frontals.values()], dim=1),
            torch.cat([encoded.tokens for encoded in laterals], dim=1) if laterals else None,
        )
        raw = self._head(resampled)
        logits = calibrated(raw.present[0], manifest.findings)
        confidences, choices = raw.side[0].softmax(-1).max(-1)
        heat = self._heat_maps(resampled.attention[0, : len(FINDINGS)], len(frontals))
        estimates = []
        for index, finding in enumerate(FINDINGS):
            calibration, probability = manifest.findings[finding], logits[index].sigmoid().item()
            needed = calibration.side_confidence
            seen = sides and calibration.assessed and probability >= manifest.thresholds.image
            estimates.append(
                FindingEstimate(
                    finding=finding,
                    probability=probability,
                    threshold=manifest.thresholds.image,
                    assessed=calibration.assessed,
                    side=SIDES[choices[index]] if seen and needed and confidences[index] >= needed else None,
                    heat_maps=dict(zip(frontals, heat[index], strict=True)),
                )
            )
        return Reading(resampled, logits, estimates)

    def _heat_maps(self, attention: Tensor, images: int) -> list[list[list[list[float]]]]:
        """Each query's attention as (findings, images, rows, columns), scaled to a peak of 1."""
        grid = self.encoder.grid
        maps = (attention / attention.amax(1, keepdim=True)).unflatten(1, (images, -1))
        maps = functional.pad(maps, (grid**2 - maps.shape[-1], 0)).unflatten(2, (grid, grid))
        return maps.double().round(decimals=3).tolist()
