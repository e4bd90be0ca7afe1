import csv
import datetime
import io

import numpy as np
import pytest

from suremed.domain.case import Case, Radiograph
from ui.web.server.links import export_url, feedback_url, image_url
from ui.workflow.access import Reader
from ui.workflow.exports import ExportFormat
from ui.workflow.values import FeedbackFilter

ADA = Reader("Ada & Co")
PIXELS = np.random.default_rng(0).integers(0, 2**16, (300, 200), dtype=np.uint16)


@pytest.fixture
def server(probe):
    return probe()


@pytest.fixture
def study(server):
    return server.workspace.imports.case(ADA, Case([Radiograph("a.png", PIXELS, "PA")]))


def _sign(workspace, study):
    workspace.reading.open(ADA, study)
    *_, reading = workspace.drafting.stream(ADA, study)
    workspace.reports.sign(ADA, study, "The lungs are clear.", "Normal.", reading.editor.token)


def test_pixels_arrive_at_full_size_and_depth(server, study):
    with server.client() as client:
        response = client.get(image_url(study, 0))
    shape = int(response.headers["x-rows"]), int(response.headers["x-columns"])
    assert np.array_equal(np.frombuffer(response.content, "<u2").reshape(shape), PIXELS)


def test_what_is_not_there_is_404(server, study):
    with server.client() as client:
        for url in (image_url(study, 1), image_url(study, -1), image_url(10**30, 0), export_url(999, "pdf")):
            assert client.get(url).status_code == 404, url


def test_only_a_signed_report_downloads(server, study):
    with server.client() as client:
        assert client.get(export_url(study, "txt")).status_code == 422
        _sign(server.workspace, study)
        downloads = {format: client.get(export_url(study, format)) for format in ExportFormat}
    assert all(each.headers["content-disposition"].startswith("attachment") for each in downloads.values())
    assert "The lungs are clear." in downloads["txt"].text
    assert downloads["pdf"].content.startswith(b"%PDF")


def test_the_feedback_download_follows_its_filter(server, study):
    def rows(**where):
        response = client.get(feedback_url(FeedbackFilter(**where), "csv")).raise_for_status()
        return len(list(csv.DictReader(io.StringIO(response.text))))

    _sign(server.workspace, study)
    with server.client() as client:
        assert rows() == rows(reader=ADA.name) > 0
        assert rows(reader="Ada") == rows(until=datetime.date(2000, 1, 1)) == 0
    assert list(server.data_dir.rglob("feedback.csv")) == []
