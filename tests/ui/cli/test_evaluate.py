import json
import subprocess
import sys

import pytest

from tests.evaluation import oracle
from ui.cli.main import main


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.setattr("suremed.evaluation.collect.load_pipeline", oracle.load)
    return str(oracle.write_openi(tmp_path / "data"))


def test_collecting_and_scoring_apart(data, tmp_path, capsys):
    out = tmp_path / "run"
    assert main(["evaluate", data, "--out", str(out), "--collect-only"]) == 0
    assert not (out / "results.json").exists()
    assert main(["evaluate", "--score-only", "--out", str(out), "--no-meteor", "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed == json.loads((out / "results.json").read_text("utf-8"))
    assert printed["studies"] == {"openi": 24}


def test_the_slow_parts_can_be_left_out(data, tmp_path, capsys):
    quick = ["--no-retrieval", "--no-modes", "--no-meteor", "--limit", "6"]
    assert main(["evaluate", data, "--out", str(tmp_path), *quick]) == 0
    assert "Micro-13 F1 |" in capsys.readouterr().out
    tables = (tmp_path / "results.md").read_text("utf-8")
    assert "Prior sentences kept" in tables
    assert "Filter modes" not in tables
    assert "| Nearest neighbour |" not in tables


def test_collecting_imports_nothing_that_only_scoring_needs():
    code = "import sys, suremed.evaluation.ablation, suremed.datasets.load; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"pycocoevalcap", "matplotlib", "pydicom", "torch"} & set(modules.split())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["evaluate"], "give a data set's folder"),
        (["evaluate", "absent"], "absent: is not a folder"),
        (["evaluate", "--score-only"], "holds no predictions"),
        (["evaluate", ".", "--labeller", "guess"], "unknown labeller"),
        (["ablate", ".", "--recipe", "absent.toml"], "no such recipe"),
        (["ablate", "--score-only"], "has no predictions of plain, favr, favr-tsl"),
    ],
)
def test_bad_input(arguments, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(arguments) == 2
    assert message in capsys.readouterr().err
