"""The text side of a bundle: projection, decoder and decoding."""

from collections.abc import Collection, Iterator

import torch

from suremed.model.bundle import Bundle
from suremed.model.decoder import Decoder, ReportVocabulary
from suremed.model.engine import ReferenceEngine
from suremed.model.fast.decoding import fast_engine
from suremed.model.lora import lora_weights, merge_lora
from suremed.model.manifest import ResamplerSpec
from suremed.model.plan import Cue, Plan
from suremed.model.resampler import Projection, Resampled
from suremed.model.writer import FreeWriter, PlannedWriter, Writer
from suremed.reports.labeller import Labeller
from suremed.reports.statements import denials
from suremed.result import DraftSentence, Support
from suremed.vocabulary import FINDINGS, Finding


class Drafter:
    def __init__(self, bundle: Bundle, labeller: Labeller, device: torch.device, reference: bool) -> None:
        manifest = bundle.manifest
        dtype = torch.bfloat16 if device.type == "cuda" and not manifest.decoder.planned else torch.float32
        decoder = Decoder(manifest.decoder, dtype)
        bundle.restore("decoder", lora_weights(decoder))
        decoder.to(device)
        if not reference:
            merge_lora(decoder)
        # An imported decoder was trained beside an encoder of its own, so the manifest's does not tell.
        hidden, width = bundle.tensors("projection")["frontal.0.weight"].shape
        self._projection = Projection(ResamplerSpec(hidden=hidden), width, decoder.width)
        bundle.restore("projection", self._projection.state_dict())
        self._projection.to(device).eval()
        self._assessed = {finding for finding in FINDINGS if manifest.findings[finding].assessed}
        self._writer: Writer
        if manifest.decoder.planned:
            vocabulary = ReportVocabulary(**bundle.tensors("vocabulary"))
            engine = ReferenceEngine(decoder, vocabulary) if reference else fast_engine(decoder, vocabulary)
            self._writer = PlannedWriter(decoder, vocabulary, engine)
        else:
            self._writer = FreeWriter(decoder, labeller)

    def write(self, resampled: Resampled, plan: Plan, indication: str) -> Iterator[DraftSentence]:
        with torch.inference_mode():
            visual = self._projection(resampled)[0]
        for text, cue in self._writer.write(visual, plan, indication):
            yield _annotated(text, cue, self._assessed)


def _annotated(text: str, cue: Cue | None, assessed: Collection[Finding]) -> DraftSentence:
    """A normal statement has the image's support if it denies something that the model can see."""
    denied = denials(text)
    confirm = [topic for topic in denied if topic not in assessed]
    if cue is None:
        return DraftSentence(
            text=text,
            support=Support.IMAGE if len(confirm) < len(denied) else Support.NEITHER,
            confirm=confirm,
        )
    if cue.finding is Finding.SUPPORT_DEVICES:
        confirm.append("kind of device")
    return DraftSentence(text=text, finding=cue.finding, support=cue.support, confirm=confirm)
