"""Each way in which a report has been seen to be misread, in a file that the test makes."""

import base64
import datetime
import io
import json

import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from reportlab.pdfgen.canvas import Canvas

from suremed.domain.case import Header, Prior, Standing
from suremed.domain.errors import InputError
from suremed.reports.admission import admit
from suremed.reports.labeller import label_report
from suremed.reports.readers import parse_prior
from tests.imaging.files import item
from tests.reports import files

PATIENT = Header("00417", patient_name="FICTIONAL^PAT", birth_date=datetime.date(1950, 6, 7))
BODY = "FINDINGS: Left pleural effusion. No pneumothorax."


def b64(data):
    return base64.b64encode(data if isinstance(data, bytes) else data.encode()).decode()


def word(*blocks, header=None):
    def amend(document):
        for block in blocks:
            document.element.body.insert(-1, parse_xml(block.replace(">", f" {nsdecls('w')}>", 1)))
        document.styles.add_style("Prompt", 2).font.hidden = True
        if header:
            cells = document.sections[0].footer.add_table(1, 2, 900_000).rows[0].cells
            cells[0].text, cells[1].text = header

    return files.as_docx([], amend)


def run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def grid(*rows):
    def amend(document):
        for row, cells in zip(document.add_table(len(rows), len(rows[0])).rows, rows, strict=True):
            for cell, text in zip(row.cells, cells, strict=True):
                cell.text = text

    return files.as_docx(["FINDINGS:"], amend)


def drawn(*pieces, fields=(), boxes=()):
    file = io.BytesIO()
    canvas = Canvas(file)
    for x, y, text in pieces:
        canvas.drawString(x, y, text)
    for y, value in fields:
        canvas.acroForm.textfield(name=f"f{y}", value=value, x=200, y=y - 4, width=300, height=16)
    for y, ticked in boxes:
        canvas.acroForm.checkbox(name=f"b{y}", checked=ticked, x=50, y=y - 2, size=12)
    canvas.save()
    return file.getvalue()


def sr_code(meaning, *modifiers, name="Finding"):
    def code(value, words):
        return [item(CodeValue=value, CodeMeaning=words)]

    children = [
        item(RelationshipType="HAS CONCEPT MOD", ValueType="CODE", ConceptCodeSequence=code(*modifier))
        for modifier in modifiers
    ]
    names = {"ConceptNameCodeSequence": code("1", name), "ConceptCodeSequence": code("2", meaning)}
    return item(RelationshipType="CONTAINS", ValueType="CODE", ContentSequence=children, **names)


def bundle(*resources):
    return json.dumps(
        {"resourceType": "Bundle", "entry": [{"resource": each} for each in resources]}
    ).encode()


def observation(key, code, status="final", **value):
    return {"resourceType": "Observation", "id": key, "status": status, "code": {"text": code}, **value}


def cda(body, number="00417"):
    return (
        '<?xml version="1.0"?><ClinicalDocument xmlns="urn:hl7-org:v3"><title>Chest</title><recordTarget>'
        f'<patientRole><id extension="{number}"/></patientRole></recordTarget><component><structuredBody>'
        f"<component><section><title>Findings</title><text>{body}</text></section></component>"
        "</structuredBody></component></ClinicalDocument>"
    )


