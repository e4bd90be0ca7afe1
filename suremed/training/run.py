"""From a recipe and a data set to a bundle."""

from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

import torch

from suremed.bundle.factory import FREE
from suremed.bundle.folder import ENCODER, MANIFEST, Bundle
from suremed.bundle.manifest import Manifest
from suremed.datasets.example import Example
from suremed.datasets.simulation import SentenceBank
from suremed.drafting.decoder import Decoder, ReportVocabulary
from suremed.errors import InputError
from suremed.evidence.scorer import PublishedScorer, Scorer
from suremed.language.labeller import load_labeller
from suremed.networks.lora import lora_weights
from suremed.training.card import model_card
from suremed.training.corpus import Corpus
from suremed.training.decoder_step import DecoderObjective, Drafting, Evidence, report_vocabulary
from suremed.training.filtering import TrainingFilter
from suremed.training.image_training import ImageTraining
from suremed.training.recipe import Recipe, Schedule
from suremed.training.scorer_step import scorer_films, scorer_sentences, train_scorer, untrained_scorer
from suremed.training.targets import Targets
from suremed.training.workspace import Weights, Workspace, fingerprint, halved
from suremed.vision.resampler import Projection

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
        Bundle.write(out, manifest, parts, model_card(manifest, corpus), images.encoder_folder)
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
        evidence = partial(result.filter.kept, thresholds=result.manifest.thresholds)
        if recipe.free_decoder:
            free = self._decoder(recipe.free_only(), key, parts, evidence)[1]
            parts |= {
                FREE + part: free[part] for part in ("projection", "decoder", "vocabulary") if part in free
            }
        key, parts = self._decoder(recipe, key, parts, evidence)
        if not recipe.hold_resampler:
            result = self._calibrate(parts, key)
        return result.manifest, parts | result.parts

    def _decoder(self, recipe: Recipe, key: str, parts: Parts, evidence: Evidence) -> tuple[str, Parts]:
        """Stages 1 and 2 for the recipe's decoder. Returns the last one's key, and all the parts."""
        decoding = {"min_tokens", "max_tokens", "repetition_penalty", "length_penalty"}
        samples = (
            recipe.max_report_tokens,
            recipe.abnormal_repeats,
            recipe.invented_cues,
            recipe.findings_first,
        )
        key = fingerprint(
            key, recipe.decoder.model_dump(exclude=decoding), recipe.hold_resampler, samples, recipe.stage1
        )
        parts = parts | self._stage(f"stage1-{key}", recipe, recipe.stage1, parts, None)
        filtering = recipe.scorer, recipe.scorer_training, recipe.tau, recipe.tau_high
        key = fingerprint(key, filtering, recipe.tsl, recipe.stage2)
        return key, parts | self._stage(f"stage2-{key}", recipe, recipe.stage2, parts, evidence)

    def _calibrate(self, parts: Parts, key: str) -> _Calibrated:
        """Calibrate the image model, train the scorer on it, and choose the filter's thresholds."""
        recipe, corpus, images = self._recipe, self._corpus, self._images
        estimator = images.calibrated(parts)
        manifest = Manifest(
            name=recipe.name,
            encoder=images.bundled_spec,
            resampler=recipe.resampler,
            decoder=recipe.decoder,
            free_decoder=recipe.free_decoder,
            scorer=recipe.scorer,
            labeller=recipe.labeller,
            blend=estimator.blend,
            geometry=estimator.geometry,
            concepts=dict(estimator.calibration),
        )
        studies = corpus.labelled("val") if recipe.scorer.model else corpus.studies
        logits = dict(zip((study.key for study in studies), images.logits(estimator, studies), strict=True))
        scorer, scorer_parts = self._scorer(f"scorer-{fingerprint(key, recipe.scorer_training)}", logits)
        bank = None if any(e.priors for e in self._reports) else SentenceBank(self._reports, self._labeller)
        evidence = TrainingFilter(manifest, scorer, self._labeller, bank, logits, images.tokens)
        thresholds = evidence.calibrate(
            recipe, [s for s in corpus.labelled("val") if s.example.source == corpus.home]
        )
        return _Calibrated(manifest.model_copy(update={"thresholds": thresholds}), scorer_parts, evidence)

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

    def _stage(
        self, key: str, recipe: Recipe, schedule: Schedule, parts: Parts, evidence: Evidence | None
    ) -> Parts:
        return self._workspace.step(key, lambda: self._fit_stage(key, recipe, schedule, parts, evidence))

    def _fit_stage(
        self, key: str, recipe: Recipe, schedule: Schedule, parts: Parts, evidence: Evidence | None
    ) -> Parts:
        studies, targets = self._corpus.reports, self._targets
        resampler, head = self._images.modules(parts)
        for module in (resampler, head):
            module.requires_grad_(not recipe.hold_resampler)
        decoder = Decoder.for_training(recipe.decoder, self._workspace.device)
        for weight in lora_weights(decoder).values():
            weight.requires_grad_(evidence is not None)
        projection = Projection(recipe.resampler, resampler.queries.shape[1], decoder.width)
        if "projection" in parts:
            projection.load_state_dict(parts["projection"])
        vocabulary = None
        if "vocabulary" in parts:
            vocabulary = ReportVocabulary(**parts["vocabulary"])
        elif recipe.decoder.greedy:
            vocabulary = report_vocabulary(decoder, targets, studies)
        studies = studies + [study for study in studies if targets.present(study.example)] * (
            recipe.abnormal_repeats - 1
        )
        modules = Drafting(resampler, head, projection, decoder)
        objective = DecoderObjective(
            recipe, modules, self._corpus.reports, self._images.tokens, targets, vocabulary, evidence
        )
        self._workspace.fit(key, objective, studies, schedule, shard=decoder.blocks())
        trained = {"resampler": resampler, "findings": head, "projection": projection}
        result = {part: halved(module.state_dict()) for part, module in trained.items()}
        if evidence:
            result["decoder"] = halved(lora_weights(decoder))
        return result | ({"vocabulary": vocabulary._asdict()} if vocabulary else {})

    @cached_property
    def _targets(self) -> Targets:
        return Targets(self._reports, self._labeller, self._recipe.invented_cues)
