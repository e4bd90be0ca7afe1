"""What `.ci/install-checks` asks of each clean environment, which it names in `INSTALLED`.

The file's name keeps these out of the routine tests.
"""

import json
import os
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect
from pydicom.data import get_testdata_file

from tests.ui.web.servers import ProcessServer

CHEST = Path(get_testdata_file("RG1_J2KR.dcm", download=False))
EDIT = "Typed by the first reader."

pytestmark = pytest.mark.timeout(1800)  # A new environment compiles each module at its first import.


@pytest.fixture
def installed(monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    return Path(os.environ["INSTALLED"])


@contextmanager
def _running(server):
    try:
        server.start()
        server.wait_for_line("The models are ready")
        yield server
    finally:
        server.stop()
    assert "ERROR" not in server.log(), server.log()


def _open(page, patient):
    """Open a study from the worklist, and return its Findings box once the draft is in it."""
    page.locator("#worklist-page").get_by_role("button", name=patient).first.click()
    findings = page.locator("#findings textarea")
    expect(findings).not_to_be_empty()
    return findings


def _edit(page, patient):
    _open(page, patient).fill(EDIT)
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.locator("#save-status")).to_contain_text("Saved")


def test_the_package(installed, tmp_path, browse):
    suremed = installed / "bin" / "suremed"
    printed = subprocess.check_output([suremed, "draft", CHEST, "--json"], cwd=tmp_path)
    draft = json.loads(printed)["draft"]
    assert draft

    with _running(ProcessServer(tmp_path / "data", {}, [suremed, "serve"], tmp_path)) as server:
        with server.client() as client:
            answer = client.post("/api/v1/draft", files={"image": (CHEST.name, CHEST.read_bytes())})
            assert answer.json()["draft"] == draft
            assert client.get("/suremed/static/styles/base.css").status_code == 200
        page = browse(server, reader="Ada")
        _edit(page, "Alpha")
        page.close()
        server.restart()
        expect(_open(browse(server), "Alpha")).to_have_value(EDIT)


def test_the_space(installed, tmp_path, browse, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    monkeypatch.setenv("SPACE_ID", "someone/suremed")
    monkeypatch.setenv("GRADIO_SERVER_NAME", "127.0.0.1")
    monkeypatch.setenv("GRADIO_SERVER_PORT", str(port))
    monkeypatch.setenv("GRADIO_SSR_MODE", "true")
    command = [installed / "bin" / "python", "app.py"]
    space = ProcessServer(tmp_path / "data", {"port": None}, command, installed.with_name("exported"))

    with _running(space):
        assert space.url == f"http://127.0.0.1:{port}"
        first, second = browse(space), browse(space)
        expect(first.get_by_text("Do not upload real patient data")).to_be_visible()
        rows = "#worklist-page tbody tr"
        expect(second.locator(rows).first).to_be_visible()
        shown = second.locator(rows).count()

        first.locator("#import-files input[type=file]").set_input_files(CHEST)
        expect(first.locator(rows)).to_have_count(shown + 1)
        _edit(first, "Example 1")
        first.reload()
        expect(first.locator("#findings textarea")).to_have_value(EDIT)

        second.reload()
        expect(second.locator(rows)).to_have_count(shown)
        expect(_open(second, "Example 1")).not_to_have_value(EDIT)
