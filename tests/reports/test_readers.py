import base64
import datetime
import json
import zipfile

import pytest
from docx.oxml import OxmlElement
from hypothesis import given
from hypothesis import strategies as st

from suremed.domain.errors import InputError
from suremed.reports.labeller import label_report
from suremed.reports.layout import table
from suremed.reports.openi import parse_openi
from suremed.reports.readers import (
    parse_prior,
    read_prior,
)
from tests.reports import files

DAY = datetime.date(2025, 3, 14)
PDF_BASE64 = base64.b64encode(files.as_pdf()).decode()
NARRATIVE = (
    '<div xmlns="http://www.w3.org/1999/xhtml"><h2>History</h2><p>Pneumonia</p><h2>Findings</h2>'
    "<ul><li>No pneumothorax</li><li>effusion &lt; 1 cm</li></ul></div>"
)
BUNDLE = {
    "resourceType": "Bundle",
    "entry": [
        {
            "fullUrl": "urn:uuid:1",
            "resource": {"resourceType": "Patient", "identifier": [{"value": "00417"}]},
        },
        {"resource": {"resourceType": "Observation", "id": "o", "valueString": " ".join(files.FINDINGS)}},
        {
            "resource": files.fhir_report(
                subject={"reference": "urn:uuid:1"}, presentedForm=[], result=[{"reference": "Observation/o"}]
            )
        },
    ],
}
FORMATS = {
    "text": files.TEXT.encode(),
    "padded text": "\0\0\n".join(files.LINES).encode(),
    "PDF": files.as_pdf(),
    "PDF of two pages": files.as_pdf([files.LINES[:6], files.LINES[6:]]),
    "DOCX": files.as_docx(),
    "RTF": files.as_rtf(),
    "SR": files.as_sr(),
    "SR with older codes": files.as_sr(("121060", "121070", "121072")),
    "SR without preamble": files.as_sr(preamble=False),
    "PDF in DICOM": files.as_dicom(EncapsulatedDocument=files.as_pdf()),
    "HL7": files.as_hl7(),
    "HL7 with CRLF": files.as_hl7(separator="\r\n"),
    "HL7 in an MLLP frame": b"\x0b" + files.as_hl7() + b"\r\x1c\r",
    "HL7, a line to a segment": files.as_hl7(*(f"TX|71046^XR CHEST||{line}" for line in files.LINES[3:])),
    "HL7, all under one code": files.as_hl7(*(f"TX|18782-3^Study^LN||{line}" for line in files.LINES[3:])),
    "HL7 with a raw line break": files.as_hl7("TX|1||" + "\n".join(files.LINES[3:])),
    "PDF in HL7": files.as_hl7(f"ED|PDF||^application^pdf^Base64^{PDF_BASE64}"),
    "FHIR": files.as_fhir(),
    "FHIR with a BOM": b"\xef\xbb\xbf" + files.as_fhir(),
    "FHIR narrative": files.as_fhir(presentedForm=None, text={"status": "generated", "div": NARRATIVE}),
    "FHIR bundle": json.dumps(BUNDLE).encode(),
    "PDF in FHIR": files.as_fhir(presentedForm=[{"contentType": "application/pdf", "data": PDF_BASE64}]),
}


def labels(data):
    return label_report(parse_prior(data, "report").text).labels


@pytest.mark.parametrize("kind", FORMATS)
def test_every_format_gives_the_same_report(kind):
    prior = parse_prior(FORMATS[kind], "report")
    assert (label_report(prior.text).labels, prior.date, prior.patient_id) == (files.LABELS, DAY, "00417")


def test_openi_xml_has_no_exam_date():
    assert labels(files.as_openi()) == files.LABELS
    assert parse_prior(files.as_openi(), "7.xml").date is None
    report = parse_openi(files.as_openi(), "7.xml")
    assert (report.uid, report.mesh, report.image_ids) == ("7", ("Cardiomegaly/mild",), ("CXR7_1",))


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
@pytest.mark.parametrize(
    "text", ["Effusion – none.\nCan’t exclude pneumonia.", "• 5 × 4 mm nodule\n• Dr Müller"]
)
def test_encodings_and_line_endings(text, encoding, ending):
    assert parse_prior(text.replace("\n", ending).encode(encoding), "report").text == text


def test_docx_tables_and_tracked_changes():
    def amend(document):
        for row, cells in zip(
            document.add_table(2, 2).rows, [("Pneumothorax", "None"), ("Edema:", "Mild")], strict=True
        ):
            row.cells[0].text, row.cells[1].text = cells
        paragraph = document.add_paragraph()
        for tag, words in (("w:ins", "No "), ("w:del", "Large ")):
            change = OxmlElement(tag)
            change.append(paragraph.add_run(words)._r)
            paragraph._p.append(change)
        paragraph.add_run("effusion.")

    assert parse_prior(files.as_docx([], amend), "r.docx").text.splitlines() == [
        "Pneumothorax: None",
        "Edema: Mild",
        "",
        "No effusion.",
    ]


def test_hl7_escapes_and_withdrawn_results(caplog):
    data = files.as_hl7(
        r"FT|&GDT||\H\No\N\ edema \T\ no effusion\.br\PA\F\lateral \E\T\E\ \Zq\.",
        "TX|&GDT||Large pneumothorax.||||||W",
    )
    assert parse_prior(data, "r.hl7").text == "FINDINGS:\nNo edema & no effusion\nPA|lateral \\T\\ ."
    assert "edema" not in caplog.text


