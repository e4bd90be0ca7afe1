"""A reader study's results, from its signed reads."""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from suremed.datasets.grouping import grouped
from suremed.domain.vocabulary import FINDINGS, Finding
from suremed.metrics import crossed
from suremed.metrics.arms import Arm
from suremed.metrics.crossed import Figure, Value

Truth = Mapping[int, Mapping[Finding, bool]]
"""By case. A finding that is left out is not known."""


@dataclass(frozen=True)
class Read:
    reader: str
    case: int
    arm: Arm
    seconds: float
    actions: int
    edits: int
    significant: int
    """The edits that the reader marked as clinically significant."""
    signed: frozenset[Finding]


class Choice(NamedTuple):
    """One read of a preference study."""

    reader: str
    case: int
    preferred: str
    """An arm, or empty if the two reports were equal."""


class Preference(NamedTuple):
    answers: dict[Arm, Figure]
    """The share of reads that preferred each arm, and under an empty name that found them equal."""
    first: Figure
    """The preference for the first arm, with an equal answer counted as half."""


class Measure(NamedTuple):
    name: str
    is_share: bool
    by_arm: dict[Arm, Figure]
    differences: dict[tuple[Arm, Arm], Figure]
    """For each pair of arms, the first's less the second's."""


@dataclass(frozen=True)
class Results:
    effort: list[Measure]
    accuracy: list[Measure]
    bias: list[Measure]
    by_finding: dict[Finding, list[Measure]]
    agreement: dict[Finding, Figure]
    """Over the cases that every reader has signed."""


def majority(reads: Sequence[Read]) -> Truth:
    """For cases with at least three reads. A tie leaves a finding unknown."""
    reports = grouped((read.case, read.signed) for read in reads)
    return {
        case: {f: votes > 0 for f in FINDINGS if (votes := sum(1 if f in each else -1 for each in signed))}
        for case, signed in reports.items()
        if len(signed) >= crossed.LEAST_READERS
    }


def preference(choices: Sequence[Choice], arms: Sequence[Arm]) -> Preference:
    def share(worth: Mapping[str, float]) -> Figure:
        return crossed.share([Value(c.reader, c.case, worth.get(c.preferred, 0)) for c in choices])

    answers = {answer: share({answer: 1}) for answer in (arms[0], Arm(""), arms[1])}
    return Preference(answers, share({arms[0]: 1, "": 0.5}))


def analyse(
    reads: Sequence[Read],
    arms: Sequence[Arm],
    truth: Truth,
    drafted: Mapping[tuple[int, Arm], frozenset[Finding]],
) -> Results:
    """`drafted` holds what each case's draft states or hedges in each arm, whether or not it was shown."""
    pairs = list(itertools.combinations(sorted(arms, key=lambda arm: arm == Arm.NO_DRAFT), 2))

    def measure(name: str, is_share: bool, outcomes: Callable[[Read, Arm], Iterable[float]]) -> Measure:
        """`outcomes` also gets the arm whose draft the read is judged by."""

        def values(arm: Arm, beside: Arm) -> list[Value]:
            own, judge = (r for r in reads if r.arm == arm), beside if arm == Arm.NO_DRAFT else arm
            return [Value(r.reader, r.case, outcome) for r in own for outcome in outcomes(r, judge)]

        limit = 1 if is_share else math.inf
        return Measure(
            name,
            is_share,
            {a: crossed.share(values(a, a)) if is_share else crossed.mean(values(a, a), 0) for a in arms},
            {(a, b): crossed.difference(values(a, b), values(b, a), limit) for a, b in pairs},
        )

    def known(read: Read, among: Iterable[Finding], present: bool | None = None) -> list[Finding]:
        labels = truth.get(read.case, {})
        return [f for f in among if f in labels and present in (None, labels[f])]

    def accuracy(findings: Sequence[Finding]) -> list[Measure]:
        return [
            measure("Sensitivity", True, lambda r, _: (f in r.signed for f in known(r, findings, True))),
            measure(
                "Precision",
                True,
                lambda r, _: (truth[r.case][f] for f in known(r, findings) if f in r.signed),
            ),
        ]

    def repeated(read: Read, arm: Arm) -> list[bool]:
        return [f in read.signed for f in known(read, drafted.get((read.case, arm), ()), False)]

    def also_omitted(read: Read, arm: Arm) -> list[bool]:
        stated = drafted.get((read.case, arm), FINDINGS)
        return [f not in read.signed for f in known(read, FINDINGS, True) if f not in stated]

    seen = [f for f in FINDINGS if any(f in r.signed or known(r, [f], True) for r in reads)]
    return Results(
        effort=[
            measure("Seconds", False, lambda r, _: [r.seconds]),
            measure("Keys and clicks", False, lambda r, _: [r.actions]),
            measure("Edits", False, lambda r, _: [r.edits]),
            measure("Significant corrections", False, lambda r, _: [r.significant] if r.arm.drafter else []),
        ],
        accuracy=accuracy(FINDINGS),
        bias=[
            measure("Wrong statements signed", True, repeated),
            measure("Omissions signed", True, also_omitted),
        ],
        by_finding={finding: accuracy([finding]) for finding in seen},
        agreement={finding: _agreement(reads, finding) for finding in seen},
    )


def _agreement(reads: Sequence[Read], finding: Finding) -> Figure:
    readers = sorted({read.reader for read in reads})
    ratings: dict[int, dict[str, bool]] = defaultdict(dict)
    for read in reads:
        ratings[read.case][read.reader] = finding in read.signed
    rows = [[each[reader] for reader in readers] for each in ratings.values() if len(each) == len(readers)]
    return crossed.kappa(np.array(rows, bool).reshape(-1, len(readers)))
