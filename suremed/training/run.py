"""From a recipe and a data set to a bundle."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from suremed.bundle.folder import ENCODER, MANIFEST, Bundle
from suremed.bundle.manifest import Manifest
from suremed.datasets.example import Example
from suremed.domain.errors import InputError
from suremed.training.adaptation.stage import adapt
from suremed.training.calibration.stage import calibrated_estimator, study_logits
from suremed.training.card import model_card
from suremed.training.context import Training
from suremed.training.corpus import Corpus
from suremed.training.decoder_step import Stages
from suremed.training.filtering import TrainingFilter
from suremed.training.finding_step import findings_key, train_findings
from suremed.training.recipe import SHIPPED, Recipe
from suremed.training.scorer_step import train_scorer
from suremed.training.view_step import train_views
from suremed.training.workspace import Parts, Workspace, fingerprint


def train(recipe: Recipe, examples: Sequence[Example], out: Path, work: Path | None = None) -> Bundle:
    """Train a bundle into `out`. Running it again with the same `work` folder resumes or reuses its steps."""
    strays = (f for f in out.glob("*") if f.suffix not in (".safetensors", ".md") and f.name != ENCODER)
    if not (out / MANIFEST).exists() and any(strays):
        raise InputError(out, "this folder holds other files; give a new one, or a bundle to replace")
    workspace, corpus = _workspace(recipe, out, work), Corpus(examples, recipe)
    training = Training(recipe, corpus, workspace)
    manifest, parts = _fit(training)
    if workspace.accelerator.is_main_process:
        card = model_card(manifest, corpus, recipe.encoder.model == SHIPPED)
        Bundle.write(out, manifest, parts, card, training.encoder_folder)
    workspace.accelerator.wait_for_everyone()
    return Bundle(out)


def train_encoder(recipe: Recipe, examples: Sequence[Example], out: Path, work: Path | None = None) -> Path:
    """Only adapt the encoder. Returns its folder, which can teach another or be the start of a later run."""
    return adapt(recipe, Corpus(examples, recipe), _workspace(recipe, out, work))


def _workspace(recipe: Recipe, out: Path, work: Path | None) -> Workspace:
    return Workspace(work or out.with_name(f"{out.name}-work"), recipe.seed)


def _fit(training: Training) -> tuple[Manifest, Parts]:
    """Each step's key adds the settings that the step reads to the key of the one before."""
    recipe, corpus, step = training.recipe, training.corpus, training.workspace.step
    parts = train_findings(training) | {"views": train_views(training)}
    key = fingerprint(findings_key(training), corpus.text_key, recipe.labeller, recipe.assess_on_test)
    evidence, scorer = _calibrate(training, parts, key)
    stages = Stages(training, evidence)

    decoder = recipe.decoder
    trained = decoder.model_dump(exclude={"min_tokens", "max_tokens", "repetition_penalty", "length_penalty"})
    samples = recipe.max_report_tokens, recipe.abnormal_repeats, recipe.clean_targets
    key = fingerprint(key, trained, recipe.hold_resampler, samples, recipe.stage1)
    parts |= step(f"stage1-{key}", partial(stages.fit, f"stage1-{key}", parts, last=False))

    filtering = recipe.scorer, recipe.scorer_training, recipe.tau, recipe.tau_high
    key = fingerprint(key, filtering, recipe.tsl, recipe.stage2)
    parts |= step(f"stage2-{key}", partial(stages.fit, f"stage2-{key}", parts, last=True))
    if decoder.key_line:
        push = step(f"push-{key}", partial(stages.key_push, parts))
        decoder = decoder.model_copy(update={"key_push": push})
    if not recipe.hold_resampler:
        evidence, scorer = _calibrate(training, parts, key)
    chosen = {"decoder": decoder, "thresholds": evidence.thresholds}
    return evidence.manifest.model_copy(update=chosen), parts | scorer


def _calibrate(training: Training, parts: Parts, key: str) -> tuple[TrainingFilter, Parts]:
    """Calibrate the image model and train the scorer on it. Returns their filter, and the scorer's part."""
    recipe, corpus = training.recipe, training.corpus
    estimator = calibrated_estimator(training, parts)
    adapted = {"model": recipe.descends_from or recipe.encoder.model, "bundled": True}
    manifest = Manifest(
        name=recipe.name,
        encoder=recipe.encoder.model_copy(update=adapted) if training.is_adapted else recipe.start,
        resampler=recipe.resampler,
        decoder=recipe.decoder,
        scorer=recipe.scorer,
        labeller=recipe.labeller,
        blend=estimator.blend,
        geometry=estimator.geometry,
        concepts=dict(estimator.calibration),
    )
    only_val = recipe.scorer.model and not recipe.decoder.disease_prompts
    logits = study_logits(training, estimator, corpus.labelled("val") if only_val else corpus.studies)
    scorer, stored = train_scorer(training, key, logits)
    return TrainingFilter(training, manifest, scorer, logits), stored
