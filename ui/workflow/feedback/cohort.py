"""The filter over many signed studies, judged by what their reports went on to say."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from storage import cohort
from storage.tables import Adoption
from suremed.domain.case import Choices
from suremed.domain.errors import InputError
from suremed.domain.observation import Concept
from suremed.domain.result import Reason
from suremed.domain.vocabulary import FINDINGS, FilterMode, Finding
from ui.workflow.access import Access, Reader
from ui.workflow.feedback.service import conditions_of, measure_again
from ui.workflow.reading import filter_choices
from ui.workflow.shared_pipeline import SharedPipeline
from ui.workflow.values import FeedbackFilter
from ui.workflow.worklist import found_by


class Point(NamedTuple):
    """One finding of one prior sentence."""

    score: float
    study: int
    vanished: bool
    signed: bool
    """The study's signed report still has the finding."""

    def kept(self, tau: float, tau_high: float) -> bool:
        return self.score >= (max(tau, tau_high) if self.vanished else tau)


class Tally(NamedTuple):
    signed: int
    pruned_wrongly: int
    gone: int
    kept_wrongly: int

    @classmethod
    def of(cls, points: Iterable[Point], tau: float, tau_high: float) -> "Tally":
        counts = Counter((point.signed, point.kept(tau, tau_high)) for point in points)
        signed, gone = (counts[side, True] + counts[side, False] for side in (True, False))
        return cls(signed, counts[True, False], gone, counts[False, True])


@dataclass(frozen=True)
class Scores:
    studies: int
    points: dict[Finding, list[Point]]
    unverifiable: dict[Finding, int]
    """How many sentences the filter could not judge, whatever the thresholds."""


class Thresholds(NamedTuple):
    bundle: str
    tau: float
    tau_high: float
    adopted_by: str
    """Empty for the bundle's own."""
    adopted_at: str = ""
    """Tells one adoption from the next."""


class Cohort:
    """Scores mean the same only within a bundle, so all of this is about the one in use."""

    def __init__(self, access: Access, model: SharedPipeline) -> None:
        self._access = access
        self._model = model

    def scores(self, reader: Reader, where: FeedbackFilter, search: str = "") -> Scores:
        bundle = self._model.get().bundle_hash
        chosen = [*conditions_of(reader, where), *found_by(reader, search)]
        measure_again(self._access, reader)
        with self._access.read(reader) as scope:
            rows = cohort.scored_sentences(scope.session, chosen, bundle)
            stated = cohort.signed_findings(scope.session, chosen)
        signed = {(study, Concept(concept).finding) for study, concept in stated}
        points: dict[str, list[Point]] = defaultdict(list)
        unverifiable: Counter[str] = Counter()
        for study, lowest, reason, findings, vanished, scores in rows:
            own = (scores and json.loads(scores)) or {}  # Earlier releases scored only whole sentences.
            for finding in _listed(findings):
                score = own.get(finding, None if reason == Reason.CANNOT_VERIFY else lowest)
                if score is None:
                    unverifiable[finding] += 1
                else:
                    points[finding].append(
                        Point(score, study, bool(_listed(vanished)), (study, finding) in signed)
                    )
        return Scores(
            studies=len({row[0] for row in rows}),
            points={f: sorted(points[f]) for f in FINDINGS if f in points},
            unverifiable={f: unverifiable[f] for f in FINDINGS if f in unverifiable},
        )

    def thresholds(self, reader: Reader) -> Thresholds:
        """Those in force."""
        pipeline = self._model.get()
        own = Thresholds(pipeline.bundle_hash, *pipeline.thresholds, "")
        return self.adopted(reader, own.bundle) or own

    def adopted(self, reader: Reader, bundle: str) -> Thresholds | None:
        with self._access.read(reader) as scope:
            rows = cohort.adoptions(scope.session, reader.owner, bundle)
            if not rows:
                return None
            return Thresholds(bundle, rows[-1].tau, rows[-1].tau_high, rows[-1].reader, str(rows[-1].at))

    def adopt(self, reader: Reader, tau: float, tau_high: float) -> None:
        """For every unsigned study whose reader has not chosen thresholds of its own."""
        filter_choices(Choices(), FilterMode.DYNAMIC, tau, tau_high)
        current = self.thresholds(reader)
        if (tau, tau_high) == (current.tau, current.tau_high):
            return
        with self._access.write(reader) as scope:
            row = Adoption(
                owner=reader.owner, bundle=current.bundle, tau=tau, tau_high=tau_high, reader=reader.name
            )
            scope.session.add(row)
            cohort.redraft_all(scope.session, reader.owner)
            scope.audit("adopt thresholds", detail=f"{tau:g} and {tau_high:g}")

    def go_back(self, reader: Reader, adopted_at: str | None = None) -> None:
        """Undo the latest adoption. Given the one that was on screen, a second click undoes nothing."""
        bundle = self._model.get().bundle_hash
        with self._access.write(reader) as scope:
            adoptions = cohort.adoptions(scope.session, reader.owner, bundle)
            if adopted_at and adopted_at not in [str(each.at) for each in adoptions[-1:]]:
                return
            if not adoptions:
                raise InputError("thresholds", "they are the model's own, so there is nothing to go back to")
            scope.session.delete(adoptions[-1])
            cohort.redraft_all(scope.session, reader.owner)
            scope.audit("withdraw thresholds")


@lru_cache(maxsize=1024)
def _listed(findings: str) -> tuple[str, ...]:
    return tuple(json.loads(findings))
