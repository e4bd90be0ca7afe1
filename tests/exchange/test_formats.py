"""Text, PDF, FHIR and DICOM SR exports of one report."""

import base64
import dataclasses
import datetime
import io
import json
import shutil
import subprocess

import pytest
from fhir.resources.R4B.diagnosticreport import DiagnosticReport
from hypothesis import given, settings
from hypothesis import strategies as st
from pypdf import PdfReader

from suremed.domain.vocabulary import Finding
from suremed.exchange.fhir import to_fhir
from suremed.exchange.oru import to_hl7
from suremed.exchange.pdf import to_pdf
from suremed.exchange.report import to_text
from suremed.exchange.sr import to_sr, to_sr_file
from suremed.reports.labeller import label_report
from suremed.reports.readers import parse_prior
from tests.exchange.reports import AMENDED, AWKWARD, EVERY, PICTURES, REPORT

WRITERS = {
    "text": lambda report: to_text(report).encode(),
    "PDF": to_pdf,
    "FHIR": lambda report: to_fhir(report).encode(),
    "SR": to_sr_file,
    "HL7": to_hl7,
}


def pages(report):
    return [" ".join(page.extract_text().split()) for page in PdfReader(io.BytesIO(to_pdf(report))).pages]


def checked_by(tool, data, folder):
    if not shutil.which(tool):
        pytest.skip(f"needs {tool}")
    (folder / "report.dcm").write_bytes(data)
    return subprocess.run([tool, folder / "report.dcm"], capture_output=True, text=True, errors="replace")


@pytest.mark.parametrize("format", WRITERS)
def test_an_export_reads_back_as_a_prior_with_its_patient_date_and_findings(format):
    prior = parse_prior(WRITERS[format](AMENDED), "export")
    assert (prior.patient_id, str(prior.date)) == ("P1", "2025-03-01")
    assert "depth <1 cm & stable" in prior.text
    assert label_report(prior.text).present == {Finding.PLEURAL_EFFUSION, Finding.FRACTURE}


@pytest.mark.parametrize("format", WRITERS)
@settings(max_examples=15)
@given(text=st.text(st.characters(), min_size=1))
def test_any_text_can_be_exported(format, text):
    header = dataclasses.replace(REPORT.header, patient_name=text)
    report = dataclasses.replace(REPORT, header=header, findings=text, impression=text, reader=f"R{text}")
    assert b"" != WRITERS[format](report) != WRITERS[format](REPORT)


def test_the_text_names_the_patient_and_keeps_the_sections_in_order():
    text = to_text(AMENDED)
    assert "Patient: Tëst, Patient\nPatient ID: P1\n" in text
    headings = [line for line in text.splitlines() if line.isupper() and line.endswith(":")]
    assert headings == ["HISTORY:", "FINDINGS:", "IMPRESSION:", "COMMUNICATION:", "ADDENDUM:"]
    assert "rib fracture.\n(Second Reader, 2025-03-0" in text


def test_markup_in_a_pdf_stays_text_and_no_character_is_dropped():
    (page,) = pages(AWKWARD)
    assert '<b>bold</b> <img src="x"/> &amp; </para>' in page
    assert all(part in page for part in ("≤5 µm", "Иван", "胸部", "[U+05E2]", "[U+0939]", "[U+1F642]"))


def test_every_page_of_a_long_pdf_names_the_patient():
    long = pages(dataclasses.replace(REPORT, findings="The lungs are clear. " * 900 + "x" * 500 + " End."))
    assert len(long) > 2
    assert all("P1 · Tëst, Patient" in page for page in long)
    assert "End." in "".join(long)


def test_the_fhir_report_stands_alone():
    resource = json.loads(to_fhir(AMENDED))
    patient, study = resource["contained"]
    assert (resource["resourceType"], resource["status"]) == ("DiagnosticReport", "appended")
    assert resource["subject"] == {"reference": f"#{patient['id']}"}
    assert (patient["identifier"][0]["value"], patient["birthDate"]) == ("P1", "1950-01-02")
    assert study["identifier"][0]["value"] == "urn:oid:1.2.3"
    assert resource["conclusion"].endswith("Addendum: There is also a right rib fracture.")
    assert base64.b64decode(resource["presentedForm"][0]["data"]).decode() == to_text(AMENDED)
    first = json.loads(to_fhir(REPORT))
    assert (first["status"], first["id"]) == ("final", resource["id"])


def test_fhir_has_no_null_or_empty_value():
    assert not any(empty in to_fhir(PICTURES) for empty in ("null", '""', "[]", "{}"))


def test_the_sr_belongs_to_the_study_and_is_verified_by_each_signer():
    document = to_sr(AMENDED)
    assert (document.PatientID, document.IssuerOfPatientID, document.StudyInstanceUID) == (
        "P1",
        "North",
        "1.2.3",
    )
    assert (document.CompletionFlag, document.VerificationFlag) == ("COMPLETE", "VERIFIED")
    signers = [str(observer.VerifyingObserverName) for observer in document.VerifyingObserverSequence]
    assert signers == ["Test Reader^", "Second Reader^"]
    (evidence,) = document.CurrentRequestedProcedureEvidenceSequence
    assert (
        evidence.ReferencedSeriesSequence[0].ReferencedSOPSequence[0].ReferencedSOPInstanceUID == "1.2.3.1.1"
    )


def test_an_sr_keeps_its_uid_until_an_addendum_makes_a_successor():
    first = to_sr(REPORT)
    second = to_sr(AMENDED, replaces=[first.SOPInstanceUID])
    assert to_sr(REPORT).SOPInstanceUID == first.SOPInstanceUID != second.SOPInstanceUID
    (series,) = second.PredecessorDocumentsSequence[0].ReferencedSeriesSequence
    assert series.SeriesInstanceUID == first.SeriesInstanceUID
    assert series.ReferencedSOPSequence[0].ReferencedSOPInstanceUID == first.SOPInstanceUID


@pytest.mark.parametrize("case", EVERY)
def test_dsrdump_reads_the_sr_without_complaint(case, tmp_path):
    dump = checked_by("dsrdump", to_sr_file(EVERY[case], ["1.2.3.9"]), tmp_path)
    assert dump.returncode == 0 and '"Findings"' in dump.stdout
    # DCMTK says of any UTF-8 file that its VR checker cannot check that character set.
    assert [line for line in dump.stderr.splitlines() if "VR checker" not in line] == []


@pytest.mark.parametrize("case", EVERY)
def test_dciodvfy_finds_no_error_in_the_sr(case, tmp_path):
    lines = checked_by("dciodvfy", to_sr_file(EVERY[case], ["1.2.3.9"]), tmp_path).stderr.splitlines()
    assert "EnhancedSR" in lines
    assert [line for line in lines if "Error" in line] == []


@pytest.mark.parametrize("kind", EVERY)
def test_the_fhir_resource_is_valid(kind):
    assert DiagnosticReport.model_validate_json(to_fhir(EVERY[kind])).status in ("final", "appended")


def test_a_study_with_no_time_is_not_exported_as_taken_at_midnight():
    header = dataclasses.replace(REPORT.header, study_time=datetime.datetime(2025, 3, 1))
    report = dataclasses.replace(REPORT, header=header)
    assert "Study date: 2025-03-01\n" in to_text(report)
    assert (str(to_sr(report).StudyDate), to_sr(report).StudyTime) == ("20250301", None)
    assert b"|20250301|" in to_hl7(report)