PDF = b64(files.as_pdf([[BODY]]))
BARE = {"presentedForm": [], "conclusion": None}
ONLY_AN_EFFUSION = {
    "dated addendum": "IMPRESSION: Normal.\nSigned by: Ada\n*** Addendum 2, 3/14/2025 ***\nLeft effusion.",
    "interrupted list": "IMPRESSION:\n1. Clear lungs.\nRECOMMENDATION:\nCT for nodule.\n2. Left effusion.",
    "page header inside Findings": "FINDINGS: Clear lungs.\nPatient: Pat Fictional\nLeft effusion.",
    "history": "Background: Pneumonia and lung mass.\n\nLeft effusion.",
    "answers under sub-headings": "PNEUMOTHORAX\n\nNone\n\nEffusion:\n\nSmall, left.\n\nTubes:\n- None.",
    "sub-heading over its denial": "Pneumothorax\nNo pneumothorax is seen.\nLeft effusion.",
    "answers by side": "Pneumothorax:\n Right: none\n Left: none\nEffusion:\n R: none\n L: small",
    "boxes in a row": "☐ Edema ☒ Effusion ☐ Pneumothorax",
    "boxes after their words": "Edema [ ]\nEffusion [x]\nPneumothorax: Yes ( ) No (x)",
    "Markdown table": "| Finding | Yes | No |\n|---|---|---|\n| Edema | | X |\n| Effusion | X | |",
    "aligned columns": "Finding    Prior   Current\nEdema      Mild    None\nEffusion   None    Small",
    "findings as columns": grid(("Pneumothorax", "Effusion", "Edema"), ("No", "Yes", "")),
    "sides as columns": grid(("", "R", "L"), ("Pneumothorax", "-", "-"), ("Effusion", "None", "Small")),
    "content controls": word(
        f"<w:sdt><w:sdtContent><w:p>{run(BODY)}</w:p></w:sdtContent></w:sdt>",
        "<w:sdt><w:sdtPr><w:showingPlcHdr/></w:sdtPr>"
        f"<w:sdtContent><w:p>{run('Edema')}</w:p></w:sdtContent></w:sdt>",
    ),
    "hidden in Word": word(
        f"<w:p>{run('Edema. ', '<w:dstrike/>')}{run('Nodule. ', '<w:vanish/>')}</w:p>",
        "<w:p>"
        + run("Fracture. ", '<w:rStyle w:val="Prompt"/>')
        + run(BODY, '<w:strike w:val="0"/>')
        + "</w:p>",
    ),
    "text box": word(
        f"<w:p><w:r><w:pict><w:txbxContent><w:p>{run(BODY)}</w:p></w:txbxContent></w:pict></w:r></w:p>"
    ),
    "hidden in RTF": rb"{\rtf1 \v Edema. \v0 {\deleted No }Effusion. \strike Nodule.\plain  No PTX.}",
    "RTF table": rb"{\rtf1\trowd\intbl Edema\cell No\cell\row\trowd\intbl Effusion\cell Yes\cell\row}",
    "style sheet": "<style>.a,#b{display:none}</style><p class=a>Edema<p id=b>Nodule<p><s>No</s> effusion",
    "HTML headings": "<h3>Pneumothorax</h3><p>Not seen</p><h3>Pleura</h3>No edema<div>Left effusion</div>",
    "HTML form": "<p><input type=checkbox> Edema<br><input type=checkbox checked> Effusion</p>",
    "unclosed tags": "<html>" + "<font>" * 600 + "IMPRESSION: Left effusion.",
    "MHTML": "MIME-Version: 1.0\nContent-Type: text/html\nContent-Transfer-Encoding: quoted-printable\n\n"
    "<p>No pneu=\nmothorax</p><p>Left effu=\nsion</p>",
    "PDF drawn out of order": drawn(
        (50, 700, "Pneumothorax:"), (50, 680, "Effusion:"), (200, 680, "Small"), (200, 700, "None")
    ),
    "PDF form": drawn(
        (50, 700, "History:"),
        (50, 660, "Findings:"),
        (70, 630, "Edema"),
        fields=[(700, "Pneumonia"), (660, "Left effusion.")],
        boxes=[(630, False)],
    ),
    "sentence across pages": files.as_pdf(
        [
            ["MRN: 00417", "FINDINGS: Left effusion. There is no", "Page 1 of 2"],
            ["MRN: 00417", "edema.", "Page 2 of 2"],
        ]
    ),
    "PDF beside a stub": files.as_hl7("TX|1||See attached.", f"ED|1||^AP^PDF^Base64^{PDF}"),
    "PDF cut anywhere": files.as_hl7(f"ED|1||^AP^PDF^Base64^{PDF[:101]}", f"ED|1||{PDF[101:]}"),
    "hexadecimal": files.as_hl7(f"ED|1||^TEXT^^Hex^{BODY.encode().hex()}"),
    "unencoded": files.as_hl7(r"ED|1||^TEXT^^A^No edema\.br\Left effusion"),
    "CDA in HL7": files.as_hl7(
        "ED|1||^TEXT^XML^Base64^" + b64(cda('Effusion. <content revised="delete">Edema</content>'))
    ),
    "coded HL7": files.as_hl7(
        "CE|1^Edema||N^No", "CWE|&IMP||2^Pleural effusion^SCT", "ST|3^Pneumothorax||Absent"
    ),
    "HL7 note": files.as_hl7("TX|&IMP||Clear lungs.") + b"\rNTE|1||Addendum: left effusion.",
    "coded SR": files.as_dicom(
        ContentSequence=[
            sr_code("Pleural effusion", ("7771000", "Left")),
            sr_code("Pneumothorax", ("2667000", "Nicht vorhanden")),
            sr_code("Absent", name="Edema"),
        ]
    ),
    "coded FHIR": bundle(
        files.fhir_report(**BARE, result=[{"reference": f"Observation/{key}"} for key in "abc"]),
        observation("a", "Edema", valueBoolean=False),
        observation("b", "Pleural effusion", valueCodeableConcept={"text": "Present"}),
        observation("c", "Finding", "cancelled", valueString="Pneumothorax."),
    ),
    "Binary": bundle(
        files.fhir_report(
            presentedForm=[{"url": "Binary/b/_history/2"}], conclusion="<p>No edema</p><p>Effusion</p>"
        ),
        {"resourceType": "Binary", "id": "b", "data": b64("FINDINGS: The lungs are clear.")},
    ),
    "DocumentReference": bundle(
        {"resourceType": "DocumentReference", "status": "current", "content": [{"attachment": {"data": PDF}}]}
    ),
    "several record numbers": files.as_hl7(f"TX|1||{BODY}").replace(b"||00417^", b"||9^^^X^PI~00417^"),
}


