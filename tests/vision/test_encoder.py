import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from suremed.domain.errors import InputError
from suremed.networks.lora import _stable_name, lora_weights, merge_lora
from suremed.vision.encoder import Encoder
from suremed.vision.preprocessing import equalise, squash
from suremed.vision.specs import EncoderSpec


@pytest.mark.parametrize(
    ("model", "settings", "tokens"),
    [
        ("dinov2", {}, 16),
        ("dinov2", {"size": 48, "layers": 2}, 36),
        ("siglip", {"drop_first_patch": True}, 15),
        ("siglip", {"size": 48}, 36),
    ],
)
def test_eqs_1_and_2_give_one_token_for_each_patch(tiny_models, model, settings, tokens):
    encoded = Encoder(EncoderSpec(model=str(tiny_models / model), **settings))(torch.rand(2, 40, 40))
    assert encoded.tokens.shape == (2, tokens, 32)
    assert encoded.class_token.shape == encoded.early_token.shape == (2, 32)


@torch.no_grad()
def test_merging_lora_keeps_the_adapted_output(tiny_models):
    encoder, images = (
        Encoder(EncoderSpec(model=str(tiny_models / "dinov2"), lora_rank=2)),
        torch.rand(1, 32, 32),
    )
    unadapted = encoder(images).tokens
    for weight in lora_weights(encoder).values():
        weight.normal_(std=0.2)
    adapted = encoder(images).tokens
    merge_lora(encoder)
    assert not lora_weights(encoder)
    assert torch.allclose(encoder(images).tokens, adapted, atol=1e-4)
    assert not torch.allclose(unadapted, adapted, atol=1e-2)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("attention.attention.query", "attention.q_proj"),
        ("attention.output.dense", "attention.o_proj"),
        ("output.dense", "mlp.fc2"),
    ],
)
def test_lora_names_survive_renamed_layers(old, new):
    assert _stable_name(f"encoder.layer.3.{old}") == _stable_name(f"layers.3.{new}")


def test_squashing_keeps_corners_and_sides():
    pixels = np.zeros((900, 500), np.uint16)
    pixels[:90, -50:] = 65535
    squashed = squash(pixels, 20)
    assert squashed[0, -1] > 0.9
    assert squashed[0, 0] == squashed[-1, -1] == 0


@given(st.floats(0.6, 1.6), st.floats(0.2, 1), st.integers(0, 99))
def test_equalising_undoes_gamma_and_range(gamma, scale, seed):
    image = torch.rand(1, 128, 128, generator=torch.Generator().manual_seed(seed))
    assert (equalise(scale * image**gamma) - equalise(image)).abs().mean() < 0.015


@pytest.mark.parametrize("model", ["dinov2", "siglip"])
@torch.no_grad()
def test_an_encoder_cut_short_gives_that_blocks_output(tiny_models, model):
    images, spec = torch.rand(1, 32, 32), EncoderSpec(model=str(tiny_models / model))
    whole = Encoder(spec)
    first = whole.backbone(whole._pixel_values(images))[1][1]
    cut = Encoder(spec.model_copy(update={"blocks": 1}))(images).tokens
    assert torch.allclose(cut, torch.layer_norm(first, (32,), eps=1e-6)[:, -16:], atol=1e-4)
    assert not torch.allclose(cut, whole(images).tokens, atol=1e-4)
    with pytest.raises(InputError, match="has 2 blocks, not 3"):
        Encoder(spec.model_copy(update={"blocks": 3}))
