"""The sums of the stored outcomes, behind the Feedback page and `suremed feedback report`."""

import datetime
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, computed_field
from sqlalchemy.orm import Session

from storage import feedback
from suremed.domain.observation import Concept
from suremed.domain.result import Verdict
from suremed.metrics.crossed import wilson
from suremed.reports.edits import EditKind
from ui.workflow.values import counted


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True)


class Share(_Frozen):
    count: int
    of: int

    @computed_field  # type: ignore[prop-decorator]
    @property
    def share(self) -> float | None:
        return self.count / self.of if self.of else None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def interval(self) -> tuple[float, float] | None:
        """Wilson's, at 95%."""
        return wilson(self.count / self.of, self.of) if self.of else None

    def worded(self) -> tuple[str, str]:
        """The share, and then its count and its interval, rounded outwards."""
        if not self.interval:
            return "no data", ""
        low, high = math.floor(100 * self.interval[0]), math.ceil(100 * self.interval[1])
        return f"{self.share:.0%}", f"{self.count:,} of {self.of:,}; {low}–{high}%"

    def __str__(self) -> str:
        return "{} ({})".format(*self.worded()) if self.of else "no data"

    @classmethod
    def sum(cls, shares: Iterable["Share"]) -> "Share":
        shares = list(shares)
        return cls(count=sum(share.count for share in shares), of=sum(share.of for share in shares))


class Spread(_Frozen):
    median: float | None
    mean: float | None
    values: list[float] = Field(exclude=True)


class FindingScore(_Frozen):
    """The model's own drafts against the signed reports; an uncertain finding counts as stated."""

    finding: Concept
    precision: Share
    recall: Share


class Measures(_Frozen):
    """Of one group of signed reports. `docs/feedback.md` defines each."""

    signed: int
    unchanged: Share
    unchanged_by_day: dict[datetime.date, Share] = Field(exclude=True)
    edit_distance: Spread
    active_seconds: Spread
    edits: dict[EditKind, int]
    reports_with: dict[EditKind, Share]
    """Of the reports that had a draft, those with at least one edit of this kind."""
    significant: Share
    """Of the same, those with a correction that was marked as clinically significant."""
    edits_by_concept: dict[Concept, dict[EditKind, int]]
    """Only the concepts and kinds that occur."""
    findings: list[FindingScore]
    verdicts: dict[Verdict, Share]
    """Of the drafted findings with this verdict, those that the signed report has."""
    kept_agreement: Share
    pruned_agreement: Share
    view_agreement: Share

    @computed_field  # type: ignore[prop-decorator]
    @property
    def unchanged_by_month(self) -> dict[str, Share]:
        return self.unchanged_by(lambda day: f"{day:%Y-%m}")

    def unchanged_by(self, period: Callable[[datetime.date], str]) -> dict[str, Share]:
        """Oldest first."""
        periods = defaultdict(list)
        for day, share in sorted(self.unchanged_by_day.items()):
            periods[period(day)].append(share)
        return {name: Share.sum(shares) for name, shares in periods.items()}

    def headlines(self) -> dict[str, tuple[str, str]]:
        """Each figure, and what it rests on. The first five head the page."""

        def summed(spread: Spread, value: float | None, form: str) -> tuple[str, str]:
            basis = f"over {counted(len(spread.values), 'report')}"
            return ("no data", "") if value is None else (form.format(value), basis)

        return {
            "Signed reports": (f"{self.signed:,}", ""),
            "Signed unchanged": self.unchanged.worded(),
            "Median reading time": summed(self.active_seconds, self.active_seconds.median, "{:.0f} s"),
            "Drafted findings signed": Share.sum(each.precision for each in self.findings).worded(),
            "Signed findings drafted": Share.sum(each.recall for each in self.findings).worded(),
            "Mean edit distance": summed(self.edit_distance, self.edit_distance.mean, "{:.0%} of words"),
            "With a significant correction": self.significant.worded(),
            "Agreement with the filter": Share.sum([self.kept_agreement, self.pruned_agreement]).worded(),
            "Agreement with view repair": self.view_agreement.worded(),
        }


