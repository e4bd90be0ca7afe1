"""From a recipe and a data set to a bundle."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import torch

from suremed.bundle.folder import ENCODER, MANIFEST, Bundle
from suremed.bundle.manifest import Manifest
from suremed.datasets.example import Example
from suremed.datasets.simulation import SentenceBank
from suremed.domain.errors import InputError
from suremed.drafting.disease_prompts import PROMPTS
from suremed.drafting.writer import ReportVocabulary
from suremed.evidence.scorer import PublishedScorer, Scorer
from suremed.networks.lora import lora_weights, merge_lora
from suremed.reports.labeller import Labeller, load_labeller
from suremed.training.card import model_card
from suremed.training.corpus import Corpus
from suremed.training.decoder_step import DecoderObjective, DecoderParts, choose_key_push, report_vocabulary
from suremed.training.filtering import TrainingFilter
from suremed.training.image_training import ImageTraining
from suremed.training.recipe import SHIPPED, Recipe
from suremed.training.scorer_step import scorer_films, scorer_sentences, train_scorer, untrained_scorer
from suremed.training.studies import Logits
from suremed.training.targets import CleanTargets, Targets
from suremed.training.workspace import Weights, Workspace, fingerprint, halved

Parts = dict[str, Weights]


def train(recipe: Recipe, examples: Sequence[Example], out: Path, work: Path | None = None) -> Bundle:
    """Train a bundle into `out`. Running it again with the same `work` folder resumes or reuses its steps."""
    if (
        out.is_dir()
        and not (out / MANIFEST).exists()
        and any(f.suffix not in (".safetensors", ".md") and f.name != ENCODER for f in out.iterdir())
    ):
        raise InputError(out, "this folder holds other files; give a new one, or a bundle to replace")
    workspace, corpus = _workspace(recipe, out, work), Corpus(examples, recipe)
    images = ImageTraining(recipe, corpus, workspace)
    manifest, parts = _Run(recipe, corpus, workspace, images).finish()
    if workspace.accelerator.is_main_process:
        card = model_card(manifest, corpus, recipe.encoder.model == SHIPPED)
        Bundle.write(out, manifest, parts, card, images.encoder_folder)
    workspace.accelerator.wait_for_everyone()
    return Bundle(out)


def train_encoder(recipe: Recipe, examples: Sequence[Example], out: Path, work: Path | None = None) -> Path:
    """Only adapt the encoder. Returns its folder, which can teach another or be the start of a later run."""
    return ImageTraining(recipe, Corpus(examples, recipe), _workspace(recipe, out, work)).encoder_folder


def _workspace(recipe: Recipe, out: Path, work: Path | None) -> Workspace:
    return Workspace(work or out.with_name(f"{out.name}-work"), recipe.seed)


class _Calibrated(NamedTuple):
    manifest: Manifest
    parts: Parts
    filter: TrainingFilter
    logits: dict[tuple[str, str], Logits]


class _Run:
    def __init__(self, recipe: Recipe, corpus: Corpus, workspace: Workspace, images: ImageTraining) -> None:
        self._recipe, self._corpus, self._workspace, self._images = recipe, corpus, workspace, images
        self._labeller = load_labeller(recipe.labeller)
        self._reports = [study.example for study in corpus.reports]

    def finish(self) -> tuple[Manifest, Parts]:
        recipe, images = self._recipe, self._images
        parts = images.parts | {"views": images.views()}
        key = fingerprint(images.key, self._corpus.text_key, recipe.labeller, recipe.assess_on_test)
        result = self._calibrate(parts, key)
        decoding = {"min_tokens", "max_tokens", "repetition_penalty", "length_penalty"}
        samples = recipe.max_report_tokens, recipe.abnormal_repeats, recipe.clean_targets
        key = fingerprint(
            key, recipe.decoder.model_dump(exclude=decoding), recipe.hold_resampler, samples, recipe.stage1
        )
        stages = _Stages(recipe, self._corpus, self._workspace, images, self._labeller, result)
        parts |= self._workspace.step(
            f"stage1-{key}", partial(stages.fit, f"stage1-{key}", parts, last=False)
        )
        filtering = recipe.scorer, recipe.scorer_training, recipe.tau, recipe.tau_high
        key = fingerprint(key, filtering, recipe.tsl, recipe.stage2)
        parts |= self._workspace.step(f"stage2-{key}", partial(stages.fit, f"stage2-{key}", parts, last=True))
        decoder = recipe.decoder
        if decoder.key_line:
            push = self._workspace.step(f"push-{key}", partial(stages.key_push, parts))
            decoder = decoder.model_copy(update={"key_push": push})
        if not recipe.hold_resampler:
            result = self._calibrate(parts, key)
        return result.manifest.model_copy(update={"decoder": decoder}), parts | result.parts

    def _calibrate(self, parts: Parts, key: str) -> _Calibrated:
        """Calibrate the image model, train the scorer on it, and choose the filter's thresholds."""
        recipe, corpus, images = self._recipe, self._corpus, self._images
        estimator = images.calibrated(parts)
        manifest = Manifest(
            name=recipe.name,
            encoder=images.bundled_spec,
            resampler=recipe.resampler,
            decoder=recipe.decoder,
            scorer=recipe.scorer,
            labeller=recipe.labeller,
            blend=estimator.blend,
            geometry=estimator.geometry,
            concepts=dict(estimator.calibration),
        )
        only_val = recipe.scorer.model and not recipe.decoder.disease_prompts
        readings = images.logits(estimator, corpus.labelled("val") if only_val else corpus.studies)
        logits = {key: each.whole for key, each in readings.items()}
        scorer, scorer_parts = self._scorer(f"scorer-{fingerprint(key, recipe.scorer_training)}", logits)
        bank = None if any(e.priors for e in self._reports) else SentenceBank(self._reports, self._labeller)
        evidence = TrainingFilter(manifest, scorer, self._labeller, bank, logits, images.tokens)
        thresholds = evidence.calibrate(recipe, corpus.labelled("val"), corpus.home)
        return _Calibrated(
            manifest.model_copy(update={"thresholds": thresholds}), scorer_parts, evidence, readings
        )

    def _scorer(self, key: str, logits: dict[tuple[str, str], torch.Tensor]) -> tuple[Scorer, Parts]:
        if self._recipe.scorer.model:
            return PublishedScorer(self._recipe.scorer, self._workspace.device), {}
        images, corpus = self._images, self._corpus

        def fit() -> Weights:
            scorer = untrained_scorer(images.heads)
            films = scorer_films(
                scorer, corpus.labelled("train"), corpus.home, logits, images.tokens, images.mirrored
            )
            sentences = scorer_sentences(self._reports, self._labeller)
            train_scorer(key, self._workspace, self._recipe.scorer_training, scorer, films, sentences)
            return halved(scorer.state_dict())

        weights = self._workspace.step(key, fit)
        scorer = untrained_scorer(images.heads).eval()
        scorer.load_state_dict(weights)
        return scorer, {"scorer": weights}


