import json
import subprocess
import sys

import pytest
from PIL import Image

from tests.tiny import picture
from ui.cli.main import main


@pytest.fixture
def draft(tiny_bundle, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(picture(heart=True)).save("front.png")
    Image.fromarray(picture(lateral=True)).save("side.png")
    (tmp_path / "prior.txt").write_text("FINDINGS: There is a left pleural effusion.")

    def run(*words):
        capsys.readouterr()
        status = main(["draft", *words, "--bundle", str(tiny_bundle.folder)])
        return status, *capsys.readouterr()

    return run


def test_one_study_gives_one_object(draft):
    status, out, _ = draft("front.png", "side.png", "--prior", "prior.txt", "--json")
    result = json.loads(out)
    assert status == 0
    assert [view["repaired"] for view in result["views"]] == ["PA", "LATERAL"]
    assert len(result["findings"]) == 13
    assert result["draft"].startswith(("The heart is enlarged.", "Cardiomegaly."))
    assert result["impression"] in ("1. The heart is enlarged.", "1. Cardiomegaly.")
    assert result["observations"][0].items() >= {"concept": "Cardiomegaly", "status": "present"}.items()
    assert result["measurements"] == {"cardiothoracic_ratio": None}  # a drawn film has no outlines
    assert (
        result["prior_sentences"][0].items()
        >= {"prior": 0, "findings": ["Pleural Effusion"], "kept": False}.items()
    )


def test_the_options_reach_the_pipeline(draft):
    assert (
        json.loads(draft("front.png", "--no-draft", "--json")[1]).items()
        >= {"draft": None, "impression": None}.items()
    )
    out = draft("front.png", "--prior", "prior.txt", "--filter", "none", "--reference")[1]
    assert "kept   There is a left pleural effusion." in out
    assert out.splitlines()[-3:] == ["Draft Impression", "  1. Left pleural effusion.", "  2. Cardiomegaly."]


def test_a_sentence_that_cannot_be_verified_is_not_called_pruned(draft, tmp_path):
    (tmp_path / "rib.txt").write_text("There is a left rib fracture. There is a left pleural effusion.")
    out = draft("front.png", "--prior", "rib.txt", "--no-draft")[1]
    assert "open   There is a left rib fracture. (cannot verify)" in out
    assert "pruned There is a left pleural effusion. (" in out


def test_a_bad_case_does_not_stop_a_manifest(draft, tmp_path):
    lines = [{"id": name, "images": [{"path": f"{name}.png", "view": "LL"}]} for name in ("absent", "front")]
    (tmp_path / "cases.jsonl").write_text("\n".join(map(json.dumps, lines)))
    status, out, _ = draft("--manifest", "cases.jsonl", "--json")
    bad, good = map(json.loads, out.splitlines())
    assert status == 2
    assert (bad["id"], good["id"], good["views"][0]["repaired"]) == ("absent", "front", "PA")
    assert "absent.png" in bad["error"]


@pytest.mark.parametrize(
    ("words", "named"),
    [
        ((), "--manifest"),
        (("absent.png",), "absent.png"),
        (("front.png", "--prior", "gone.txt"), "gone.txt"),
        (("front.png", "--tau", "7"), "tau"),
        (("front.png", "--drafter", "free"), "no such drafter"),
    ],
)
def test_bad_input_exits_2_with_a_message(draft, words, named):
    status, out, error = draft(*words)
    assert (status, out) == (2, "")
    assert named in error


def test_help_does_not_import_torch():
    code = "import sys, suremed, ui.cli.main as m; m.build_parser(); sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_command_that_needs_an_extra_says_how_to_install_it(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "psutil", None)
    assert main(["doctor"]) == 2
    assert "pip install '.[train]'" in capsys.readouterr().err
