"""What every step after adaptation works with."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor

from suremed.bundle.folder import encoder_digests
from suremed.imaging.read import read_radiograph
from suremed.reports.labeller import load_labeller
from suremed.training.adaptation.stage import adapt
from suremed.training.cache import Features, cached
from suremed.training.corpus import Corpus
from suremed.training.precision import half_precision
from suremed.training.recipe import Recipe
from suremed.training.workspace import Workspace, fingerprint
from suremed.vision.encoder import Encoded, Encoder
from suremed.vision.heads import PatchHeads
from suremed.vision.preprocessing import squash


class Training:
    """A run's recipe, studies and work folder, and its encoder, which is adapted first and then frozen."""

    def __init__(self, recipe: Recipe, corpus: Corpus, workspace: Workspace) -> None:
        self.recipe, self.corpus, self.workspace = recipe, corpus, workspace
        self.labeller = load_labeller(recipe.labeller)
        self.encoder_folder = folder = adapt(recipe, corpus, workspace)
        self.is_adapted = (folder / "config.json").is_file()
        self.encoder = Encoder(recipe.start, folder if self.is_adapted else None).to(workspace.device)
        self.heads = PatchHeads.beside(folder, self.encoder.width).to(workspace.device)
        origin = None if self.is_adapted else recipe.encoder.model
        self.key = fingerprint(encoder_digests(folder), origin, recipe.encoder.model_dump(exclude={"model"}))
        """By content, so that runs share their steps however they came by the same encoder."""
        self.features = self.encoding("tokens", corpus.paths)

    def images(self, paths: Sequence[Path]) -> Tensor:
        size = self.recipe.encoder.working_size
        pixels = torch.stack([squash(read_radiograph(path).pixels, size) for path in paths])
        return pixels.to(self.workspace.device)

    def encoding(self, name: str, paths: Sequence[Path], mirrored: bool = False) -> Features:
        """For any of `paths`: kept on disk or, if the recipe has no cache, computed when asked for."""

        @torch.no_grad()
        def packed(some: Sequence[Path]) -> Tensor:
            images = self.images(some)
            with half_precision(images.device):
                encoded = self.encoder(images.flip(-1) if mirrored else images)
            return encoded.packed().float()

        key = fingerprint(self.key, [path.parts[-3:] for path in paths])
        file = self.workspace.folder / f"{name}-{key}.npy"
        source = cached(packed, paths, file) if self.recipe.cache and paths else packed
        return lambda some: Encoded.unpacked(source(some).to(self.workspace.device).float())
