"""Disease prompts, an addition to the paper: each visual token also carries the estimate of one concept.

PromptMRG (Jin et al., AAAI 2024) does the like with hard labels.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from suremed.domain.observation import CONCEPTS

PROMPTS = "disease_prompts"
"""Their part's name in a bundle."""
_READINGS, _HIDDEN = 4, 64


class DiseasePrompts(nn.Module):
    columns: Tensor
    """The place in `CONCEPTS` of the concept that each of the first tokens carries."""

    def __init__(self, count: int, width: int) -> None:
        super().__init__()
        self.register_buffer("columns", torch.arange(count) % len(CONCEPTS))
        self.names = nn.Parameter(torch.zeros(count, width))
        self.reading = nn.Sequential(nn.Linear(_READINGS, _HIDDEN), nn.GELU(), nn.Linear(_HIDDEN, width))

    def forward(self, visual: Tensor, logits: Tensor, halves: Tensor) -> Tensor:
        """Add to Z (batch, queries, width) each concept's name, scaled by its probability, and its side.

        `logits` (batch, concepts) and `halves` (batch, concepts, right and left) are calibrated.
        """
        logits, halves = logits[:, self.columns], halves[:, self.columns]
        chance, (right, left) = logits.sigmoid(), halves.unbind(-1)
        readings = torch.stack(
            [2 * chance, logits / 4, chance * (right - left), chance * halves.amin(-1) / 2], -1
        )
        prompts = 0.3 * self.reading(readings) + 2 * chance[..., None].sqrt() * self.names
        return visual + functional.pad(prompts, (0, 0, 0, visual.shape[1] - len(self.columns)))
