"""The one definition of each measure of a signed report. Pages, commands, exports and SQL read the result."""

from collections.abc import Sequence

from storage import tables
from suremed.composing.rows import Report, State
from suremed.domain.case import Choices
from suremed.domain.observation import Observation
from suremed.domain.result import PriorSentence, Reason, Result, Verdict
from suremed.evidence.filter import apply_filter
from suremed.reports.edits import relative_edit_distance
from suremed.reports.labeller import report_observations
from ui.workflow.access import Scope
from ui.workflow.editors import own_composer

DEFINITION = 1
"""Raise it when a measure changes, and stored outcomes are worked out again."""


def unaided_draft(study: tables.Study) -> tables.Draft | None:
    """The drafter's own draft, from before the reader overruled it.

    A redraft that a reader has steered would credit the model with the reader's findings.
    """
    current = study.draft
    same = [d for d in study.drafts if current and (d.inputs, d.drafter) == (current.inputs, current.drafter)]
    unaided = [d for d in same if Choices.model_validate(d.choices | {"drafter": None}) == Choices()]
    return unaided[-1] if unaided else current


def outcome_of(scope: Scope, study: tables.Study, review: tables.Review) -> tables.Outcome:
    """The distance is from the draft as the page shows it, in the reader's template."""
    draft = unaided_draft(study)
    observed = report_observations(f"FINDINGS: {review.findings}\n\nIMPRESSION: {review.impression}")
    outcome = tables.Outcome(
        study_id=study.id,
        owner=study.owner,
        reader=review.reader,
        bundle=draft.bundle if draft else None,
        drafter=draft.drafter if draft and draft.text else "",
        definition=DEFINITION,
        signed_at=review.signed_at,
        read_first=bool(review.read_first),
        active_seconds=review.active_seconds,
        **_agreement(scope, study.draft, review, observed),
    )
    if draft and draft.text:
        result = Result.model_validate(draft.result)
        shown = review.opening_findings if review.baseline is draft else None
        shown = shown or own_composer(scope, result).opening.findings
        outcome.edit_distance = min(
            relative_edit_distance(text, review.findings) for text in (shown, draft.text)
        )
        outcome.unchanged = review.findings.split() in (shown.split(), draft.text.split())
        outcome.findings = _findings(result, observed)
    return outcome


def _findings(result: Result, observed: Sequence[Observation]) -> list[tables.FindingOutcome]:
    """A row for each concept that the draft or the signed report states or hedges."""
    drafted = {each.concept for each in report_observations(result.draft or "") if each.seen}
    signed = {each.concept for each in observed if each.seen}
    claims = [claim for sentence in result.sentences or () for claim in sentence.claims]
    worst_last = sorted(claims, key=lambda claim: list(Verdict).index(claim.verdict))
    verdicts = {c.observation.concept: c.verdict for c in worst_last if c.observation and c.observation.seen}
    return [
        tables.FindingOutcome(
            finding=concept,
            drafted=concept in drafted,
            signed=concept in signed,
            verdict=verdicts.get(concept) if concept in drafted else None,
        )
        for concept in sorted(drafted | signed)
    ]


def _agreement(
    scope: Scope, draft: tables.Draft | None, review: tables.Review, observed: Sequence[Observation]
) -> dict[str, int]:
    """How many views and answered prior sentences the models decided, and how many the reader reversed."""
    reversed_: dict[str, list[bool]] = {"views": [], "kept": [], "pruned": []}
    if draft:
        result, choices = Result.model_validate(draft.result), Choices.model_validate(review.choices)
        rows = own_composer(scope, result).rows(Report(review.findings, frozenset(review.marks or ())))
        dismissed = [row.prior.sentence for row in rows if row.prior and row.state is State.DROPPED]
        for n, view in enumerate(result.views):
            reversed_["views"].append(choices.views.get(n, view.predicted) != view.predicted)
        decided = apply_filter(result.prior_sentences, result.mode, result.tau, result.tau_high)
        for n, sentence in enumerate(decided if result.estimates else ()):
            answer = choices.sentences.get(n, _still_there(sentence, observed))
            answer = False if answer is None and result.prior_sentences[n] in dismissed else answer
            if sentence.reason in (Reason.SUPPORTED, Reason.BELOW_THRESHOLD) and answer is not None:
                reversed_["kept" if sentence.kept else "pruned"].append(answer != sentence.kept)
    counts = {name: len(each) for name, each in reversed_.items()}
    return counts | {f"{name}_overridden": sum(each) for name, each in reversed_.items()}


def _still_there(sentence: PriorSentence, observed: Sequence[Observation]) -> bool | None:
    """The signed report's answer to the findings that the filter judged. None if it is silent on one."""
    judged = [f for f in sentence.findings if sentence.verdicts.get(f) is not Reason.CANNOT_VERIFY]
    said = [[each.seen for each in observed if each.concept.finding is finding] for finding in judged]
    if any(seen and not any(seen) for seen in said):
        return False
    return all(said) or None
