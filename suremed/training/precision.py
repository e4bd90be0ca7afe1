"""bfloat16 for training, on the hardware where it is faster."""

import torch


def half_precision(device: torch.device) -> torch.autocast:
    """A processor without bfloat16 instructions would emulate them, more slowly than it runs float32."""
    # The public `torch.cpu.get_capabilities` is newer than the oldest torch that is supported.
    native = device.type == "cuda" or torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16, enabled=native)
