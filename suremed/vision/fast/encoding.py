"""Choosing the quickest way to run an encoder on this machine."""

from suremed.networks.lora import merge_lora
from suremed.vision.encoder import Encoder


def speed_up(encoder: Encoder) -> None:
    """Change `encoder` in place, for single images. It stays in float32, so the findings do not move."""
    merge_lora(encoder)
    config = encoder.backbone.config
    if (
        encoder.mean.device.type == "cpu"
        and config.model_type == "dinov2"
        and config.hidden_act == "gelu"
        and config.qkv_bias
        and not config.use_swiglu_ffn
    ):
        from suremed.vision.fast.dinov2 import Dinov2  # only here is ONNX Runtime needed

        encoder.backbone = Dinov2(encoder.backbone, encoder.size)
