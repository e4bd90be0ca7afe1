"""Where models run."""

import os
import warnings
from functools import cache

import torch

from suremed.domain.errors import InputError

VARIABLE = "SUREMED_DEVICE"


@cache
def best_device() -> torch.device:
    """The device that the user names; else a GPU if this build of torch can run on it; else the CPU."""
    named = os.environ.get(VARIABLE, "").strip().lower()
    try:
        device = torch.device(named or ("cuda" if torch.cuda.is_available() else "cpu"))
        torch.ones(1, device=device).add(1).item()  # torch sees older cards for which it has no kernels
    except (RuntimeError, AssertionError) as error:
        cause = str(error).strip().partition("\n")[0]
        if named:
            raise InputError(VARIABLE, f"torch cannot run on {named} ({cause})") from error
        warnings.warn(f"The GPU cannot be used ({cause}), so the CPU is.", stacklevel=1)
        return torch.device("cpu")
    return device
