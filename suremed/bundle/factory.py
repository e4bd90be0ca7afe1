"""Builds the pipeline's parts from a bundle. The scorer and the decoder load when they are first needed."""

import threading
from collections.abc import Callable
from functools import cache, partial
from typing import TYPE_CHECKING, TypeVar

import torch
from torch import Tensor, nn

from suremed.bundle.folder import ENCODER, Bundle
from suremed.domain.vocabulary import View
from suremed.drafting.disease_prompts import PROMPTS, DiseasePrompts
from suremed.drafting.drafter import PLAIN, SUREMED, Brief, Drafter
from suremed.drafting.plain import PlainDrafter
from suremed.drafting.prompt import DecoderText
from suremed.drafting.specs import DecoderSpec
from suremed.drafting.tuned_gpt2 import TunedGpt2
from suremed.drafting.writer import DecoderDrafter, GreedyWriter, ReportVocabulary
from suremed.networks.base_models import locate
from suremed.networks.devices import best_device
from suremed.reports.labeller import load_labeller
from suremed.vision.encoder import Encoder
from suremed.vision.estimator import Estimator
from suremed.vision.finding_head import FindingHead
from suremed.vision.heads import PatchHeads
from suremed.vision.image_model import FeatureStore, ImageModel
from suremed.vision.resampler import Projection, Resampled, Resampler
from suremed.vision.site_head import SITE, SiteHead
from suremed.vision.specs import ResamplerSpec
from suremed.vision.view_classifier import ViewClassifier

if TYPE_CHECKING:
    from suremed.drafting.decoder import Decoder
    from suremed.evidence.scorer import Scorer

_Module = TypeVar("_Module", bound=nn.Module)
_Built = TypeVar("_Built")


class Models:
    """The imports inside methods are of transformers, peft and open_clip, which take seconds each."""

    def __init__(self, bundle: Bundle, reference: bool = False, features: FeatureStore | None = None) -> None:
        bundle.verify()
        self.bundle, self._manifest, self._reference = bundle, bundle.manifest, reference
        self.device = best_device()
        self._tuned = not reference and self.device.type == "cpu"
        self.labeller = load_labeller(self._manifest.labeller)
        encoder = self._encoder()
        self._width = encoder.width
        views = self._restored("views", ViewClassifier(len(bundle.tensors("views")["mean"])))
        self.images = ImageModel(encoder, views, self._estimator(), bundle.hash, features)
        self.scorer = _once(self._scorer)
        self.drafters: dict[str, Callable[[], Drafter]] = {PLAIN: PlainDrafter}
        """What loads each of the bundle's own drafters. The first is its default."""
        if spec := self._manifest.decoder:
            self.drafters = {SUREMED: _once(partial(self._decoder_drafter, spec))} | self.drafters

    def _encoder(self) -> Encoder:
        spec = self._manifest.encoder
        encoder = Encoder(spec, self.bundle.folder / ENCODER if spec.bundled else None, tuned=self._tuned)
        if spec.lora_rank:
            self._add_lora("encoder", encoder)
        return encoder.to(self.device)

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

    def _scorer(self) -> "Scorer":
        from suremed.evidence.scorer import LogitScorer, PublishedScorer, TokenScorer

        spec = self._manifest.scorer
        if spec.model:
            return PublishedScorer(spec, self.device)
        return self._restored("scorer", TokenScorer(self._width) if spec.reads == "tokens" else LogitScorer())

    def _decoder_drafter(self, spec: DecoderSpec) -> Drafter:
        text, folder = DecoderText(spec), locate(spec.model)
        if not spec.greedy:
            decoder = self._decoder(spec)
            return DecoderDrafter(
                text,
                self._visual_tokens(spec, decoder.words.shape[1]),
                lambda prompt, visual: decoder.beam_search(prompt.embedded(decoder.words, visual), text.end),
            )
        tuned = self._tuned and TunedGpt2.can_run(folder)
        runtime = TunedGpt2(folder, spec, self.bundle.tensors("decoder")) if tuned else self._decoder(spec)
        writer = GreedyWriter(spec, text, runtime, ReportVocabulary(**self.bundle.tensors("vocabulary")))
        return DecoderDrafter(text, self._visual_tokens(spec, runtime.words.shape[1]), writer)

    def _decoder(self, spec: DecoderSpec) -> "Decoder":
        from suremed.drafting.decoder import Decoder

        return self._add_lora("decoder", Decoder(spec, self.device)).to(self.device)

    def _visual_tokens(self, spec: DecoderSpec, decoder_width: int) -> Callable[[Brief], Tensor]:
        """An imported decoder was trained beside an encoder and a resampler of its own."""
        hidden, width = self.bundle.tensors("projection")["frontal.0.weight"].shape
        projection = self._restored(
            "projection", Projection(ResamplerSpec(hidden=hidden), width, decoder_width)
        )
        prompts = imported = None
        if spec.disease_prompts:
            prompts = self._restored(PROMPTS, DiseasePrompts(*self.bundle.tensors(PROMPTS)["names"].shape))
        if vision := self._manifest.decoder_vision:
            resampler = self._restored("decoder_resampler", Resampler(vision.resampler, width))
            imported = partial(_resampled, Encoder(vision.encoder).to(self.device), resampler)

        def visual_tokens(brief: Brief) -> Tensor:
            seen = brief.assessment
            visual = projection(imported(brief) if imported else seen.resampled)
            return (prompts(visual, seen.logits[None], seen.halves[None]) if prompts else visual)[0]

        return visual_tokens

    def _add_lora(self, part: str, module: _Module) -> _Module:
        from suremed.networks.lora import lora_weights, merge_lora

        self.bundle.restore(part, lora_weights(module))
        if not self._reference:
            merge_lora(module)
        return module

    def _restored(self, part: str, module: _Module) -> _Module:
        self.bundle.restore(part, module.state_dict())
        return module.to(self.device).eval()


@torch.inference_mode()
def _resampled(encoder: Encoder, resampler: Resampler, brief: Brief) -> Resampled:
    frontals = [image for image, view in brief.images if view.frontal]
    laterals = [image for image, view in brief.images if view is View.LATERAL]
    lateral = encoder.read(laterals).tokens.flatten(0, 1)[None] if laterals else None
    return resampler(encoder.read(frontals).tokens.flatten(0, 1)[None], lateral)


def _once(build: Callable[[], _Built]) -> Callable[[], _Built]:
    """Builds on the first call, while any other thread waits."""
    built, lock = cache(build), threading.Lock()

    def get() -> _Built:
        with lock:
            return built()

    return get
