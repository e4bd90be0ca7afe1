"""A linear layer in 8-bit integers that needs no calibration data.

A few of a transformer's activations are tens of times larger than the rest, and rounding to their scale
erases the others. So activations and weights are first turned by the same orthogonal matrix, which leaves
their product as it was and spreads each outlier over many channels (QuaRot, Ashkboos et al. 2024).
"""

import math

import numpy as np
import torch
from torch import Tensor

from suremed.networks.graph import MICROSOFT, Graph

_BLOCK = 64
"""Channels that are turned together."""
_LEVELS = 127
_ZERO = np.array(128, np.uint8)
"""Both sides are unsigned: on AVX2, the products of unsigned with signed bytes overflow."""


def int8_linear(graph: Graph, x: str, weight: Tensor, bias: Tensor) -> str:
    """x @ weight + bias, for a weight of (inputs, outputs).

    Each token has its own scale, so its result does not depend on which tokens run beside it.
    """
    inputs, outputs = weight.shape
    rotation = _hadamard(math.gcd(inputs, _BLOCK))
    turned = (rotation @ weight.reshape(-1, len(rotation), outputs)).view(inputs, outputs)
    steps = turned.abs().amax(0).clamp_min(1e-12) / _LEVELS
    levels = turned.div_(steps).round_().add_(int(_ZERO)).to(torch.uint8)

    x = graph.add("MatMul", graph.add("Reshape", x, np.array([-1, len(rotation)])), rotation)
    x = graph.add("Reshape", x, np.array([1, -1, inputs]))
    peak = graph.add("ReduceMax", graph.add("Abs", x), np.array([-1]))
    step = np.array(1 / _LEVELS, np.float32)
    x = graph.add("QuantizeLinear", graph.add("Div", x, peak), step, _ZERO)
    x = graph.add("MatMulIntegerToFloat", x, levels, step, steps, _ZERO, _ZERO, domain=MICROSOFT)
    return graph.add("Add", graph.add("Mul", x, peak), bias)


def _hadamard(size: int) -> Tensor:
    """Symmetric, and its own inverse. `size` is a power of two."""
    matrix = torch.ones(1, 1)
    while len(matrix) < size:
        matrix = torch.kron(torch.tensor([[1.0, 1.0], [1.0, -1.0]]), matrix)
    return matrix / math.sqrt(size)
