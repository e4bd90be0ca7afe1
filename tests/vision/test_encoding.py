import pytest
import torch

from suremed.networks.lora import lora_weights
from suremed.vision.encoder import Encoder
from suremed.vision.fast.dinov2 import Dinov2
from suremed.vision.fast.encoding import speed_up
from suremed.vision.specs import EncoderSpec


@pytest.mark.parametrize(("name", "size"), [("dinov2", 32), ("dinov2", 48), ("siglip", 32)])
def test_features_stay_the_same(tiny_models, name, size):
    encoder = Encoder(EncoderSpec(model=str(tiny_models / name), size=size, layers=2, lora_rank=4))
    torch.manual_seed(0)
    for weight in encoder.parameters():  # untrained biases are all 0 and scales all 1, which hides mistakes
        weight.data += 0.1 * torch.randn_like(weight)
    image = torch.rand(1, 40, 40)
    with torch.inference_mode():
        expected = encoder(image)

    speed_up(encoder)

    assert isinstance(encoder.backbone, Dinov2) == (name == "dinov2")
    assert not lora_weights(encoder)
    with torch.inference_mode():
        torch.testing.assert_close(encoder(image), expected, atol=1e-4, rtol=1e-4)
