"""One fictional report, written in each supported format."""

import base64
import io
import json

import docx
from pydicom import Dataset, FileMetaDataset
from pydicom.uid import BasicTextSRStorage, ExplicitVRLittleEndian, generate_uid
from reportlab.pdfgen.canvas import Canvas

HISTORY = "Suspected pneumonia."
FINDINGS = ["There is a small left pleural effusion.", "No pneumothorax."]
IMPRESSION = "Mild cardiomegaly."
LABELS = {"Pleural Effusion": "positive", "Pneumothorax": "negative", "Cardiomegaly": "positive"}
LINES = [
    "MRN: 00417",
    "Date of birth: 1950-06-07",
    "Exam date: 14 March 2025",
    f"HISTORY: {HISTORY}",
    "FINDINGS:",
    *FINDINGS,
    f"IMPRESSION: {IMPRESSION}",
]
TEXT = "\n".join(LINES)


def as_openi():
    sections = {"INDICATION": HISTORY, "FINDINGS": " ".join(FINDINGS), "IMPRESSION": IMPRESSION}
    body = "".join(f'<AbstractText Label="{label}">{text}</AbstractText>' for label, text in sections.items())
    return (
        '<?xml version="1.0" encoding="utf-8"?><eCitation><IUXRId id="7"/>'
        "<articleDate>2013-08-01</articleDate>"
        f'<Abstract><AbstractText Label="COMPARISON"/>{body}</Abstract>'
        '<MeSH><major>Cardiomegaly/mild</major><automatic>x</automatic></MeSH><parentImage id="CXR7_1"/>'
        "</eCitation>"
    ).encode()


def as_pdf(pages=(LINES,), **options):
    file = io.BytesIO()
    canvas = Canvas(file, **options)
    for lines in pages:
        for row, line in enumerate(lines):
            canvas.drawString(50, 780 - 16 * row, line)
        canvas.showPage()
    canvas.save()
    return file.getvalue()


def as_docx(lines=LINES, amend=lambda document: None):
    document = docx.Document()
    for line in lines:
        document.add_paragraph(line)
    amend(document)
    file = io.BytesIO()
    document.save(file)
    return file.getvalue()


def as_rtf():
    return (r"{\rtf1\ansi\ansicpg1252{\fonttbl{\f0 Arial;}}\f0 " + "\\par\r\n".join(LINES) + "}").encode()


def sr_item(code, meaning, *children, text=None, relationship="CONTAINS"):
    concept, item = Dataset(), Dataset()
    concept.CodeValue, concept.CodeMeaning = code, meaning
    item.RelationshipType, item.ConceptNameCodeSequence = relationship, [concept]
    item.ValueType = "TEXT" if text else "CONTAINER"
    if text:
        item.TextValue = text
    else:
        item.ContentSequence = list(children)
    return item


def as_dicom(preamble=True, **elements):
    dataset = Dataset()
    dataset.SpecificCharacterSet = "ISO_IR 192"
    dataset.SOPClassUID, dataset.SOPInstanceUID = BasicTextSRStorage, generate_uid()
    dataset.PatientID, dataset.StudyDate, dataset.ContentDate = "00417", "20250314", "20250320"
    for keyword, value in elements.items():
        setattr(dataset, keyword, value)
    file = io.BytesIO()
    if preamble:
        dataset.file_meta = FileMetaDataset()
        dataset.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    dataset.save_as(file, implicit_vr=not preamble, enforce_file_format=preamble)
    return file.getvalue()


def as_sr(codes=("11329-0", "59776-5", "19005-8"), **options):
    content = [
        sr_item("121009", "Observer's organisation", text="Fracture clinic", relationship="HAS OBS CONTEXT"),
        sr_item(codes[0], "Anamnese", sr_item("121071", "Finding", text=HISTORY)),
        sr_item(codes[1], "Befund", *(sr_item("121071", "Finding", text=line) for line in FINDINGS)),
        sr_item(codes[2], "Beurteilung", sr_item("121073", "Impression", text=IMPRESSION)),
    ]
    return as_dicom(ContentSequence=content, **options)


def as_hl7(*results, separator="\r"):
    results = results or [
        rf"FT|&GDT||HISTORY: {HISTORY}\.br\FINDINGS: {FINDINGS[0]}~{FINDINGS[1]}",
        f"TX|&IMP||{IMPRESSION}",
    ]
    segments = [
        r"MSH|^~\&|RIS|SITE|||20250320101500||ORU^R01|1|P|2.5",
        "PID|1||00417^^^SITE^MR||FICTIONAL^PAT||19500607",
        "OBR|1||A1|71046^XR CHEST|||202503140830",
        *(f"OBX|{number}|{result}" for number, result in enumerate(results, 1)),
    ]
    return separator.join(segments).encode()


def fhir_report(**fields):
    body = f"HISTORY: {HISTORY}\nFINDINGS: {' '.join(FINDINGS)}"
    return {
        "resourceType": "DiagnosticReport",
        "status": "final",
        "code": {"text": "XR chest"},
        "subject": {"identifier": {"value": "00417"}},
        "effectiveDateTime": "2025-03-14T23:30:00-05:00",
        "issued": "2025-03-20T10:15:00Z",
        "presentedForm": [{"contentType": "text/plain", "data": base64.b64encode(body.encode()).decode()}],
        "conclusion": IMPRESSION,
    } | fields


def as_fhir(**fields):
    return json.dumps({key: value for key, value in fhir_report(**fields).items() if value}).encode()
