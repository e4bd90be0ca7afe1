import json
import os
import signal
import socket
import subprocess
import sys
from unittest import mock

import pytest
from PIL import Image
from starlette.testclient import TestClient

from tests.fakes import radiograph
from tests.ui.web.server.probe import PASSWORD
from tests.ui.web.servers import PATIENCE, ROOT, ProcessServer, wait_for
from ui.cli.main import main
from ui.web import run
from ui.workflow.access import Reader


@pytest.fixture
def command(tmp_path, monkeypatch):
    """`suremed serve` in this process, without taking over its logging, signals and exit."""
    monkeypatch.setattr(run.os, "_exit", lambda _status: None)
    monkeypatch.setattr(run, "keep_patients_out_of_logs", lambda: None)
    monkeypatch.setattr(run.signal, "signal", lambda *_: None)
    return lambda *flags: main(["serve", "--data-dir", str(tmp_path / "data"), *map(str, flags)])


@pytest.fixture
def asked_to_bind(monkeypatch):
    """Records the addresses that the server asks for, and gives it loopback instead."""
    addresses, create_server = [], socket.create_server

    def on_loopback(address, **_):
        addresses.append(address[0])
        return create_server(("127.0.0.1", 0))

    monkeypatch.setattr(socket, "create_server", on_loopback)
    return addresses


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "reports.example"])
def test_any_address_but_loopback_needs_accounts(command, asked_to_bind, capsys, host):
    assert command("--host", host) == 2
    assert "suremed user add" in capsys.readouterr().err
    assert asked_to_bind == []


def test_loopback_is_the_default_and_accounts_or_the_demo_allow_more(probe, asked_to_bind):
    first = probe()
    first.workspace.accounts.add("ada", PASSWORD)
    probe(host="0.0.0.0", data_dir=first.data_dir)
    probe(host="0.0.0.0", demo=True)
    assert asked_to_bind == ["127.0.0.1", "0.0.0.0", "0.0.0.0"]


def test_a_busy_port_is_named(command, capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert command("--port", port) == 2
    assert f"127.0.0.1:{port}: the port is in use" in capsys.readouterr().err


def test_bad_flags_are_named(command, capsys, tmp_path):
    (tmp_path / "file").touch()
    for flags, cause in [
        (["--port", 70000], "--port"),
        (["--bundle", tmp_path / "nowhere"], "nowhere: not a bundle"),
        (["--data-dir", tmp_path / "file"], "file: cannot be used as the data folder"),
    ]:
        assert command(*flags) == 2
        assert cause in capsys.readouterr().err


def test_the_printed_link_keeps_working_and_the_opened_one_works_once(command, probe, monkeypatch, capsys):
    def admits(client, link):
        client.cookies.clear()
        client.get(link, follow_redirects=False)
        return client.get("/images/1/0").status_code == 200

    def visit(server):
        wait_for(lambda: opened.called, "the browser")
        links.append(printed := capsys.readouterr().out.removeprefix("SURE-Med is at ").strip())
        with TestClient(server._uvicorn.config.app, base_url=server.url) as client:
            assert [admits(client, printed) for _ in range(2)] == [True, True]
            assert [admits(client, opened.call_args.args[0]) for _ in range(2)] == [True, False]

    links = []
    monkeypatch.setattr("ui.workflow.workspace.Workspace.start", lambda _: None)
    monkeypatch.setattr(run, "_report_models", lambda _: None)
    monkeypatch.setattr(run.Server, "run", visit)
    for _ in range(2):
        with mock.patch("webbrowser.open") as opened:
            assert command("--port", 0, "--open") == 0
    assert len({link.partition("token=")[2] for link in links}) == 2


def test_launch_takes_its_address_from_spaces_unless_told_otherwise(monkeypatch):
    monkeypatch.setenv("SPACE_ID", "someone/suremed")
    monkeypatch.setenv("GRADIO_SERVER_NAME", "0.0.0.0")
    monkeypatch.setenv("GRADIO_SERVER_PORT", "7000")
    monkeypatch.setenv("SUREMED_PORT", "8000")
    with mock.patch.object(run, "serve") as serve:
        run.launch()
    settings = serve.call_args.args[0]
    assert (settings.host, settings.port, settings.demo) == ("0.0.0.0", 8000, True)


def test_a_spaces_cores_set_the_threads_before_torch_is_imported(command, monkeypatch):
    imports = "import sys, ui.web.run; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", imports], cwd=ROOT).returncode == 0
    monkeypatch.setattr(run, "open_server", mock.Mock(side_effect=KeyboardInterrupt))
    with mock.patch.dict(os.environ, CPU_CORES="2"):
        os.environ.pop("OMP_NUM_THREADS", None)
        command()
        assert os.environ["OMP_NUM_THREADS"] == "2"


def test_demo_patients_are_added_once_and_a_spaces_studies_join_them(probe, tmp_path):
    folder = tmp_path / "own"
    folder.mkdir()
    Image.fromarray(radiograph(1).pixels).save(folder / "1.png")
    (folder / "studies.jsonl").write_text(json.dumps({"id": "Example 1", "images": [{"path": "1.png"}]}))
    (folder / "CREDIT.txt").write_text("Ours.\n")

    plain = probe()
    count = plain.workspace.worklist.page(Reader("ada")).total
    plain.restart()
    assert plain.workspace.worklist.page(Reader("ada")).total == count > 0

    rows = probe(demo=True, studies=tmp_path).workspace.worklist.page(Reader.visiting("a")).rows
    assert len(rows) == count + 1
    assert [row.patient.patient_id for row in rows if row.credit == "Ours."] == ["Example 1"]


@pytest.mark.slow
def test_a_missing_model_is_reported_and_ctrl_c_stops_quietly(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "no models"))
    monkeypatch.delenv("SUREMED_MODEL_DIR", raising=False)
    server = ProcessServer(tmp_path / "data", {}, [sys.executable, "app.py"])
    try:
        server.start()
        assert "SUREMED_MODEL_DIR" in server.wait_for_line("No drafts can be written")
        with server.client() as client:
            assert client.get("/").status_code == 200
            server.process.send_signal(signal.SIGINT)
            assert server.process.wait(PATIENCE) == 0
    finally:
        server.stop()
    assert "ERROR" not in server.log() and "Traceback" not in server.log()
