import json
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import numpy as np
import pytest
import yaml
from PIL import Image
from pydicom import dcmread
from pydicom.data import get_testdata_file

from suremed.bundle.folder import Bundle
from suremed.bundle.manifest import Manifest
from suremed.drafting.specs import DecoderSpec
from suremed.imaging.read import read_radiograph
from suremed.vision.specs import EncoderSpec
from tests.fakes import radiograph
from ui.cli.main import main
from ui.space import public_studies

CHEST = Path(get_testdata_file("RG1_UNCR.dcm", download=False))


def _bundle(folder, encoder="some/encoder"):
    manifest = Manifest(
        name="test", encoder=EncoderSpec(model=encoder), decoder=DecoderSpec(model="some/decoder")
    )
    folder.mkdir()
    (folder / "manifest.json").write_text(manifest.model_dump_json())
    for name in ("MODEL_CARD.md", "head.safetensors", "training-notes.txt"):
        (folder / name).write_text(name)
    return folder


@pytest.fixture
def export(tmp_path):
    """Run the command into `tmp_path`/space, and return its exit status."""
    bundle = _bundle(tmp_path / "bundle")
    return lambda *flags: main(
        ["space", "export", *map(str, [tmp_path / "space", "--bundle", bundle, *flags])]
    )


def test_the_folder_describes_itself_as_spaces_expects(export, tmp_path):
    assert export() == 0
    space = tmp_path / "space"
    settings = yaml.safe_load((space / "README.md").read_text(encoding="utf-8").split("---\n")[1])
    requirements = (space / "requirements.txt").read_text().splitlines()

    assert settings["sdk"] == "gradio" and (space / settings["app_file"]).is_file()
    assert f"gradio=={settings['sdk_version']}" in requirements
    assert settings["python_version"].startswith("3.") and len(settings["short_description"]) <= 60
    assert settings["models"] == ["some/encoder", "some/decoder"]
    assert any(line.startswith("torch") for line in requirements)
    assert not any(line.startswith(("pytest", "suremed")) for line in requirements)
    assert "Apache License" in (space / "LICENSE").read_text()


def test_it_preloads_the_files_and_commit_that_were_fetched_here(export, tmp_path, monkeypatch):
    (snapshot := tmp_path / "snapshots" / "c0ffee").mkdir(parents=True)
    for name in ("config.json", "model.safetensors"):
        (snapshot / name).touch()
    monkeypatch.setattr("ui.space.find_local", {"some/decoder": snapshot}.get)
    export()
    assert 'preload_from_hub: ["some/encoder", "some/decoder config.json,model.safetensors c0ffee"]' in (
        tmp_path / "space" / "README.md"
    ).read_text(encoding="utf-8")


def test_it_holds_the_code_and_the_bundle_and_no_more(export, tmp_path):
    export()
    space = tmp_path / "space"
    assert Bundle(space / "assets/bundle").hash == Bundle(tmp_path / "bundle").hash
    assert not [*space.rglob("training-notes.txt"), *space.rglob("*.pyc"), *space.glob("studies")]

    script = "import importlib.metadata as m, suremed.files.paths as p; print(m.version('suremed'), p.ASSETS)"
    alone = subprocess.run([sys.executable, "-S", "-c", script], cwd=space, capture_output=True, text=True)
    assert alone.stdout.strip() == f"{metadata.version('suremed')} {space / 'assets'}", alone.stderr


def test_own_studies_keep_their_pixels_and_priors_and_lose_their_identity(export, tmp_path, capsys):
    Image.fromarray(radiograph().pixels).save(tmp_path / "Quillfeather.png")
    prior = {"text": "Small left effusion.", "date": "2025-03-01"}
    line = {"id": "Quillfeather", "images": [{"path": "Quillfeather.png", "view": "LL"}], "priors": [prior]}
    (tmp_path / "cases.jsonl").write_text(json.dumps(line))

    assert export("--study", CHEST, "--study", tmp_path / "cases.jsonl", "--credit", "Ours, CC0.") == 0

    studies = tmp_path / "space" / "studies"
    (_, chest, credit), (name, listed, _) = public_studies(studies)
    assert np.array_equal(chest.images[0].pixels, read_radiograph(CHEST).pixels)
    assert (name, credit, listed.images[0].tagged) == ("Example 2", "Ours, CC0.", "LL")
    assert [{"text": each.text, "date": str(each.date)} for each in listed.priors] == [prior]
    published = b"".join(path.name.encode() + path.read_bytes() for path in studies.rglob("*.*"))
    assert b"Quillfeather" not in published and str(dcmread(CHEST).PatientName).encode() not in published
    assert "Ours, CC0." in (tmp_path / "space" / "README.md").read_text(encoding="utf-8")
    assert "will be public" in capsys.readouterr().err


def test_openi_pairs_come_with_their_credit(export, tmp_path, shared_data):
    assert export("--openi", shared_data / "openi", "--count", 2) == 0
    studies = list(public_studies(tmp_path / "space" / "studies"))
    assert len(studies) == 2
    assert all(len(case.images) >= 2 and "CC BY-NC-ND" in credit for _, case, credit in studies)


def test_a_refused_export_writes_nothing(export, tmp_path, capsys):
    (tmp_path / "empty.png").touch()
    local = _bundle(tmp_path / "local", encoder=str(tmp_path))
    for flags, cause in [
        (["--study", CHEST], "--credit"),
        (["--study", tmp_path / "empty.png", "--credit", "Ours."], "empty.png"),
        (["--bundle", tmp_path], "not a bundle"),
        (["--bundle", local], "only hub models"),
        (["--openi", tmp_path], "holds no studies"),
    ]:
        assert export(*flags) == 2
        assert cause in capsys.readouterr().err
        assert not (tmp_path / "space").exists()


def test_a_folder_in_use_is_left_alone(export, tmp_path):
    (tmp_path / "space").mkdir()
    (tmp_path / "space" / "app.py").write_text("mine")
    assert export() == 2
    assert [path.read_text() for path in (tmp_path / "space").iterdir()] == ["mine"]
