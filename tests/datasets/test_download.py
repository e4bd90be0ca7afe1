import random
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from suremed.datasets.download import download_openi
from suremed.datasets.load import load_examples
from suremed.domain.errors import InputError
from tests.datasets.trees import openi_xml, write_archive
from ui.cli.main import main

PICTURE = random.Random(0).randbytes(30_000)
IMAGES = "NLMCXR_png.tgz"


class Publisher(BaseHTTPRequestHandler):
    def do_GET(self):
        server, name = self.server, self.path.lstrip("/")
        start = int(self.headers.get("Range", "bytes=0-")[6:-1]) if server.ranges else 0
        server.requests.append((name, start))
        if name not in server.files or start >= len(server.files[name]):
            self.send_error(416 if name in server.files else 404)
            return
        rest = server.files[name][start:]
        self.send_response(206 if start else 200)
        self.send_header("Content-Length", str(len(rest)))
        if start:
            self.send_header("Content-Range", f"bytes {start}-{start + len(rest) - 1}/{start + len(rest)}")
        self.end_headers()
        self.wfile.write(rest[: server.cuts.pop(0)] if name == IMAGES and server.cuts else rest)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    """`cuts` is how many bytes each reply for the images gets through before the line drops."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("huggingface_hub.constants.DOWNLOAD_CHUNK_SIZE", 1000)
    monkeypatch.setattr("huggingface_hub.file_download.time.sleep", lambda seconds: None)
    with HTTPServer(("127.0.0.1", 0), Publisher) as server:
        server.files = {
            "NLMCXR_reports.tgz": write_archive(
                tmp_path / "r", {"ecgen-radiology/1.xml": openi_xml(1, ["normal"])}
            ),
            IMAGES: write_archive(
                tmp_path / "i", {"./CXR1_IM-0001.png": PICTURE, "../up.png": b"1", "a.db": b"1"}
            ),
        }
        server.requests, server.cuts, server.ranges = [], [], True
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "openi"


def downloaded(folder):
    return load_examples(folder)[0].images[0].path.read_bytes() == PICTURE


def starts(server):
    return [start for name, start in server.requests if name == IMAGES]


def test_the_command_gives_a_data_set_and_fetches_nothing_twice(server, folder):
    for _ in range(2):
        assert main(["data", "download", "openi", "--out", str(folder), "--url", server.url]) == 0
    assert downloaded(folder)
    assert len(server.requests) == 2


def test_only_pictures_are_unpacked_and_only_into_their_folder(server, folder):
    download_openi(folder, server.url)
    assert sorted(path.name for path in (folder / "images").iterdir()) == ["CXR1_IM-0001.png", "up.png"]
    assert not (folder / "up.png").exists()


def test_a_dropped_line_is_picked_up_and_a_dead_one_resumes_later(server, folder):
    server.cuts = [10_000, 5_000, *[0] * 5]
    with pytest.raises(InputError, match="run the command again to resume"):
        download_openi(folder, server.url)
    download_openi(folder, server.url)
    assert starts(server) == [0, 10_000, *[15_000] * 6]
    assert downloaded(folder)


def test_a_server_that_cannot_resume_starts_again(server, folder):
    server.cuts, server.ranges = [10_000], False
    download_openi(folder, server.url)
    assert downloaded(folder)


def test_a_download_killed_at_its_last_byte_is_kept(server, folder):
    folder.mkdir()
    (folder / f"{IMAGES}.part").write_bytes(server.files[IMAGES])
    download_openi(folder, server.url)
    assert starts(server) == [len(server.files[IMAGES])]
    assert downloaded(folder)


def test_a_wrong_beginning_is_thrown_away(server, folder):
    folder.mkdir()
    (folder / f"{IMAGES}.part").write_bytes(server.files[IMAGES][:5_000] + bytes(100))
    with pytest.raises(InputError, match="not the whole file"):
        download_openi(folder, server.url)
    download_openi(folder, server.url)
    assert downloaded(folder)


def test_a_missing_file_is_named(server, folder):
    del server.files[IMAGES]
    with pytest.raises(InputError, match=r"NLMCXR_png\.tgz: .*404"):
        download_openi(folder, server.url)
