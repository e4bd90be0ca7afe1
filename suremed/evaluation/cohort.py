"""One collection's predictions, lined up with its truth and with the baselines."""

from collections.abc import Callable, Sequence
from functools import cache, cached_property, partial

import numpy as np
from numpy.typing import NDArray

from suremed.domain.errors import InputError
from suremed.domain.vocabulary import Finding
from suremed.evaluation.records import Collection, Prediction, RunFolder, StudyRecord
from suremed.metrics.bootstrap import Bootstrap, Floats, Statistic
from suremed.metrics.clinical import label_matrix, stated_matrix
from suremed.reports.labeller import Labeller, RuleLabeller, label_report

_NEIGHBOURS = 20


class Cohort:
    def __init__(
        self,
        studies: Sequence[Prediction],
        gallery: Sequence[StudyRecord],
        facts: Collection,
        labeller: Labeller,
    ) -> None:
        self.studies = studies
        self.facts = facts
        self.bootstrap = Bootstrap([study.patient for study in studies])
        self.has_reports = any(study.findings for study in studies)
        self.assessed = {f for study in studies for f, each in study.estimates.items() if each.assessed}
        self.drafts = [study.draft for study in studies]
        self.truth = label_matrix(study.labels for study in studies)
        self.draft_truth = label_matrix(study.labels if study.findings else {} for study in studies)
        """Unknown for a study with no report, since none is drafted for it."""
        self.gallery = [study for study in gallery if study.embedding]
        self.label = cache(partial(label_report, labeller=labeller))

    def share(
        self, outcome: Callable[[Prediction], bool], among: Callable[[Prediction], object]
    ) -> Statistic:
        """Of the studies for which `among` holds, the share with the outcome."""
        return self.bootstrap.share([[outcome(study)] if among(study) else [] for study in self.studies])

    def states(self, text: str) -> set[Finding]:
        """The findings that a text states. Uncertain counts as present."""
        return self.label(text).present

    def stated(self, texts: Sequence[str]) -> Floats:
        return stated_matrix(map(self.states, texts))

    @cached_property
    def donors(self) -> NDArray[np.intp]:
        """For each study, the index of another whose images it is given as the shuffled baseline.

        With no prior and no indication the images are the whole input, so the donor's saved answer
        is what the model would say. Studies with a report swap only among themselves.
        """
        donors = np.arange(len(self.studies))
        reported = np.array([bool(study.findings) for study in self.studies])
        for group in (reported, ~reported):
            ring = np.random.default_rng(0).permutation(np.flatnonzero(group))
            donors[ring] = np.roll(ring, 1)
        return donors

    @cached_property
    def neighbours(self) -> list[list[StudyRecord]]:
        """For each study, the nearest `train` studies by cosine, nearest first; empty with no gallery."""
        if not self.gallery:
            return []
        gallery = np.array([_unit(study) for study in self.gallery])
        return [
            [self.gallery[i] for i in np.argsort(-gallery @ _unit(study))[:_NEIGHBOURS]]
            if study.embedding
            else []
            for study in self.studies
        ]


def _unit(study: StudyRecord) -> Floats:
    vector = np.frombuffer(study.embedding, "<f2").astype(float)
    return vector / (np.linalg.norm(vector) or 1)


def read_cohorts(saved: RunFolder, labeller: Labeller | None) -> dict[str, Cohort]:
    """By collection. The rules label the drafts unless another labeller is given."""
    plan, predictions, gallery = saved.run().plan, saved.read(Prediction), saved.read(StudyRecord)
    if not predictions:
        raise InputError(saved.path, "holds no predictions: no study could be read")
    return {
        source: Cohort(studies, [s for s in gallery if s.source == source], facts, labeller or RuleLabeller())
        for source, facts in plan.collections.items()
        if (studies := [study for study in predictions if study.source == source])
    }
