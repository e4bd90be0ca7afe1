"""What earlier releases wrote still opens and drafts."""

import functools
import io
import json
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest
import safetensors.torch
import torch
from pydicom.data import get_testdata_file

from suremed import Case, Choices, Finding, InputError, Pipeline, Prior, read_radiograph
from suremed.bundle.folder import Bundle

HASHES = {
    "58a9223": "bcca6943ffbe35331f9f48ac3894ca974f08ec4a2676b86b79097e61702dee4f",
    "521eb48": "564c99be5fc0",
}


@pytest.fixture(scope="module")
def bundle_of(tmp_path_factory):
    @functools.cache
    def extracted(commit):
        command = ["git", "archive", f"{commit}:assets/bundle"]
        archive = shutil.which("git") and subprocess.run(
            command, cwd=Path(__file__).parents[2], capture_output=True
        )
        if not archive or archive.returncode:
            pytest.skip("needs the repository's history, which holds the earlier releases' bundles")
        with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
            files.extractall(folder := tmp_path_factory.mktemp(commit), filter="data")
        return folder

    return extracted


@pytest.fixture(scope="module")
def case():
    chest = read_radiograph(Path(get_testdata_file("RG1_UNCR.dcm", download=False)))
    return Case([chest], [Prior("Small left pleural effusion.")])


@pytest.mark.parametrize(
    ("commit", "opacity", "similarity"), [("58a9223", 0.379, -0.080), ("521eb48", 0.596, 0.012)]
)
def test_a_released_bundle_keeps_its_hash_and_figures_and_drafts_in_plain_wording(
    bundle_of, case, tmp_path, commit, opacity, similarity
):
    class EarlierFeatures:
        replaced = False

        def get(self, digest, bundle):
            return safetensors.torch.save({"tokens": torch.zeros(1, 256, 384)})

        def put(self, digest, bundle, data):
            self.replaced = True

    old, store = Bundle(bundle_of(commit)), EarlierFeatures()
    result = Pipeline.load(old.folder, features=store).draft(
        case, Choices(findings={Finding.CARDIOMEGALY: True})
    )
    assert result.bundle.startswith(HASHES[commit]) and store.replaced
    assert result.findings[Finding.LUNG_OPACITY] == pytest.approx(opacity, abs=0.003)
    assert result.prior_sentences[0].similarity == pytest.approx(similarity, abs=0.003)
    assert (result.drafter, result.sentences[0].text) == ("plain", "Cardiomegaly.")
    Bundle.write(
        tmp_path, old.manifest, {part: old.tensors(part) for part in old.parts}, "", old.encoder_folder
    )
    assert Pipeline.load(tmp_path).analyse(case).findings == result.findings
    with pytest.raises(InputError, match="has no decoder"):
        Pipeline.load(tmp_path, drafters=["suremed"])


def test_a_bundle_with_only_a_free_decoder_keeps_it(bundle_of, case, tmp_path):
    folder = shutil.copytree(bundle_of("521eb48"), tmp_path / "free")
    fields = json.loads((folder / "manifest.json").read_text())
    fields |= {"decoder": fields["free_decoder"], "free_decoder": None}
    for file in list(folder.glob("free_*")):
        fields["files"][file.name.removeprefix("free_")] = fields["files"].pop(file.name)
        file.replace(folder / file.name.removeprefix("free_"))
    (folder / "manifest.json").write_text(json.dumps(fields))
    result = Pipeline.load(folder).draft(Case(case.images))
    assert (result.drafter, result.raw_draft) == (
        "suremed",
        "The heart size and pulmonary vascularity are within normal limits. "
        "The mediastinum is unremarkable. The lungs are clear.",
    )


def test_weights_that_are_not_numbers_are_refused_although_it_has_no_digests(bundle_of, tmp_path):
    file = shutil.copytree(bundle_of("58a9223"), tmp_path / "copy") / "findings.safetensors"
    content = file.read_bytes()
    file.write_bytes(content[: len(content) // 2].ljust(len(content), b"\xff"))
    with pytest.raises(InputError, match=r"findings\.safetensors.*damaged"):
        Pipeline.load(file.parent)


def test_a_released_manifest_keeps_its_settings_and_its_whole_encoder():
    folder = Path(__file__).parent / "releases" / "0.1.0"
    manifest, fields = Bundle(folder).manifest, json.loads((folder / "manifest.json").read_text())
    assert manifest.encoder.blocks is None
    assert manifest.encoder.model_dump(mode="json", exclude_unset=True) == fields["encoder"]
    for finding, calibration in fields["findings"].items():
        assert manifest.concepts[finding].model_dump().items() >= calibration.items()
        assert manifest.concepts[finding].possible == fields["thresholds"]["image"]


@pytest.mark.parametrize("changes", [{"findings": {}}, {"decoder": 3}, {"thresholds": {"tau": 5}}])
def test_a_wrong_manifest_is_named(tmp_path, changes):
    fields = json.loads((Path(__file__).parent / "releases" / "0.1.0" / "manifest.json").read_text())
    (tmp_path / "manifest.json").write_text(json.dumps(fields | changes))
    with pytest.raises(InputError, match=r"manifest\.json"):
        Bundle(tmp_path)
