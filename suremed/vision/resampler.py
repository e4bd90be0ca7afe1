"""The frontal-guided resampler (Eqs 3-5), in the layout of the authors' checkpoint."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from suremed.vision.specs import ResamplerSpec


class Resampled(NamedTuple):
    frontal: Tensor
    """T^f, (batch, queries, width)."""
    lateral: Tensor
    """T^l, the same shape; zeros where a study has no lateral."""
    has_lateral: Tensor
    """(batch,), bool."""
    attention: Tensor
    """(batch, queries, frontal tokens): where each query looked."""
    pooled: Tensor
    """(batch, 2 × width): the mean frontal token and the mean lateral token, or zeros for that."""


class ViewResampler(nn.Module):
    """r_f or r_l: queries attend to one view's tokens."""

    def __init__(self, spec: ResamplerSpec, width: int) -> None:
        super().__init__()
        self.attention = nn.MultiheadAttention(
            width, spec.heads, spec.dropout, add_bias_kv=True, add_zero_attn=True, batch_first=True
        )
        self.attention_norm = nn.LayerNorm(width)
        self.residual = nn.Sequential(nn.Linear(width, width), nn.LayerNorm(width))

    def forward(self, tokens: Tensor, queries: Tensor) -> tuple[Tensor, Tensor]:
        attended, weights = self.attention(queries, tokens, tokens)
        attended = self.attention_norm(attended)
        return attended + self.residual(attended), weights[..., : tokens.shape[1]]

    @torch.no_grad()
    def absorb(self, mean: Tensor, spread: Tensor) -> None:
        """Having been trained on (tokens - mean) / spread, give the same output for the tokens themselves."""
        keys_and_values = slice(len(mean), None)
        self.attention.in_proj_weight[keys_and_values] /= spread
        self.attention.in_proj_bias[keys_and_values] -= self.attention.in_proj_weight[keys_and_values] @ mean


class Resampler(nn.Module):
    """Turns any number of encoder tokens into one token per disease query."""

    def __init__(self, spec: ResamplerSpec, width: int) -> None:
        super().__init__()
        self.queries = nn.Parameter(torch.randn(spec.queries, width) * 0.02)
        self.frontal = ViewResampler(spec, width)
        self.lateral = ViewResampler(spec, width)

    def forward(
        self, frontal: Tensor, lateral: Tensor | None, has_lateral: Tensor | None = None
    ) -> Resampled:
        """Eqs 3-4. `lateral` has a row for each study marked in `has_lateral`: by default, all of them."""
        t_f, attention = self.frontal(frontal, self.queries.expand(len(frontal), -1, -1))  # Eq 3
        if has_lateral is None:
            has_lateral = torch.full((len(frontal),), lateral is not None, device=frontal.device)
        t_l, lateral_mean = torch.zeros_like(t_f), torch.zeros_like(frontal[:, 0])
        if lateral is not None:
            t_l[has_lateral] = self.lateral(lateral, t_f[has_lateral])[0].to(t_l.dtype)  # Eq 4
            lateral_mean[has_lateral] = lateral.mean(1)
        return Resampled(t_f, t_l, has_lateral, attention, torch.cat([frontal.mean(1), lateral_mean], dim=1))


class Projection(nn.Module):
    """P_v: from the encoder's width to the decoder's."""

    def __init__(self, spec: ResamplerSpec, width: int, decoder_width: int) -> None:
        super().__init__()
        self.frontal, self.lateral = (
            nn.Sequential(
                nn.Linear(width, spec.hidden),
                nn.GELU(),
                nn.Linear(spec.hidden, decoder_width),
                nn.LayerNorm(decoder_width),
            )
            for _ in range(2)
        )
        self.fusion = nn.Sequential(nn.Linear(2 * decoder_width, decoder_width), nn.LayerNorm(decoder_width))

    def forward(self, resampled: Resampled) -> Tensor:
        """Eq 5: Z, (batch, queries, decoder width). The views are joined on the feature axis."""
        lateral = self.lateral(resampled.lateral) * resampled.has_lateral[:, None, None]
        return self.fusion(torch.cat([self.frontal(resampled.frontal), lateral], dim=-1))
