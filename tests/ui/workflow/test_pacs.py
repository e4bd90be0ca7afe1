"""Search, retrieval and sending against a real Orthanc."""

import base64
import dataclasses
import datetime
import io
import json

import numpy as np
import pydicom
import pytest
from pydicom import uid

from suremed.domain.errors import InputError, SuremedError
from suremed.exchange.dicomweb import PacsError, StudyQuery
from suremed.exchange.sr import to_sr_file
from suremed.imaging import limits
from tests.exchange.reports import AMENDED, REPORT
from tests.exchange.servers import PASSWORD, USER, Orthanc, scripted
from tests.fakes import open_workspace
from tests.imaging.files import compressed, dataset, dicom, document, encode, phantom, picture, write
from tests.proxy import https_proxy
from ui.cli.main import main
from ui.workflow.access import Reader
from ui.workflow.deliveries import Channel
from ui.workflow.pacs import Pacs
from ui.workflow.sending import Sending, SendState

READER = Reader("Test Reader")


@pytest.fixture(scope="module")
def running_orthanc(tmp_path_factory):
    server = Orthanc(tmp_path_factory.mktemp("orthanc"))
    server.start()
    yield server
    server.stop()


@pytest.fixture
def orthanc(running_orthanc):
    running_orthanc.clear()
    running_orthanc.add(
        dicom(), compressed(dataset(phantom().T.copy(), ViewPosition="LL"), uid.JPEGLSLossless)
    )
    return running_orthanc


@pytest.fixture
def workspace(orthanc, tmp_path):
    with open_workspace(tmp_path, pacs_page_size=2, **orthanc.settings) as workspace:
        yield workspace


def earlier_study(year, findings, **elements):
    """An image and its report, from June of `year`."""
    image = dataset(
        np.roll(phantom(), year), StudyInstanceUID=f"1.3.{year}", StudyDate=f"{year}0601", **elements
    )
    header = dataclasses.replace(
        REPORT.header,
        patient_id=image.PatientID,
        patient_name=str(image.PatientName),
        issuer="",
        birth_date=None,
        study_uid=image.StudyInstanceUID,
        study_time=datetime.datetime(year, 6, 1),
    )
    report = dataclasses.replace(REPORT, header=header, findings=findings, impression="")
    return encode(image), report


def sign(workspace, study_id):
    token = workspace.reading.open(READER, study_id).editor.token
    workspace.reports.sign(READER, study_id, "Small left pleural effusion.", "Effusion.", token)
    return study_id


def send(workspace, study_id):
    return Sending(workspace).send(READER, study_id, Channel.PACS)


def state(workspace, study_id):
    (status,) = Sending(workspace).statuses(READER, study_id)
    return status


def imported(workspace, folder, data):
    return workspace.imports.paths(READER, [write(folder / "in", {"image": data})]).study_ids[0]


def actions(workspace):
    return [(event.action, event.detail) for event in workspace.audit.events(READER)]


@pytest.mark.pacs
def test_a_search_comes_a_page_at_a_time(orthanc, workspace):
    orthanc.add(*(dicom(StudyInstanceUID=f"1.4.{n}", PatientID=f"Q{n}") for n in range(4)))
    pages = [Pacs(workspace).search(READER, StudyQuery(), page) for page in (1, 2, 3, 4)]
    assert [(len(page.studies), page.more) for page in pages] == [
        (2, True),
        (2, True),
        (1, False),
        (0, False),
    ]
    assert len({study.header.study_uid for page in pages for study in page.studies}) == 5