@pytest.mark.parametrize("kind", ONLY_AN_EFFUSION)
def test_what_is_shown_is_read_and_nothing_else(kind):
    prior = parse_prior(content(ONLY_AN_EFFUSION[kind]), "r")
    assert label_report(prior.text).present == {"Pleural Effusion"}, prior.text
    assert admit([prior], [PATIENT]) == ([prior], [])


def content(case):
    return case if isinstance(case, bytes) else case.encode()


REFUSED = {
    "number in a footer": (word(f"<w:p>{run(BODY)}</w:p>", header=("MRN", "999")), "ids differ"),
    "number after a dash": (f"Patient ID – 999\n{BODY}".encode(), "ids differ"),
    "number after dots": (f"Pt ID....... A99912\n{BODY}".encode(), "ids differ"),
    "number in an RTF header": (rb"{\rtf1{\header MRN: 999\par}" + BODY.encode() + b"}", "ids differ"),
    "number under the text": (f"{BODY}\nMR# 999", "ids differ"),
    "account number": (files.as_hl7().replace(b"00417^^^SITE^MR", b"00417^^^S^AN~9^^^S^MR"), "ids differ"),
    "another's attachment": (
        files.as_hl7("ED|1||^^^Base64^" + b64(cda("Edema", "999"))),
        "more than one patient",
    ),
    "versioned reference": (
        bundle(
            files.fhir_report(subject={"reference": "Patient/b/_history/4"}),
            *({"resourceType": "Patient", "id": k, "identifier": [{"value": n}]} for k, n in ("a0", "b9")),
        ),
        "ids differ",
    ),
    "name": (f"Name: Roe, Al\n{BODY}", "names differ"),
    "birth date": (f"DOB: 01/02/1950\n{BODY}", "birth dates differ"),
    "shoulder": (
        "RIGHT SHOULDER, 3 VIEWS\nFINDINGS: Fracture. The lung is clear.",
        "not a report on the chest",
    ),
    "untitled ankle": (
        "Fracture of the lateral malleolus, with a joint effusion.",
        "not a report on the chest",
    ),
    "order for a hand": (files.as_hl7().replace(b"XR CHEST", b"XR HAND"), "not a report on the chest"),
    "German": (
        "Befund: Kein Pneumothorax. Geringer Erguss links, das Herz ist normal groß.",
        "not in English",
    ),
    "French": ("Pas de pneumothorax. Épanchement pleural gauche de faible abondance.", "not in English"),
    "retracted": (files.as_fhir(status="entered-in-error"), "withdrawn"),
    "retracted, in capitals": (files.as_fhir(status="ENTERED-IN-ERROR "), "withdrawn"),
    "cancelled": (f"Status: Cancelled\n{BODY}", "withdrawn"),
    "nested past reading": ("<html>" + "<font>" * 5000 + BODY, "nested too deeply"),
}


@pytest.mark.parametrize("kind", REFUSED)
def test_a_report_that_is_no_prior_is_refused_with_the_reason(kind):
    data, cause = REFUSED[kind]
    with pytest.raises(InputError, match=f"^r: .*{cause}"):
        admit([parse_prior(content(data), "r")], [PATIENT])


