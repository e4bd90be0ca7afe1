import json

import numpy as np
import pytest
from PIL import Image

from suremed.domain.case import Case, Prior
from tests.fakes import open_workspace, radiograph
from tests.storage.support import ADA, add_study, sign
from ui.cli.main import main


@pytest.fixture
def export(tmp_path):
    """Exports a study with no prior, then one with two views and a kept and a pruned sentence."""
    with open_workspace(tmp_path) as workspace:
        sign(workspace, add_study(workspace), "Clear lungs.")
        images = [radiograph(1), radiograph(2, "lat.png")]
        case = Case(images, [Prior("Small left effusion. The heart is enlarged.")], "Cough")
        sign(workspace, workspace.imports.case(ADA, case), "Small left effusion.", "Effusion.")
    command = ["feedback", "export", str(tmp_path / "out"), "--format", "dataset"]
    return lambda *flags: main([*command, *flags, "--data-dir", str(tmp_path / "data")])


def test_it_needs_identifiers_is_audited_and_overwrites_nothing(export, tmp_path):
    assert export() == 2 and not (tmp_path / "out").exists()
    assert not export("--identifiers")
    assert export("--identifiers") == 2
    train = tmp_path / "out" / "train"
    row = json.loads((train / "metadata.jsonl").read_text().splitlines()[1])
    assert (row["indication"], row["kept_priors"], row["views"]) == (
        "Cough",
        "Small left effusion.",
        ["PA", "LATERAL"],
    )
    assert (row["findings"], row["impression"]) == ("Small left effusion.", "Effusion.")
    assert "patchy opacity" in row["draft"]
    assert (np.asarray(Image.open(train / row["file_names"][1])) == radiograph(2).pixels // 256).all()
    with open_workspace(tmp_path) as workspace:
        assert "dataset, with images and identifiers" in [
            event.detail for event in workspace.audit.events(ADA)
        ]


def test_the_datasets_library_opens_it(export, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_DATASETS_OFFLINE", "1")
    datasets = pytest.importorskip("datasets")
    export("--identifiers")
    rows = datasets.load_dataset(str(tmp_path / "out"), cache_dir=str(tmp_path / "cache"))
    assert [[image.size for image in row["images"]] for row in rows["train"]] == [[(40, 48)], [(40, 48)] * 2]
    assert rows["train"][1]["findings"] == "Small left effusion."
