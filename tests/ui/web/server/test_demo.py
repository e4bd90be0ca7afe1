from pydantic import SecretStr

from suremed.domain.case import Case
from tests.fakes import radiograph
from tests.ui.web.server.probe import call, log_in
from ui.workflow.access import Reader


def _visit(client):
    """Open the page, and return the visitor that the server took this client for."""
    client.get("/").raise_for_status()
    return Reader(*call(client, "who").split("/"))


def test_each_browser_is_a_visitor_of_its_own(probe):
    server = probe(demo=True)
    with server.client() as one, server.client() as other:
        visitor = _visit(one)
        assert _visit(one) == visitor != _visit(other)
        study = server.workspace.imports.case(visitor, Case([radiograph()]))
        assert one.get(f"/images/{study}/0").status_code == 200
        assert other.get(f"/images/{study}/0").status_code == 404


def test_there_is_no_login_and_no_use_without_the_cookie(probe):
    with probe(demo=True).client() as client:
        assert "tab of its own" in client.get("/config").text
        client.get("/")
        assert log_in(client).status_code == 403


def test_the_demo_never_opens_the_real_data(probe, tmp_path):
    real = probe()
    real.workspace.imports.case(Reader("ada"), Case([radiograph()]), patient_name="Quillfeather", public=True)
    real.stop()
    before = {path: path.read_bytes() for path in real.data_dir.rglob("*") if path.is_file()}

    url = SecretStr(f"sqlite:///{tmp_path / 'site.db'}")
    demo = probe(demo=True, data_dir=real.data_dir, database_url=url, pacs_url="http://127.0.0.1:1")
    rows = demo.workspace.worklist.page(Reader.visiting("a")).rows
    assert rows and all(row.patient.fictional for row in rows)
    assert demo.workspace.settings.pacs_url is None
    demo.stop()

    assert {path: path.read_bytes() for path in real.data_dir.rglob("*") if path.is_file()} == before
    assert not (tmp_path / "site.db").exists()


def test_unread_uploads_are_rationed(probe):
    with probe(demo=True).client() as client:
        client.get("/")
        statuses = [client.post("/gradio_api/upload", files={"files": b"a"}).status_code for _ in range(41)]
    assert statuses == [200] * 40 + [429]
