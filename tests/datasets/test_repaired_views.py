import csv
import json

import pytest

from suremed.datasets.load import load_examples
from suremed.datasets.repaired_views import TABLE, RepairCounts, repair_views
from suremed.domain.vocabulary import View
from tests.evaluation.oracle import Oracle, save_picture

IMAGES = {
    "right.png": ("PA", View.PA),
    "wrong.png": ("PA", View.LATERAL),
    "broken.png": ("LL", View.LATERAL),
    "=1+1.png": ("@SUM(A1)\n=2", View.PA),
}


@pytest.fixture
def data(tmp_path):
    for name, (_, view) in IMAGES.items():
        save_picture(tmp_path / name, (), view)
    (tmp_path / "broken.png").write_bytes(b"not a picture")
    images = [{"path": name, "view": tag} for name, (tag, _) in IMAGES.items()]
    (tmp_path / "dataset.jsonl").write_text(json.dumps({"id": "-1", "patient": "p", "images": images}))
    return tmp_path


def repair(data, pipeline=None):
    return repair_views(load_examples(data), data, pipeline or Oracle(), data / TABLE)


def rows(data):
    with (data / TABLE).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_every_image_has_a_row_and_a_bad_one_stops_nothing(data):
    assert repair(data) == RepairCounts(images=4, changed=2, unreadable=1)
    assert [row["repaired"] for row in rows(data)] == ["PA", "LATERAL", "", "PA"]
    assert [bool(row["error"]) for row in rows(data)] == [False, False, True, False]


def test_no_cell_runs_as_a_formula(data):
    repair(data)
    last = rows(data)[-1]
    assert (last["study"], last["file"], last["tagged"]) == ("'-1", "'=1+1.png", "'@SUM(A1) =2")


def test_the_table_replaces_the_views_and_keeps_the_tags(data):
    repair(data)
    (study,) = load_examples(data)
    assert [image.views for image in study.images] == [{view} for _, view in IMAGES.values()]
    assert [image.tagged for image in study.images] == [tag for tag, _ in IMAGES.values()]


def test_a_stopped_run_resumes(data):
    class Stopping(Oracle):
        def analyse(self, case, choices=None):
            self.calls["analyse"] += 1
            if self.calls["analyse"] == 2:
                raise KeyboardInterrupt
            return super().analyse(case, choices)

    pipeline = Stopping()
    with pytest.raises(KeyboardInterrupt):
        repair(data, pipeline)
    assert not (data / TABLE).exists()
    repair(data, pipeline)
    assert pipeline.calls["analyse"] == 4
    assert [row["file"] for row in rows(data)] == ["right.png", "wrong.png", "broken.png", "'=1+1.png"]
