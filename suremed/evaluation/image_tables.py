"""How well the image model sees: views, probabilities and heat maps."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from suremed.datasets.example import Box
from suremed.domain.vocabulary import FINDINGS, Finding, View
from suremed.evaluation.cohort import Cohort
from suremed.evaluation.records import Point, Prediction, ViewOutcome
from suremed.evaluation.tables import MODEL, RETRIEVAL, SHUFFLED, Table
from suremed.metrics import clinical
from suremed.metrics.bootstrap import Floats, Statistic, average, divide

COMMON_FINDINGS = (
    Finding.CARDIOMEGALY,
    Finding.LUNG_OPACITY,
    Finding.EDEMA,
    Finding.ATELECTASIS,
    Finding.PLEURAL_EFFUSION,
    Finding.SUPPORT_DEVICES,
)
_PREVALENCE = "Train prevalence"


def image_tables(cohort: Cohort) -> dict[str, Table]:
    systems = _probabilities(cohort)
    return {
        "views": _views(cohort),
        "auc": _auc(cohort, systems),
        "other_auc": _other_auc(cohort),
        "ratio": _ratio(cohort),
        "calibration": _calibration(cohort, systems),
        "heat_maps": _heat_maps(cohort),
    }


def _probabilities(cohort: Cohort) -> dict[str, Floats]:
    """(studies, 13) for each system; NaN where it gives none."""
    model = clinical.label_matrix({f: e.probability for f, e in s.estimates.items()} for s in cohort.studies)
    systems = {MODEL: model, _PREVALENCE: clinical.label_matrix([cohort.facts.train_prevalence] * len(model))}
    if cohort.neighbours:
        votes = [clinical.label_matrix(study.labels for study in each) for each in cohort.neighbours]
        systems[RETRIEVAL] = np.array([divide(np.nansum(v, 0), (~np.isnan(v)).sum(0)) for v in votes])
    return systems | {SHUFFLED: model[cohort.donors]}


def _auc(cohort: Cohort, systems: Mapping[str, Floats]) -> Table:
    columns = {}
    for name, scores in systems.items():
        aucs = (clinical.auc(*pair, cohort.bootstrap) for pair in zip(cohort.truth.T, scores.T, strict=True))
        each = dict(zip(FINDINGS, aucs, strict=True))
        means = {"Mean of all": average(list(each.values()))}
        if not any(np.isnan(each[finding].value) for finding in COMMON_FINDINGS):
            means["Mean of the six common findings"] = average([each[finding] for finding in COMMON_FINDINGS])
        columns[name] = means | {str(finding): score for finding, score in each.items()}
    unassessed = ", ".join(finding for finding in FINDINGS if finding not in cohort.assessed) or "none"
    note = (
        f"n is positives. The common findings are {', '.join(COMMON_FINDINGS)}. "
        f"Nearest neighbour is a vote of the 20 nearest. The bundle does not assess: {unassessed}."
    )
    return Table.by_column("AUC", columns, note)


def _other_auc(cohort: Cohort) -> Table:
    rows = {}
    for concept in dict.fromkeys(concept for study in cohort.studies for concept in study.other_estimates):
        truth = np.array([study.other_labels.get(concept, np.nan) for study in cohort.studies], dtype=float)
        estimates = (study.other_estimates.get(concept) for study in cohort.studies)
        scores = np.array([estimate.probability if estimate else np.nan for estimate in estimates])
        systems = {MODEL: scores, SHUFFLED: scores[cohort.donors]}
        rows[str(concept)] = {name: clinical.auc(truth, p, cohort.bootstrap) for name, p in systems.items()}
    return Table.of("AUC of the other assessed concepts", rows, "n is positives.")


def _ratio(cohort: Cohort) -> Table:
    def error(guesses: Sequence[float | None]) -> Statistic:
        pairs = zip(cohort.studies, guesses, strict=True)
        gaps = [[abs(guess - s.ratio)] if guess and s.ratio and s.drafted_ratio else [] for s, guess in pairs]
        return cohort.bootstrap.share(gaps)

    rows = {
        "Mean error": {
            MODEL: error([study.drafted_ratio for study in cohort.studies]),
            "Always the mean of train": error([cohort.facts.mean_ratio] * len(cohort.studies)),
        },
        "Films that get one": {MODEL: cohort.share(lambda s: s.drafted_ratio is not None, lambda s: s.ratio)},
    }
    note = "Only a film that is taken for PA, with sound outlines, gets one."
    return Table.of("Cardiothoracic ratio", rows, note)


def _calibration(cohort: Cohort, systems: Mapping[str, Floats]) -> Table:
    row = {name: clinical.calibration_error(cohort.truth, p, cohort.bootstrap) for name, p in systems.items()}
    return Table.of("Calibration", {"Expected calibration error": row}, "Lower is better.")


def _views(cohort: Cohort) -> Table:
    def accuracy(right: Callable[[ViewOutcome], bool], judged: Callable[[ViewOutcome], bool]) -> Statistic:
        return cohort.bootstrap.share([[right(v) for v in s.views if judged(v)] for s in cohort.studies])

    def plane(answer: Callable[[ViewOutcome], View | None]) -> Statistic:
        return accuracy(lambda v: _plane(answer(v)) == _plane(v.truth[0]), lambda v: bool(v.truth))

    def direction(answer: Callable[[ViewOutcome], View]) -> Statistic:
        return accuracy(lambda v: [answer(v)] == v.truth, lambda v: v.truth in ([View.PA], [View.AP]))

    rows = {
        "Frontal or lateral": {
            MODEL: plane(lambda v: v.repaired),
            "Tag withheld": plane(lambda v: v.from_pixels),
            "As tagged": plane(lambda v: v.tagged),
            "Always PA": plane(lambda _: View.PA),
        }
    }
    if any(view.truth == [View.AP] for study in cohort.studies for view in study.views):
        rows["PA or AP"] = {
            "Tag withheld": direction(lambda v: v.from_pixels),
            "Always PA": direction(lambda _: View.PA),
        }
    else:
        called_ap = accuracy(
            lambda v: v.from_pixels is View.AP, lambda v: v.tagged is View.AP and View.AP in v.truth
        )
        rows["Frontals tagged AP that are called AP"] = {"Tag withheld": called_ap}
        rows["Frontals tagged PA that are called PA"] = {"Tag withheld": direction(lambda v: v.from_pixels)}
    note = (
        "Shares of images. A blank tag counts as wrong. The truth of PA or AP is the tag, so it is withheld."
    )
    return Table.of("View repair", rows, note)


def _plane(view: View | None) -> View | None:
    return View.PA if view is View.AP else view


def _heat_maps(cohort: Cohort) -> Table:
    def inside(
        findings: Sequence[Finding], points: Callable[[Prediction], dict[Finding, Point]]
    ) -> Statistic:
        return cohort.bootstrap.share(
            [
                [f in points(s) and _inside(points(s)[f], s.boxes[f]) for f in findings if f in s.boxes]
                for s in cohort.studies
            ]
        )

    groups = {"All findings": FINDINGS} | {str(finding): (finding,) for finding in FINDINGS}
    rows = {
        group: {
            MODEL: inside(findings, lambda study: study.peaks),
            "Mean train box centre": inside(findings, lambda _: cohort.facts.box_centres),
        }
        for group, findings in groups.items()
    }
    return Table.of("Heat map's peak inside the radiologist's box", rows)


def _inside(point: Point, boxes: Sequence[Box]) -> bool:
    x, y = point
    return any(left <= x <= right and top <= y <= bottom for left, top, right, bottom in boxes)
