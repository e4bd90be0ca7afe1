"""Token-sensitive learning (Eqs 6-11)."""

from collections.abc import Collection, Mapping

from torch import Tensor

from suremed.domain.vocabulary import Finding
from suremed.training.recipe import TokenWeights


def raw_weight(
    findings: Collection[Finding], frequency: Mapping[Finding, int], t1: float, t2: float
) -> float:
    """Eq 6, by the sentence's rarest finding. A sentence with no finding has 0, as in the authors' code."""
    if not findings:
        return 0.0
    rarest = min(frequency.get(finding, 0) for finding in findings)
    return 1.0 if rarest >= t1 else 1.5 if rarest >= t2 else 2.0


def normalised_weight(raw: float, largest: float, alpha: float) -> float:
    """Eq 8, where `largest` is M of Eq 7."""
    return alpha + (1 - alpha) * raw / largest if largest else alpha


def tsl_loss(token_losses: Tensor, weights: Tensor, gamma: float) -> Tensor:
    """Eqs 9-11 for one report. Both arguments have one entry for each of its N tokens."""
    cross_entropy = token_losses.mean()  # Eq 9
    key = (weights * token_losses).mean()  # Eq 10
    return cross_entropy + gamma * key  # Eq 11


class SentenceWeights:
    """Eqs 6-8 for one training set, with T1 and T2 scaled to its size."""

    def __init__(self, settings: TokenWeights, frequency: Mapping[Finding, int], studies: int) -> None:
        scale = studies / settings.per_studies
        self._frequency, self._alpha = frequency, settings.alpha
        self._tiers = settings.t1 * scale, settings.t2 * scale
        self._largest = raw_weight(
            [f for f, count in frequency.items() if count], frequency, *self._tiers
        )  # Eq 7

    def __call__(self, findings: Collection[Finding]) -> float:
        raw = min(raw_weight(findings, self._frequency, *self._tiers), self._largest)
        return normalised_weight(raw, self._largest, self._alpha)
