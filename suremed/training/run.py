"""From a recipe and a data set to a bundle."""

from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

import torch

from suremed.datasets.example import Example
from suremed.datasets.simulation import SentenceBank
from suremed.errors import InputError
from suremed.evidence.scorer import BundleScorer, PublishedScorer, Scorer
from suremed.model.bundle import MANIFEST, Bundle
from suremed.model.decoder import Decoder, ReportVocabulary
from suremed.model.finding_head import calibrated
from suremed.model.lora import lora_weights
from suremed.model.manifest import Manifest
from suremed.model.resampler import Projection
from suremed.reports.labeller import load_labeller
from suremed.training.calibration import calibrate_findings
from suremed.training.card import model_card
from suremed.training.corpus import Corpus
from suremed.training.decoder_step import DecoderObjective, Drafting, Evidence, report_vocabulary
from suremed.training.filtering import TrainingFilter
from suremed.training.finding_step import label_matrix
from suremed.training.image_training import ImageTraining
from suremed.training.recipe import Recipe, Schedule
from suremed.training.scorer_step import train_scorer
from suremed.training.targets import Targets
from suremed.training.workspace import Weights, Workspace, fingerprint, halved

Parts = dict[str, Weights]


def train(recipe: Recipe, examples: Sequence[Example], out: Path, work: Path | None = None) -> Bundle:
    """Train a bundle into `out`. Running it again with the same `work` folder resumes or reuses its steps."""
    if (
        out.is_dir()
        and not (out / MANIFEST).exists()
        and any(f.suffix not in (".safetensors", ".md") for f in out.iterdir())
    ):
        raise InputError(out, "this folder holds other files; give a new one, or a bundle to replace")
    workspace = Workspace(work or out.with_name(f"{out.name}-work"), recipe.seed)
    corpus = Corpus(examples, recipe)
    manifest, parts = _Run(recipe, corpus, workspace).finish()
    if workspace.accelerator.is_main_process:
        Bundle.write(out, manifest, parts, model_card(manifest, corpus))
    workspace.accelerator.wait_for_everyone()
    return Bundle(out)


class _Calibrated(NamedTuple):
    manifest: Manifest
    parts: Parts
    filter: TrainingFilter


