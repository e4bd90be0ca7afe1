import argparse
import os

import numpy as np
import pytest
import torch
from torch import nn

from suremed.domain.case import Case, Radiograph
from suremed.domain.errors import InputError
from suremed.drafting.specs import PromptSpec
from suremed.pipeline import Pipeline
from suremed.training.importing import import_checkpoint
from suremed.vision.resampler import Projection, Resampler
from tests import tiny

PROMPT = PromptSpec(template="Human: {evidence}<Img>{image}</Img> Assistant:", evidence_as="labels", bos=True)
WIDTH = 32


@pytest.fixture
def published():
    """The published layout, in small."""
    torch.manual_seed(0)
    model = nn.Module()
    model.APPA_visual_query_tokens = nn.Parameter(torch.randn(1, 16, WIDTH))
    model.iit_proj, model.iit_layernorm = nn.Linear(2 * WIDTH, WIDTH), nn.LayerNorm(WIDTH)
    for view in ("APPA", "lateral"):
        layers = {
            "crossattention_block": nn.MultiheadAttention(WIDTH, 2, add_bias_kv=True, add_zero_attn=True),
            "llama_proj_1": nn.Linear(WIDTH, WIDTH),
            "llama_proj_2": nn.Linear(WIDTH, 24),
            "llama_proj_3": nn.Linear(24, WIDTH),
        } | {f"layernorm_{name}": nn.LayerNorm(WIDTH) for name in ("768_1", "768_2", "4096_1")}
        for name, layer in layers.items():
            model.add_module(f"{view}_{name}", layer)
    for parameter in model.parameters():
        parameter.data.add_(0.1 * torch.randn_like(parameter))
    return model.requires_grad_(False)


@pytest.fixture
def tensors(published):
    lora = "llama_model.base_model.model.model.layers.{}.self_attn.{}_proj.lora_{}.default.weight"
    shapes = {"A": (4, WIDTH), "B": (WIDTH, 4)}
    return published.state_dict() | {
        lora.format(layer, target, half): torch.randn(shape)
        for layer in range(2)
        for target in "qv"
        for half, shape in shapes.items()
    }


@pytest.fixture
def recipe(tiny_models):
    return tiny.recipe(
        tiny_models,
        encoder={"model": str(tiny_models / "siglip"), "drop_first_patch": True},
        resampler={"queries": 16, "heads": 2, "hidden": 24},
        decoder={"model": str(tiny_models / "llama"), "lora_rank": 4, "min_tokens": 2, "max_tokens": 6},
    )


@pytest.fixture
def convert(recipe, tiny_bundle, tmp_path):
    def run(tensors, config=None):
        torch.save({"model": tensors, "config": config, "epoch": 3, "step": 9}, tmp_path / "theirs.pth")
        return import_checkpoint(tmp_path / "theirs.pth", PROMPT, recipe, tiny_bundle, tmp_path / "out")

    return run


def published_view(model, view, queries, tokens):
    def layer(name):
        return getattr(model, f"{view}_{name}")

    attended = layer("layernorm_768_1")(layer("crossattention_block")(queries, tokens, tokens)[0])
    hidden = attended + layer("layernorm_768_2")(layer("llama_proj_1")(attended))
    return hidden, layer("layernorm_4096_1")(
        layer("llama_proj_3")(nn.functional.gelu(layer("llama_proj_2")(hidden)))
    )


def test_every_tensor_is_carried_over_and_computes_the_same(convert, tensors, published, recipe):
    bundle = convert(tensors, argparse.Namespace(learning_rate=3e-4))
    assert sum(len(bundle.tensors(part)) for part in ("decoder_resampler", "projection", "decoder")) == len(
        tensors
    )
    resampler, projection = (
        Resampler(recipe.resampler, WIDTH).eval(),
        Projection(recipe.resampler, WIDTH, WIDTH),
    )
    bundle.restore("decoder_resampler", resampler.state_dict())
    bundle.restore("projection", projection.state_dict())
    frontal, lateral = torch.randn(2, 15, WIDTH)
    hidden, first = published_view(published, "APPA", published.APPA_visual_query_tokens[0], frontal)
    _, second = published_view(published, "lateral", hidden, lateral)
    expected = published.iit_layernorm(published.iit_proj(torch.cat([first, second], dim=-1)))
    assert torch.allclose(projection(resampler(frontal[None], lateral[None]))[0], expected, atol=1e-4)

    result = Pipeline.load(bundle.folder).draft(
        Case([Radiograph("a", tiny.picture().astype(np.uint16) * 257)])
    )
    assert (result.views[0].repaired, result.bundle) == ("PA", bundle.hash)
    assert result.draft is not None


def test_an_unknown_or_missing_tensor_is_named(convert, tensors):
    with pytest.raises(InputError, match=r"theirs\.pth.*mystery\.weight has no place"):
        convert(tensors | {"mystery.weight": torch.zeros(1)})
    del tensors["lateral_llama_proj_2.bias"]
    with pytest.raises(InputError, match=r"lateral\.0\.bias is missing"):
        convert(tensors)


def test_pickled_code_does_not_run(convert, tensors, tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.makedirs, (str(tmp_path / "ran"),)

    with pytest.raises(InputError, match="without running code"):
        convert(tensors, MakesAFolder())
    assert not (tmp_path / "ran").exists()
