"""The demo patients: public films under the fictional records in the assets."""

import dataclasses
import datetime
from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel

from suremed.domain.case import Header, Prior, Radiograph
from suremed.files.paths import ASSETS
from suremed.imaging.read import read_radiograph
from ui.workflow.demo.films import listed_films, missing_films
from ui.workflow.filing import Arrival, Filing


class _Image(BaseModel):
    file: str
    tagged: str | None


class _Study(BaseModel):
    time: datetime.datetime
    description: str
    indication: str
    images: list[_Image]
    findings: str = ""
    impression: str = ""
    earlier: bool = False
    """It is filed as a prior, with its report. Another's report serves only the fictional feedback."""

    @property
    def report(self) -> str:
        return f"FINDINGS:\n{self.findings}\n\nIMPRESSION:\n{self.impression}"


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


class DemoPatients:
    """Those of the downloaded films or, without them, stand-ins made from `pydicom-data`'s film."""

    def __init__(self, films: Path) -> None:
        self.has_films = not missing_films(films)
        self._films = films
        name = "patients.json" if self.has_films else "stand-ins.json"
        self._records = _Records.model_validate_json((ASSETS / "demo" / name).read_bytes())
        self._read: dict[str, Radiograph] = {}

    def file(self, unread: Filing, earlier: Filing) -> None:
        credits = {film.file: f" Image: {film.credit}." for film in listed_films()}
        for patient in self._records.patients:
            person = Header(
                patient.patient_id, "SURE-Med demo", patient.name, patient.birth_date, patient.sex
            )
            for study in patient.studies:
                header = dataclasses.replace(person, study_time=study.time, description=study.description)
                credit = self._records.credit + "".join(credits.get(i.file, "") for i in study.images)
                images, key = self._images(study), study.time.isoformat()
                arrival = Arrival(header, images, (), study.indication, key, credit, fictional=True)
                (earlier if study.earlier else unread).study(arrival)
                if study.earlier:
                    unread.report(Prior(study.report, study.time.date(), "Fictional report"), header)
            for report in patient.reports:
                unread.report(Prior(report.text, report.date, "Fictional report"), person)

    def reported(self) -> Iterator[tuple[list[Radiograph], str, str]]:
        """The images, Findings and Impression of each study that has a fictional report."""
        for patient in self._records.patients:
            for study in patient.studies:
                if study.findings:
                    yield self._images(study), study.findings, study.impression

    def priors(self) -> list[str]:
        patients = self._records.patients
        earlier = [study.report for patient in patients for study in patient.studies if study.earlier]
        return earlier + [report.text for patient in patients for report in patient.reports]

    def _images(self, study: _Study) -> list[Radiograph]:
        from pydicom.data import get_testdata_file

        for name in {image.file for image in study.images}.difference(self._read):
            path = (
                self._films / name if self.has_films else Path(str(get_testdata_file(name, download=False)))
            )
            self._read[name] = read_radiograph(path)
        return [Radiograph(image.file, self._read[image.file].pixels, image.tagged) for image in study.images]
