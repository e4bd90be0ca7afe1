"""The image side of a bundle: one encoder pass for each image, and all that is read from it."""

import threading
from collections.abc import Mapping
from typing import NamedTuple, Protocol

import safetensors.torch
import torch
from cachetools import LRUCache

from suremed.domain.case import Radiograph
from suremed.domain.result import Landmarks, Measurements
from suremed.domain.vocabulary import View
from suremed.vision.anatomy import Anatomy, anatomy_of
from suremed.vision.encoder import Encoded, Encoder
from suremed.vision.estimator import Estimator
from suremed.vision.heads import TRAITS
from suremed.vision.view_classifier import VIEWS, ViewClassifier

_REMEMBERED_IMAGES = 32
_SURE = 0.8
_PACKED = "packed"


class FeatureStore(Protocol):
    """Keeps encoder output by image digest and bundle hash, so that a redraft never runs the encoder."""

    def get(self, digest: str, bundle: str) -> bytes | None: ...

    def put(self, digest: str, bundle: str, data: bytes) -> None: ...


class Appearance(NamedTuple):
    views: dict[View, float]
    faults: list[str]
    """Among "rotated", "inverted" and "mirrored"."""
    anatomy: Anatomy | None
    """As if the image were a frontal."""


class ImageModel:
    def __init__(
        self,
        encoder: Encoder,
        views: ViewClassifier,
        estimator: Estimator,
        bundle: str,
        store: FeatureStore | None,
    ) -> None:
        """`bundle` is the hash under which features are stored."""
        self.encoder, self._views, self.estimator = encoder, views, estimator
        self._bundle, self._store = bundle, store
        self._remembered: LRUCache[str, bytes] = LRUCache(_REMEMBERED_IMAGES)
        self._lock = threading.Lock()

    @torch.inference_mode()
    def encode(self, image: Radiograph) -> Encoded:
        """Always read back from the stored form, so that a redraft sees what the first draft saw."""
        device = self.encoder.mean.device
        with self._lock:
            data = self._remembered.get(image.digest)
        if data is None and self._store:
            data = self._store.get(image.digest, self._bundle)
        if data is None or _PACKED not in safetensors.torch.load(data):  # or stored in an earlier layout
            data = safetensors.torch.save({_PACKED: self.encoder.read([image]).packed().half().cpu()})
            if self._store:
                self._store.put(image.digest, self._bundle, data)
        with self._lock:
            self._remembered[image.digest] = data
        return Encoded.unpacked(safetensors.torch.load(data)[_PACKED].to(device).float())

    @torch.inference_mode()
    def appearance(self, encoded: Encoded) -> Appearance:
        summary = encoded.summary()[:, : len(self._views.mean)]
        logits = self._views(summary)
        faults = {"rotated": 1 - logits.rotation.softmax(1)[0, 0], "inverted": logits.inverted.sigmoid()[0]}
        views = dict(zip(VIEWS, self._views.view_probabilities(summary)[0].tolist(), strict=True))
        anatomy = None
        if self.estimator.heads:
            maps = self.estimator.heads(encoded.tokens, encoded.class_token)
            traits = dict(zip(TRAITS, maps.traits[0], strict=True))
            frontal = views[View.PA] + views[View.AP]
            ap = (traits["AP"] + self.estimator.geometry.ap_offset).sigmoid().item()
            views |= {View.PA: frontal * (1 - ap), View.AP: frontal * ap}
            if max(faults.values()) < _SURE:
                faults["mirrored"] = frontal * traits["mirrored"].sigmoid()
            anatomy = anatomy_of(maps.outlines[0])
        sure = [fault for fault, probability in faults.items() if probability >= _SURE]
        return Appearance(views, sure, anatomy)

    def measure(
        self, frontals: Mapping[int, tuple[Appearance, View]]
    ) -> tuple[Measurements, dict[int, Landmarks]]:
        """Landmarks on each upright frontal, by index, and the ratio of the first PA film that has one."""
        measured, landmarks = None, {}
        for index, (look, view) in frontals.items():
            if look.anatomy and not look.faults:
                ratio = look.anatomy.cardiothoracic_ratio if view is View.PA and not measured else None
                ratio = ratio and round(ratio + self.estimator.geometry.ratio_offset, 3)
                landmarks[index], measured = look.anatomy.landmarks(ratio), measured or ratio
        return Measurements(cardiothoracic_ratio=measured), landmarks
