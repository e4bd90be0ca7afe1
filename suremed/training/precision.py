"""bfloat16 for training, on the hardware where it is faster."""

import torch


def half_precision(device: torch.device) -> torch.autocast:
    """A processor without bfloat16 instructions would emulate them, more slowly than it runs float32."""
    native = device.type == "cuda" or bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.autocast(device.type, torch.bfloat16, enabled=native)