class _Stages:
    """The paper's stages 1 and 2, on an image model that is already calibrated."""

    def __init__(
        self,
        recipe: Recipe,
        corpus: Corpus,
        workspace: Workspace,
        images: ImageTraining,
        labeller: Labeller,
        calibrated: _Calibrated,
    ) -> None:
        self._recipe, self._corpus, self._workspace, self._images = recipe, corpus, workspace, images
        self._calibrated = calibrated
        reports, concepts = [study.example for study in corpus.reports], calibrated.manifest.concepts
        self._targets = (
            CleanTargets(labeller, concepts, reports) if recipe.clean_targets else Targets(labeller)
        )

    def fit(self, key: str, parts: Parts, last: bool) -> Parts:
        """Only the `last` stage trains LoRA, and has laterals, priors and token weights."""
        recipe, targets, studies, modules = (
            self._recipe,
            self._targets,
            self._corpus.reports,
            self._modules(parts),
        )
        for module in (modules.resampler, modules.head):
            module.requires_grad_(not recipe.hold_resampler)
        for weight in lora_weights(modules.decoder).values():
            weight.requires_grad_(last)
        vocabulary = None
        if recipe.decoder.greedy:
            reports = [targets.of(study.example, may_compare=True) for study in studies]
            vocabulary = report_vocabulary(modules.text, reports, recipe.decoder.key_line)
        evidence = partial(self._calibrated.filter.kept, thresholds=self._calibrated.manifest.thresholds)
        objective = DecoderObjective(
            recipe, modules, studies, self._images.tokens, targets, vocabulary, evidence if last else None
        )
        repeated = [study for study in studies if targets.present(study.example)] * (
            recipe.abnormal_repeats - 1
        )
        schedule = recipe.stage2 if last else recipe.stage1
        self._workspace.fit(key, objective, studies + repeated, schedule, shard=modules.decoder.blocks())
        trained = {"resampler": modules.resampler, "findings": modules.head, "projection": modules.projection}
        result = {part: halved(module.state_dict()) for part, module in trained.items()}
        if modules.prompts:
            result[PROMPTS] = halved(modules.prompts.state_dict())
        if last:
            result["decoder"] = halved(lora_weights(modules.decoder))
        return result | ({"vocabulary": vocabulary._asdict()} if vocabulary else {})

    def key_push(self, parts: Parts) -> float:
        modules = self._modules(parts).to(self._workspace.device).eval()
        for name, weight in lora_weights(modules.decoder).items():
            weight.data.copy_(parts["decoder"][name])
        merge_lora(modules.decoder)
        val = [study for study in self._corpus.labelled("val") if study.example.source == self._corpus.home]
        return choose_key_push(modules, ReportVocabulary(**parts["vocabulary"]), val, self._images.tokens)

    def _modules(self, parts: Parts) -> DecoderParts:
        assessed = [
            concept for concept, found in self._calibrated.manifest.concepts.items() if found.assessed
        ]
        modules = DecoderParts(self._recipe, *self._images.modules(parts), assessed, self._calibrated.logits)
        for part, module in (("projection", modules.projection), (PROMPTS, modules.prompts)):
            if module and part in parts:
                module.load_state_dict(parts[part])
        return modules
