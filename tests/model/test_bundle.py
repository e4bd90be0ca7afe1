import json
import shutil
from pathlib import Path

import huggingface_hub
import pytest
import torch
from safetensors.torch import load, save

from suremed.errors import InputError
from suremed.model.base_models import ModelMissingError, locate
from suremed.model.bundle import Bundle
from suremed.pipeline import Pipeline


@pytest.fixture
def folder(tiny_bundle, tmp_path):
    return shutil.copytree(tiny_bundle.folder, tmp_path / "copy")


def edit_manifest(folder, **changes):
    file = folder / "manifest.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


def test_the_hash_follows_weights_and_settings_but_not_layout_or_card(folder, tiny_bundle):
    edit_manifest(folder)
    (folder / "MODEL_CARD.md").write_text("other words")
    assert Bundle(folder).hash == tiny_bundle.hash
    edit_manifest(folder, name="other")
    renamed = Bundle(folder).hash
    (folder / "findings.safetensors").write_bytes(save({"x": torch.zeros(1)}))
    assert len({tiny_bundle.hash, renamed, Bundle(folder).hash}) == 3


@pytest.mark.parametrize(
    ("changes", "message"),
    [({"format": 99}, "newer release"), ({"colour": 1}, "colour"), ({"findings": {}}, "findings lacks")],
)
def test_a_wrong_manifest_is_named(folder, changes, message):
    edit_manifest(folder, **changes)
    with pytest.raises(InputError, match=rf"manifest\.json.*{message}"):
        Bundle(folder)


@pytest.mark.parametrize("fault", ["missing", "extra", "shape"])
def test_loading_is_strict_about_tensors(folder, fault):
    file = folder / "resampler.safetensors"
    tensors = load(file.read_bytes())
    queries = tensors.pop("queries")
    tensors |= {
        "missing": {},
        "extra": {"queries": queries, "z": torch.zeros(1)},
        "shape": {"queries": queries[:1]},
    }[fault]
    file.write_bytes(save(tensors))
    with pytest.raises(InputError, match=r"resampler\.safetensors: 1 tensors do not fit"):
        Pipeline.load(folder)


def test_a_cut_off_file_or_an_empty_folder_is_named(folder, tmp_path):
    (folder / "views.safetensors").write_bytes(b"cut")
    with pytest.raises(InputError, match=r"views\.safetensors.*damaged"):
        Pipeline.load(folder)
    with pytest.raises(InputError, match="not a bundle"):
        Bundle(tmp_path)


def test_a_missing_base_model_says_how_to_supply_it_and_that_works(monkeypatch, tiny_models):
    def offline(*args, **kwargs):
        raise ConnectionError

    monkeypatch.setattr(huggingface_hub, "snapshot_download", offline)
    with pytest.raises(ModelMissingError, match=r"nobody/siglip.*SUREMED_MODEL_DIR"):
        locate("nobody/siglip")
    monkeypatch.setenv("SUREMED_MODEL_DIR", str(tiny_models))
    assert locate("nobody/siglip") == tiny_models / "siglip"


def test_a_released_manifest_keeps_its_settings_and_its_whole_encoder():
    folder = Path(__file__).parent / "releases" / "0.1.0"
    manifest = Bundle(folder).manifest
    assert manifest.model_dump(mode="json", exclude_unset=True) == json.loads(
        (folder / "manifest.json").read_text()
    )
    assert manifest.encoder.blocks is None