@pytest.mark.pacs
@pytest.mark.parametrize(
    "query",
    [
        StudyQuery(patient_id="Q/12"),
        StudyQuery(patient_name="m*ller, te"),
        StudyQuery(patient_name="Müller"),
        StudyQuery(patient_name="MULLER test"),
        StudyQuery(accession="A7"),
        StudyQuery(modality="dx"),
        StudyQuery(since=datetime.date(2020, 1, 1), until=datetime.date(2020, 12, 31)),
    ],
    ids=lambda query: next(iter(query.filters())),
)
def test_each_search_field_finds_its_study(query, orthanc, workspace):
    patient = {"PatientID": "Q/12", "PatientName": "Müller^Test"}
    orthanc.add(
        dicom(StudyInstanceUID="1.4", StudyDate="20200601", AccessionNumber="A7", Modality="DX", **patient)
    )
    (study,) = Pacs(workspace).search(READER, query).studies
    assert (study.header.patient_name, study.modalities) == ("Müller^Test", ("DX",))


@pytest.mark.pacs
def test_results_are_the_latest_first_and_hold_only_the_name_asked_for(orthanc, workspace):
    people = {"2021": "Müller^A", "2023": "Miller^B", "2024": "Muller^C", "2022": "MÜLLER^D"}
    orthanc.add(
        *(
            dicom(StudyInstanceUID=f"1.{y}", PatientID=y, PatientName=n, StudyDate=f"{y}0101")
            for y, n in people.items()
        )
    )
    pages = [Pacs(workspace).search(READER, StudyQuery(patient_name="müller"), page) for page in (1, 2)]
    assert [study.header.patient_id for page in pages for study in page.studies] == ["2024", "2022", "2021"]


@pytest.mark.pacs
def test_retrieving_a_study_that_has_a_report_says_so(orthanc, workspace):
    image, report = earlier_study(2020, "Clear lungs.")
    orthanc.add(image, to_sr_file(report))
    assert not Pacs(workspace).retrieve(READER, "1.2.3").notice
    assert "already holds a report" in Pacs(workspace).retrieve(READER, "1.3.2020").notice


@pytest.mark.pacs
def test_a_wrong_password_is_explained(orthanc, tmp_path):
    with (
        open_workspace(tmp_path, **orthanc.settings | {"pacs_password": "wrong"}) as workspace,
        pytest.raises(PacsError, match="check the user name and password"),
    ):
        Pacs(workspace).search(READER, StudyQuery())


@pytest.mark.pacs
def test_a_study_comes_with_its_own_patients_two_latest_chest_reports(orthanc, workspace):
    for image, report in (
        earlier_study(2018, "Too old."),
        earlier_study(2019, "Second prior."),
        earlier_study(2020, "Latest prior.", BodyPartExamined="CHEST"),
        earlier_study(2021, "A knee.", BodyPartExamined="KNEE"),
        earlier_study(2022, "A CT.", Modality="CT"),
        earlier_study(2023, "Another patient with this id.", PatientName="Other^Person"),
        earlier_study(2024, "Another id.", PatientID="p1"),
        earlier_study(2026, "A later study."),
    ):
        orthanc.add(image, to_sr_file(report))
    orthanc.add(encode(document(uid.XRayRadiationDoseSRStorage)))
    retrieval = Pacs(workspace).retrieve(READER, "1.2.3")
    reading = workspace.reading.open(READER, retrieval.study_id)
    assert sorted(image.tagged for image in reading.images) == ["LL", "PA"]
    latest, second = reading.priors
    assert "Latest prior." in latest.text and "Second prior." in second.text
    assert reading.prior_studies[0].time.year == 2020
    summary = retrieval.summary
    assert (summary.patients, summary.studies, summary.images, summary.reports) == (1, 2, 3, 2)
    assert ("pacs-retrieve", "") in actions(workspace)
    assert not any(workspace.settings.scratch_dir.iterdir())

    again = Pacs(workspace).retrieve(READER, "1.2.3")
    assert (again.study_id, again.summary.images, again.summary.reports) == (retrieval.study_id, 0, 0)


@pytest.mark.pacs
def test_priors_that_could_not_be_looked_for_are_mentioned(orthanc, workspace):
    orthanc.add(dicom(StudyInstanceUID="1.6", PatientID="P6", StudyDate=""))
    assert Pacs(workspace).retrieve(READER, "1.2.3").summary.skipped == []
    (skipped,) = Pacs(workspace).retrieve(READER, "1.6").summary.skipped
    assert str(skipped).startswith("priors: the study has no date")


