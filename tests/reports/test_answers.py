"""Only a known positive answer makes a finding, in every format that has coded results."""

import pytest

from suremed.domain.case import Header
from suremed.domain.errors import InputError
from suremed.reports.admission import admit
from suremed.reports.labeller import label_report
from suremed.reports.readers import parse_prior
from tests.imaging.files import item
from tests.reports import files


def hl7(question, code, words, flag=""):
    return files.as_hl7(f"CWE|1^{question}||{code}^{words}|||{flag}|||F", "TX|&IMP||Clear lungs.")


def hl7_text(question, code, words, flag=""):
    return files.as_hl7(f"ST|1^{question}||{words or code}|||{flag}|||F", "TX|&IMP||Clear lungs.")


def fhir(question, code, words, flag="", **value):
    value = value or {"valueCodeableConcept": {"coding": [{"code": code, "display": words}]}}
    flags = [{"coding": [{"code": flag}]}] if flag else []
    result = {"resourceType": "Observation", "id": "o", "code": {"text": question}, "interpretation": flags}
    return files.as_fhir(
        contained=[result | value],
        result=[{"reference": "#o"}],
        presentedForm=None,
        conclusion="Clear lungs.",
    )


def fhir_text(question, code, words, flag=""):
    return fhir(question, "", "", flag, valueString=words or code)


def sr(question, code, words):
    coded = item(
        RelationshipType="CONTAINS",
        ValueType="CODE",
        ConceptNameCodeSequence=[item(CodeValue="1", CodeMeaning=question)],
        ConceptCodeSequence=[item(CodeValue=code, CodeMeaning=words)],
    )
    return files.as_dicom(ContentSequence=[coded, files.sr_item("121073", "Impression", text="Clear lungs.")])


def cda(question, code, words):
    return (
        '<ClinicalDocument xmlns="urn:hl7-org:v3"><component><section><title>Findings</title><entry>'
        f'<observation><code displayName="{question}"/><value code="{code}" displayName="{words}"/>'
        "</observation></entry></section></component></ClinicalDocument>"
    ).encode()


def read(data):
    prior = parse_prior(data, "r")
    return label_report(prior.text).labels.get("Pneumothorax"), bool(prior.unread)


ANSWERS = {
    (
        "positive",
        False,
    ): "LA33-6^ | Y^ | 52101004^Present | 10828004^ | 1^Yes | 3^Small, left | N^New | 7^8 mm",
    ("uncertain", False): "415684004^ | 2^Suspected | 2^Cannot be excluded",
    ("negative", False): "LA32-8^ | N^ | A^Absent | 260415000^ | 0^None seen | 2667000^Fehlt | 4^Normal",
    (None, True): "UNK^ | ASKU^ | 373068000^Undetermined | 9^Not assessed | 0^ | 1^ | Q7^Grade B | 5^N/A",
}
CASES = [(*answer.split("^"), verdict) for verdict, each in ANSWERS.items() for answer in each.split(" | ")]


@pytest.mark.parametrize("form", [hl7, fhir, sr, cda])
def test_coded_answers(form):
    assert [(c, w, read(form("Pneumothorax", c, w))) for c, w, _ in CASES] == CASES


@pytest.mark.parametrize("form", [hl7_text, fhir_text])
def test_written_answers(form):
    cases = [case for case in CASES if case[1] not in ("", "Fehlt")]
    assert [(c, w, read(form("Pneumothorax", c, w))) for c, w, _ in cases] == cases


@pytest.mark.parametrize("form", [hl7, hl7_text, fhir, fhir_text])
@pytest.mark.parametrize(
    ("question", "words", "flag", "label"),
    [
        ("Pneumothorax", "Q", "N", "negative"),
        ("Pneumothorax", "Q", "A", "positive"),
        ("Pneumothorax", "Present", "N", "positive"),
        ("Finding", "Pneumothorax", "NEG", "negative"),
        ("Finding", "Pneumothorax.", "NEG", "negative"),
        ("Finding", "Pneumothorax", "N", "negative"),
        ("Finding", "Pneumothorax", "IND", None),
        ("Finding", "Pneumothorax", "", "positive"),
    ],
)
def test_flags(form, question, words, flag, label):
    assert read(form(question, "Q1", words, flag))[0] == label


