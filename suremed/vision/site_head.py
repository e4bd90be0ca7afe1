"""What a bundle has learnt from one site's reports: a correction to each concept's calibrated logit."""

import torch
from torch import Tensor, nn

from suremed.domain.observation import CONCEPTS

SITE = "site"
"""Its part's name in a bundle."""


class SiteHead(nn.Module):
    """The filter, sides and denials keep to the uncorrected logits, on which they were calibrated."""

    def __init__(self) -> None:
        super().__init__()
        self.slope = nn.Parameter(torch.ones(len(CONCEPTS)))
        self.shift = nn.Parameter(torch.zeros(len(CONCEPTS)))

    def forward(self, logits: Tensor) -> Tensor:
        return self.slope * logits + self.shift
