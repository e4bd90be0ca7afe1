"""Findings and their sides, read from the disease queries: query k stands for finding k."""

import torch
from torch import Tensor, nn

from suremed.domain.vocabulary import FINDINGS, Side
from suremed.vision.resampler import Resampled

SIDES = tuple(Side)


class QueryReadout(nn.Module):
    """One logit for each query of a range, from its frontal and lateral tokens."""

    def __init__(self, first: int, count: int, width: int) -> None:
        super().__init__()
        self.queries = slice(first, first + count)
        self.weight = nn.Parameter(torch.zeros(count, 2 * width))
        self.bias = nn.Parameter(torch.full((count,), -2.5))

    def forward(self, resampled: Resampled) -> Tensor:
        tokens = torch.cat([resampled.frontal, resampled.lateral], dim=-1)[:, self.queries]
        return (tokens * self.weight).sum(-1) / 4 + self.bias  # the divisor tames early steps


class PooledProbe(nn.Module):
    """A linear model on the mean tokens: one for studies without a lateral, and one for those with.

    It sees diffuse changes that a query's attention misses, and errs differently. It is fitted apart.
    """

    weight: Tensor
    bias: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("weight", torch.zeros(2, len(FINDINGS), 2 * width))
        self.register_buffer("bias", torch.zeros(2, len(FINDINGS)))

    def forward(self, resampled: Resampled) -> Tensor:
        which = resampled.has_lateral.long()
        return (self.weight[which] * resampled.pooled[:, None]).sum(-1) + self.bias[which]


class FindingHead(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.present = QueryReadout(0, len(FINDINGS), width)
        self.probe = PooledProbe(width)
        self.side = nn.Linear(width, len(SIDES))

    def forward(self, resampled: Resampled) -> Tensor:
        """(batch, findings): logits."""
        return self.present(resampled) + self.probe(resampled)

    def sides(self, resampled: Resampled) -> Tensor:
        """(batch, findings, 3): logits, in the order of `Side`."""
        return self.side(resampled.frontal[:, : len(FINDINGS)])
