"""A reader study's results, from its signed reads."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from suremed.metrics import crossed
from suremed.metrics.arms import Arm
from suremed.metrics.crossed import Figure, Value
from suremed.vocabulary import FINDINGS, Finding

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
    signed: frozenset[Finding]
    drafted: frozenset[Finding] | None
    """What the draft states or hedges, shown or not. None where there was none."""


class Measure(NamedTuple):
    name: str
    is_share: bool
    by_arm: dict[Arm, Figure]
    against_control: dict[Arm, Figure]
    """Each other arm's, less the control's."""


@dataclass(frozen=True)
class Results:
    control: Arm
    effort: list[Measure]
    accuracy: list[Measure]
    bias: list[Measure]
    by_finding: dict[Finding, list[Measure]]
    agreement: dict[Finding, Figure]
    """Over the cases that every reader has signed."""


def majority(reads: Sequence[Read]) -> Truth:
    """For cases with at least three reads. A tie leaves a finding unknown."""
    reports = defaultdict(list)
    for read in reads:
        reports[read.case].append(read.signed)
    return {
        case: {f: lead > 0 for f in FINDINGS if (lead := sum(1 if f in each else -1 for each in signed))}
        for case, signed in reports.items()
        if len(signed) >= crossed.LEAST_READERS
    }


def analyse(reads: Sequence[Read], arms: Sequence[Arm], truth: Truth) -> Results:
    control = Arm.NO_DRAFT if Arm.NO_DRAFT in arms else arms[0]

    def measure(name: str, is_share: bool, outcomes: Callable[[Read], Iterable[float]]) -> Measure:
        values = {
            arm: [Value(r.reader, r.case, outcome) for r in reads if r.arm is arm for outcome in outcomes(r)]
            for arm in arms
        }
        return Measure(
            name,
            is_share,
            {arm: (crossed.share if is_share else crossed.mean)(values[arm]) for arm in arms},
            {arm: crossed.difference(values[arm], values[control]) for arm in arms if arm is not control},
        )

    def known(read: Read, among: Iterable[Finding], present: bool | None = None) -> list[Finding]:
        labels = truth.get(read.case, {})
        return [f for f in among if f in labels and present in (None, labels[f])]

    def accuracy(findings: Sequence[Finding]) -> list[Measure]:
        return [
            measure("Sensitivity", True, lambda r: (f in r.signed for f in known(r, findings, True))),
            measure(
                "Precision", True, lambda r: (truth[r.case][f] for f in known(r, findings) if f in r.signed)
            ),
        ]

    def omitted(read: Read) -> list[Finding]:
        return (
            [] if read.drafted is None else [f for f in known(read, FINDINGS, True) if f not in read.drafted]
        )

    seen = [f for f in FINDINGS if any(f in r.signed or known(r, [f], True) for r in reads)]
    return Results(
        control,
        effort=[
            measure("Seconds", False, lambda r: [r.seconds]),
            measure("Keys and clicks", False, lambda r: [r.actions]),
            measure("Edits", False, lambda r: [r.edits]),
        ],
        accuracy=accuracy(FINDINGS),
        bias=[
            measure(
                "Wrong statements signed",
                True,
                lambda r: (f in r.signed for f in known(r, r.drafted or (), False)),
            ),
            measure("Omissions signed", True, lambda r: (f not in r.signed for f in omitted(r))),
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
