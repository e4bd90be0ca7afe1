"""Whose a study is.

Each study and report keeps the identity that it arrived with, and nothing changes that. A patient is the
files under one record number that do not contradict each other. A person is the patients whom readers
have joined. A patient's name and a person's members are both worked out from those facts.
"""

import dataclasses
import datetime
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from storage import patients, worklist
from storage.tables import Patient, Study
from suremed.domain.case import Header
from suremed.domain.identity import name_words, same_name

_MOST_COMPARED, _MOST_OFFERED = 50, 3


def patient_header(patient: Patient) -> Header:
    return Header(patient.mrn, patient.issuer, patient.name, patient.birth_date, patient.sex)


def identity_of(study: Study) -> Header:
    """What the study's own files said. Only what they left blank comes from the patient's other files."""
    patient = study.patient
    own = stored_identity(study.arrived_as)
    return Header(
        patient.mrn,
        own.issuer or patient.issuer,
        own.patient_name if name_words(own.patient_name) else patient.name,
        own.birth_date or patient.birth_date,
        own.sex or patient.sex,
    )


def header_of(study: Study) -> Header:
    return dataclasses.replace(
        identity_of(study),
        study_uid=study.uid,
        accession=study.accession,
        study_time=study.time,
        description=study.description,
    )


def to_store(header: Header) -> dict[str, Any]:
    """For an `arrived_as` column. The record number is the patient's."""
    born = header.birth_date and header.birth_date.isoformat()
    return {"issuer": header.issuer, "name": header.patient_name, "born": born, "sex": header.sex}


def stored_identity(arrived_as: dict[str, Any] | None) -> Header:
    if not arrived_as:
        return Header()
    born = arrived_as["born"] and datetime.date.fromisoformat(arrived_as["born"])
    return Header("", arrived_as["issuer"], arrived_as["name"], born, arrived_as["sex"])


def complete(patient: Patient, header: Header) -> None:
    """Take from a file what it adds to the patient's identity."""
    before = patient_header(patient)
    patient.issuer = patient.issuer or header.issuer
    patient.name = max(patient.name, header.patient_name, key=lambda name: len(name.strip("^ ")))
    patient.birth_date = patient.birth_date or header.birth_date
    patient.sex = patient.sex or header.sex
    if patient_header(patient) != before:
        index(patient)


def rename(patient: Patient) -> None:
    """Work the identity out again, after a file has left the patient. Without a number, none can."""
    files = [study.arrived_as for study in patient.studies] + [row.arrived_as for row in patient.reports]
    if any(files) and patient.identity.startswith("number:"):
        patient.issuer, patient.name, patient.birth_date, patient.sex = "", "", None, ""
        for arrived_as in files:
            complete(patient, stored_identity(arrived_as))
        index(patient)


def index(patient: Patient) -> None:
    """Let the worklist find and sort the patient's studies by what it shows of them."""
    for study in patient.studies:
        study.search = worklist.search_text(identity_of(study), study)


def lookalikes(session: Session, patient: Patient) -> list[Patient]:
    """Others with this record number and this birth date or some of this name, on whom nobody has ruled."""
    query = select(Patient).filter_by(owner=patient.owner, identity=patient.identity)
    others = session.scalars(query.where(Patient.id != patient.id).order_by(Patient.id).limit(_MOST_COMPARED))

    def alike(other: Patient) -> bool:
        if patient.birth_date and other.birth_date:
            return patient.birth_date == other.birth_date or same_name(patient.name, other.name)
        return same_name(patient.name, other.name) or bool(name_words(patient.name) & name_words(other.name))

    found = [other for other in others if alike(other) and other not in patient.joined]
    ruled = [each for other, _ in patients.linked(session, patient) for each in other.joined] if found else []
    return [other for other in found if other not in ruled][:_MOST_OFFERED]
