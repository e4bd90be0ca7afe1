"""A review in numbers, worked out once, when it is signed."""

from storage import tables
from suremed.case import Choices
from suremed.evidence.filter import apply_filter
from suremed.language.edits import relative_edit_distance
from suremed.language.labeller import label_report
from suremed.result import Result
from ui.workflow.access import Scope
from ui.workflow.editors import own_sheet
from ui.workflow.reader_study.reads import findings_in


def unaided_draft(study: tables.Study) -> tables.Draft | None:
    """The model's own draft, from before the reader overruled it.

    A redraft that a reader has steered would credit the model with the reader's findings.
    """
    same = [draft for draft in study.drafts if study.draft and draft.inputs == study.draft.inputs]
    unaided = [draft for draft in same if Choices.model_validate(draft.choices) == Choices()]
    return unaided[-1] if unaided else study.draft


def outcome_of(scope: Scope, study: tables.Study, review: tables.Review) -> tables.Outcome:
    """The distance is from the draft as the page shows it, in the reader's template and wordings."""
    draft = unaided_draft(study)
    outcome = tables.Outcome(
        study_id=study.id,
        owner=study.owner,
        reader=review.reader,
        bundle=draft.bundle if draft else None,
        signed_at=review.signed_at,
        read_first=bool(review.read_first),
        active_seconds=review.active_seconds,
        **_agreement(study.draft, Choices.model_validate(review.choices)),
    )
    if draft and draft.text:
        shown = review.opening_findings if review.baseline is draft else None
        shown = shown or own_sheet(scope, Result.model_validate(draft.result)).opening.findings
        outcome.edit_distance = min(
            relative_edit_distance(text, review.findings) for text in (shown, draft.text)
        )
        outcome.unchanged = review.findings.split() in (shown.split(), draft.text.split())
        drafted = label_report(draft.text).present
        signed = findings_in(review.findings, review.impression)
        outcome.findings = [
            tables.FindingOutcome(finding=finding, drafted=finding in drafted, signed=finding in signed)
            for finding in sorted(drafted | signed)
        ]
    return outcome


def _agreement(draft: tables.Draft | None, choices: Choices) -> dict[str, int]:
    """How many views and candidate sentences the models decided, and how many the reader reversed."""
    views: list[bool] = []
    reversals: dict[bool, list[bool]] = {True: [], False: []}
    if draft:
        result = Result.model_validate(draft.result)
        views = [
            choices.views.get(n, view.predicted) != view.predicted for n, view in enumerate(result.views)
        ]
        decided = apply_filter(result.prior_sentences, result.mode, result.tau, result.tau_high)
        for n, sentence in enumerate(decided):
            if sentence.findings and sentence.similarity is not None:
                reversals[sentence.kept].append(choices.sentences.get(n, sentence.kept) != sentence.kept)
    counts: dict[str, int] = {}
    for name, overridden in (("views", views), ("kept", reversals[True]), ("pruned", reversals[False])):
        counts |= {name: len(overridden), f"{name}_overridden": sum(overridden)}
    return counts
