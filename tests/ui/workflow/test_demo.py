import hashlib
import io
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
from PIL import Image

from tests.fakes import open_workspace, radiograph
from tests.storage.support import ADA, drafted, query
from ui.cli.main import main
from ui.workflow.access import Reader
from ui.workflow.demo import films, samples
from ui.workflow.values import FeedbackFilter


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """Serves drawn pictures under the films' names, and makes theirs the pinned checksums."""
    (served := tmp_path / "served").mkdir()
    listed = films.listed_films()
    for seed, film in enumerate(listed):
        Image.fromarray(radiograph(seed).pixels).save(served / film.file, "png")
        film.sha256 = hashlib.sha256((served / film.file).read_bytes()).hexdigest()
    monkeypatch.setattr(films, "listed_films", lambda: listed)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("SUREMED_FILMS_DIR", str(tmp_path / "films"))
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=served)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield lambda: main(["demo", "fetch", "--url", f"http://127.0.0.1:{server.server_port}"])
        server.shutdown()


def test_fetched_films_add_their_patients_once_with_priors_and_credits(mirror, tmp_path):
    with open_workspace(tmp_path / "data") as workspace:
        assert workspace.imports.demo().patients == 4
        assert mirror() == 0
        assert [workspace.imports.demo().patients for _ in range(2)] == [7, 0]
        visitor = Reader.visiting("a")
        (row,) = workspace.worklist.page(visitor, search="effusions").rows
        assert row.patient.fictional and "NIH Clinical Center" in row.credit
        assert "bilateral pleural effusions" in drafted(workspace, row.id, visitor).priors[1].text
        assert workspace.worklist.page(visitor).total == workspace.worklist.page(ADA).total == 5 + 7


def test_a_film_with_another_checksum_is_refused_by_name(mirror, tmp_path, capsys):
    (tmp_path / "served" / "chest-pa.jpg").write_bytes(b"something else")
    assert mirror() == 2
    assert "chest-pa.jpg" in capsys.readouterr().err
    assert "chest-pa.jpg" in [film.file for film in films.missing_films(tmp_path / "films")]


def test_a_space_takes_the_films_with_their_credits(mirror, tmp_path):
    assert mirror() == main(["space", "export", str(tmp_path / "space")]) == 0
    assert films.missing_films(tmp_path / "space/assets/demo/films") == []
    readme = (tmp_path / "space/README.md").read_text(encoding="utf-8")
    assert all(film.credit in readme for film in films.listed_films())


def test_fictional_feedback_stays_out_of_the_sites_data(tmp_path):
    with open_workspace(tmp_path) as workspace:
        fictional = workspace.samples.workspace()
        assert fictional.feedback.summary(samples.READER).signed == 3
        assert fictional.cohort.scores(samples.READER, FeedbackFilter()).studies == 3
        assert query(workspace, "SELECT count(*) FROM patients") == [(0,)]
        assert workspace.feedback.export(ADA, FeedbackFilter(), io.StringIO(), format="csv") == 0
    assert not fictional.settings.data_dir.exists()