@pytest.mark.pacs
def test_only_the_latest_version_of_a_prior_report_is_used(orthanc, workspace):
    image, report = earlier_study(2020, "Clear lungs.")
    amended = dataclasses.replace(report, addenda=AMENDED.addenda)
    orthanc.add(image, to_sr_file(report), to_sr_file(amended, [report.instance_uid]))
    retrieval = Pacs(workspace).retrieve(READER, "1.2.3")
    (prior,) = workspace.reading.open(READER, retrieval.study_id).priors
    assert "rib fracture" in prior.text


@pytest.mark.pacs
def test_a_study_that_cannot_be_used_is_refused_and_imports_nothing(orthanc, workspace, monkeypatch):
    orthanc.add(dicom(np.zeros((64, 64), np.uint16), StudyInstanceUID="1.5"))
    monkeypatch.setattr(limits, "MAX_STUDY_IMAGES", 1)
    for study_uid, cause in (
        ("1.9", "no such study"),
        ("*", "not a study UID"),
        ("1.5", "blank"),
        ("1.2.3", "over the limit"),
    ):
        with pytest.raises(InputError, match=cause):
            Pacs(workspace).retrieve(READER, study_uid)
    assert workspace.worklist.page(READER).total == 0


@pytest.mark.pacs
def test_a_signed_report_is_stored_once_and_again_after_an_addendum(orthanc, workspace):
    pacs = Pacs(workspace)
    study_id = pacs.retrieve(READER, "1.2.3").study_id
    with pytest.raises(InputError, match="sign"):
        send(workspace, study_id)
    assert state(workspace, sign(workspace, study_id)).state is SendState.UNSENT
    assert send(workspace, study_id).stored and send(workspace, study_id).stored
    assert state(workspace, study_id).state is SendState.SENT
    (first,) = orthanc.reports()
    assert b"Small left pleural effusion." in first
    assert len(orthanc.rest("GET", "studies").json()) == 1

    workspace.reports.add_addendum(READER, study_id, "Also a right rib fracture.")
    assert state(workspace, study_id).state is SendState.OUTDATED
    assert send(workspace, study_id).stored
    (second,) = set(orthanc.reports()) - {first}
    assert b"rib fracture" in second and pydicom.dcmread(io.BytesIO(first)).SOPInstanceUID.encode() in second


@pytest.mark.pacs
def test_a_send_fails_while_the_pacs_is_down_and_can_be_retried(orthanc, workspace):
    pacs = Pacs(workspace)
    study_id = sign(workspace, pacs.retrieve(READER, "1.2.3").study_id)
    orthanc.stop()
    failed = send(workspace, study_id)
    orthanc.start()
    assert not failed.stored and "could not be reached" in failed.detail
    assert state(workspace, study_id).state is SendState.FAILED
    assert send(workspace, study_id).stored and len(orthanc.reports()) == 1
    assert actions(workspace)[-2:] == [("send", "failed"), ("send", "stored")]


@pytest.mark.pacs
def test_an_outside_patients_report_is_not_filed_under_a_local_patient_with_that_id(
    orthanc, workspace, tmp_path
):
    study_id = imported(workspace, tmp_path, dicom(StudyInstanceUID="1.7", PatientName="Outside^Patient"))
    delivery = send(workspace, sign(workspace, study_id))
    assert not delivery.stored and "another patient" in delivery.detail
    assert orthanc.reports() == []