WARNED = {
    "HL7 status": (files.as_hl7(f"TX|1||{BODY}||||||P"), "preliminary"),
    "SR flag": (files.as_sr(CompletionFlag="PARTIAL"), "preliminary"),
    "FHIR status": (files.as_fhir(status="registered"), "preliminary"),
    "banner": ("*** PRELIMINARY REPORT ***\nLeft effusion.", "preliminary"),
    "pointer": (files.as_hl7(f"TX|1||{BODY}", "RP|2||7^PACS"), "only points to"),
    "picture": (files.as_hl7(f"TX|1||{BODY}", "ED|2||^IM^PNG^Base64^" + b64(b"\x89PNG\r\n")), "an image"),
    "absent result": (files.as_fhir(result=[{"reference": "Observation/x"}]), "not in the file"),
    "stub": ("Please see the scanned document.", "nothing about the chest"),
    "CT": (f"EXAM: CT chest\n{BODY}", "no radiograph"),
}


@pytest.mark.parametrize("kind", WARNED)
def test_the_reader_is_told_what_is_unsettled_or_unread(kind):
    data, warning = WARNED[kind]
    assert [warning in each for each in admit([parse_prior(content(data), "r")], [PATIENT])[1]] == [True]


@pytest.mark.parametrize(
    "text",
    [
        "Cardiomegaly.",
        "No PTX. RLL PNA.",
        "Pneumonia, edema, emphysema, scoliosis.",
        "Hand clinic\nClear lungs.",
    ],
)
def test_a_terse_english_report_is_admitted(text):
    assert len(admit([Prior(text)], [PATIENT])[0]) == 1


def test_the_final_report_stands_in_place_of_the_preliminary():
    day = datetime.date(2024, 1, 1)
    priors = [Prior("Edema.", day, status=Standing.PRELIMINARY), Prior("No edema.", day)]
    used, (warning,) = admit(priors, [PATIENT])
    assert used == priors[1:] and "left out" in warning


@pytest.mark.parametrize(
    "text",
    [
        "INDICATION: Edema?\nPA AND LATERAL CHEST: Left effusion.\nIMPRESSION: As above.",
        "HISTORY: Fall, query edema. CHEST, TWO VIEWS: Left effusion. IMPRESSION: No pneumothorax.",
        "History: edema\nChest X-ray\nLeft effusion.\nConclusion: See above.",
        "Clinical details: edema.\nXR Chest (PA) - Left effusion.\nOpinion: See above.",
        "REASON: Edema.\nPORTABLE AP CHEST 3/14/2025 08:30: Left effusion.\nIMPRESSION: As above.",
        "INDICATION: Edema. Two views of the chest show a left effusion. IMPRESSION: As above.",
        "INDICATION: Edema. COMPARISON: None. Single frontal view: Left effusion. IMPRESSION: As above.",
        "INDICATION: Edema.\n**Chest radiograph, 2 views:**\nLeft effusion.\nIMPRESSION: As above.",
        "EXAM: Chest, two views. Left effusion. IMPRESSION: As above.",
        "EXAM: CHEST AND LEFT RIBS: Left effusion.\nIMPRESSION: As above.",
        "HISTORY: Edema.\nCHEST: Left effusion.\nFINDINGS: The bones are intact.",
        "HISTORY: Edema.\nPOSTEROANTERIOR AND LEFT LATERAL CHEST: Left effusion.\nIMPRESSION: As above.",
        "HISTORY: Edema. Chest X-ray examination, supine, 1 view: Left effusion. IMPRESSION: As above.",
        "HISTORY: Cough.\nPrior chest film: edema.\nChest pain: pneumonia?\nIMPRESSION: Left effusion.",
        "COMPARISON: Chest radiograph: mild edema.\nFINDINGS: Left effusion.",
        "HISTORY: Cough. Chest x-ray showed edema last week. Chest pain.\nIMPRESSION: Left effusion.",
        "MRN: 00417\nXR CHEST 2 VIEWS\nSent by the clinic with edema\nFINDINGS: Left effusion.",
    ],
)
def test_what_stands_under_an_exams_title_is_read_and_the_history_is_not(text):
    assert label_report(parse_prior(text, "r").text).present == {"Pleural Effusion"}


@pytest.mark.parametrize(
    "style",
    [
        "<!-- /* old } */ DIV.box > p.a {mso-hide:all} -->",
        "@import url(x.css); @media screen { .box .a { display : NONE !important } }",
        "p {display:none} p.b {display:block} @media print { .b {display:none} }",
        "[data-old='1'] {text-decoration: line-through} .b:hover, .b::after {display:none}",
    ],
)
def test_style_sheets_hide_what_a_browser_hides(style):
    page = f"<style>{style}</style><div class='x box'><p class=a data-old=1>Edema<p class=b>Effusion</div>"
    assert parse_prior(page, "r").text == "Effusion"
