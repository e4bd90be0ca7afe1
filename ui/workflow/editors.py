"""What a reader's editor holds: their saved text, or else the draft in their own template."""

from collections.abc import Sequence
from typing import NamedTuple, Self

from sqlalchemy import select

from storage import tables
from suremed.composing.sheet import Page, Sheet
from suremed.errors import InputError
from suremed.evidence.candidates import split_priors
from suremed.language.rules import RuleLabeller
from suremed.result import PriorSentence, Result
from ui.workflow.access import Scope
from ui.workflow.inputs import Inputs, digest_of
from ui.workflow.macros import template_of
from ui.workflow.values import Editor
from ui.workflow.wordings import wordings_of


class Token(NamedTuple):
    """What a page was showing: which study, which saved version and which draft (0 for none)."""

    study: str
    version: int
    draft_id: int

    def __str__(self) -> str:
        return ".".join(map(str, self))

    @classmethod
    def issue(cls, study: tables.Study, version: int, draft_id: int) -> Self:
        # Not the id alone: after a restore, another patient's study could have it.
        return cls(digest_of(study.id, study.uid, study.patient.identity)[:16], version, draft_id)

    @classmethod
    def parse(cls, text: str, study: tables.Study) -> Self:
        name, *numbers = str(text).split(".")
        well_formed = len(numbers) == 2 and all(n.isdecimal() and len(n) < 10 for n in numbers)
        if not well_formed or name != cls.issue(study, 0, 0).study:
            raise InputError(
                "report", "this text was written for another study. Copy it, then open its study"
            )
        return cls(name, *map(int, numbers))


def sitting_of(scope: Scope, study: tables.Study) -> tables.Sitting | None:
    return next((sitting for sitting in study.sittings if sitting.reader == scope.reader.name), None)


def own_text(scope: Scope, study: tables.Study) -> tables.Revision | None:
    """The last text that this reader sent."""
    query = select(tables.Revision).filter_by(study_id=study.id, reader=scope.reader.name)
    return scope.session.scalar(query.order_by(tables.Revision.at.desc(), tables.Revision.id.desc()).limit(1))


def sheet_of(scope: Scope, study: tables.Study, inputs: Inputs, result: Result | None) -> Sheet:
    if result and not scope.blinded(study):
        return own_sheet(scope, result)
    return own_sheet(scope, None, split_priors(inputs.priors, RuleLabeller()))


def own_sheet(scope: Scope, result: Result | None, priors: Sequence[PriorSentence] = ()) -> Sheet:
    """In the reader's template and wordings."""
    return Sheet(template_of(scope), result, priors, wordings_of(scope))


def current_sheet(scope: Scope, study: tables.Study) -> Sheet:
    inputs = Inputs.of(study)
    return sheet_of(scope, study, inputs, inputs.result_in(study.draft))


def opening_of(review: tables.Review) -> tuple[str, str]:
    """The Findings and Impression that the saved text started from."""
    if review.opening_findings is not None:
        return review.opening_findings, review.opening_impression or ""
    draft = review.baseline
    return (draft.text or "", draft.impression or "") if draft else ("", "")


def editor_of(scope: Scope, study: tables.Study, sheet: Sheet | None = None) -> Editor:
    """The saved text if a reader has typed or signed; otherwise the current draft."""
    sheet = sheet or current_sheet(scope, study)
    if study.draft and not sheet.opening.findings and not scope.blinded(study):
        # The priors or images have changed. The last draft's text stays until the next is written.
        sheet = own_sheet(scope, Result.model_validate(study.draft.result))
    review = study.review or tables.Review(version=0, findings="", impression="", reader="")
    if review.reader not in ("", scope.reader.name) and not study.assignment and scope.blinded(study):
        # A colleague's text may hold the draft.
        own = own_text(scope, study) or tables.Revision(findings="", impression="")
        shared = {name: getattr(review, name) for name in ("version", "reader", "saved_at")}
        review = tables.Review(findings=own.findings, impression=own.impression, **shared)
    (started, concluded), drafted = opening_of(review), sheet.opening.findings
    typed = review.findings.split() != started.split()
    dropped = frozenset(review.dropped or ())
    following = (
        concluded,
        *(sheet.impression(Page(review.findings, each)) for each in {dropped, frozenset()}),
    )
    impression_typed = review.impression.split() not in [text.split() for text in following]
    settled = typed or review.signed_at is not None
    baseline = review.baseline if settled else study.draft if drafted else None
    own_impression = settled or impression_typed
    return Editor(
        findings=review.findings if settled else drafted,
        impression=review.impression if own_impression else sheet.impression(Page(drafted, dropped)),
        token=str(Token.issue(study, review.version, baseline.id if baseline else 0)),
        baseline=started if settled else drafted,
        typed=typed,
        impression_typed=impression_typed,
        draft_offered=settled
        and not review.signed_at
        and drafted not in ("", started)
        and baseline is not study.draft,
        saved_at=review.saved_at,
        saved_by=review.reader,
    )