@pytest.mark.parametrize(
    ("header", "date", "patient"),
    [
        ("Study Date: 2025-03-14 08:30", DAY, ""),
        ("Date of service: Friday, March 14, 2025", DAY, ""),
        ("Date: 14/03/2025\nPatient ID: AB-12.", DAY, "AB-12"),
        ("Name: Fictional   MRN: 417   DOB: 01/02/1950   Exam Date: 3/14/2025", DAY, "417"),
        ("Report date: 2025-03-20\nExam date: 2025-03-14", DAY, ""),
        ("Birth  Date: 1950-06-17", None, ""),
        ("Comparison date: 2024-01-15", None, ""),
        ("COMPARISON:  Exam date: 2024-01-15", None, ""),
        ("COMPARISON:\nDate: 2024-01-15", None, ""),
        ("Prior study date: 2024-01-15", None, ""),
        ("Exam date: ___\nMRN: XXXX", None, ""),
        ("MRN: 123 456", None, ""),
    ],
)
def test_header_fields(header, date, patient):
    prior = parse_prior(f"{header}\nFINDINGS: Clear.\nDate: 2020-01-20", "pasted")
    assert (prior.date, prior.patient_id) == (date, patient)


def test_an_ambiguous_header_date_needs_a_given_date():
    text = "Exam date: 03/04/2025\nFINDINGS: Clear."
    with pytest.raises(InputError, match=r"pasted: .*ambiguous"):
        parse_prior(text, "pasted")
    assert parse_prior(text, "pasted", DAY).date == DAY


REFUSED = {
    "empty": (b"", "empty"),
    "blank": (b" \r\n", "empty"),
    "too large": (b"a" * 20_000_001, "more than 20,000,000 bytes"),
    "too long": (b"a " * 100_000, "more than 100,000"),
    "binary": (bytes(range(256)) * 4, "not text"),
    "picture": (b"\x89PNG\r\n\x1a\n", "an image"),
    "old Word": (b"\xd0\xcf\x11\xe0", "save it as DOCX"),
    "scan": (files.as_pdf([[]]), "no text"),
    "locked PDF": (files.as_pdf(encrypt="secret"), "password"),
    "long PDF": (files.as_pdf([["x"]] * 101), "more than 100 pages"),
    "other XML": (b'<?xml version="1.0"?><note/>', "neither a CDA"),
    "XML entities": (b'<?xml version="1.0"?><!DOCTYPE a [<!ENTITY b "c">]><eCitation/>', "XML is damaged"),
    "DICOM image": (files.as_dicom(Modality="CR"), "not a written report"),
    "two messages": (files.as_hl7() + b"\r" + files.as_hl7(), "more than one report"),
    "other JSON": (b'{"resourceType": "Patient"}', "0 FHIR reports"),
    "invalid FHIR": (files.as_fhir(conclusion=["Clear."]), "not valid in: conclusion"),
    "FHIR with a comment": (b"// copy\n" + files.as_fhir(), "JSON is damaged or cut off at line 1"),
    "stray HL7 line": (files.as_hl7().replace(b"OBX|1", b"OB|1"), "not a segment"),
    "two patients": (b"MRN: 1\nHISTORY: Cough.\nMRN: 2\nFINDINGS: Clear.", "more than one patient"),
} | {
    f"half a {kind}": (data[: len(data) * 3 // 4], "cut off")
    for kind, data in {name: FORMATS[name] for name in ("PDF", "DOCX", "RTF", "SR", "FHIR")}.items()
}


@pytest.mark.parametrize("kind", REFUSED)
def test_bad_files_are_refused_by_name(kind):
    data, cause = REFUSED[kind]
    with pytest.raises(InputError, match=rf"^old\.rep: .*{cause}"):
        parse_prior(data, "old.rep")


def test_archives_are_checked_before_unpacking(tmp_path):
    with zipfile.ZipFile(tmp_path / "big.docx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", b" " * 50_000_001)
    with pytest.raises(InputError, match="once unpacked"):
        read_prior(tmp_path / "big.docx")


def test_the_extension_does_not_matter(tmp_path):
    (tmp_path / "report.txt").write_bytes(files.as_pdf())
    prior = read_prior(tmp_path / "report.txt")
    assert (prior.name, prior.date) == ("report.txt", DAY)
    with pytest.raises(InputError, match=r"absent\.txt: No such file"):
        read_prior(tmp_path / "absent.txt")


@given(st.sampled_from(list(FORMATS)), st.floats(0, 1), st.binary(max_size=8))
def test_damage_gives_a_report_or_an_input_error(kind, place, junk):
    data = FORMATS[kind]
    cut = int(place * len(data))
    try:
        assert parse_prior(data[:cut] + junk + data[cut + 4 :], "report").text
    except InputError as error:
        assert error.source == "report"


def test_a_heading_beside_a_finding_is_no_row_of_column_names():
    rows = [["Reason for exam", "Fracture"], ["Lungs", "Consolidation"]]
    assert table(rows) == "Reason for exam: Fracture\nLungs: Consolidation"


DATED = {
    "FHIR": lambda day: files.as_fhir(effectiveDateTime=day),
    "HL7": lambda day: files.as_hl7().replace(b"202503140830", day.encode()),
    "SR": lambda day: files.as_sr().replace(b"20250314", day.replace("/20", "/").encode().ljust(8)[:8]),
    "text": lambda day: files.TEXT.replace("14 March 2025", day).encode(),
}


@pytest.mark.parametrize("kind", DATED)
def test_a_date_in_another_spelling_is_read_or_refused_and_never_dropped(kind):
    for spelling in ("25/12/2025", "25DEC25"):
        assert parse_prior(DATED[kind](spelling), "r").date == datetime.date(2025, 12, 25)
    for spelling, cause in (("03/04/2025", "ambiguous"), ("20251332", "not a date")):
        with pytest.raises(InputError, match=f"^r: .*{cause}"):
            parse_prior(DATED[kind](spelling), "r")
        assert parse_prior(DATED[kind](spelling), "r", DAY).date == DAY
