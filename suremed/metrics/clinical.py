"""Clinical precision, recall and F1, AUC and calibration.

Labels are (studies, 13) arrays in the order of `FINDINGS`: 1 present, 0 absent, NaN unknown.
"""

from collections.abc import Container, Iterable, Mapping

import numpy as np

from suremed.domain.vocabulary import FINDINGS, Finding
from suremed.metrics.bootstrap import Bootstrap, Floats, Statistic, average, divide

CALIBRATION_BINS = 10


def label_matrix(studies: Iterable[Mapping[Finding, float]]) -> Floats:
    rows = [[labels.get(finding, np.nan) for finding in FINDINGS] for labels in studies]
    return np.array(rows, dtype=float).reshape(-1, len(FINDINGS))


def stated_matrix(studies: Iterable[Container[Finding]]) -> Floats:
    """Whatever a study's findings do not include is absent."""
    return label_matrix({finding: finding in stated for finding in FINDINGS} for stated in studies)


def with_no_finding(labels: Floats) -> Floats:
    """Add the 14th label: nothing is present but devices, as CheXpert defines it."""
    diseases = np.delete(labels, FINDINGS.index(Finding.SUPPORT_DEVICES), axis=1)
    none = np.where((diseases == 1).any(axis=1), 0, 1 - diseases.sum(axis=1))
    return np.column_stack([labels, none])


def micro(truth: Floats, stated: Floats, bootstrap: Bootstrap) -> dict[str, Statistic]:
    """Precision, recall and F1 over every column. Stating nothing has precision 0."""
    known = ~np.isnan(truth)
    present, claimed = truth == 1, (stated == 1) & known
    hits, positives, claims = (bootstrap.total(x.sum(axis=1)) for x in (present & claimed, present, claimed))
    scores = {
        "Precision": hits / np.maximum(claims, 1),
        "Recall": divide(hits, positives),
        "F1": divide(2 * hits, positives + claims),
    }
    return {name: Statistic(samples, int(positives[0])) for name, samples in scores.items()}


def per_finding(truth: Floats, stated: Floats, bootstrap: Bootstrap) -> dict[Finding, dict[str, Statistic]]:
    """For each finding that has a positive."""
    return {
        finding: micro(truth[:, [column]], stated[:, [column]], bootstrap)
        for column, finding in enumerate(FINDINGS)
        if (truth[:, column] == 1).any()
    }


def macro(truth: Floats, stated: Floats, bootstrap: Bootstrap) -> dict[str, Statistic]:
    """The mean over the findings that have a positive."""
    scores = per_finding(truth, stated, bootstrap).values()
    return {name: average([each[name] for each in scores]) for name in ("Precision", "Recall", "F1")}


def auc(truth: Floats, scores: Floats, bootstrap: Bootstrap) -> Statistic:
    """The chance that a positive outscores a negative, ties counting half. Both are (studies,)."""
    used = np.flatnonzero(~np.isnan(truth) & ~np.isnan(scores))
    if not used.size:
        return average([])
    used = used[np.argsort(scores[used])]
    ties = np.unique(scores[used], return_index=True)[1]
    weights = bootstrap.weights[:, used]
    positive, negative = (np.add.reduceat(weights * (truth[used] == y), ties, axis=1) for y in (1, 0))
    wins = (positive * (negative.cumsum(axis=1) - negative / 2)).sum(axis=1)
    return Statistic(divide(wins, positive.sum(axis=1) * negative.sum(axis=1)), int(positive[0].sum()))


def calibration_error(truth: Floats, probabilities: Floats, bootstrap: Bootstrap) -> Statistic:
    """Expected calibration error over equal-width bins, with every column pooled."""
    index = np.minimum(np.floor(probabilities * CALIBRATION_BINS), CALIBRATION_BINS - 1)
    bins = [(index == number) & ~np.isnan(truth) for number in range(CALIBRATION_BINS)]
    gaps = [np.abs(bootstrap.total(np.where(b, truth - probabilities, 0).sum(axis=1))) for b in bins]
    count = bootstrap.total(np.sum(bins, axis=(0, 2)))
    return Statistic(divide(np.sum(gaps, axis=0), count), int(count[0]))