@pytest.mark.pacs
def test_the_commands_search_retrieve_and_send(orthanc, workspace, monkeypatch, capsys):
    monkeypatch.setenv("SUREMED_PACS_USER", USER)
    monkeypatch.setenv("SUREMED_PACS_PASSWORD", PASSWORD)
    flags = ["--pacs-url", orthanc.url, "--data-dir", str(workspace.settings.data_dir)]
    assert main(["pacs", "search", "--patient-id", "P1", *flags]) == 0
    assert capsys.readouterr().out.startswith("1.2.3\t2025-03-01\tP1\tTest^Patient")
    assert main(["pacs", "search", "--page", "2", *flags]) == 0
    assert "No study matches" in capsys.readouterr().err
    assert main(["pacs", "search", "--name", "test, pa", "--since", "2025-03-01", "--json", *flags]) == 0
    assert json.loads(capsys.readouterr().out)["study_uid"] == "1.2.3"
    assert main(["pacs", "retrieve", "1.2.3", *flags]) == 0
    assert capsys.readouterr().out.startswith("Study 1. Added 1 patient, 1 study, 2 images")
    assert main(["pacs", "send", str(sign(workspace, 1)), *flags]) == 0
    assert len(orthanc.reports()) == 1
    monkeypatch.setenv("SUREMED_PACS_PASSWORD", "wrong")
    assert main(["pacs", "send", "1", *flags]) == 2
    assert "Sending failed" in capsys.readouterr().err


def test_a_partial_store_is_recorded_as_failed(tmp_path):
    with (
        scripted(lambda request: (202, {}) if request.command == "POST" else (204, b"")) as url,
        open_workspace(tmp_path, pacs_url=url) as workspace,
    ):
        study_id = sign(workspace, imported(workspace, tmp_path, dicom()))
        send(workspace, study_id)
        status = state(workspace, study_id)
    assert status.state is SendState.FAILED and "only in part" in status.last.detail


def test_a_report_on_plain_pictures_is_not_sent(tmp_path):
    with scripted(lambda _: (500, b"")) as url, open_workspace(tmp_path, pacs_url=url) as workspace:
        study_id = sign(workspace, imported(workspace, tmp_path, picture()))
        with pytest.raises(InputError, match="export the report instead"):
            send(workspace, study_id)


@pytest.mark.parametrize(("demo", "reason"), [(True, "demo mode"), (False, "SUREMED_PACS_URL")])
def test_the_pacs_is_off_in_demo_mode_and_until_it_is_set_up(demo, reason, tmp_path):
    with (
        scripted(lambda _: (204, b"")) as url,
        open_workspace(tmp_path, demo=demo, pacs_url=url if demo else None) as workspace,
    ):
        pacs = Pacs(workspace)
        for use, argument in ((pacs.search, StudyQuery()), (pacs.retrieve, "1.2.3")):
            with pytest.raises(SuremedError, match=reason):
                use(READER, argument)
        with pytest.raises(SuremedError, match=reason):
            send(workspace, 1)


def test_a_study_comes_over_tls_with_a_bearer_token_and_its_prior_stays_off_the_worklist(orthanc, tmp_path):
    orthanc.add(earlier_study(2024, "Edema.")[0])
    basic = base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()
    location = (
        'if ($http_authorization != "Bearer test-token") { return 401; } '
        f'proxy_set_header Authorization "Basic {basic}"; proxy_pass {orthanc.root};'
    )
    with https_proxy(tmp_path, location) as (url, certificate):
        good = {"pacs_url": f"{url}/dicom-web", "pacs_token": "test-token", "pacs_ca_bundle": certificate}
        for wrong, cause in (
            ({"pacs_token": "x"}, "401"),
            ({"pacs_ca_bundle": None}, "could not be verified"),
        ):
            with open_workspace(tmp_path, **good | wrong) as workspace, pytest.raises(PacsError, match=cause):
                Pacs(workspace).retrieve(READER, "1.2.3")
        with open_workspace(tmp_path, **good) as workspace:
            study = Pacs(workspace).retrieve(READER, "1.2.3").study_id
            assert [row.id for row in workspace.worklist.page(READER).rows] == [study]
            assert len(workspace.reading.get(READER, study).prior_studies) == 1
            assert send(workspace, sign(workspace, study)).stored
