"""The numbers behind the feedback page and `suremed feedback report`."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, computed_field
from sqlalchemy.orm import Session

from storage import feedback
from storage.tables import Outcome
from suremed.language.edits import EditKind
from suremed.observation import Concept
from suremed.vocabulary import FINDINGS, Finding

_DISTANCE_BINS = (0, 0.1, 0.2, 0.4, 0.6, 0.8)
_SECONDS_BINS = (0, 15, 30, 60, 120, 300)


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True)


class Share(_Frozen):
    count: int
    of: int

    @computed_field  # type: ignore[prop-decorator]
    @property
    def share(self) -> float | None:
        return self.count / self.of if self.of else None

    def __str__(self) -> str:
        return f"{self.share:.0%} ({self.count:,} of {self.of:,})" if self.of else "no data"


class Spread(_Frozen):
    """`counts[i]` values lie from `edges[i]` up to the next edge; the last bin has no end."""

    median: float | None
    mean: float | None
    edges: Sequence[float]
    counts: Sequence[int]


class FindingScore(_Frozen):
    """The model's own drafts against the signed reports; an uncertain finding counts as stated."""

    finding: Finding
    precision: Share
    recall: Share


class Summary(_Frozen):
    signed: int
    read_first: int
    unchanged: Share
    """Of the signed reports that had a draft."""
    unchanged_by_month: dict[str, Share]
    edit_distance: Spread
    """Words changed, as a share of the longer text."""
    active_seconds: Spread
    """Of the reports whose reading was timed."""
    edits: dict[EditKind, int]
    edits_by_concept: dict[Concept, dict[EditKind, int]]
    """Only the concepts and kinds that occur."""
    findings: list[FindingScore]
    kept_agreement: Share
    """Prior sentences that the filter kept and the reader let stand; likewise the next two."""
    pruned_agreement: Share
    view_agreement: Share

    def headlines(self) -> list[tuple[str, str]]:
        distance, seconds = self.edit_distance.mean, self.active_seconds.median
        return [
            ("Signed reports", f"{self.signed:,}"),
            ("Signed unchanged", str(self.unchanged)),
            ("Mean edit distance", "no data" if distance is None else f"{distance:.0%} of words"),
            ("Median reading time", "no data" if seconds is None else f"{seconds:.0f} s"),
            ("Agreement with the filter", str(_together(self.kept_agreement, self.pruned_agreement))),
            ("Agreement with view repair", str(self.view_agreement)),
        ]


def summarise(session: Session, conditions: feedback.Conditions) -> Summary:
    totals = feedback.totals(session, conditions)
    months = {
        m: Share(count=count, of=of) for m, count, of in feedback.unchanged_by_month(session, conditions)
    }
    edits: Counter[str] = Counter()
    by_concept: dict[str, Counter[str]] = defaultdict(Counter)
    for kind, concepts, count in feedback.edit_counts(session, conditions):
        edits[kind] += count
        for concept in concepts:
            by_concept[concept][kind] += count
    findings = feedback.finding_counts(session, conditions)
    seconds = feedback.values(session, conditions, Outcome.active_seconds)

    def agreement(name: str) -> Share:
        return Share(count=totals[name] - totals[f"{name}_overridden"], of=totals[name])

    return Summary(
        signed=totals["signed"],
        read_first=totals["read_first"],
        unchanged=_together(*months.values()),
        unchanged_by_month=months,
        edit_distance=_spread(feedback.values(session, conditions, Outcome.edit_distance), _DISTANCE_BINS),
        active_seconds=_spread(seconds[seconds > 0], _SECONDS_BINS),
        edits={kind: edits.get(kind, 0) for kind in EditKind},
        edits_by_concept={
            concept: {kind: by_concept[concept][kind] for kind in EditKind if by_concept[concept][kind]}
            for concept in Concept
            if concept in by_concept
        },
        findings=[_score(finding, findings) for finding in FINDINGS],
        kept_agreement=agreement("kept"),
        pruned_agreement=agreement("pruned"),
        view_agreement=agreement("views"),
    )


def _together(*shares: Share) -> Share:
    return Share(count=sum(share.count for share in shares), of=sum(share.of for share in shares))


def _spread(values: NDArray[np.float64], edges: Sequence[float]) -> Spread:
    return Spread(
        median=float(np.median(values)) if values.size else None,
        mean=float(values.mean()) if values.size else None,
        edges=edges,
        counts=np.histogram(values, [*edges, math.inf])[0].tolist(),
    )


def _score(finding: Finding, counts: dict[tuple[str, bool, bool], int]) -> FindingScore:
    both = counts.get((finding, True, True), 0)
    return FindingScore(
        finding=finding,
        precision=Share(count=both, of=both + counts.get((finding, True, False), 0)),
        recall=Share(count=both, of=both + counts.get((finding, False, True), 0)),
    )
