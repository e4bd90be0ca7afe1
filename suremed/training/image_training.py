"""The steps of a run that need only images and labels."""

from collections.abc import Sequence
from functools import cached_property

import torch
from torch import nn

from suremed.model.encoder import Encoder
from suremed.model.finding_head import FindingHead, FindingLogits
from suremed.model.lora import lora_weights
from suremed.model.resampler import Resampler
from suremed.training.cache import Source, cached, image_source, token_source
from suremed.training.calibration import HeldOut
from suremed.training.corpus import Corpus
from suremed.training.finding_step import FindingObjective, predict
from suremed.training.probe import fit_probe
from suremed.training.recipe import Recipe
from suremed.training.studies import Study, patient_position
from suremed.training.view_step import ViewData, train_views
from suremed.training.workspace import Weights, Workspace, fingerprint, halved

_SAMPLED_STUDIES = 64


class ImageTraining:
    def __init__(self, recipe: Recipe, corpus: Corpus, workspace: Workspace) -> None:
        self._recipe, self._corpus, self._workspace = recipe, corpus, workspace
        settings = recipe.findings.model_copy(update={"folds": 0})
        self.key = fingerprint(
            corpus.labels_key,
            recipe.seed,
            recipe.favr,
            recipe.lateral_dropout,
            recipe.encoder,
            recipe.resampler,
            settings,
        )
        wanted = recipe.findings.collections
        self._train = [s for s in corpus.labelled("train") if wanted is None or s.example.source in wanted]

    @cached_property
    def parts(self) -> dict[str, Weights]:
        """The encoder's LoRA, the resampler and the finding head, fitted to all of `train`."""
        key = f"findings-{self.key}"
        return self._workspace.step(key, lambda: self._fit(key, self._train)[0])

    @cached_property
    def tokens(self) -> Source:
        """From the encoder as it is frozen."""
        if not self._recipe.encoder.lora_rank:
            return self._unadapted_tokens
        return self._cached(token_source(self._encoder, self._images), "tokens", self.key)

    def modules(self, parts: dict[str, Weights]) -> tuple[Resampler, FindingHead]:
        resampler, head = self._untrained(parts["resampler"]["queries"].shape[1])
        resampler.load_state_dict(parts["resampler"])
        head.load_state_dict(parts["findings"])
        return resampler, head

    def logits(self, parts: dict[str, Weights], studies: Sequence[Study]) -> FindingLogits:
        return predict(studies, self.tokens, *self.modules(parts), self._recipe.findings.laterals)

    def fold(self, fold: int) -> HeldOut:
        """One fold of `train`, scored by a model that was fitted to the others."""
        folds = self._recipe.findings.folds
        inside = [s for s in self._train if int(patient_position(s.example, "fold") * folds) == fold]
        outside = [s for s in self._train if int(patient_position(s.example, "fold") * folds) != fold]
        key = f"fold-{fold + 1}-of-{folds}-{self.key}"

        def score() -> tuple[torch.Tensor, ...]:
            parts, tokens = self._fit(key, outside)
            return tuple(predict(inside, tokens, *self.modules(parts), self._recipe.findings.laterals))

        return HeldOut(inside, FindingLogits(*self._workspace.step(key, score)))

    def held_out(self, parts: dict[str, Weights], with_folds: bool) -> HeldOut:
        """`val` as `parts` score it, and `train` as the folds score it."""
        val, folds = self._corpus.labelled("val"), self._recipe.findings.folds
        pieces = [HeldOut(val, self.logits(parts, val))]
        pieces += [self.fold(fold) for fold in range(folds if with_folds and folds > 1 else 0)]
        logits = FindingLogits(
            *(torch.cat(column) for column in zip(*(p.logits for p in pieces), strict=True))
        )
        return HeldOut([study for piece in pieces for study in piece.studies], logits)

    def views(self) -> Weights:
        recipe, corpus = self._recipe, self._corpus
        encoding = (
            self.key
            if recipe.encoder.lora_rank
            else fingerprint(corpus.labels_key, recipe.seed, recipe.encoder)
        )
        key = f"views-{fingerprint(encoding, recipe.views)}"

        def fit() -> Weights:
            data = ViewData(self._encoder, self._images, self.tokens, encoding)
            train, val = corpus.known_views("train"), corpus.known_views("val")
            return halved(train_views(key, self._workspace, recipe.views, data, train, val).state_dict())

        return self._workspace.step(key, fit)

    def _fit(self, key: str, studies: Sequence[Study]) -> tuple[dict[str, Weights], Source]:
        recipe = self._recipe
        encoder = Encoder(recipe.encoder).to(self._workspace.device)
        resampler, head = self._untrained(encoder.width)
        nn.init.normal_(resampler.queries)  # queries that start near zero are slow to look anywhere
        examples = [study.example for study in studies]
        if recipe.encoder.lora_rank or recipe.findings.augment:
            objective = FindingObjective(recipe, examples, self._images, resampler, head, encoder)
            tokens = token_source(encoder, self._images)
        else:
            tokens = self._unadapted_tokens
            objective = FindingObjective(recipe, examples, tokens, resampler, head)
        rates = {"encoder.": recipe.findings.encoder_learning_rate}
        sample = [study.frontals[0] for study in studies[:: 1 + len(studies) // _SAMPLED_STUDIES]]
        with objective.standardising(tokens(sample)):
            self._workspace.fit(key, objective, studies, recipe.findings, rates)
        if recipe.findings.probe:
            fit_probe(head.probe, studies, tokens, recipe.findings)
        weights = {
            "encoder": lora_weights(encoder),
            "resampler": resampler.state_dict(),
            "findings": head.state_dict(),
        }
        return {part: halved(tensors) for part, tensors in weights.items()}, tokens

    def _untrained(self, width: int) -> tuple[Resampler, FindingHead]:
        resampler, head = Resampler(self._recipe.resampler, width), FindingHead(width)
        nn.ModuleList([resampler, head]).to(self._workspace.device)
        return resampler, head

    @cached_property
    def _encoder(self) -> Encoder:
        encoder = Encoder(self._recipe.encoder)
        for name, weight in lora_weights(encoder).items():
            weight.detach().copy_(self.parts["encoder"][name])
        return encoder.to(self._workspace.device)

    @cached_property
    def _images(self) -> Source:
        size = self._recipe.encoder.working_size
        return self._cached(image_source(size), "images", size)

    @cached_property
    def _unadapted_tokens(self) -> Source:
        return self._cached(token_source(self._encoder, self._images), "tokens", self._recipe.encoder)

    def _cached(self, source: Source, name: str, settings: object) -> Source:
        if not self._recipe.cache:
            return source
        file = self._workspace.folder / f"{name}-{fingerprint(self._corpus.images_key, settings)}.npy"
        return cached(source, self._corpus.paths, file)
