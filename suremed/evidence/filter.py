"""The contextual evidence filter's decisions (Eq 13). No model runs here."""

from collections.abc import Mapping, Sequence

from suremed.domain.result import PriorSentence, Reason
from suremed.domain.vocabulary import FilterMode

_KEPT = (Reason.SUPPORTED, Reason.UNFILTERED)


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
        override = (overrides or {}).get(index)
        score = sentence.similarity if sentence.verifiable else None
        reason = _judge(score, threshold) if override is None else Reason.READER
        fields = {
            "threshold": threshold,
            "kept": bool(sentence.findings) and (reason in _KEPT if override is None else override),
            "reason": reason if sentence.findings else Reason.NO_FINDING,
            "verdicts": {f: _judge(sentence.scores.get(f, score), threshold) for f in sentence.findings},
        }
        decided.append(sentence.model_copy(update=fields))
    return decided


def _judge(score: float | None, threshold: float | None) -> Reason:
    if threshold is None:
        return Reason.UNFILTERED
    if score is None:
        return Reason.CANNOT_VERIFY
    return Reason.SUPPORTED if score >= threshold else Reason.BELOW_THRESHOLD
