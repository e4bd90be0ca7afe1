import json
import re
import shutil

import huggingface_hub
import pytest
import torch

from suremed.bundle.folder import Bundle
from suremed.domain.errors import InputError
from suremed.networks.base_models import ModelMissingError, find_local, locate
from suremed.pipeline import Pipeline


@pytest.fixture
def folder(tiny_bundle, tmp_path):
    return shutil.copytree(tiny_bundle.folder, tmp_path / "copy")


def edit_manifest(folder, **changes):
    file = folder / "manifest.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


def rewritten(folder, **parts):
    old = Bundle(folder)
    tensors = {part: old.tensors(part) for part in old.parts} | parts
    return Bundle.write(folder, old.manifest, tensors, "", old.encoder_folder)


def test_the_hash_follows_weights_and_settings_but_not_layout_or_card(folder, tiny_bundle):
    edit_manifest(folder)
    (folder / "MODEL_CARD.md").write_text("other words")
    assert Bundle(folder).hash == tiny_bundle.hash == rewritten(folder).hash
    edit_manifest(folder, name="other")
    renamed = Bundle(folder).hash
    assert len({tiny_bundle.hash, renamed, rewritten(folder, findings={"x": torch.zeros(1)}).hash}) == 3


def test_a_large_part_is_cut_into_shards_and_comes_back_whole(folder):
    large = {str(n): torch.full((1_000_000,), float(n)) for n in range(6)}
    bundle = rewritten(folder, extra=large)
    sizes = [file.stat().st_size for file in folder.glob("extra-*")]
    assert len(sizes) == 3 and max(sizes) < 10_000_000
    torch.testing.assert_close(bundle.tensors("extra"), large)


@pytest.mark.parametrize("fault", ["one bit", "zeroed half", "missing"])
def test_every_damaged_file_is_refused_by_name(folder, fault):
    names = Bundle(folder).manifest.files
    assert {"findings.safetensors", "encoder/heads.safetensors", "encoder/config.json"} <= set(names)
    for name in names:
        sound = (folder / name).read_bytes()
        half = len(sound) // 2
        damaged = {
            "one bit": sound[:-1] + bytes([sound[-1] ^ 1]),
            "zeroed half": sound[:half].ljust(len(sound), b"\0"),
        }
        (folder / name).write_bytes(damaged[fault]) if fault in damaged else (folder / name).unlink()
        with pytest.raises(InputError, match=f"{re.escape(name)}: .*(damaged|missing)"):
            Pipeline.load(folder)
        (folder / name).write_bytes(sound)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format": 99}, "newer release"),
        ({"colour": 1}, "colour"),
        ({"concepts": {}}, "concepts lacks"),
        ({"files": {"../x": "0"}}, "files"),
    ],
)
def test_a_wrong_manifest_is_named(folder, changes, message):
    edit_manifest(folder, **changes)
    with pytest.raises(InputError, match=rf"manifest\.json.*{message}"):
        Bundle(folder)


@pytest.mark.parametrize("fault", ["missing", "extra", "shape"])
def test_loading_is_strict_about_tensors(folder, fault):
    tensors = Bundle(folder).tensors("resampler")
    queries = tensors.pop("queries")
    tensors |= {
        "missing": {},
        "extra": {"queries": queries, "z": torch.zeros(1)},
        "shape": {"queries": queries[:1]},
    }[fault]
    rewritten(folder, resampler=tensors)
    with pytest.raises(InputError, match=r"resampler\.safetensors: 1 tensors do not fit"):
        Pipeline.load(folder)


def test_an_empty_folder_is_named(tmp_path):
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


def test_a_download_that_was_cut_short_is_not_taken_for_the_model(monkeypatch, tmp_path):
    from huggingface_hub._tree_cache import TreeCacheEntry, write_tree_cache

    commit, files = "a" * 40, ["config.json", "model.safetensors", "tokenizer.json"]
    (snapshot := tmp_path / "models--some--model" / "snapshots" / commit).mkdir(parents=True)
    write_tree_cache(str(snapshot.parents[1]), commit, dict.fromkeys(files, TreeCacheEntry(0, commit)))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    for name in files:
        assert find_local(f"some/model@{commit}") is None
        (snapshot / name).touch()
    assert find_local(f"some/model@{commit}") == snapshot
