"""The steps of a run that need only images and labels."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import torch
from torch import Tensor, nn

from suremed.bundle.folder import encoder_files, file_digest
from suremed.networks.base_models import locate
from suremed.training.adaptation.stage import adapt
from suremed.training.cache import Source, cached, image_source, token_source
from suremed.training.calibration.stage import calibrate_estimator
from suremed.training.corpus import Corpus
from suremed.training.finding_step import FindingObjective
from suremed.training.probe import fit_probe
from suremed.training.recipe import Recipe
from suremed.training.studies import Logits, TrainingStudy, score_studies
from suremed.training.view_step import ViewData, train_views
from suremed.training.workspace import Weights, Workspace, fingerprint, halved
from suremed.vision.encoder import Encoded, Encoder
from suremed.vision.estimator import Estimator, calibrated, halves_of
from suremed.vision.finding_head import FindingHead
from suremed.vision.heads import PatchHeads, has_heads
from suremed.vision.resampler import Resampler
from suremed.vision.specs import Blend, EncoderSpec

_SAMPLED_STUDIES = 64


class ImageTraining:
    def __init__(self, recipe: Recipe, corpus: Corpus, workspace: Workspace) -> None:
        self._recipe, self._corpus, self._workspace = recipe, corpus, workspace
        self._images = image_source(recipe.encoder.working_size)
        start = locate(recipe.start.model)
        origin = _digests(start) if has_heads(start) else recipe.encoder.model
        settings = recipe.encoder.model_dump(exclude={"model"})
        self.adaptation_key = (
            f"encoder-{fingerprint(corpus.adaptation_key, recipe.seed, origin, settings, recipe.adaptation)}"
        )

    @cached_property
    def encoder_folder(self) -> Path:
        """The patch heads and, unless it stayed frozen, the adapted encoder."""
        recipe, corpus = self._recipe, self._corpus
        return adapt(
            self.adaptation_key, self._workspace, recipe.start, recipe.adaptation, corpus.train, corpus.home
        )

    @property
    def bundled_spec(self) -> EncoderSpec:
        """The encoder as the manifest names it."""
        if not self._is_adapted:
            return self._recipe.start
        credit = self._recipe.descends_from or self._recipe.encoder.model
        return self._recipe.encoder.model_copy(update={"model": credit, "bundled": True})

    @cached_property
    def key(self) -> str:
        recipe = self._recipe
        settings = recipe.favr, recipe.lateral_dropout, recipe.resampler, recipe.findings
        return fingerprint(self._encoding, self._corpus.labels_key, recipe.seed, settings)

    @cached_property
    def heads(self) -> PatchHeads:
        return PatchHeads.beside(self.encoder_folder, self._encoder.width).to(self._workspace.device)

    @cached_property
    def parts(self) -> dict[str, Weights]:
        """The resampler and the finding head."""
        key = f"findings-{self.key}"
        return self._workspace.step(key, lambda: self._fit(key))

    def tokens(self, paths: Sequence[Path]) -> Tensor:
        """The patches' tokens, from the encoder as it is frozen."""
        return Encoded.unpacked(self._features(paths)).tokens

    def mirrored(self, paths: Sequence[Path]) -> Source:
        """The same for these images, each mirrored."""
        features = self._cached(
            token_source(self._encoder, lambda some: self._images(some).flip(-1)), "mirrored", paths
        )
        return lambda some: Encoded.unpacked(features(some)).tokens

    def modules(self, parts: dict[str, Weights]) -> tuple[Resampler, FindingHead]:
        resampler, head = self._untrained()
        resampler.load_state_dict(parts["resampler"])
        head.load_state_dict(parts["findings"])
        return resampler, head

    def calibrated(self, parts: dict[str, Weights]) -> Estimator:
        estimator = Estimator(*self.modules(parts), self.heads, Blend(), {}, None)
        paths = [image.path for study in self._corpus.assessing for image in study.example.images]
        test = self._cached(token_source(self._encoder, self._images), "assessing", paths)
        calibrate_estimator(
            estimator, self.heads, self._corpus, self._features, test, self._recipe.findings.laterals
        )
        return estimator

    def logits(self, estimator: Estimator, studies: Sequence[TrainingStudy]) -> dict[tuple[str, str], Logits]:
        """By `TrainingStudy.key`."""
        scores = score_studies(studies, estimator, self.tokens, self._recipe.findings.laterals)
        whole = calibrated(scores.blended(estimator.blend), estimator.calibration)
        rows = map(Logits, whole, halves_of(scores.frontal, estimator.calibration))
        return {study.key: row for study, row in zip(studies, rows, strict=True)}

    def views(self) -> Weights:
        recipe, corpus = self._recipe, self._corpus
        encoding = fingerprint(self._encoding, corpus.labels_key, recipe.seed)
        key = f"views-{fingerprint(encoding, recipe.views)}"

        def fit() -> Weights:
            data = ViewData(self._encoder, self._images, self._features, encoding)
            train, val = corpus.known_views("train"), corpus.known_views("val")
            return halved(train_views(key, self._workspace, recipe.views, data, train, val).state_dict())

        return self._workspace.step(key, fit)

    def _fit(self, key: str) -> dict[str, Weights]:
        recipe, wanted = self._recipe, self._recipe.findings.collections
        studies = [s for s in self._corpus.labelled("train") if wanted is None or s.example.source in wanted]
        resampler, head = self._untrained()
        nn.init.normal_(resampler.queries)  # queries that start near zero are slow to look anywhere
        objective = FindingObjective(
            recipe, [study.example for study in studies], self.tokens, resampler, head
        )
        sample = [study.frontals[0] for study in studies[:: 1 + len(studies) // _SAMPLED_STUDIES]]
        with objective.standardising(self.tokens(sample)):
            self._workspace.fit(key, objective, studies, recipe.findings)
        if recipe.findings.probe:
            fit_probe(head.probe, studies, self.tokens, recipe.findings)
        return {"resampler": halved(resampler.state_dict()), "findings": halved(head.state_dict())}

    def _untrained(self) -> tuple[Resampler, FindingHead]:
        resampler, head = (
            Resampler(self._recipe.resampler, self._encoder.width),
            FindingHead(self._encoder.width),
        )
        nn.ModuleList([resampler, head]).to(self._workspace.device)
        return resampler, head

    @property
    def _is_adapted(self) -> bool:
        return (self.encoder_folder / "config.json").is_file()

    @cached_property
    def _encoder(self) -> Encoder:
        with (
            torch.random.fork_rng()
        ):  # it loads when first needed, which must not shift a step's random numbers
            encoder = Encoder(self._recipe.start, self.encoder_folder if self._is_adapted else None)
        return encoder.to(self._workspace.device)

    @cached_property
    def _encoding(self) -> str:
        """By content, so that runs share their steps however they came by the same encoder."""
        origin = None if self._is_adapted else self._recipe.encoder.model
        return fingerprint(
            _digests(self.encoder_folder), origin, self._recipe.encoder.model_dump(exclude={"model"})
        )

    @cached_property
    def _features(self) -> Source:
        return self._cached(token_source(self._encoder, self._images), "tokens", self._corpus.paths)

    def _cached(self, source: Source, name: str, paths: Sequence[Path]) -> Source:
        if not self._recipe.cache:
            return source
        key = fingerprint(self._encoding, [path.parts[-3:] for path in paths])
        return cached(source, paths, self._workspace.folder / f"{name}-{key}.npy")


def _digests(folder: Path) -> list[str]:
    return [file_digest(file) for file in encoder_files(folder)]
