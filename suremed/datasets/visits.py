"""What collections with whole reports and real histories share."""

import datetime
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache

from suremed.datasets.example import Example
from suremed.datasets.grouping import grouped
from suremed.domain.case import MAX_PRIORS, Prior
from suremed.domain.vocabulary import View
from suremed.imaging.tags import normalise_view


@dataclass(frozen=True, slots=True)
class Visit:
    example: Example
    report: str
    time: datetime.datetime | None


@cache
def views_of(tag: str | None) -> frozenset[View]:
    """What a tag says the image is; empty if it does not say."""
    return frozenset(filter(None, [normalise_view(tag)]))


def with_histories(visits: Iterable[Visit]) -> list[Example]:
    """Give each study its place in time and its patient's two latest strictly earlier reports."""
    histories = grouped((visit.example.patient, visit) for visit in visits)
    return [example for history in histories.values() for example in _history(history)]


def _history(visits: list[Visit]) -> list[Example]:
    examples = [visit.example for visit in visits if not visit.time]
    dated = sorted(((visit.time, visit) for visit in visits if visit.time), key=lambda pair: pair[0])
    earlier: list[tuple[datetime.datetime, Prior]] = []
    for place, (time, visit) in enumerate(dated):
        priors = [prior for when, prior in reversed(earlier) if when < time][:MAX_PRIORS]
        examples.append(replace(visit.example, priors=tuple(priors), visit=place))
        if visit.report.strip():
            earlier.append((time, Prior(visit.report, time.date(), name=visit.example.id)))
    return examples
