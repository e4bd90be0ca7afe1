"""Who a stored patient is, and who else under the same record number may be the same person."""

import datetime
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from storage.tables import Patient
from suremed.case import Header
from suremed.identity import name_words, same_name

_MOST_COMPARED, _MOST_OFFERED = 50, 3


def patient_header(patient: Patient) -> Header:
    return Header(patient.mrn, patient.issuer, patient.name, patient.birth_date, patient.sex)


def identities_of(patient: Patient) -> list[Header]:
    """The patient's own, and those of the patients who were merged in."""
    return [patient_header(patient), *(header_in(alias, patient) for alias in patient.aliases or ())]


def alias_of(header: Header) -> dict[str, Any]:
    born = header.birth_date and header.birth_date.isoformat()
    return {"issuer": header.issuer, "name": header.patient_name, "born": born, "sex": header.sex}


def header_in(alias: dict[str, Any], patient: Patient) -> Header:
    born = alias["born"] and datetime.date.fromisoformat(alias["born"])
    return Header(patient.mrn, alias["issuer"], alias["name"], born, alias["sex"])


def lookalikes(session: Session, patient: Patient) -> list[Patient]:
    """Others with this record number and either this birth date or some of this name."""
    query = select(Patient).filter_by(owner=patient.owner, identity=patient.identity)
    query = query.where(Patient.id != patient.id, *[~Patient.apart] * patient.apart)

    def alike(other: Patient) -> bool:
        if patient.birth_date and other.birth_date:
            return patient.birth_date == other.birth_date or same_name(patient.name, other.name)
        return same_name(patient.name, other.name) or bool(name_words(patient.name) & name_words(other.name))

    return list(filter(alike, session.scalars(query.order_by(Patient.id).limit(_MOST_COMPARED))))[
        :_MOST_OFFERED
    ]
