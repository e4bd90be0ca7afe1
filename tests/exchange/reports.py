"""A fictional signed report."""

import dataclasses
import datetime

from pydicom import uid

from suremed.domain.case import Header
from suremed.exchange.report import Note, Report

HEADER = Header(
    patient_id="P1",
    issuer="North",
    patient_name="Tëst^Patient",
    birth_date=datetime.date(1950, 1, 2),
    sex="F",
    study_uid="1.2.3",
    accession="A100",
    study_time=datetime.datetime(2025, 3, 1, 9, 30),
    description="Chest PA and lateral",
)
SIGNED_AT = datetime.datetime(2025, 3, 1, 12, 0, tzinfo=datetime.UTC)
REPORT = Report(
    header=HEADER,
    images=[
        Header(
            series_uid="1.2.3.1", instance_uid="1.2.3.1.1", sop_class_uid=uid.ComputedRadiographyImageStorage
        )
    ],
    indication="Cough. Rule out pneumonia.",
    findings="Small left pleural effusion, depth <1 cm & stable.\nNo pneumothorax.",
    impression="Small left pleural effusion.",
    reader="Test Reader",
    signed_at=SIGNED_AT,
    institution="Test Hospital",
)
AMENDED = dataclasses.replace(
    REPORT,
    addenda=[
        Note("There is also a right rib fracture.", "Second Reader", SIGNED_AT + datetime.timedelta(hours=2))
    ],
    communications=["Told the ward doctor at 14:05 (phone)."],
)
AWKWARD = dataclasses.replace(
    AMENDED,
    header=dataclasses.replace(
        HEADER, patient_name="Test^Иван=山田^太郎", sex="unknown", description="é" * 80
    ),
    findings='<b>bold</b> <img src="x"/> &amp; </para>\t\\ \0\x1b\ud800 ≤5 µm\r\n胸部 한국어 עברית हिन्दी 🙂',
    reader="A^B=C\\D " + "ü" * 70,
    institution="",
)
PICTURES = dataclasses.replace(
    REPORT, header=Header(study_uid="2.25.1"), images=[Header()], indication="", impression=""
)
"""A study that came as plain pictures, with no identity."""

EVERY = {"signed": REPORT, "amended": AMENDED, "awkward": AWKWARD, "pictures": PICTURES}
