import sqlite3
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from unittest import mock

import pytest

from storage.errors import StorageError
from suremed.domain.case import Prior
from suremed.domain.errors import InputError
from suremed.files.paths import DEFAULT_BUNDLE
from tests.fakes import open_workspace, radiograph
from tests.storage.support import ADA, add_study, drafted, pixels_of, query, saved, sign
from ui.workflow.errors import Conflict, NotFound


@pytest.fixture
def archive(workspace, tmp_path):
    sign(workspace, add_study(workspace, priors=[Prior("The heart is enlarged.")]), "In the backup.")
    workspace.upkeep.back_up(ADA, tmp_path / "backup.zip")
    return tmp_path / "backup.zip"


def test_a_backup_taken_during_saves_and_imports_is_whole(workspace, tmp_path, database_url):
    study, done, acknowledged = add_study(workspace), threading.Event(), [0]

    def work():
        token = drafted(workspace, study).editor.token
        while not done.is_set():
            number = acknowledged[-1] + 1
            token = saved(workspace, ADA, study, str(number), "", token).token
            add_study(workspace, f"N{number}", seed=number)
            acknowledged.append(number)

    with ThreadPoolExecutor() as pool, open_workspace(tmp_path, database_url=database_url) as command:
        working = pool.submit(work)
        while len(acknowledged) < 3 and not working.done():
            done.wait(0.01)
        before = acknowledged[-1]
        try:
            assert command.upkeep.back_up(ADA, tmp_path / "backup.zip").missing_images == 0
        finally:
            done.set()
        working.result()
    with open_workspace(tmp_path / "elsewhere") as restored:
        assert restored.upkeep.restore(ADA, tmp_path / "backup.zip").replaced is None
        last = int(restored.reading.get(ADA, study).editor.findings)
        assert last >= before and query(restored, "SELECT count(*) FROM revisions") == [(last,)]
        assert all(
            restored.reading.pixels(ADA, row.id, 0) for row in restored.worklist.page(ADA, size=999).rows
        )


def test_a_restore_reaches_the_running_app_and_can_be_undone(workspace, archive, tmp_path, database_url):
    before = workspace.reading.get(ADA, 1)
    later = add_study(workspace, "P2", seed=1)
    sign(workspace, later, "After the backup.")
    with open_workspace(tmp_path, database_url=database_url) as command:
        with pytest.raises(InputError, match="--replace"):
            command.upkeep.restore(ADA, archive)
        replaced = command.upkeep.restore(ADA, archive, replace=True).replaced
        assert workspace.reading.get(ADA, 1) == before
        with pytest.raises(NotFound):
            workspace.reading.get(ADA, later)
        assert not list(tmp_path.rglob(f"{radiograph(1).digest}*"))
        assert add_study(workspace, "P3") > later
        command.upkeep.restore(ADA, replaced, replace=True)
    assert workspace.reading.get(ADA, later).editor.findings == "After the backup."
    assert (pixels_of(workspace, later) == radiograph(1).pixels).all()


def test_a_page_left_open_over_a_restore_cannot_overwrite_anything(workspace, tmp_path):
    study = add_study(workspace)
    workspace.upkeep.back_up(ADA, tmp_path / "own.zip")
    token = saved(workspace, ADA, study, "One.", "", drafted(workspace, study).editor.token).token
    workspace.upkeep.restore(ADA, tmp_path / "own.zip", replace=True)
    with pytest.raises(Conflict):
        workspace.reports.save(ADA, study, "Two.", "", token)
    with open_workspace(tmp_path / "other site") as other:
        assert add_study(other, "STRANGER") == study
        other.upkeep.back_up(ADA, tmp_path / "other.zip")
    workspace.upkeep.restore(ADA, tmp_path / "other.zip", replace=True)
    with pytest.raises(InputError, match="another study"):
        workspace.reports.save(ADA, study, "Two.", "", token)


def test_a_restore_keeps_the_sites_logins_and_a_new_site_gets_the_backups(workspace, archive, tmp_path):
    workspace.accounts.add("ada", "first password")
    assert workspace.upkeep.restore(ADA, archive, replace=True).kept_accounts
    workspace.accounts.add("ben", "first password")
    workspace.upkeep.back_up(ADA, tmp_path / "both.zip")
    workspace.accounts.remove("ben")
    workspace.accounts.set_password("ada", "second password")
    workspace.upkeep.restore(ADA, tmp_path / "both.zip", replace=True)
    assert workspace.accounts.names() == ["ada"] and workspace.accounts.verify("ada", "second password")
    with open_workspace(tmp_path / "new") as new:
        new.upkeep.restore(ADA, tmp_path / "both.zip")
        assert new.accounts.names() == ["ada", "ben"]


