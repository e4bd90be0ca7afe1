"""Converts the checkpoint that the paper's authors released into a bundle."""

import pickle
import re
import zipfile
from collections import OrderedDict
from pathlib import Path

import torch
from torch import Tensor

from suremed.bundle.folder import Bundle
from suremed.bundle.manifest import Thresholds
from suremed.domain.errors import InputError
from suremed.drafting.specs import PromptSpec
from suremed.training.recipe import Recipe
from suremed.vision.resampler import Projection, Resampler
from suremed.vision.specs import VisionSpec

_VIEWS = {"APPA": "frontal", "lateral": "lateral"}
_LAYERS = {
    "crossattention_block": ("decoder_resampler", "attention"),
    "layernorm_768_1": ("decoder_resampler", "attention_norm"),
    "llama_proj_1": ("decoder_resampler", "residual.0"),
    "layernorm_768_2": ("decoder_resampler", "residual.1"),
    "llama_proj_2": ("projection", "0"),
    "llama_proj_3": ("projection", "2"),
    "layernorm_4096_1": ("projection", "3"),
}
_PREFIXES = {
    "APPA_visual_query_tokens": ("decoder_resampler", "queries"),
    "iit_proj": ("projection", "fusion.0"),
    "iit_layernorm": ("projection", "fusion.1"),
} | {
    f"{theirs}_{layer}": (part, f"{ours}.{name}")
    for theirs, ours in _VIEWS.items()
    for layer, (part, name) in _LAYERS.items()
}
_LORA = re.compile(r"llama_model\..*layers\.(\d+)\.self_attn\.([qv]_proj)\.lora_([AB])\.default\.weight")
_UNREADABLE = (pickle.UnpicklingError, zipfile.BadZipFile, RuntimeError, ValueError, TypeError, EOFError)
_ASSESSING_PARTS = ("encoder", "views", "resampler", "findings")

_CARD = """# SURE-Med bundle `{name}`

Research software, not a medical device, and not for diagnosis.

The decoder's resampler, projection and LoRA come from the checkpoint that the authors of SURE-Med released
(Gu et al., arXiv 2508.01693), under their terms. It builds on `{encoder}` and `{decoder}`.

That checkpoint has no view classifier and no finding head. Views, probabilities and heat maps come from the
bundle `{assessor}` ({hash}), and its model card states their limits and terms.
"""


def import_checkpoint(file: Path, prompt: PromptSpec, recipe: Recipe, assessor: Bundle, out: Path) -> Bundle:
    """`recipe` names the checkpoint's base models, and `assessor` lends what the checkpoint lacks."""
    assessor.verify()
    parts = _sorted_into_parts(_read_tensors(file), file)
    _check_complete(parts, recipe, file)
    lent = _ASSESSING_PARTS if recipe.scorer.model else (*_ASSESSING_PARTS, "scorer")
    thresholds = assessor.manifest.thresholds
    if recipe.scorer.model:
        taus = {"tau": recipe.tau, "tau_high": recipe.tau_high}
        thresholds = thresholds.model_copy(
            update={name: getattr(Thresholds(), name) if tau is None else tau for name, tau in taus.items()}
        )
    manifest = assessor.manifest.model_copy(
        update={
            "name": f"{recipe.name}-imported",
            "decoder": recipe.decoder.model_copy(update={"prompt": prompt.as_the_authors_feed_it()}),
            "decoder_vision": VisionSpec(encoder=recipe.encoder, resampler=recipe.resampler),
            "scorer": recipe.scorer if recipe.scorer.model else assessor.manifest.scorer,
            "labeller": recipe.labeller,
            "thresholds": thresholds,
        }
    )
    card = _CARD.format(
        name=manifest.name,
        encoder=recipe.encoder.model,
        decoder=recipe.decoder.model,
        assessor=assessor.manifest.name,
        hash=assessor.hash[:12],
    )
    parts |= {part: assessor.tensors(part) for part in assessor.parts if part in lent}
    return Bundle.write(out, manifest, parts, card, assessor.encoder_folder)


def _read_tensors(file: Path) -> dict[str, Tensor]:
    """Every class or function that the pickle names, such as its config's, is read as an inert dictionary."""
    try:
        named = torch.serialization.get_unsafe_globals_in_checkpoint(file)
        with torch.serialization.safe_globals([(OrderedDict, name) for name in named]):
            checkpoint = torch.load(file, map_location="cpu", weights_only=True)
    except _UNREADABLE as error:
        raise InputError(file, "not a torch checkpoint that can be read without running code") from error
    tensors = checkpoint.get("model") if isinstance(checkpoint, dict) else None
    if not isinstance(tensors, dict) or not all(isinstance(tensor, Tensor) for tensor in tensors.values()):
        raise InputError(file, "it has no `model` entry of tensors")
    return tensors


def _sorted_into_parts(tensors: dict[str, Tensor], file: Path) -> dict[str, dict[str, Tensor]]:
    parts: dict[str, dict[str, Tensor]] = {"decoder_resampler": {}, "projection": {}, "decoder": {}}
    for key, tensor in tensors.items():
        prefix, dot, rest = key.partition(".")
        if lora := _LORA.fullmatch(key):
            parts["decoder"][".".join(lora.groups())] = tensor.clone()
        elif prefix in _PREFIXES:
            part, name = _PREFIXES[prefix]
            parts[part][name + dot + rest] = (tensor.squeeze(0) if name == "queries" else tensor).clone()
        else:
            raise InputError(file, f"the tensor {key} has no place in a bundle")
    return parts


def _check_complete(parts: dict[str, dict[str, Tensor]], recipe: Recipe, file: Path) -> None:
    """Against the recipe's shapes, with the widths and depth that the checkpoint itself shows."""
    queries, fusion = parts["decoder_resampler"].get("queries"), parts["projection"].get("fusion.1.weight")
    if queries is None or fusion is None or not parts["decoder"]:
        raise InputError(file, "it lacks the queries, the fusion layer or the LoRA matrices")
    spec, width = recipe.resampler, queries.shape[-1]
    if width % spec.heads:
        raise InputError(file, f"its width does not divide among the {spec.heads} heads of the recipe")
    with torch.device("meta"):
        expected = {
            "decoder_resampler": Resampler(spec, width).state_dict(),
            "projection": Projection(spec, width, len(fusion)).state_dict(),
        }
        matrix = torch.empty(recipe.decoder.lora_rank, len(fusion))
    layers = 1 + max(int(name.split(".")[0]) for name in parts["decoder"])
    expected["decoder"] = {
        f"{layer}.{target}.{half}": matrix if half == "A" else matrix.T
        for layer in range(layers)
        for target in recipe.decoder.lora_targets
        for half in "AB"
    }
    for part, wanted in expected.items():
        found = parts[part]
        for name in sorted(wanted.keys() | found.keys()):
            if name not in wanted or name not in found or wanted[name].shape != found[name].shape:
                raise InputError(file, f"{part} {name} is missing, or does not fit the recipe {recipe.name}")
