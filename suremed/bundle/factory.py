"""Builds a bundle's models. The scorer and the decoders load when they are first needed."""

import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

import transformers
from torch import nn

from suremed.bundle.folder import ENCODER, Bundle
from suremed.drafting.decoder import Decoder, ReportVocabulary
from suremed.drafting.engine import Engine, ReferenceEngine
from suremed.drafting.fast.decoding import fast_engine
from suremed.drafting.free_writer import FreeWriter
from suremed.drafting.planned_writer import PlannedWriter
from suremed.drafting.specs import DecoderSpec
from suremed.errors import InputError
from suremed.language.labeller import load_labeller
from suremed.networks.devices import best_device
from suremed.networks.lora import lora_weights, merge_lora
from suremed.vision.encoder import Encoder
from suremed.vision.estimator import Estimator
from suremed.vision.finding_head import FindingHead
from suremed.vision.heads import PatchHeads
from suremed.vision.image_model import FeatureStore, ImageModel
from suremed.vision.imported import ImportedVision
from suremed.vision.resampler import Projection, Resampler
from suremed.vision.site_head import SITE, SiteHead
from suremed.vision.specs import ResamplerSpec
from suremed.vision.view_classifier import ViewClassifier

if TYPE_CHECKING:
    from suremed.evidence.scorer import Scorer

FREE = "free_"
"""Stands before the names of the second decoder's parts."""
_Module = TypeVar("_Module", bound=nn.Module)
_Built = TypeVar("_Built")


class Models:
    def __init__(self, bundle: Bundle, reference: bool = False, features: FeatureStore | None = None) -> None:
        bundle.verify()
        transformers.logging.disable_progress_bar()
        self.bundle, self._manifest, self._reference = bundle, bundle.manifest, reference
        self.device = best_device()
        self.labeller = load_labeller(self._manifest.labeller)
        encoder = self._encoder()
        self._width = encoder.width
        views = self._restored("views", ViewClassifier(3 * self._width))
        self.images = ImageModel(encoder, views, self._estimator(), bundle.hash, features)
        self._built: dict[str, Any] = {}
        self._loading = threading.Lock()

    def _estimator(self) -> Estimator:
        manifest, folder = self._manifest, self.bundle.encoder_folder
        return Estimator(
            self._restored("resampler", Resampler(manifest.resampler, self._width)),
            self._restored("findings", FindingHead(self._width)),
            PatchHeads.beside(folder, self._width).to(self.device) if folder else None,
            manifest.blend,
            manifest.concepts,
            manifest.geometry,
            self._restored(SITE, SiteHead()) if SITE in self.bundle.parts else None,
        )

    def scorer(self) -> "Scorer":
        return self._once("scorer", self._scorer)

    def writer(self) -> PlannedWriter | FreeWriter:
        return self._once("writer", lambda: self._writer(self._manifest.decoder, ""))

    def imported_vision(self) -> ImportedVision | None:
        spec = self._manifest.decoder_vision
        if spec is None:
            return None

        def build() -> ImportedVision:
            encoder = Encoder(spec.encoder).to(self.device)
            return ImportedVision(
                encoder, self._restored("decoder_resampler", Resampler(spec.resampler, encoder.width))
            )

        return self._once("imported vision", build)

    def projection(self, decoder: Decoder, prefix: str = "") -> Projection:
        # An imported decoder was trained beside an encoder of its own, so the manifest's does not tell.
        hidden, width = self.bundle.tensors(f"{prefix}projection")["frontal.0.weight"].shape
        return self._restored(
            f"{prefix}projection", Projection(ResamplerSpec(hidden=hidden), width, decoder.width)
        )

    def vocabulary(self, prefix: str = "") -> ReportVocabulary:
        tensors = self.bundle.tensors(f"{prefix}vocabulary")
        return ReportVocabulary(tensors["ids"], tensors["phrases"])

    def _encoder(self) -> Encoder:
        spec = self._manifest.encoder
        encoder = Encoder(spec, self.bundle.folder / ENCODER if spec.bundled else None)
        if spec.lora_rank:
            self.bundle.restore("encoder", lora_weights(encoder))
        encoder.to(self.device)
        if not self._reference:
            merge_lora(encoder)
        return encoder

    def _scorer(self) -> "Scorer":
        from suremed.evidence.scorer import LogitScorer, PublishedScorer, TokenScorer  # slow to import

        spec = self._manifest.scorer
        if spec.model:
            return PublishedScorer(spec, self.device)
        return self._restored("scorer", TokenScorer(self._width) if spec.reads == "tokens" else LogitScorer())

    def _writer(self, spec: DecoderSpec, prefix: str) -> PlannedWriter | FreeWriter:
        decoder = Decoder(spec, self.device)
        self.bundle.restore(f"{prefix}decoder", lora_weights(decoder))
        decoder.to(self.device)
        if not self._reference:
            merge_lora(decoder)
        projection = self.projection(decoder, prefix)
        engine: Engine | None = None
        if f"{prefix}vocabulary" in self.bundle.parts:
            engine = (ReferenceEngine if self._reference else fast_engine)(decoder, self.vocabulary(prefix))
        if not spec.planned:
            return FreeWriter(decoder, projection, engine)
        if engine is None:
            raise InputError(self.bundle.folder / "vocabulary.safetensors", "these weights are missing")
        return PlannedWriter(decoder, projection, engine)

    def _restored(self, part: str, module: _Module) -> _Module:
        self.bundle.restore(part, module.state_dict())
        return module.to(self.device).eval()

    def _once(self, name: str, build: Callable[[], _Built]) -> _Built:
        with self._loading:
            if name not in self._built:
                self._built[name] = build()
            return self._built[name]
