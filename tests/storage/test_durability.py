"""An acknowledged save is never lost, and a failed one says so."""

import multiprocessing
import random
import resource
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from threading import Barrier

import pytest
from sqlalchemy import Engine, event, text

from storage.errors import StorageError
from tests.fakes import OPENING, open_workspace
from tests.storage import saver
from tests.storage.support import ADA, add_study, connect, drafted, query, saved
from ui.workflow.access import Reader
from ui.workflow.errors import Conflict


@pytest.mark.slow
def test_fifty_kills_during_writes_lose_no_acknowledged_save(tmp_path, database_url):
    with open_workspace(tmp_path, database_url=database_url) as workspace:
        study = add_study(workspace)
        drafted(workspace, study)
    processes = multiprocessing.get_context("forkserver")
    processes.set_forkserver_preload([saver.__name__])
    pauses, stored = random.Random(0), 0
    for _ in range(50):
        receiver, sender = processes.Pipe(duplex=False)
        process = processes.Process(
            target=saver.save_for_ever, args=(tmp_path, database_url, study, stored + 1, sender)
        )
        process.start()
        sender.close()
        acknowledged = receiver.recv()
        time.sleep(pauses.uniform(0, 0.05))
        process.kill()
        process.join()
        assert process.exitcode == -9
        with receiver, suppress(EOFError):
            while True:
                acknowledged = receiver.recv()
        with open_workspace(tmp_path, database_url=database_url) as workspace:
            editor = workspace.reading.open(ADA, study).editor
        stored = int(editor.impression)
        assert stored in (acknowledged, acknowledged + 1)
        assert editor.findings == saver.text_of(stored)
    assert query(workspace, "SELECT count(*), max(version) FROM revisions, reviews") == [(stored, stored)]
    assert database_url or query(workspace, "PRAGMA integrity_check") == [("ok",)]


def at_once(work, count=20):
    start = Barrier(count)

    def run(number):
        start.wait()
        return work(number)

    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(run, range(count)))


@pytest.mark.slow
def test_twenty_readers_save_at_once_and_nothing_crosses(workspace):
    studies = [add_study(workspace, f"P{number}") for number in range(20)]

    def read(number):
        reader, study = Reader(f"R{number}"), studies[number]
        token = drafted(workspace, study, reader).editor.token
        for step in range(5):
            token = saved(workspace, reader, study, f"R{number} step {step}", "", token).token

    at_once(read)
    expected = [(study, f"R{n}", f"R{n} step {step}") for n, study in enumerate(studies) for step in range(5)]
    assert (
        query(workspace, "SELECT study_id, reader, findings FROM revisions ORDER BY study_id, id") == expected
    )


def test_of_twenty_readers_on_one_report_one_wins_and_all_texts_are_kept(workspace):
    study = add_study(workspace)
    token = drafted(workspace, study).editor.token

    def save(number):
        with suppress(Conflict):
            return saved(workspace, Reader(f"R{number}"), study, f"Text {number}", "", token)

    (winner,) = filter(None, at_once(save))
    reading = workspace.reading.get(ADA, study)
    assert reading.editor == winner
    assert {winner.findings, *(kept.findings for kept in reading.conflicts)} == {
        f"Text {n}" for n in range(20)
    }


def test_simultaneous_imports_and_drafts_of_one_study_give_one(workspace):
    at_once(lambda _: drafted(workspace, add_study(workspace)), 6)
    assert query(workspace, "SELECT count(*) FROM patients, studies, images, drafts") == [(1,)]


def test_a_locked_database_refuses_a_save_which_then_succeeds(tmp_path, database_url):
    with open_workspace(tmp_path, database_url=database_url, lock_timeout=0.2) as workspace:
        study = add_study(workspace)
        token = drafted(workspace, study).editor.token
        with connect(workspace) as other, other.write() as session:
            session.execute(text("UPDATE studies SET problem = ''"))
            with pytest.raises(StorageError, match="locked"):
                workspace.reports.save(ADA, study, "Mine.", "", token)
            assert workspace.reading.get(ADA, study).editor.findings == OPENING
        assert saved(workspace, ADA, study, "Mine.", "", token).findings == "Mine."


@contextmanager
def no_more_pages():
    """SQLite answers as it does to ENOSPC."""

    def cap(connection, *_):
        connection.execute("PRAGMA max_page_count = 1")

    def lift(connection, *_):
        connection.execute("PRAGMA max_page_count = 1000000")

    event.listen(Engine, "checkout", cap)
    event.listen(Engine, "checkin", lift)
    try:
        yield
    finally:
        event.remove(Engine, "checkout", cap)
        event.remove(Engine, "checkin", lift)


@contextmanager
def no_more_bytes():
    """The kernel refuses to write past the start of any file."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize("full_disk", [no_more_pages, no_more_bytes])
def test_a_full_disk_refuses_a_save_which_then_succeeds(tmp_path, full_disk):
    long = "The lungs are clear. " * 900
    with open_workspace(tmp_path) as workspace:
        study = add_study(workspace)
        token = saved(workspace, ADA, study, "Before.", "", drafted(workspace, study).editor.token).token
        with pytest.raises(StorageError, match="disk is full"), full_disk():
            workspace.reports.save(ADA, study, long, "", token)
        assert workspace.reading.get(ADA, study).editor.findings == "Before."
        assert saved(workspace, ADA, study, long, "", token).findings == long


def test_a_full_disk_leaves_no_half_imported_study(tmp_path):
    with open_workspace(tmp_path) as workspace:
        with pytest.raises(StorageError, match="could not be stored"), no_more_bytes():
            add_study(workspace)
        assert workspace.worklist.page(ADA).total == 0
    assert not list(tmp_path.rglob("*.gz*"))
