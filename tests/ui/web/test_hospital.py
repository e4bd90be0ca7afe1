"""A study's whole way: from Orthanc by C-STORE, through a reader's browser, to a RIS by MLLP."""

import pytest
import requests
from playwright.sync_api import expect
from pydicom import uid

from storage.columns import now
from suremed.exchange.sr import to_sr_file
from tests.exchange.servers import Orthanc, accept, free_port, hl7_text, read_hl7, ris
from tests.imaging.files import dicom, phantom, write
from tests.ui.web.desk import ANYONE, Desk, stored
from tests.ui.workflow.test_pacs import earlier_study

pytestmark = [pytest.mark.browser, pytest.mark.pacs]
TYPED = "Rib 5^6 | left & right ~ 3 µm \\ intact."


def test_a_forwarded_study_is_drafted_with_its_prior_and_its_report_reaches_the_ris(
    serve, browse, tmp_path, request
):
    port = free_port()
    orthanc = Orthanc(tmp_path, DicomModalities={"suremed": ["SUREMED", "127.0.0.1", port]})
    orthanc.start()
    request.addfinalizer(orthanc.stop)
    image, report = earlier_study(2024, "Small left pleural effusion.")
    orthanc.add(image, to_sr_file(report), dicom(), dicom(phantom().T.copy(), ViewPosition="LL"))
    orthanc.add(dicom(StudyInstanceUID="1.5", SOPClassUID=uid.CTImageStorage, Modality="CT"))

    def forward(study_uid):
        (study,) = orthanc.rest("POST", "tools/lookup", data=study_uid).json()
        orthanc.rest("POST", "modalities/suremed/store", data=study["ID"])

    with ris(lambda number: accept(number, "AR")) as listener:
        links = {"dicom_port": port, "dicom_senders": "ORTHANC@127.0.0.1", "hl7_address": listener.address}
        server = serve(dicom_quiet_seconds=1, **links, **orthanc.settings)
        desk = Desk(page := browse(server))
        with pytest.raises(requests.HTTPError):
            forward("1.5")
        forward("1.2.3")
        row = desk.rows.filter(has_text="ID P1")
        expect(row).to_contain_text("Drafted")
        desk.open("ID P1")
        expect(page.locator("#read figure.pane[data-index]")).to_have_count(2)
        (prior,) = stored(server, "P1").priors
        assert "Small left pleural effusion." in prior.text
        desk.append(f"\n{TYPED}")
        desk.saved()
        desk.sign()
        signed = desk.findings.input_value(), desk.impression.input_value()

        desk.tab("Worklist")
        expect(page.locator("#unsent")).to_contain_text("The RIS refused it (AR)")
        expect(row).to_contain_text("not sent")
        listener.answer = accept
        expect(page.locator("#unsent")).to_have_count(0)
        desk.tab("PACS")
        expect(page.locator("#pacs-received")).to_contain_text("Refused: CT Image Storage")

    message = read_hl7(listener.messages[-1])
    assert (hl7_text(message, "59776-5"), hl7_text(message, "19005-8")) == signed
    assert TYPED in signed[0]


def test_an_image_that_comes_while_the_reader_writes_is_shown_before_signing(serve, browse, tmp_path):
    server = serve()
    files = {"pa": dicom(), "ll": dicom(phantom().T.copy(), ViewPosition="LL")}
    folder = write(tmp_path, files)
    (study,) = server.workspace.imports.paths(ANYONE, [folder / "pa"]).study_ids
    server.workspace.arrivals.image_came(ANYONE, study, stat=False)
    desk = Desk(page := browse(server))
    desk.open("ID P1")
    expect(page.locator("#read")).to_contain_text("still arriving")
    server.workspace.arrivals.complete(ANYONE, study, now())
    desk.click("Look again")
    expect(page.locator("#read")).not_to_contain_text("still arriving")
    desk.drafted()
    desk.append(" My own words.")
    server.workspace.imports.paths(ANYONE, [folder / "ll"])
    desk.click("Sign…")
    desk.click("Sign", desk.dialog)
    expect(page.locator("#read figure.pane[data-index]")).to_have_count(2)
    desk.drafted()
    expect(page.locator("#alert-error")).to_contain_text("a new image")
    assert stored(server, "P1").signature is None
    desk.sign()
    assert "My own words." in stored(server, "P1").editor.findings
