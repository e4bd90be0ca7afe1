"""Rows to the plain objects that pages and exports are given."""

import dataclasses
from typing import Any, NamedTuple, Self, TypeVar

from storage import tables
from suremed.case import Header
from suremed.errors import InputError
from suremed.imaging.tags import normalise_view
from suremed.result import Result
from suremed.vocabulary import View
from ui.workflow import values
from ui.workflow.history import prior_study
from ui.workflow.inputs import Inputs, digest_of

_Model = TypeVar("_Model")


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


def from_row(model: type[_Model], row: object) -> _Model:
    """A dataclass filled from the row's attributes of the same names."""
    names: Any = model
    return model(**{field.name: getattr(row, field.name) for field in dataclasses.fields(names)})


def draft_text(draft: tables.Draft | None) -> str:
    return (draft.text or "") if draft else ""


def draft_impression(draft: tables.Draft | None) -> str:
    return (draft.impression or "") if draft else ""


def patient_header(patient: tables.Patient) -> Header:
    return Header(patient.mrn, patient.issuer, patient.name, patient.birth_date, patient.sex)


def patient_info(patient: tables.Patient) -> values.PatientInfo:
    return values.PatientInfo(
        patient.id, patient.mrn, patient.name, patient.birth_date, patient.sex, patient.fictional
    )


def study_info(study: tables.Study) -> values.StudyInfo:
    return values.StudyInfo(
        id=study.id,
        patient=patient_info(study.patient),
        time=study.time,
        accession=study.accession,
        description=study.description,
        indication=study.indication,
        status=tables.StudyStatus(study.status),
        reader=study.review.reader if study.review else "",
        credit=study.credit,
        problem=study.problem,
    )


def editor_of(study: tables.Study, inputs: Inputs | None = None) -> values.Editor:
    """The saved text if the reader has typed or signed; otherwise the current draft."""
    review = study.review or tables.Review(version=0, findings="", impression="", reader="")
    current = study.draft
    if review.draft_hidden or (current and current.inputs != (inputs or Inputs.of(study)).digest):
        current = None
    typed = review.findings.split() != draft_text(review.baseline).split()
    impression_typed = review.impression.split() != draft_impression(review.baseline).split()
    settled = typed or review.signed_at is not None
    baseline = review.baseline if settled else current
    return values.Editor(
        findings=review.findings if settled else draft_text(current),
        impression=review.impression if settled or impression_typed else draft_impression(current),
        token=str(Token.issue(study, review.version, baseline.id if baseline else 0)),
        baseline=draft_text(baseline),
        typed=typed,
        impression_typed=impression_typed,
        draft_offered=not review.signed_at and draft_text(current) not in ("", draft_text(baseline)),
        saved_at=review.saved_at,
        saved_by=review.reader,
    )


def reading_of(study: tables.Study, bundle: str | None) -> values.Reading:
    """`bundle` is the hash of the model in use, or None while it loads."""
    inputs = Inputs.of(study)
    result = inputs.result_in(study.draft)
    review, earlier = study.review, prior_study(study)
    hidden = bool(review and review.draft_hidden)
    signature = values.Signature(review.reader, review.signed_at) if review and review.signed_at else None
    return values.Reading(
        study=study_info(study),
        images=_images(study),
        priors=[values.PriorInfo(prior.text, prior.date, prior.name) for prior in inputs.priors],
        prior_study=values.PriorStudy(earlier.id, earlier.time, _images(earlier)) if earlier else None,
        result=_views_only(result) if result and hidden else result,
        choices=inputs.choices,
        draft_pending=not signature and not inputs.gave(study.draft, bundle),
        draft_hidden=hidden,
        editor=editor_of(study, inputs),
        signature=signature,
        addenda=[from_row(values.Addendum, row) for row in study.addenda],
        communications=[from_row(values.Communication, row) for row in study.communications],
        conflicts=[from_row(values.KeptText, row) for row in study.conflicts],
    )


def while_drafting(reading: values.Reading, result: Result) -> values.Reading:
    """`reading` with a draft that is still being written."""
    views = {index: view.repaired for index, view in enumerate(result.views)}
    images = [dataclasses.replace(image, view=views[image.index]) for image in reading.images]
    if reading.draft_hidden:
        return dataclasses.replace(reading, images=images, result=_views_only(result))
    editor = reading.editor
    if not editor.typed:
        editor = dataclasses.replace(editor, findings=result.draft or "", baseline=result.draft or "")
    return dataclasses.replace(reading, images=images, result=result, editor=editor)


def _views_only(result: Result) -> Result:
    """Whatever else a result comes to hold is left out, so that nothing new can give the draft away."""
    shown = ("bundle", "mode", "tau", "tau_high", "views", "not_assessed")
    return Result(**{name: getattr(result, name) for name in shown}, prior_sentences=[], estimates=[])


def _images(study: tables.Study) -> list[values.ImageInfo]:
    repaired = {view.position: view.repaired for view in study.draft.views} if study.draft else {}
    return [
        values.ImageInfo(
            study_id=study.id,
            index=image.position,
            name=image.name,
            rows=image.rows,
            columns=image.columns,
            tagged=image.tagged,
            view=View(repaired[image.position])
            if image.position in repaired
            else normalise_view(image.tagged),
            warnings=image.warnings,
        )
        for image in study.images
    ]
