import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from suremed.datasets.load import load_examples
from suremed.datasets.splits import stable_split
from suremed.domain.errors import InputError
from suremed.domain.vocabulary import Finding, Side, View

STUDY = {
    "id": "a",
    "patient": "007",
    "images": [{"path": "scans/é.png", "view": "LL"}],
    "report": "INDICATION: Pneumonia?\nFINDINGS: Small left effusion. No pneumothorax.\nIMPRESSION: Fluid.",
    "date": "2025-03-01",
}


def load(folder, *changes, encoding="utf-8", newline="\n"):
    lines = [json.dumps(STUDY | change, ensure_ascii=False) for change in changes]
    (folder / "dataset.jsonl").write_bytes(newline.join([*lines, "", ""]).encode(encoding))
    return load_examples(folder)


def test_labels_and_sides_come_from_the_report(tmp_path):
    (study,) = load(tmp_path, {})
    assert [finding for finding, present in study.labels.items() if present] == [Finding.PLEURAL_EFFUSION]
    assert study.sides == {Finding.PLEURAL_EFFUSION: Side.LEFT}
    assert (study.findings, study.indication) == ("Small left effusion. No pneumothorax.", "Pneumonia?")
    assert (study.images[0].path, study.images[0].views) == (tmp_path / "scans/é.png", {View.LATERAL})


def test_given_labels_win_and_leave_the_rest_unknown(tmp_path):
    assert load(tmp_path, {"labels": {"Edema": True}})[0].labels == {Finding.EDEMA: True}


def test_no_report_means_no_labels(tmp_path):
    assert load(tmp_path, {"report": None})[0].labels == {}


@pytest.mark.parametrize(
    "report", ["Clear lungs.", "INDICATION: Cough.\n\nClear lungs.\n\nIMPRESSION: Normal."]
)
def test_findings_need_no_heading(tmp_path, report):
    assert load(tmp_path, {"report": report})[0].findings == "Clear lungs."


def test_priors_are_the_patients_strictly_earlier_reports(tmp_path):
    studies = load(
        tmp_path,
        {"id": "latest", "date": "20250601"},
        {"id": "twin", "date": "1 June 2025"},
        {"id": "first", "date": "2024-01-01T09:30+01:00"},
        {"id": "undated", "date": ""},
        {"id": "stranger", "patient": 7, "date": "2025-01-01"},
    )
    priors = {study.id: [prior.name for prior in study.priors] for study in studies}
    assert priors == {"latest": ["first"], "twin": ["first"], "first": [], "undated": [], "stranger": []}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_however_it_was_saved(tmp_path, encoding, newline):
    changes = ({}, {"id": "b"})
    assert load(tmp_path, *changes, encoding=encoding, newline=newline) == load(tmp_path, *changes)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"id": "a"}, "line 2: the id 'a' is used twice"),
        ({"date": "01/02/2025"}, "line 2: the date .* is ambiguous"),
        ({"patient": " "}, "line 2: patient"),
        ({"images": []}, "line 2: images"),
        ({"spilt": "test"}, "line 2: spilt"),
        ({"labels": {"Oedema": True}}, "line 2: labels"),
        ({"split": "Test"}, "are of one patient"),
    ],
)
def test_a_bad_line_is_named(tmp_path, change, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, {"split": "train"}, {"id": "b"} | change)


@given(st.binary(max_size=60) | st.text(max_size=60).map(lambda text: json.dumps({"id": text}).encode()))
def test_any_other_file_is_refused_cleanly(tmp_path_factory, data):
    folder = tmp_path_factory.mktemp("site")
    (folder / "dataset.jsonl").write_bytes(data)
    with pytest.raises(InputError):
        load_examples(folder)


def test_the_hashed_split_has_the_stated_shares():
    splits = [stable_split(str(patient)) for patient in range(5000)]
    shares = [splits.count(split) / 5000 for split in ("train", "val", "test")]
    assert shares == pytest.approx([0.7, 0.1, 0.2], abs=0.02)
