"""The demo patients: radiographs from `pydicom-data` under the fictional records in the assets."""

import dataclasses
import datetime
from functools import cache
from pathlib import Path

from pydantic import BaseModel

from suremed.case import Header, Prior, Radiograph
from suremed.imaging.read import read_radiograph
from suremed.paths import ASSETS
from ui.workflow.filing import Arrival, Filing


class _Image(BaseModel):
    file: str
    tagged: str | None


class _Study(BaseModel):
    time: datetime.datetime
    description: str
    indication: str
    images: list[_Image]


class _Report(BaseModel):
    date: datetime.date
    text: str


class _Patient(BaseModel):
    patient_id: str
    name: str
    birth_date: datetime.date
    sex: str
    reports: list[_Report]
    studies: list[_Study]


class _Records(BaseModel):
    credit: str
    patients: list[_Patient]


def file_demo_patients(filing: Filing) -> None:
    from pydicom.data import get_testdata_file

    @cache
    def read(name: str) -> Radiograph:
        return read_radiograph(Path(str(get_testdata_file(name, download=False))))

    records = _Records.model_validate_json((ASSETS / "demo" / "patients.json").read_bytes())
    for patient in records.patients:
        person = Header(patient.patient_id, "SURE-Med demo", patient.name, patient.birth_date, patient.sex)
        for study in patient.studies:
            header = dataclasses.replace(person, study_time=study.time, description=study.description)
            images = [Radiograph(i.file, read(i.file).pixels, i.tagged) for i in study.images]
            key = study.time.isoformat()
            filing.study(Arrival(header, images, (), study.indication, key, records.credit, fictional=True))
        for report in patient.reports:
            filing.report(Prior(report.text, report.date, "Fictional report"), person)
