import datetime
import subprocess
import sys
from pathlib import Path

import pytest
from sqlalchemy import create_engine, make_url

from storage.errors import StorageError
from storage.images import ImageStore
from storage.scratch import scratch_folder
from storage.tables import Base
from suremed.domain.case import Prior
from suremed.domain.errors import InputError
from suremed.metrics.arms import Arm
from tests.fakes import open_workspace, radiograph
from tests.storage.support import ADA, add_study, connect, drafted, query, sign
from ui.workflow.deliveries import Channel, Delivery
from ui.workflow.errors import NotFound
from ui.workflow.reader_study.service import Design
from ui.workflow.values import Communication

MARK = "zzmarked"
_KILLED = f"""
import os, pathlib, sys, storage.scratch
with storage.scratch.scratch_folder(pathlib.Path(sys.argv[1])) as folder:
    (folder / "upload.dcm").write_text("{MARK}")
    os._exit(9)
"""
NO_PATIENTS = {"audit_events", "macros", "accounts", "visitors", "adoptions", "reader_studies"}


def marked_patient(workspace):
    """A patient with a row in every table that can hold one, and `MARK` in every text."""
    priors = [Prior(f"The {MARK} heart is enlarged.")]
    study = add_study(workspace, MARK, priors=priors, seed=1, patient_name=MARK, accession=MARK)
    drafted(workspace, study)
    workspace.reading.override_sentence(ADA, study, 0, True)
    second = add_study(workspace, f"{MARK}-2", "2025-07-01", seed=2, patient_name=MARK, accession=f"{MARK}2")
    design = Design("Pilot", [study, second], ["Ben", "Cy"], [Arm.NO_DRAFT, "draft"], 1)
    workspace.reader_studies.create(ADA, design)
    sign(workspace, study, "A small left pleural effusion is seen. " + f"Opacity {MARK}. " * 600)
    workspace.reports.add_addendum(ADA, study, MARK, Communication(MARK, datetime.datetime(2025, 1, 1)))
    workspace.amending.merge(ADA, study, workspace.upkeep.patients(ADA, study_id=second)[0][0].key)
    workspace.deliveries.record(
        ADA, study, Delivery(Channel.PACS, "", "", addenda=1, stored=False, detail=MARK)
    )
    ((patient, *_),) = workspace.upkeep.patients(ADA, patient_id=MARK)
    return patient.key, study


def files_with_the_mark(workspace):
    files = list(workspace.settings.data_dir.rglob("*"))
    if workspace.settings.database_url:
        query(workspace, "CHECKPOINT")
        ((folder,),) = query(workspace, "SHOW data_directory")
        ((oid,),) = query(workspace, "SELECT oid FROM pg_database WHERE datname = current_database()")
        files += Path(folder, "base", str(oid)).iterdir()
    return [file for file in files if file.is_file() and MARK.encode() in file.read_bytes()]


def test_erasing_leaves_no_row_byte_image_or_feature_while_the_app_runs(workspace, tmp_path, database_url):
    key, study = marked_patient(workspace)
    if database_url:
        query(workspace, "ANALYZE")  # as autovacuum may, which copies values into the planner's statistics
    tables = set(Base.metadata.tables) - NO_PATIENTS
    assert all(query(workspace, f"SELECT 1 FROM {table}") for table in tables)
    assert files_with_the_mark(workspace) and len(list(tmp_path.rglob(f"{radiograph(1).digest}*"))) == 2
    with open_workspace(tmp_path, database_url=database_url) as command:
        command.upkeep.erase(ADA, key)
    assert not any(query(workspace, f"SELECT 1 FROM {table}") for table in tables)
    assert files_with_the_mark(workspace) == [] and not list(tmp_path.rglob(f"{radiograph(1).digest}*"))
    assert [event.action for event in workspace.audit.events(ADA, study_ids=[study])][-1] == "erase"
    assert add_study(workspace, "NEXT") != study
    with pytest.raises(NotFound):
        workspace.upkeep.erase(ADA, key)


