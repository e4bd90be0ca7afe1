import io
import os
import time
from pathlib import Path

import pytest
from fastapi import UploadFile
from hypothesis import given
from hypothesis import strategies as st

from storage.scratch import WAITING, discard_waiting
from suremed.domain.errors import InputError, SuremedError
from tests.ui.web.server.probe import call, file_value, upload
from ui.web.server.uploads import save, uploaded


def _files(*names):
    return [UploadFile(io.BytesIO(str(n).encode()), filename=name) for n, name in enumerate(names)]


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("GRADIO_TEMP_DIR", str(tmp_path))
    return tmp_path


def test_an_upload_is_deleted_once_read_and_another_copy_is_not(probe):
    server = probe()
    with server.client() as client:
        [mine], [theirs] = upload(client, ("röntgen 1.txt", b"a")), upload(client, ("röntgen 1.txt", b"a"))
        assert call(client, "read", file_value(mine)) == "röntgen 1.txt=a"
        assert list(server.data_dir.rglob("röntgen*")) == [Path(theirs)]


def test_a_folder_sent_in_several_requests_stays_one_folder(probe):
    with probe().client() as client:
        [pa], [lateral] = (upload(client, (f"a/{name}", b""), upload_id="x") for name in ("pa", "lateral"))
    assert Path(pa).parent == Path(lateral).parent


def test_uploads_are_deleted_when_reading_fails(cache):
    with pytest.raises(ZeroDivisionError), uploaded(str(save(_files("a"), cache / "batch")[0])):
        raise ZeroDivisionError
    assert list(cache.iterdir()) == []


def test_a_second_reading_says_what_to_do(cache):
    with pytest.raises(InputError, match=r"a\.png: .*choose it again"), uploaded(str(cache / "batch/a.png")):
        pass


def test_nothing_outside_the_cache_is_deleted(cache, tmp_path_factory):
    other = tmp_path_factory.mktemp("other") / "a.png"
    other.touch()
    for path in (other, cache / ".." / other.parent.name / "a.png", cache / "a.png"):
        with pytest.raises(InputError, match="not uploaded here"), uploaded([str(path)]):
            pass
    assert other.exists()


def test_subfolders_are_kept(tmp_path):
    names = ["cd/one/pa.png", "cd/two/pa.png"]
    assert save(_files(*names), tmp_path) == [tmp_path / name for name in names]


@given(st.lists(st.text("a./\\: \x00é", max_size=8) | st.text(min_size=200), min_size=1, max_size=5))
def test_any_names_give_separate_files_inside_the_batch(tmp_path_factory, names):
    batch = tmp_path_factory.mktemp("batch").resolve()
    paths = save(_files(*names), batch)
    assert all(batch in path.resolve().parents for path in paths)
    assert [path.read_text() for path in paths] == [str(n) for n in range(len(names))]


def test_a_full_disk_names_the_file_and_leaves_nothing(cache, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("shutil.copyfileobj", full)
    with pytest.raises(SuremedError, match=r"a\.png: .*No space"):
        save(_files("a.png"), cache / "batch")
    assert list(cache.iterdir()) == []


def test_unread_uploads_expire_and_go_with_an_erasure_but_one_being_read_stays(probe):
    server = probe()
    with server.client() as client:
        old, new, busy = (Path(upload(client, ("a.txt", b"a"))[0]) for _ in range(3))
    os.utime(old.parent.with_suffix(WAITING), (0, time.time() - 101))
    discard_waiting(old.parents[1], older_than=100)
    assert not old.exists() and new.exists()
    with uploaded(str(busy)):
        server.workspace.upkeep.scrub()
        assert not new.exists() and busy.exists()


def test_uploads_go_at_the_start_after_a_crash_and_at_a_clean_stop(probe_process):
    with probe_process.client() as client:
        [leftover] = map(Path, upload(client, ("a.txt", b"a")))
    probe_process.process.kill()
    probe_process.process.wait()
    assert leftover.exists()
    probe_process.restart()
    assert not leftover.exists()

    with probe_process.client() as client:
        [unread] = map(Path, upload(client, ("a.txt", b"a")))
    probe_process.stop()
    assert probe_process.process.returncode == 0 and not unread.exists()
