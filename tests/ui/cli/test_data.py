import json

from tests.evaluation import oracle
from ui.cli.main import main


def test_check_counts_what_is_there_and_what_is_missing(tmp_path, capsys):
    (oracle.write_openi(tmp_path) / "images" / "test0-frontal.jpg").unlink()
    assert main(["data", "check", str(tmp_path), "--json"]) == 0
    test, train = map(json.loads, capsys.readouterr().out.splitlines())
    assert (test["studies"], test["images"], test["file missing"], train["file missing"]) == (24, 48, 1, 0)
    assert test["positives"]["Cardiomegaly"] == 6
    assert main(["data", "check", str(tmp_path)]) == 0
    assert capsys.readouterr().out.splitlines()[1].split()[:4] == ["openi", "test", "24", "24"]


def test_views_repair_finishes_the_table_and_exits_2_for_an_unreadable_image(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("suremed.pipeline.Pipeline.load", oracle.load)
    data, table = oracle.write_openi(tmp_path / "data"), tmp_path / "out" / "views.csv"
    (data / "images" / "test0-frontal.jpg").unlink()
    assert main(["views", "repair", str(data), "--out", str(table)]) == 2
    assert "96 images, 48 relabelled, 1 unreadable" in capsys.readouterr().out
    assert len(table.read_text("utf-8").splitlines()) == 97
