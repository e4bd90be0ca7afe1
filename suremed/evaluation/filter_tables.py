"""How well the evidence filter tells supported prior sentences from stale ones, and what that does."""

from collections.abc import Container

import numpy as np

from suremed.datasets.grouping import grouped
from suremed.domain.vocabulary import FINDINGS, FilterMode, Finding
from suremed.evaluation.cohort import Cohort
from suremed.evaluation.draft_tables import draft_scores
from suremed.evaluation.records import PriorKind
from suremed.evaluation.tables import MODEL, NO_PRIORS, SHUFFLED, Table
from suremed.evidence.filter import apply_filter
from suremed.metrics import clinical
from suremed.metrics.bootstrap import Statistic, average
from suremed.metrics.text import TextScorer

PRIOR_KINDS: dict[PriorKind, str] = {
    "real": "real priors",
    "simulated": "simulated priors",
    "follow-up": "real follow-up pairs, simulated wording",
}
SWEEP_STEPS = 11


def filter_auc(cohort: Cohort, probes: dict[str, Finding]) -> Table:
    """Each sentence is ranked against itself, over studies with its finding and studies without."""
    similarities = np.array([study.probes for study in cohort.studies], dtype=float)
    columns = {}
    for name, scores in {MODEL: similarities, SHUFFLED: similarities[cohort.donors]}.items():
        sentences = grouped(
            (finding, clinical.auc(cohort.truth[:, FINDINGS.index(finding)], column, cohort.bootstrap))
            for finding, column in zip(probes.values(), scores.T, strict=True)
        )
        each = {f: Statistic(average(aucs).samples, max(a.n for a in aucs)) for f, aucs in sentences.items()}
        columns[name] = {
            "All findings": average(list(each.values()), weighted=True),
            "Assessed findings": average([each[f] for f in each if f in cohort.assessed], weighted=True),
        } | {str(finding): score for finding, score in each.items()}
    note = (
        f"{len(probes)} sentences from train reports, each scored against studies with its finding "
        "and without. The means weigh a finding by its positives, which n counts."
    )
    return Table.by_column("Filter AUC", columns, note)


def side_table(cohort: Cohort) -> Table:
    wins = [study.true_side_wins for study in cohort.studies]
    chance = [[0.5] * len(each) for each in wins]
    row = {MODEL: cohort.bootstrap.share(wins), "Chance": cohort.bootstrap.share(chance)}
    note = "Sentences from train reports beside their mirror images, where the finding has one side."
    return Table.of("The filter and sides", {"The true side scores above the other": row}, note)


def kept_table(cohort: Cohort) -> Table:
    tau, tau_high = _shipped(cohort)
    rows = {
        f"{mode}, {scope} findings": _kept(cohort, mode, tau, tau_high, findings)
        for scope, findings in (("all", set(FINDINGS)), ("assessed", cohort.assessed))
        for mode in FilterMode
    }
    note = (
        f"At the bundle's τ = {tau:.3f} and τ_high = {tau_high:.3f}. A sentence is supported if the study "
        "has every finding that it states, and stale otherwise."
    )
    return Table.of(titled("Prior sentences kept", cohort), rows, note)


def sweep_tables(cohort: Cohort) -> dict[str, Table]:
    """The filter's decisions at other thresholds. The saved similarities are enough for this."""
    scores = [s.similarity for p in cohort.studies for s in p.prior_sentences if s.similarity is not None]
    if not scores:
        return {}
    tau, tau_high = _shipped(cohort)
    taus = np.linspace(min(scores), max(scores), SWEEP_STEPS)
    highs = np.linspace(tau, max(tau_high, *scores), SWEEP_STEPS)
    fixed = {f"{t:.3f}": _kept(cohort, FilterMode.FIXED, t, t) for t in taus}
    dynamic = {f"{t:.3f}": _kept(cohort, FilterMode.DYNAMIC, tau, t) for t in highs}
    note = f"Mode `dynamic`, τ = {tau:.3f}."
    return {
        "sweep_tau": Table.of(titled("Sweep of τ", cohort), fixed, "Mode `fixed`."),
        "sweep_tau_high": Table.of(titled("Sweep of τ_high", cohort), dynamic, note),
    }


def drafts_by_mode(cohort: Cohort) -> dict[str, list[str]]:
    by_mode = {str(mode): [study.drafts.get(mode, "") for study in cohort.studies] for mode in FilterMode}
    return {NO_PRIORS: cohort.drafts} | by_mode


def mode_table(cohort: Cohort, scorer: TextScorer) -> Table:
    rows = {name: draft_scores(cohort, drafts, scorer) for name, drafts in drafts_by_mode(cohort).items()}
    note = "Precision, recall and F1 are micro-13."
    if cohort.facts.prior_kind == "simulated":
        note += " Simulated priors are built from the answer, so these are no measure of accuracy in use."
    return Table.of(titled("Filter modes", cohort), rows, note)


def stale_table(cohort: Cohort) -> Table:
    rows = {}
    for name, drafts in drafts_by_mode(cohort).items():
        held, added = [], []
        for study, draft in zip(cohort.studies, drafts, strict=True):
            stale = {f for s in study.prior_sentences for f in s.findings if study.labels.get(f) is False}
            drafted = stale & cohort.states(draft)
            held.append([bool(drafted)] if stale and study.findings else [])
            added.append([bool(drafted - cohort.states(study.draft))] if stale and study.findings else [])
        rows[name] = {
            "In the draft": cohort.bootstrap.share(held),
            "Put there by the prior": cohort.bootstrap.share(added),
        }
    note = "Of studies with a stale prior finding, the share whose draft states one."
    return Table.of(titled("False findings from stale priors", cohort), rows, note)


def _kept(
    cohort: Cohort, mode: FilterMode, tau: float, tau_high: float, findings: Container[Finding] = FINDINGS
) -> dict[str, Statistic]:
    supported, stale = [], []
    for study in cohort.studies:
        judged = [
            (all(study.labels[f] for f in sentence.findings), sentence.kept)
            for sentence in apply_filter(study.prior_sentences, mode, tau, tau_high)
            if all(f in study.labels and f in findings for f in sentence.findings)
        ]
        supported.append([kept for true, kept in judged if true])
        stale.append([kept for true, kept in judged if not true])
    return {"Supported kept": cohort.bootstrap.share(supported), "Stale kept": cohort.bootstrap.share(stale)}


def _shipped(cohort: Cohort) -> tuple[float, float]:
    return cohort.studies[0].tau, cohort.studies[0].tau_high


def titled(title: str, cohort: Cohort) -> str:
    return f"{title} ({PRIOR_KINDS[cohort.facts.prior_kind]})"