@pytest.mark.postgres
def test_the_owner_of_a_database_erases_it_as_fully_as_a_superuser(tmp_path, new_postgres):
    url = new_postgres()
    with create_engine(url, isolation_level="AUTOCOMMIT").connect() as admin:
        admin.exec_driver_sql("CREATE ROLE site LOGIN")
        admin.exec_driver_sql(f"ALTER DATABASE {make_url(url).database} OWNER TO site")
    with (
        open_workspace(tmp_path, database_url=url.replace("tester@", "site@")) as site,
        open_workspace(tmp_path, database_url=url) as superuser,
    ):
        key, _ = marked_patient(site)
        query(site, "ANALYZE")
        assert files_with_the_mark(superuser)
        site.upkeep.erase(ADA, key)
        assert files_with_the_mark(superuser) == []


def test_others_keep_their_reports_and_a_shared_image(workspace):
    other = add_study(workspace, "OTHER", seed=1)
    before = sign(workspace, other)
    workspace.upkeep.erase(ADA, marked_patient(workspace)[0])
    assert workspace.reading.get(ADA, other) == before
    assert workspace.reading.pixels(ADA, other, 0)


def test_an_erasure_that_a_long_reader_holds_up_says_so_and_can_be_finished(tmp_path):
    with open_workspace(tmp_path, lock_timeout=0.2) as workspace:
        key, _ = marked_patient(workspace)
        with connect(workspace) as other, other.read() as session:
            session.connection().exec_driver_sql("SELECT count(*) FROM patients").all()
            with pytest.raises(StorageError, match="--scrub"):
                workspace.upkeep.erase(ADA, key)
        workspace.upkeep.scrub()
        assert files_with_the_mark(workspace) == []


def test_erasing_clears_what_a_killed_process_left_but_no_busy_folder_and_none_of_the_users(tmp_path):
    with open_workspace(tmp_path) as workspace:
        settings = workspace.settings
        for root in (settings.run_dir, settings.scratch_dir):
            subprocess.run([sys.executable, "-c", _KILLED, root], cwd=Path(__file__).parents[2])
        assert len(files_with_the_mark(workspace)) == 2
        (own := settings.scratch_dir / "my notes").mkdir()
        workspace.upkeep.erase(ADA, marked_patient(workspace)[0])
        assert files_with_the_mark(workspace) == [] and own.exists()
        with scratch_folder(settings.scratch_dir) as busy:
            workspace.upkeep.scrub()
            assert busy.exists()


def test_erasing_is_refused_while_a_data_folder_has_two_databases(tmp_path):
    with open_workspace(tmp_path) as before:
        key, study = marked_patient(before)
        before.upkeep.back_up(ADA, tmp_path / "move.zip")
    with open_workspace(tmp_path, database_url=f"sqlite:///{tmp_path / 'moved.db'}") as moved:
        assert (tmp_path / "moved.db").stat().st_mode & 0o077 == 0
        moved.upkeep.restore(ADA, tmp_path / "move.zip")
        later = add_study(moved, "LATER", seed=5)
        with pytest.raises(InputError, match="would still hold the patient"):
            moved.upkeep.erase(ADA, key)
        with open_workspace(tmp_path) as stale, pytest.raises(InputError, match="SUREMED_DATABASE_URL"):
            stale.upkeep.scrub()
        assert moved.reading.pixels(ADA, study, 0) and moved.reading.pixels(ADA, later, 0)
        moved.settings.database_file.unlink()
        moved.upkeep.erase(ADA, key)


def test_features_that_arrive_after_erasure_are_dropped(tmp_path):
    store, image = ImageStore(tmp_path), radiograph()
    store.add(image)
    store.put(image.digest, "bundle", b"kept")
    assert (store.get(image.digest, "bundle"), store.get(image.digest, "other")) == (b"kept", None)
    store.remove([image.digest])
    store.put(image.digest, "bundle", b"late")
    assert store.get(image.digest, "bundle") is None