class Summary(Measures):
    """`signed` counts every report. The other measures leave out those that were read first."""

    read_first: int
    read_first_only: Measures
    drafters: dict[str, Measures]
    """The most used first."""

    def groups(self) -> dict[str, Measures]:
        """What is set side by side in a table."""
        return self.drafters | ({"Read first": self.read_first_only} if self.read_first else {})


def summarise(session: Session, conditions: feedback.Conditions) -> Summary:
    groups = feedback.groups(session, conditions)
    shown = {key.drafter: group for key, group in groups.items() if not key.read_first}
    first = _measures([group for key, group in groups.items() if key.read_first])
    by_use = sorted(filter(None, shown), key=lambda drafter: (-len(shown[drafter].outcomes), drafter))
    headline = _measures(list(shown.values()))
    measures: dict[str, Any] = dict(headline) | {"signed": headline.signed + first.signed}
    return Summary(
        **measures,
        read_first=first.signed,
        read_first_only=first,
        drafters={drafter: _measures([shown[drafter]]) for drafter in by_use},
    )


def _measures(groups: Sequence[feedback.Group]) -> Measures:
    rows = [row for group in groups for row in group.outcomes]
    edits, edited, findings = (
        sum((getattr(group, name) for group in groups), Counter[Any]())
        for name in ("edits", "edited", "findings")
    )
    days = Counter((row.day, row.unchanged) for row in rows if row.unchanged is not None)
    drafted = days.total()
    by_kind: Counter[str] = Counter()
    by_concept: dict[str, Counter[str]] = defaultdict(Counter)
    for (kind, concepts), count in edits.items():
        by_kind[kind] += count
        for concept in concepts:
            by_concept[concept][kind] += count

    def agreement(name: str) -> Share:
        judged, overruled = (sum(getattr(row, each) for row in rows) for each in (name, f"{name}_overridden"))
        return Share(count=judged - overruled, of=judged)

    def both(among: Callable[[feedback.Stated], bool]) -> Share:
        chosen = {key: count for key, count in findings.items() if among(key)}
        agreed = sum(count for key, count in chosen.items() if key.drafted and key.signed)
        return Share(count=agreed, of=sum(chosen.values()))

    def score(concept: Concept) -> FindingScore:
        precision = both(lambda key: key.finding == concept and key.drafted)
        recall = both(lambda key: key.finding == concept and key.signed)
        return FindingScore(finding=concept, precision=precision, recall=recall)

    def followed(verdict: Verdict) -> Share:
        return both(lambda key: key.verdict == verdict)

    by_day = {day: Share(count=days[day, True], of=days[day, True] + days[day, False]) for day, _ in days}
    return Measures(
        signed=len(rows),
        unchanged=Share.sum(by_day.values()),
        unchanged_by_day=by_day,
        edit_distance=_spread([r.edit_distance for r in rows if r.edit_distance is not None]),
        active_seconds=_spread([r.active_seconds for r in rows if r.active_seconds > 0]),
        edits={kind: by_kind[kind] for kind in EditKind},
        reports_with={kind: Share(count=edited[kind], of=drafted) for kind in EditKind},
        significant=Share(count=sum(group.significant for group in groups), of=drafted),
        edits_by_concept={
            concept: {kind: by_concept[concept][kind] for kind in EditKind if by_concept[concept][kind]}
            for concept in Concept
            if concept in by_concept
        },
        findings=[score(concept) for concept in Concept],
        verdicts={verdict: followed(verdict) for verdict in Verdict},
        kept_agreement=agreement("kept"),
        pruned_agreement=agreement("pruned"),
        view_agreement=agreement("views"),
    )


def _spread(values: list[float]) -> Spread:
    return Spread(
        median=float(np.median(values)) if values else None,
        mean=float(np.mean(values)) if values else None,
        values=values,
    )
