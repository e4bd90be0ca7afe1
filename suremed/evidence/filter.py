"""The contextual evidence filter's decisions (Eq 13). No model runs here."""

from collections.abc import Mapping, Sequence

from suremed.result import PriorSentence, Reason
from suremed.vocabulary import FilterMode


def mark_vanished(sentences: Sequence[PriorSentence]) -> list[PriorSentence]:
    """Mark findings that are positive in the older prior and not in the latest."""
    latest = {finding for s in sentences if s.prior == 0 for finding in s.findings}
    return [s.model_copy(update={"vanished": [f for f in s.findings if f not in latest]}) for s in sentences]


def risk_threshold(sentence: PriorSentence, mode: FilterMode, tau: float, tau_high: float) -> float:
    """τ_risk of Eq 13. A vanished finding never faces a lower bar than the others."""
    return max(tau, tau_high) if mode is FilterMode.DYNAMIC and sentence.vanished else tau


def apply_filter(
    sentences: Sequence[PriorSentence],
    mode: FilterMode,
    tau: float,
    tau_high: float,
    overrides: Mapping[int, bool] | None = None,
) -> list[PriorSentence]:
    """Eq 13: keep or prune scored sentences. `overrides` are the reader's, by index."""
    decided = []
    for index, sentence in enumerate(sentences):
        filtered = sentence.findings and mode is not FilterMode.NONE
        threshold = risk_threshold(sentence, mode, tau, tau_high) if filtered else None
        kept, reason = _decide(sentence, threshold, (overrides or {}).get(index))
        decided.append(sentence.model_copy(update={"threshold": threshold, "kept": kept, "reason": reason}))
    return decided


def _decide(sentence: PriorSentence, threshold: float | None, override: bool | None) -> tuple[bool, Reason]:
    if not sentence.findings:
        return False, Reason.NO_FINDING
    if override is not None:
        return override, Reason.READER
    if threshold is None:
        return True, Reason.UNFILTERED
    if sentence.similarity is None or not sentence.verifiable:
        return False, Reason.CANNOT_VERIFY
    if sentence.similarity >= threshold:
        return True, Reason.SUPPORTED
    return False, Reason.BELOW_THRESHOLD