def test_a_restore_keeps_the_audit_trail_and_leaves_out_who_was_erased_since(workspace, tmp_path):
    erased, other = add_study(workspace, "GONE", seed=1), add_study(workspace, "STAYS", seed=2)
    workspace.upkeep.back_up(ADA, archive := tmp_path / "backup.zip")
    workspace.reading.open(ADA, other)
    workspace.upkeep.erase(ADA, workspace.upkeep.patients(ADA, study_id=erased)[0][0].key)
    trail = list(workspace.audit.events(ADA))
    for _ in range(2):
        assert workspace.upkeep.restore(ADA, archive, replace=True).left_out == 1
        assert query(workspace, "SELECT mrn FROM patients") == [("STAYS",)]
        assert not list(tmp_path.rglob(f"{radiograph(1).digest}*"))
    assert list(workspace.audit.events(ADA))[:-2] == trail
    workspace.upkeep.restore(ADA, archive, replace=True, with_erased=True)
    assert workspace.reading.pixels(ADA, erased, 0)


def test_a_backup_holds_the_sites_bundles_and_which_is_in_use(workspace, archive, tmp_path):
    bundles = workspace.settings.bundles_dir
    (bundles / "site-1" / "encoder").mkdir(parents=True)
    (bundles / "site-1" / "encoder" / "weights").write_bytes(b"learnt")
    (bundles / "current").write_text("site-1\n")
    workspace.upkeep.back_up(ADA, tmp_path / "learnt.zip")
    with open_workspace(tmp_path / "new") as new:
        new.upkeep.restore(ADA, tmp_path / "learnt.zip")
        assert (new.settings.active_bundle() / "encoder" / "weights").read_bytes() == b"learnt"
        new.upkeep.restore(ADA, archive, replace=True)
        assert (
            new.settings.active_bundle() == DEFAULT_BUNDLE and (new.settings.bundles_dir / "site-1").exists()
        )


def test_a_backup_that_the_full_database_cannot_record_still_counts(workspace, tmp_path):
    add_study(workspace)
    with mock.patch.object(workspace.upkeep._audit, "record", side_effect=StorageError("the disk is full")):
        assert not workspace.upkeep.back_up(ADA, tmp_path / "backup.zip").audited
    assert zipfile.ZipFile(tmp_path / "backup.zip").testzip() is None


@pytest.mark.postgres
def test_a_backup_moves_a_site_to_postgres(workspace, archive, tmp_path, new_postgres):
    with open_workspace(tmp_path / "department", database_url=new_postgres()) as department:
        department.upkeep.restore(ADA, archive)
        assert department.reports.signed(ADA, 1) == workspace.reports.signed(ADA, 1)
        assert department.feedback.summary(ADA) == workspace.feedback.summary(ADA)
        assert "In the backup." in sign(department, add_study(department, when="2025-09-01")).priors[0].text


def with_sql(archive, statement):
    with zipfile.ZipFile(archive) as packed:
        path = packed.extract("suremed.sqlite", archive.parent / "unpacked")
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        connection.execute(statement)
    with zipfile.ZipFile(archive, "w") as packed:
        packed.write(path, "suremed.sqlite")


def flip_an_image_byte(archive):
    data = bytearray(archive.read_bytes())
    data[-1000] ^= 0xFF
    archive.write_bytes(data)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda archive: archive.write_bytes(archive.read_bytes()[:-100]), "damaged"),
        (flip_an_image_byte, "damaged"),
        (lambda archive: zipfile.ZipFile(archive, "w").close(), "not a SURE-Med backup"),
        (lambda archive: with_sql(archive, "UPDATE alembic_version SET version_num = '9'"), "newer release"),
        (lambda archive: with_sql(archive, "UPDATE images SET digest = '../outside'"), "digest"),
        (lambda archive: with_sql(archive, "DELETE FROM patients"), "failed"),
    ],
)
def test_a_bad_backup_changes_nothing(workspace, archive, spoil, message):
    later = add_study(workspace, "P2", seed=1)
    spoil(archive)
    with pytest.raises((InputError, StorageError), match=message):
        workspace.upkeep.restore(ADA, archive, replace=True)
    assert workspace.reading.get(ADA, 1).editor.findings == "In the backup."
    assert workspace.reading.pixels(ADA, 1, 0) and workspace.reading.pixels(ADA, later, 0)


def test_a_backup_overwrites_nothing_and_counts_lost_images(workspace, archive, tmp_path):
    with pytest.raises(InputError, match="already exists"):
        workspace.upkeep.back_up(ADA, archive)
    next(tmp_path.rglob("*.gz")).unlink()
    assert workspace.upkeep.back_up(ADA, tmp_path / "second.zip").missing_images == 1
