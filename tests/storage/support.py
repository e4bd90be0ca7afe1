"""Fixtures and steps shared by the tests of storage and of the use cases."""

import datetime
from contextlib import closing
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from sqlalchemy import text

from storage.database import Database, sqlite_url
from storage.images import decode_pixels
from suremed.domain.case import Case, Header
from tests.fakes import FakePipeline, open_workspace, radiograph
from tests.storage.postgres import postgres_server
from ui.workflow.access import Reader
from ui.workflow.filing import Filing

ADA, BEN = Reader("Ada"), Reader("Ben")


@pytest.fixture(scope="session")
def new_postgres():
    with postgres_server() as create:
        yield create


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.postgres)])
def database_url(request):
    """Each test that uses it runs on both databases. None is the default SQLite file."""
    return request.getfixturevalue("new_postgres")() if request.param == "postgres" else None


@pytest.fixture
def pipeline():
    return FakePipeline()


@cache
def _empty_database():
    """Migrating takes longer than most tests, so it is done once."""
    with TemporaryDirectory() as folder:
        Database(sqlite_url(path := Path(folder, "suremed.sqlite"))).close()
        return path.read_bytes()


@pytest.fixture
def workspace(tmp_path, pipeline, database_url):
    if not database_url:
        (tmp_path / "data").mkdir(mode=0o700)
        (tmp_path / "data" / "suremed.sqlite").touch(mode=0o600)
        (tmp_path / "data" / "reserve").touch(mode=0o600)
        (tmp_path / "data" / "suremed.sqlite").write_bytes(_empty_database())
    with open_workspace(tmp_path, pipeline, database_url=database_url) as workspace:
        yield workspace


def add_study(workspace, patient="P1", when="2025-06-01 10:00", *, priors=(), seed=0, reader=ADA, **header):
    time = when and datetime.datetime.fromisoformat(when)
    header = {"patient_id": patient, "study_time": time, "study_uid": f"1.2.{patient}.{when}"} | header
    return workspace.imports.case(reader, Case([radiograph(seed, tagged="LL", **header)], priors))


def file_report(workspace, prior, *, header=None):
    """File an outside report. False if it was here already."""
    filing = Filing(workspace.imports._access, workspace.imports._images, ADA)
    filing.report(prior, header or Header(patient_id=prior.patient_id))
    return filing.summary.reports > 0


def pixels_of(workspace, study_id):
    """Of the study's first image."""
    stored = workspace.reading.pixels(ADA, study_id, 0)
    return decode_pixels(stored.gzipped, stored.rows, stored.columns)


def drafted(workspace, study_id, reader=ADA, **options):
    workspace.reading.open(reader, study_id, **options)
    *_, reading = workspace.drafting.stream(reader, study_id)
    return reading


def saved(workspace, reader, study_id, *text_and_token, **options):
    """Save, and return what the editor then holds."""
    workspace.reports.save(reader, study_id, *text_and_token, **options)
    return workspace.reports.editor(reader, study_id)


def sign(workspace, study_id, findings=None, impression="As above.", reader=ADA):
    editor = drafted(workspace, study_id, reader).editor
    workspace.reports.sign(reader, study_id, findings or editor.findings, impression, editor.token)
    return workspace.reading.get(reader, study_id)


def connect(workspace):
    """A second, independent connection to the workspace's database."""
    url = workspace.settings.database_url
    return closing(Database(url.get_secret_value() if url else sqlite_url(workspace.settings.database_file)))


def query(workspace, sql):
    with connect(workspace) as database, database.write() as session:
        result = session.execute(text(sql))
        return [tuple(row) for row in result] if result.returns_rows else None
