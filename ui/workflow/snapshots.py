"""Rows to the plain objects that pages and exports are given."""

import dataclasses
from collections.abc import Sequence
from typing import Any, TypeVar, cast

from storage import patients, tables
from suremed.domain.result import Result
from suremed.domain.vocabulary import View
from suremed.exchange.report import Note
from suremed.imaging.tags import normalise_view
from suremed.reports.admission import unfit
from ui.workflow import values
from ui.workflow.access import Scope
from ui.workflow.editors import composer_of, editor_of, sitting_of
from ui.workflow.history import SAME_DAY, OnFile, prior_studies, reports_before
from ui.workflow.inputs import Inputs, result_of
from ui.workflow.people import identity_of, lookalikes, patient_header
from ui.workflow.reader_study.reads import place_in_queue
from ui.workflow.shared_pipeline import Setup
from ui.workflow.text import day

_Model = TypeVar("_Model")
_VIEW_NAMES = {View.PA: "PA", View.AP: "AP", View.LATERAL: "lateral"}


def from_row(model: type[_Model], row: object, **others: object) -> _Model:
    """A dataclass filled from the row's attributes of the same names, but for these `others`."""
    names = (field.name for field in dataclasses.fields(cast(Any, model)) if field.name not in others)
    return model(**tables.values_of(row, names), **others)


def patient_info(patient: tables.Patient, study: tables.Study | None = None) -> values.PatientInfo:
    """As this study's own files name the patient, if one is given."""
    named = identity_of(study) if study else patient_header(patient)
    return values.PatientInfo(
        patient.id, patient.mrn, named.patient_name, named.birth_date, named.sex, patient.fictional
    )


def study_info(study: tables.Study, blinded: bool = True) -> values.StudyInfo:
    return from_row(
        values.StudyInfo,
        study,
        patient=patient_info(study.patient, study),
        status=tables.StudyStatus(study.status),
        reader=study.review.reader if study.review else "",
        uncalled="" if blinded else study.uncalled or "",
        datable=bool(study.dated_by or not study.time),
        suspected="" if blinded else study.suspected,
        arriving=study.arriving_at is not None,
    )


def reading_of(scope: Scope, study: tables.Study, setup: Setup | None) -> values.Reading:
    """`setup` is None while the model loads."""
    inputs = Inputs.of(study)
    result = inputs.result_in(study.draft)
    review, sitting, hidden = study.review, sitting_of(scope, study), scope.blinded(study)
    signature = values.Signature(review.reader, review.signed_at) if review and review.signed_at else None
    composer = composer_of(scope, study, inputs, result)
    assignment = study.assignment
    patient, own = study.patient, scope.reader.name
    alike = [] if assignment else lookalikes(scope.session, patient)
    links = [] if assignment else patients.linked(scope.session, patient)
    drawn = review.measurements if review and (review.reader in ("", own) or not hidden) else None
    fixed = signature or assignment
    on_file = [OnFile(prior, None) for prior in inputs.priors] if fixed else reports_before(study)
    return values.Reading(
        study=study_info(study, hidden),
        images=_images(study),
        priors=[_prior_info(each) for each in on_file if not each.unused],
        unused_reports=[_prior_info(each) for each in on_file if each.unused],
        lookalikes=[patient_info(other) for other in alike],
        links=[(patient_info(other), same) for other, same in links if same or other not in patient.joined],
        prior_studies=[values.PriorStudy(each.id, each.time, _images(each)) for each in prior_studies(study)],
        result=_views_only(result) if result and hidden else result,
        choices=inputs.choices,
        draft_pending=not signature and not inputs.gave(study.draft, setup),
        draft_hidden=hidden,
        composer=composer,
        # The other marks name the suggestions that a colleague has dropped.
        marks=frozenset(mark for mark in (review and review.marks) or () if not hidden or "prior: " in mark),
        measurements=drawn or {},
        heading=heading_of(study, inputs),
        editor=editor_of(scope, study, composer),
        signature=signature,
        unsigned_addendum=sitting.addendum if sitting else "",
        addenda=[from_row(Note, row) for row in study.addenda],
        communications=[from_row(values.Communication, row) for row in study.communications],
        conflicts=[from_row(values.KeptText, r) for r in study.conflicts if r.reader == own or not hidden],
        queue=place_in_queue(scope, assignment.reader_study, study) if assignment else None,
    )


def heading_of(study: tables.Study, inputs: Inputs) -> values.Heading:
    """What the reader wrote, or else what is known. An old signed report may have only an indication."""
    review = study.review or tables.Review()
    technique, comparison = ("", "") if review.signed_at else (_technique(study), _comparison(study, inputs))
    return values.Heading(
        study.indication if review.indication is None else review.indication,
        technique if review.technique is None else review.technique,
        comparison if review.comparison is None else review.comparison,
    )


def while_drafting(reading: values.Reading, result: Result) -> values.Reading:
    """`reading` with a draft that is still being written."""
    images = [
        dataclasses.replace(image, view=view.repaired, checked=True, faults=view.faults)
        for image, view in zip(reading.images, result.views, strict=True)
    ]
    return dataclasses.replace(
        reading, images=images, result=_views_only(result) if reading.draft_hidden else result
    )


def _prior_info(each: OnFile) -> values.PriorInfo:
    prior, row, unused = each
    usable = bool(row and (row.aside or not row.time or unused == SAME_DAY) and not unfit(prior))
    return values.PriorInfo(
        prior.text, prior.date, prior.name, prior.status, row.id if row else None, unused, usable
    )


def _views_only(result: Result) -> Result:
    """Whatever else a result comes to hold is left out, so that nothing new can give the draft away."""
    shown = ("bundle", "mode", "tau", "tau_high", "views", "not_assessed")
    unmeasured = {"heart": None, "chest": None}
    return Result(
        **tables.values_of(result, shown),
        landmarks={index: each.model_copy(update=unmeasured) for index, each in result.landmarks.items()},
        prior_sentences=[],
        estimates=[],
    )


def _technique(study: tables.Study) -> str:
    views = {image.view for image in _images(study) if image.checked}
    names = [name for view, name in _VIEW_NAMES.items() if view in views]
    text = f"{_listed(names)} view{'s' * (len(names) > 1)} of the chest." if names else ""
    return text[:1].upper() + text[1:]


def _comparison(study: tables.Study, inputs: Inputs) -> str:
    seen = [other.time.date() for other in prior_studies(study) if other.time]
    read = [prior.date for prior in inputs.priors if prior.date not in seen]
    sources = [f"radiographs of {_listed([day(date) for date in seen])}"] if seen else []
    sources += [f"the report of {day(date)}" for date in dict.fromkeys(read) if date]
    sources += [[], ["an undated report"], ["two undated reports"]][read.count(None)]
    text = _listed(sources) if sources else "none"
    return f"{text[0].upper()}{text[1:]}."


def _listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))


def _images(study: tables.Study) -> list[values.ImageInfo]:
    drafted = dict(enumerate(result_of(study.draft).views if study.draft else ()))

    def info(image: tables.Image) -> values.ImageInfo:
        view = drafted.get(image.position)
        repaired = view.repaired if view else image.repaired
        return from_row(
            values.ImageInfo,
            image,
            index=image.position,
            view=View(repaired) if repaired else normalise_view(image.tagged),
            checked=bool(repaired),
            faults=list(view.faults) if view else [],
            spacing=(image.row_mm, image.column_mm) if image.row_mm and image.column_mm else None,
        )

    return [info(image) for image in study.images]
