"""Choosing the quickest way to run an encoder on this machine."""

from suremed.model.encoder import Encoder
from suremed.model.lora import merge_lora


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
        from suremed.model.fast.dinov2 import Dinov2  # only here is ONNX Runtime needed

        encoder.backbone = Dinov2(encoder.backbone, encoder.size)
