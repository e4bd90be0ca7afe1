"""What a reader's editor holds: their saved text, or else the draft in their own template."""

import threading
from collections.abc import Sequence
from typing import NamedTuple, Self

from cachetools import LRUCache, cached
from sqlalchemy import select

from storage import tables
from suremed.composing.composer import Composer
from suremed.composing.rows import Report
from suremed.domain.errors import InputError
from suremed.domain.result import PriorSentence, Result
from suremed.evidence.candidates import split_priors
from suremed.reports.labeller import RuleLabeller
from ui.workflow.access import Scope
from ui.workflow.inputs import Inputs, digest_of, result_of
from ui.workflow.macros import STARTERS, TEMPLATE, macros_of
from ui.workflow.values import Editor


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


def text_of(row: tables.Review | tables.Revision) -> dict[str, str]:
    return {"findings": row.findings, "impression": row.impression}


def composer_of(scope: Scope, study: tables.Study, inputs: Inputs, result: Result | None) -> Composer:
    if not (result and study.draft) or scope.blinded(study):
        return own_composer(scope, None, split_priors(inputs.priors, RuleLabeller()))
    composer = own_composer(scope, result)
    # Keep and Prune change the rows now, and the text with the redraft.
    if result is not result_of(study.draft):
        composer.opening = own_composer(scope, result_of(study.draft)).opening
    return composer


def own_composer(scope: Scope, result: Result | None, priors: Sequence[PriorSentence] = ()) -> Composer:
    """With the reader's template and macros."""
    macros = STARTERS | macros_of(scope)
    return _shared_composer(result, macros) if result else Composer(macros[TEMPLATE], None, priors, macros)


@cached(LRUCache(64), lambda result, macros: (id(result), *macros.items()), threading.Lock())
def _shared_composer(result: Result, macros: dict[str, str]) -> Composer:
    """One for each result in use, so that its opening text is composed once. It keeps `result` alive."""
    return Composer(macros[TEMPLATE], result, (), macros)


def current_composer(scope: Scope, study: tables.Study) -> Composer:
    inputs = Inputs.of(study)
    return composer_of(scope, study, inputs, inputs.result_in(study.draft))


def opening_of(review: tables.Review) -> tuple[str, str]:
    """The Findings and Impression that the saved text started from."""
    if review.opening_findings is not None:
        return review.opening_findings, review.opening_impression or ""
    draft = review.baseline
    return (draft.text or "", draft.impression or "") if draft else ("", "")


def editor_of(scope: Scope, study: tables.Study, composer: Composer | None = None) -> Editor:
    """The saved text if a reader has typed or signed; otherwise the current draft."""
    composer = composer or current_composer(scope, study)
    if study.draft and not composer.opening.findings and not scope.blinded(study):
        # The priors or images have changed. The last draft's text stays until the next is written.
        composer = own_composer(scope, result_of(study.draft))
    review = study.review or tables.Review(version=0, findings="", impression="", reader="")
    if review.reader not in ("", scope.reader.name) and not study.assignment and scope.blinded(study):
        # A colleague's text may hold the draft.
        own = own_text(scope, study) or tables.Revision(findings="", impression="")
        review = tables.Review(**text_of(own), **tables.values_of(review, ("version", "reader", "saved_at")))
    (started, concluded), drafted = opening_of(review), composer.opening.findings
    typed = review.findings.split() != started.split()
    marks = frozenset(review.marks or ())
    impression_typed = review.impression_typed
    if impression_typed is None:  # The caller that saved it did not say.
        following = (composer.impression(Report(review.findings, each)) for each in {marks, frozenset()})
        impression_typed = review.impression.split() not in [text.split() for text in (concluded, *following)]
    settled = typed or review.signed_at is not None
    baseline = review.baseline if settled else study.draft if drafted else None
    findings, own_impression = review.findings if settled else drafted, impression_typed or review.signed_at
    newer_draft = drafted not in ("", started) and baseline is not study.draft
    return Editor(
        findings=findings,
        impression=review.impression if own_impression else composer.impression(Report(findings, marks)),
        token=str(Token.issue(study, review.version, baseline.id if baseline else 0)),
        baseline=started if settled else drafted,
        typed=typed,
        impression_typed=impression_typed,
        draft_offered=settled and not review.signed_at and newer_draft,
        saved_at=review.saved_at,
        saved_by=review.reader,
    )