@pytest.mark.parametrize(
    ("result", "label"),
    [
        ("CWE|1^Pneumothorax||||||||N", None),
        ("CWE|1^Pneumothorax||||||||F", None),
        ("NM|1^Pneumothorax||0|mm", "negative"),
        ("NM|1^Pneumothorax||12|mm", "positive"),
        ("TX|&GDT||There is a small pneumothorax.|||N", "positive"),
        ("TX|&GDT||Small pneumothorax|||N", "positive"),
        ("TX|9^Text||pneumothorax|||N", "positive"),
        ("ST|9^Text||Small pneumothorax|||N", "positive"),
        ("TX|CI^Relevant clinical info||Pneumothorax last year", None),
        ("TX|29299-5^^LN||Pneumothorax", None),
        ("CE|DX^Admitting diagnosis||1^Pneumothorax", None),
    ],
)
def test_what_an_hl7_result_is(result, label):
    prior = parse_prior(files.as_hl7(result, "TX|7^Report||Mild edema."), "r")
    labels = label_report(prior.text).labels
    assert (labels.get("Pneumothorax"), labels["Edema"], prior.unread) == (label, "positive", ())


NAME = "Křeščal^Žofie"


@pytest.mark.parametrize(
    ("label", "codec", "name"),
    [
        ("8859/2", "iso8859-2", NAME),
        ("8859/2", "utf-8", NAME),
        ("windows-1250", "cp1250", NAME),
        ("UNICODE UTF-8", "utf-8", NAME),
        ("8859/1", "cp1252", "O’Neil^Zoë"),
        ("8859/5", "iso8859-5", "Иванова^Анна"),
        ("8859/7", "iso8859-7", "Παππά^Ελένη"),
        ("8859/9", "iso8859-9", "Işık^Gül"),
        ("8859/15", "iso8859-15", "Lebœuf^Zoé"),
        ("GB 18030-2000", "gb18030", "王^芳"),
        ("ISO IR87", "iso2022-jp", "佐藤^花子"),
    ],
)
def test_hl7_names_its_character_set(label, codec, name):
    message = files.as_hl7().decode().replace("|2.5", f"|2.5||||||{label}").replace("FICTIONAL^PAT", name)
    assert parse_prior(message.encode(codec), "r").patient_name == name.replace("^", " ")


def test_a_page_names_its_character_set():
    page = '<html><meta charset="iso-8859-2"><p>Patient: Žofie Křeščal</p><p>FINDINGS: Clear.</p>'
    assert parse_prior(page.encode("iso8859-2"), "r").patient_name == "Žofie Křeščal"


@pytest.mark.parametrize(
    "data",
    [
        files.as_hl7().replace(b"FICTIONAL^PAT", b"MAIDEN^PAT^^^^^M~UNKNOWN~FICTIONAL^PAT^^^^^L"),
        files.as_sr(PatientName="MAIDEN^PAT", OtherPatientNames="FICTIONAL^PAT"),
        files.as_fhir(
            subject={"reference": "#p"},
            contained=[
                {
                    "resourceType": "Patient",
                    "id": "p",
                    "name": [{"text": "Pat Maiden"}, {"family": "Fictional"}],
                }
            ],
        ),
    ],
    ids=["HL7", "SR", "FHIR"],
)
def test_any_listed_name_may_be_the_patients(data):
    prior = parse_prior(data, "r")
    assert admit([prior], [Header(patient_name="FICTIONAL^PAT")])[0]
    with pytest.raises(InputError, match="names differ"):
        admit([prior], [Header(patient_name="ROE^AL")])


def test_a_blank_fhir_result_does_not_hide_the_narrative():
    blank = {"resourceType": "Observation", "id": "o", "component": [{"code": {"text": "Comment"}}]}
    report = files.as_fhir(
        contained=[blank],
        result=[{"reference": "#o"}],
        text={"status": "generated", "div": "<div>Small left pneumothorax.</div>"},
        presentedForm=None,
        conclusion="See above.",
    )
    assert "Small left pneumothorax." in parse_prior(report, "r").text