class _Run:
    def __init__(self, recipe: Recipe, corpus: Corpus, workspace: Workspace) -> None:
        self._recipe, self._corpus, self._workspace = recipe, corpus, workspace
        self._images = ImageTraining(recipe, corpus, workspace)
        self._labeller = load_labeller(recipe.labeller)
        self._reports = [study.example for study in corpus.reports]

    def finish(self) -> tuple[Manifest, Parts]:
        recipe, images = self._recipe, self._images
        parts = images.parts | {"views": images.views()}
        key = fingerprint(images.key, self._corpus.text_key, recipe.labeller)
        result = self._calibrate(parts, key, with_folds=True)

        decoding = {
            "min_sentences",
            "min_tokens",
            "max_tokens",
            "beams",
            "repetition_penalty",
            "length_penalty",
        }
        taught = recipe.decoder.model_dump(exclude=decoding), recipe.hold_resampler, recipe.max_report_tokens
        key = fingerprint(key, taught, recipe.stage1)
        parts |= self._stage(f"stage1-{key}", recipe.stage1, parts, None)

        filtering = recipe.scorer, recipe.scorer_training, recipe.findings.folds, recipe.tau, recipe.tau_high
        key = fingerprint(key, filtering, recipe.tsl, recipe.stage2)
        evidence = partial(result.filter.kept, thresholds=result.manifest.thresholds)
        parts |= self._stage(f"stage2-{key}", recipe.stage2, parts, evidence)

        if not recipe.hold_resampler:
            result = self._calibrate(parts, key, with_folds=False)
        return result.manifest, parts | result.parts

    def _calibrate(self, parts: Parts, key: str, with_folds: bool) -> _Calibrated:
        """Calibrate the findings, train the scorer on them, and choose the thresholds."""
        recipe, corpus = self._recipe, self._corpus
        held_out = self._images.held_out(parts, with_folds)
        findings = calibrate_findings(held_out, corpus.home)
        manifest = Manifest(
            name=recipe.name,
            encoder=recipe.encoder,
            resampler=recipe.resampler,
            decoder=recipe.decoder,
            scorer=recipe.scorer,
            labeller=recipe.labeller,
            findings=findings,
        )
        logits = dict(
            zip((s.key for s in held_out.studies), calibrated(held_out.logits.present, findings), strict=True)
        )
        unscored = [study for study in corpus.reports if study.key not in logits]
        if recipe.scorer.model:  # a published scorer looks at the images themselves
            logits |= {study.key: torch.empty(0) for study in unscored}
        elif unscored:
            rest = calibrated(self._images.logits(parts, unscored).present, findings)
            logits |= dict(zip((study.key for study in unscored), rest, strict=True))
        scorer, scorer_parts = self._scorer(
            fingerprint(key, recipe.findings.folds, recipe.scorer_training), logits
        )
        bank = None if any(e.priors for e in self._reports) else SentenceBank(self._reports, self._labeller)
        evidence = TrainingFilter(manifest, scorer, self._labeller, bank, logits)
        thresholds = evidence.calibrate(
            recipe, [s for s in corpus.labelled("val") if s.example.source == corpus.home]
        )
        return _Calibrated(manifest.model_copy(update={"thresholds": thresholds}), scorer_parts, evidence)

    def _scorer(self, key: str, logits: dict[tuple[str, str], torch.Tensor]) -> tuple[Scorer, Parts]:
        if self._recipe.scorer.model:
            return PublishedScorer(self._recipe.scorer, self._workspace.device), {}
        key = f"scorer-{key}"

        def fit() -> Weights:
            studies = [
                s
                for s in self._corpus.labelled("train")
                if s.example.source == self._corpus.home and s.key in logits
            ]
            scores = torch.stack([logits[study.key] for study in studies])
            labels = label_matrix([study.example for study in studies])
            schedule = self._recipe.scorer_training
            trained = train_scorer(
                key, self._workspace, schedule, self._reports, self._labeller, scores, labels
            )
            return halved(trained.state_dict())

        weights = self._workspace.step(key, fit)
        scorer = BundleScorer().eval()
        scorer.load_state_dict(weights)
        return scorer, {"scorer": weights}

    def _stage(self, key: str, schedule: Schedule, parts: Parts, evidence: Evidence | None) -> Parts:
        return self._workspace.step(key, lambda: self._fit_stage(key, schedule, parts, evidence))

    def _fit_stage(self, key: str, schedule: Schedule, parts: Parts, evidence: Evidence | None) -> Parts:
        recipe, studies, targets = self._recipe, self._corpus.reports, self._targets
        resampler, head = self._images.modules(parts)
        for module in (resampler, head):
            module.requires_grad_(not recipe.hold_resampler)
        decoder = Decoder.for_training(recipe.decoder, self._workspace.device)
        for weight in lora_weights(decoder).values():
            weight.requires_grad_(evidence is not None)
        projection = Projection(recipe.resampler, resampler.queries.shape[1], decoder.width)
        if "projection" in parts:
            projection.load_state_dict(parts["projection"])
        vocabulary: ReportVocabulary | None = None
        if recipe.decoder.planned:
            vocabulary = report_vocabulary(decoder, targets, studies)
            studies = studies + [
                study for study in studies if targets.present(study.example)
            ]  # abnormal twice
        modules = Drafting(resampler, head, projection, decoder)
        objective = DecoderObjective(
            recipe, modules, self._corpus.reports, self._images.tokens, targets, vocabulary, evidence
        )
        self._workspace.fit(key, objective, studies, schedule, shard=True)
        trained = {"resampler": resampler, "findings": head, "projection": projection}
        result = {part: halved(module.state_dict()) for part, module in trained.items()}
        if evidence:
            result["decoder"] = halved(lora_weights(decoder))
        return result | ({"vocabulary": vocabulary._asdict()} if vocabulary else {})

    @cached_property
    def _targets(self) -> Targets:
        return Targets(self._reports, self._labeller)
