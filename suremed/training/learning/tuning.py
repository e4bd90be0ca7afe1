"""Fine-tunes a bundle's finding head and LoRA on a site's reports, and moves its thresholds."""

import random
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from suremed.bundle.factory import Models
from suremed.bundle.manifest import Manifest, Thresholds
from suremed.drafting.decoder import Decoder
from suremed.evidence.filter import apply_filter
from suremed.networks.lora import lora_weights
from suremed.observation import Concept, Urgency
from suremed.result import PriorSentence, Reason
from suremed.training.calibration.bands import best_threshold
from suremed.training.calibration.probabilities import MIN_POSITIVES
from suremed.training.decoder_step import DecoderObjective, Drafting, report_vocabulary
from suremed.training.finding_step import label_matrix, masked_bce
from suremed.training.learning.reviews import SiteData
from suremed.training.recipe import Recipe, Schedule
from suremed.training.studies import TrainingStudy, draw_views, score_studies
from suremed.training.targets import Targets
from suremed.training.workspace import Weights, Workspace, halved
from suremed.vision.estimator import Estimator, calibrated
from suremed.vision.specs import Calibration
from suremed.vocabulary import FINDINGS, FilterMode

_HEAD = Schedule(epochs=3, batch=32, learning_rate=1e-4, weight_decay=0.0)
_MIN_OVERRIDES = 10
_TAUS = [step / 200 for step in range(-200, 201)]


class _HeadObjective(nn.Module):
    """Trained through the bundle's blend and calibration, which therefore still hold afterwards."""

    def __init__(self, estimator: Estimator, data: SiteData, lateral_dropout: float) -> None:
        super().__init__()
        self.estimator, self.data, self.lateral_dropout = estimator, data, lateral_dropout

    def forward(self, batch: Sequence[tuple[TrainingStudy, random.Random]]) -> Tensor:
        estimator = self.estimator
        scores = draw_views(batch, self.lateral_dropout).score(estimator, self.data.tokens)
        logits = calibrated(scores.blended(estimator.blend), estimator.calibration)[:, : len(FINDINGS)]
        return masked_bce(logits, label_matrix([study.example for study, _ in batch]).to(logits.device))


def tune(
    models: Models, data: SiteData, workspace: Workspace, epochs: float
) -> tuple[Manifest, dict[str, Weights]]:
    """The new manifest, and the parts that changed. `epochs` are the decoder's."""
    bundle, studies, estimator = models.bundle, data.studies("train"), models.estimator()
    manifest = bundle.manifest
    spec = manifest.decoder.model_copy(update={"cues": "observations"})
    recipe = Recipe.load("compact").model_copy(update={"decoder": spec})
    estimator.requires_grad_(False)
    # A second decoder is not tuned, so the resampler that it reads must stay as it is.
    nn.ModuleList(
        [estimator.head] if manifest.free_decoder else [estimator.head, estimator.resampler]
    ).requires_grad_(True)
    workspace.fit("findings", _HeadObjective(estimator, data, recipe.lateral_dropout), studies, _HEAD)
    estimator.requires_grad_(False)

    decoder = Decoder.for_training(spec, workspace.device)
    bundle.restore("decoder", lora_weights(decoder))
    modules = Drafting(estimator.resampler, estimator.head, models.projection(decoder), decoder)
    targets = Targets([study.example for study in studies], models.labeller, recipe.invented_cues)
    vocabulary = None
    if "vocabulary" in bundle.parts:
        learnt = report_vocabulary(decoder, targets, studies)
        vocabulary = learnt._replace(ids=torch.cat([models.vocabulary().ids, learnt.ids]).unique())

    def evidence(study: TrainingStudy, _: random.Random) -> list[PriorSentence]:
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
    moved = {
        "thresholds": filter_thresholds(manifest.thresholds, scored),
        "concepts": _hedged(estimator, data),
    }
    return manifest.model_copy(update=moved | {"decoder": spec}), parts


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


def _hedged(estimator: Estimator, data: SiteData) -> dict[Concept, Calibration]:
    """Move the threshold from which the 13 findings are hedged. A critical one's never rises.

    Findings that readers accepted or rejected count here, through the text that they signed.
    """
    val, current = data.studies("val"), dict(estimator.calibration)
    labels = label_matrix([study.example for study in val])
    findings = [Concept(finding) for finding in FINDINGS]
    assessed = torch.tensor([current[concept].assessed for concept in findings])
    if labels[:, assessed].sum() < MIN_POSITIVES:
        return current
    logits = calibrated(score_studies(val, estimator, data.tokens).blended(estimator.blend), current)
    best = best_threshold(logits[:, : len(FINDINGS)].sigmoid(), labels, assessed)
    for concept in findings:
        found = current[concept]
        highest = found.possible if concept.urgency is Urgency.CRITICAL else found.stated
        current[concept] = found.model_copy(update={"possible": min(best, highest)})
    return current
