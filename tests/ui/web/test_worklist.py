"""Finding studies, and adding them from files and from a PACS."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

from suremed.domain.case import Case
from tests.exchange.servers import Orthanc
from tests.fakes import OPENING, radiograph
from tests.imaging.files import dicom, phantom, picture, write, zipped
from tests.storage.support import add_study, sign
from tests.ui.web.desk import ANYONE, Desk

pytestmark = [pytest.mark.browser, pytest.mark.usefixtures("rich_priors")]


def film(shift):
    return picture((np.roll(phantom(), shift) >> 4).astype(np.uint8))


def test_search_status_and_paging(serve, browse):
    server = serve()
    for number in range(25):
        server.workspace.imports.case(ANYONE, Case([radiograph(number)]), patient_name=f"Extra {number}")
    desk = Desk(page := browse(server))
    expect(desk.rows).to_have_count(25)
    desk.click("Next page")
    expect(desk.rows).to_have_count(5)
    assert page.locator("#worklist").evaluate("list => list.scrollTop") == 0
    page.get_by_label("Urgent first").check()
    desk.reload()
    expect(page.get_by_label("Urgent first")).to_be_checked()
    page.get_by_label("Urgent first").uncheck()
    page.get_by_label("Search", exact=True).fill("extra")
    expect(desk.rows).to_have_count(25)
    page.get_by_label("Search", exact=True).fill("charlie")
    expect(desk.rows).to_have_count(2)
    desk.click("study ↓")
    expect(desk.rows.first).to_contain_text("2 May 2025")
    page.locator("#status-filter").get_by_text("Signed").click()
    expect(page.locator("#worklist")).to_contain_text("No study matches")

    desk.click("Next study")
    expect(desk.patient).to_contain_text("Delta")
    desk.append("This is a leg.")
    desk.sign()
    desk.tab("Worklist")
    page.get_by_label("Search", exact=True).clear()
    expect(desk.rows).to_have_text([re.compile("Signed")])


def test_a_zip_a_chosen_folder_and_a_dropped_folder_are_imported(serve, browse, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    desk = Desk(page := browse(serve(data_dir=tmp_path / "data")))
    outcome = page.locator("#import-outcome")
    page.locator("#import-files input").set_input_files(
        write(tmp_path, {"cut.dcm": dicom()[:-500]}) / "cut.dcm"
    )
    expect(outcome.locator("li")).to_contain_text("cut off")
    cd = zipped({"A/1": dicom(PatientName="Zipped^Zed"), "A/cut.png": film(0)[:200]})
    page.locator("#import-files input").set_input_files(write(tmp_path, {"cd.zip": cd}) / "cd.zip")
    expect(outcome.locator("li")).to_contain_text(["cut.png", "cut off"])
    expect(desk.rows.filter(has_text="Zipped")).to_have_count(1)

    chosen = write(
        tmp_path / "chosen",
        {".DS_Store": b"\0\1", "one/pa.png": film(1), "one/lat.png": film(2), "two/pa.png": film(3)},
    )
    page.locator("input[webkitdirectory]").set_input_files(chosen)
    expect(desk.rows).to_have_count(8)
    expect(outcome.locator("li").first).to_contain_text(".DS_Store")
    expect(desk.rows.filter(has_text="chosen / two")).to_have_count(1)

    dropped = write(tmp_path / "dropped", {"three/pa.png": film(4), "four/pa.png": film(5)})
    box = page.locator("#import-files").bounding_box()
    drag = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}
    drag["data"] = {"items": [], "files": [str(dropped)], "dragOperationsMask": 1}
    devtools = page.context.new_cdp_session(page)
    for step in ("dragEnter", "dragOver", "drop"):
        devtools.send("Input.dispatchDragEvent", {"type": step} | drag)
    expect(desk.rows).to_have_count(10)
    desk.click("Read the first", outcome.locator(".outcome").first)
    expect(page.locator(".pane[data-state=shown]")).to_have_count(1)


def test_an_upload_with_a_bad_date_keeps_the_form_and_then_opens(serve, browse, tmp_path):
    desk = Desk(page := browse(serve()))
    files = write(tmp_path, {"pa.png": film(1), "lat.png": film(2), "old.txt": b"Moderate cardiomegaly."})
    desk.tab("Upload one study")
    page.get_by_label("Patient", exact=True).fill("Uploaded")
    page.get_by_label("Latest prior report").fill("There is a left pleural effusion.")

    def add(date):
        page.get_by_label("Its date").first.fill(date)
        for box, names in [("#upload-images", ["pa.png", "lat.png"]), ("#upload-older", ["old.txt"])]:
            page.locator(f"{box} input[type=file]").set_input_files([files / name for name in names])
            expect(page.locator(f"{box} tr.file")).to_have_count(len(names))
        desk.click("Add and read")

    add("03/04/2025")
    expect(page.locator("#upload-outcome")).to_contain_text("Pasted prior 1")
    add("2025-04-03")
    expect(desk.patient).to_contain_text("Uploaded")
    desk.tab("Priors")
    expect(page.locator("#read .priors section")).to_have_text(
        [re.compile("3 Apr 2025.*left pleural effusion", re.S), re.compile("Moderate cardiomegaly")]
    )
    expect(page.locator(".repair b")).to_have_text(["PA", "Lateral"])


def test_an_older_prior_alone_is_said_to_count_as_the_latest(serve, browse, tmp_path):
    desk = Desk(page := browse(serve(), viewport={"width": 1280, "height": 720}))
    desk.tab("Upload one study")
    page.get_by_label("Older prior report").fill("Moderate cardiomegaly.")
    page.locator("#upload-images input").set_input_files(write(tmp_path, {"pa.png": film(1)}) / "pa.png")
    expect(page.locator("#upload-images tr.file")).to_have_count(1)
    desk.click("Add and read")
    expect(page.get_by_text("counts as its latest")).to_be_in_viewport(ratio=1)


def test_a_critical_finding_stays_on_the_worklist_until_its_call_is_recorded(serve, browse):
    server = serve()
    sign(server.workspace, add_study(server.workspace, patient_name="Urgent"), "Large right pneumothorax.")
    desk = Desk(page := browse(server))
    listed = page.locator(".uncalled li")
    expect(listed).to_contain_text("Signed by Ada")
    listed.click()
    desk.click("Record a call…")
    desk.dialog.locator("[name=told]").fill("Ward 4")
    desk.click("Record")
    expect(page.locator(".record")).to_contain_text("Ward 4 was told of")
    desk.tab("Worklist")
    expect(listed).to_have_count(0)


@pytest.mark.pacs
def test_a_study_comes_from_the_pacs_and_its_report_goes_back_after_a_retry(serve, browse, tmp_path, request):
    orthanc = Orthanc(tmp_path)
    orthanc.start()
    request.addfinalizer(orthanc.stop)
    orthanc.add(
        *(dicom(StudyInstanceUID=f"1.4.{n}", PatientID=f"Q{n}", PatientName="Remote") for n in range(3))
    )
    desk = Desk(page := browse(serve(pacs_page_size=2, **orthanc.settings)))
    desk.tab("PACS")
    page.get_by_label("Name", exact=True).fill("Remote")
    desk.click("Search the PACS")
    desk.click("More results")
    expect(page.locator(".found")).to_have_count(1)
    desk.click("Retrieve")
    desk.click("Read it")
    expect(desk.findings).to_have_value(OPENING)
    desk.sign()

    orthanc.stop()
    desk.click("Send to PACS")
    expect(page.locator(".sending")).to_contain_text("PACS: failed")
    orthanc.start()
    desk.click("Retry")
    expect(page.locator(".sending")).to_contain_text("PACS: sent")
    assert len(orthanc.reports()) == 1
