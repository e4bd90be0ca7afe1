"""What a recipe needs: its models, and estimates of memory and disk."""

from dataclasses import dataclass
from pathlib import Path

import huggingface_hub
import torch
import transformers

from suremed.networks.base_models import find_local
from suremed.training.recipe import Recipe

_GB = 1e9
_RUNTIME = 0.8 * _GB
"""Python, torch and the app, with no model loaded."""


@dataclass(frozen=True)
class _Shape:
    parameters: float
    width: int
    layers: int
    image_size: int = 0
    patch_size: int = 1


_PUBLISHED = {
    "facebook/dinov2-small": _Shape(22e6, 384, 12, 518, 14),
    "distilbert/distilgpt2": _Shape(82e6, 768, 6),
    "StanfordAIMI/XraySigLIP__vit-l-16-siglip-384__webli": _Shape(316e6, 1024, 24, 512, 16),
    "lmsys/vicuna-7b-v1.5": _Shape(6.74e9, 4096, 32),
}
"""For the built-in recipes' models, so that they can be sized up before they are downloaded."""


def model_presence(recipe: Recipe) -> dict[str, tuple[str, bool]]:
    """By role: the model's name, and whether it is on this machine. Nothing is downloaded."""
    models = {"encoder": recipe.start.model, "decoder": recipe.decoder.model}
    presence = {role: (name, find_local(name) is not None) for role, name in models.items()}
    if model := recipe.scorer.model:
        scheme, _, place = model.partition(":")
        source = recipe.scorer.weights or place
        here = _in_cache(place, "open_clip_config.json") if scheme == "hf-hub" else Path(source).exists()
        presence["scorer"] = f"{model} {recipe.scorer.weights or ''}".strip(), here
    if recipe.labeller != "rules":
        file = recipe.labeller.partition(":")[2]
        here = Path(file).exists() if file else _in_cache("StanfordAIMI/RRG_scorers", "chexbert.pth")
        presence["labeller"] = recipe.labeller, here
    return presence


def estimates(recipe: Recipe, images: int) -> dict[str, float]:
    """Rough gigabytes for a data set of so many images; empty if a model's size cannot be known here."""
    encoder, decoder = _shape(recipe.start.model), _shape(recipe.decoder.model)
    if encoder is None or decoder is None:
        return {}
    tokens = ((recipe.encoder.size or encoder.image_size) // encoder.patch_size) ** 2
    decoder_bytes = decoder.parameters * (4 if recipe.decoder.greedy else 2)
    # About 34 bytes for each token, layer and unit of width are kept for gradients; 2 if checkpointed.
    text = recipe.stage2.batch * (recipe.resampler.queries + 2 * recipe.max_report_tokens) * decoder.width
    writing = decoder_bytes + text * (
        34 * decoder.layers if recipe.decoder.greedy else 2 * decoder.layers + 100
    )
    depth = 3 if recipe.adaptation.frozen_blocks is None else encoder.layers
    seeing = 2 * recipe.adaptation.batch * tokens * encoder.width * 34 * depth
    cache = 2 * images * tokens * encoder.width
    return {
        "memory to serve": (_RUNTIME + 4 * encoder.parameters + decoder_bytes) / _GB,
        "memory to train, one process": (_RUNTIME + 4 * encoder.parameters + max(writing, seeing)) / _GB,
        "disk for the base models": (4 * encoder.parameters + decoder_bytes) / _GB,
        f"disk for the feature cache, which is {'on' if recipe.cache else 'off'}": cache / _GB,
    }


def _in_cache(repository: str, file: str) -> bool:
    return isinstance(huggingface_hub.try_to_load_from_cache(repository, file), str)


def _shape(name: str) -> _Shape | None:
    if (folder := find_local(name)) is None:
        return _PUBLISHED.get(name)
    with torch.device("meta"):
        model = transformers.AutoModel.from_config(transformers.AutoConfig.from_pretrained(folder))
    model = getattr(model, "vision_model", model)
    config = model.config
    return _Shape(
        sum(parameter.numel() for parameter in model.parameters()),
        config.hidden_size,
        config.num_hidden_layers,
        getattr(config, "image_size", 0),
        getattr(config, "patch_size", 1),
    )
