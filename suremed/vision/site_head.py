"""What a bundle has learnt from one site's reports: a correction to each concept's calibrated logit."""

import torch
from torch import Tensor, nn

from suremed.observation import CONCEPTS

SITE = "site"
"""Its part's name in a bundle."""


def site_inputs(logits: Tensor, tokens: Tensor) -> Tensor:
    """One study's calibrated logits (concepts,), then the mean of its tokens (images, patches, width)."""
    return torch.cat([logits, tokens.flatten(0, 1).mean(0)])


class SiteHead(nn.Linear):
    """The filter, sides and denials keep to the uncorrected logits, on which they were calibrated."""

    def __init__(self, width: int) -> None:
        super().__init__(len(CONCEPTS) + width, len(CONCEPTS))
