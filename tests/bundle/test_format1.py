"""What release 0.1 wrote still opens and drafts."""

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
from suremed.result import Author

RELEASE = "58a9223"
HASH = "bcca6943ffbe35331f9f48ac3894ca974f08ec4a2676b86b79097e61702dee4f"


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    command = ["git", "archive", f"{RELEASE}:assets/bundle"]
    archive = shutil.which("git") and subprocess.run(
        command, cwd=Path(__file__).parents[2], capture_output=True
    )
    if not archive or archive.returncode:
        pytest.skip("needs the repository's history, which holds the bundle of release 0.1")
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        for member in files:
            (folder / member.name).write_bytes(files.extractfile(member).read())
    return folder


@pytest.fixture(scope="module")
def case():
    chest = read_radiograph(Path(get_testdata_file("RG1_UNCR.dcm", download=False)))
    return Case([chest], [Prior("Small left pleural effusion.")])


def test_the_released_bundle_keeps_its_hash_its_figures_and_its_decoder(released, case):
    pipeline = Pipeline.load(released)
    result = pipeline.draft(case)
    assert result.bundle == HASH
    assert result.findings[Finding.LUNG_OPACITY] == pytest.approx(0.379, abs=0.003)
    assert result.prior_sentences[0].similarity == pytest.approx(-0.080, abs=0.003)
    enlarged = pipeline.draft(Case(case.images), Choices(findings={Finding.CARDIOMEGALY: True})).sentences[0]
    assert (enlarged.finding, enlarged.author) == (Finding.CARDIOMEGALY, Author.DECODER)
    assert result.impression


def test_it_can_be_written_again_in_the_new_format_and_read_the_features_it_stored(released, case, tmp_path):
    old, pipeline = Bundle(released), Pipeline.load(released)
    new = Bundle.write(tmp_path, old.manifest, {part: old.tensors(part) for part in old.parts}, "")
    tokens = pipeline._models.images.encode(case.images[0]).tokens.half()

    class OldStore:
        def get(self, digest, bundle):
            return safetensors.torch.save({"tokens": tokens, "summary": torch.zeros(1, 3 * tokens.shape[-1])})

    assert new.format == 2
    assert (
        Pipeline.load(tmp_path, features=OldStore()).analyse(case).findings == pipeline.analyse(case).findings
    )


def test_weights_that_are_not_numbers_are_refused_although_it_has_no_digests(released, tmp_path):
    file = shutil.copytree(released, tmp_path / "copy") / "findings.safetensors"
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
