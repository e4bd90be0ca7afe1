"""Fine-tunes a bundle's finding head and LoRA on a site's reports, and moves its thresholds."""

import random
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from suremed.evidence.filter import apply_filter
from suremed.learning.reviews import SiteData
from suremed.model.bundle import Bundle
from suremed.model.decoder import Decoder, ReportVocabulary
from suremed.model.finding_head import FindingHead, calibrated
from suremed.model.lora import lora_weights
from suremed.model.manifest import Manifest, Thresholds
from suremed.model.resampler import Projection, Resampler
from suremed.reports.labeller import Labeller
from suremed.result import PriorSentence, Reason
from suremed.training.calibration import MIN_POSITIVES, best_threshold
from suremed.training.decoder_step import DecoderObjective, Drafting, report_vocabulary
from suremed.training.finding_step import label_matrix, masked_bce, predict
from suremed.training.recipe import Recipe, Schedule
from suremed.training.studies import Study, draw_views
from suremed.training.targets import Targets
from suremed.training.workspace import Weights, Workspace, halved
from suremed.vocabulary import FINDINGS, FilterMode

_HEAD = Schedule(epochs=3, batch=32, learning_rate=1e-4, weight_decay=0.0)
_MIN_OVERRIDES = 10
_TAUS = [step / 200 for step in range(-200, 201)]


class _HeadObjective(nn.Module):
    """Trained through the bundle's calibration, which therefore still holds afterwards."""

    def __init__(self, modules: Drafting, data: SiteData, manifest: Manifest, lateral_dropout: float) -> None:
        super().__init__()
        self.resampler, self.head = modules.resampler, modules.head
        self.data, self.calibration, self.lateral_dropout = data, manifest.findings, lateral_dropout

    def forward(self, batch: Sequence[tuple[Study, random.Random]]) -> Tensor:
        resampled = draw_views(batch, self.lateral_dropout).read(self.resampler, self.data.tokens)
        logits = calibrated(self.head(resampled).present, self.calibration)
        return masked_bce(logits, label_matrix([study.example for study, _ in batch]).to(logits.device))


def tune(
    bundle: Bundle, data: SiteData, labeller: Labeller, workspace: Workspace, epochs: float
) -> tuple[Thresholds, dict[str, Weights]]:
    """The new thresholds, and the parts that changed. `epochs` are the decoder's."""
    manifest, studies = bundle.manifest, data.studies("train")
    recipe = Recipe.load("compact").model_copy(update={"decoder": manifest.decoder})
    modules = _restored(bundle, workspace.device)
    workspace.fit("findings", _HeadObjective(modules, data, manifest, recipe.lateral_dropout), studies, _HEAD)
    nn.ModuleList([modules.resampler, modules.head]).requires_grad_(False)

    targets = Targets([study.example for study in studies], labeller)
    vocabulary = None
    if manifest.decoder.planned:
        vocabulary = _joined(
            ReportVocabulary(**bundle.tensors("vocabulary")),
            report_vocabulary(modules.decoder, targets, studies),
        )

    def evidence(study: Study, _: random.Random) -> list[PriorSentence]:
        return [sentence for sentence in data.sentences[study] if sentence.kept]

    objective = DecoderObjective(recipe, modules, studies, data.tokens, targets, vocabulary, evidence)
    workspace.fit("decoder", objective, studies, Schedule(epochs=epochs, batch=8, learning_rate=5e-4))
    parts = {
        "resampler": halved(modules.resampler.state_dict()),
        "findings": halved(modules.head.state_dict()),
        "projection": halved(modules.projection.state_dict()),
        "decoder": halved(lora_weights(modules.decoder)),
    }
    if vocabulary:
        parts["vocabulary"] = vocabulary._asdict()
    scored = [
        s
        for study, sentences in data.sentences.items()
        if data.bundles[study] == bundle.hash
        for s in sentences
    ]
    return filter_thresholds(_image_threshold(manifest, modules, data), scored), parts


def filter_thresholds(current: Thresholds, sentences: Sequence[PriorSentence]) -> Thresholds:
    """Move τ and τ_high as little as will best agree with the readers, where they overrode often enough.

    A decision that they let stand counts as agreement.
    """
    judged = [
        s
        for s in sentences
        if s.similarity is not None and s.verifiable and s.reason is not Reason.UNFILTERED
    ]

    def moved(tau: float, group: Sequence[PriorSentence]) -> float:
        def disagreements(candidate: float) -> int:
            decided = apply_filter(group, FilterMode.FIXED, candidate, candidate)
            return sum(new.kept != old.kept for new, old in zip(decided, group, strict=True))

        if sum(sentence.reason is Reason.READER for sentence in group) < _MIN_OVERRIDES:
            return tau
        return min([tau, *_TAUS], key=lambda candidate: (disagreements(candidate), abs(candidate - tau)))

    tau = moved(current.tau, [s for s in judged if not s.vanished])
    tau_high = moved(current.tau_high, [s for s in judged if s.vanished])
    return current.model_copy(update={"tau": tau, "tau_high": max(tau, tau_high)})


def _image_threshold(manifest: Manifest, modules: Drafting, data: SiteData) -> Thresholds:
    """Findings that readers accepted or rejected count here, through the text that they signed."""
    val, current = data.studies("val"), manifest.thresholds
    labels = label_matrix([study.example for study in val])
    assessed = torch.tensor([manifest.findings[finding].assessed for finding in FINDINGS])
    if labels[:, assessed].sum() < MIN_POSITIVES:
        return current
    logits = predict(val, data.tokens, modules.resampler, modules.head, laterals=True).present
    image = best_threshold(calibrated(logits, manifest.findings).sigmoid(), labels, assessed)
    return current.model_copy(update={"image": image, "with_prior": min(current.with_prior, image)})


def _restored(bundle: Bundle, device: torch.device) -> Drafting:
    manifest, width = bundle.manifest, bundle.tensors("resampler")["queries"].shape[1]
    decoder = Decoder.for_training(manifest.decoder, device)
    bundle.restore("decoder", lora_weights(decoder))
    modules = Drafting(
        Resampler(manifest.resampler, width),
        FindingHead(width),
        Projection(manifest.resampler, width, decoder.width),
        decoder,
    )
    for part, module in zip(("resampler", "findings", "projection"), modules, strict=False):
        bundle.restore(part, module.state_dict())
    return modules


def _joined(old: ReportVocabulary, new: ReportVocabulary) -> ReportVocabulary:
    """All that either may write, with the site's own phrases."""
    ids = torch.cat([old.ids, new.ids]).unique()
    slots = torch.zeros(len(old.slots), len(ids), dtype=torch.bool)
    for vocabulary in (old, new):
        slots[:, torch.searchsorted(ids, vocabulary.ids)] |= vocabulary.slots
    return ReportVocabulary(ids, slots, new.phrases)
