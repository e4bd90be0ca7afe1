"""Figures that follow from the oracle: it finds 12 of the 16 positives, and claims nothing false."""

import json

import pytest

from suremed.datasets.load import load_examples
from suremed.evaluation.collect import Options, collect
from suremed.evaluation.records import Prediction, RunFolder
from suremed.evaluation.score import score
from suremed.evaluation.tables import FIXED, MODEL, NO_PRIORS, RETRIEVAL, SHUFFLED
from tests.evaluation import oracle


@pytest.fixture(scope="module")
def folder(tiny_data, tmp_path_factory):
    out = tmp_path_factory.mktemp("run")
    collect(load_examples(tiny_data), oracle.load, out, Options())
    return out


@pytest.fixture(scope="module")
def evaluation(folder):
    return score(folder, meteor=False)


@pytest.mark.parametrize(
    ("source", "table", "row", "column", "expected"),
    [
        ("openi", "clinical", "Micro-13 Precision", MODEL, 1),
        ("openi", "clinical", "Micro-13 Recall", MODEL, 12 / 16),
        ("openi", "clinical", "Micro-13 F1", MODEL, 24 / 28),
        ("openi", "clinical", "Macro F1", MODEL, 2 / 3),
        ("openi", "clinical", "Micro-13 F1", FIXED, 0),
        ("openi", "clinical", "Micro-14 F1", FIXED, 16 / 48),
        ("openi", "clinical", "Micro-13 F1", RETRIEVAL, 1),
        ("openi", "findings", "Pleural Effusion", "F1", 0),
        ("openi", "text", "BLEU-4", RETRIEVAL, 1),
        ("openi", "faults", "Wholly normal, study has one of the 13 findings", MODEL, 4 / 16),
        ("openi", "faults", "Wholly normal, study has any abnormality", FIXED, 1),
        ("openi", "faults", "Has a mask or a comparison", MODEL, 0),
        ("openi", "certainty", "Stated findings that are right", MODEL, 1),
        ("openi", "certainty", "Studies with a finding whose draft has none", MODEL, 4 / 16),
        ("openi", "certainty", "Rightly drafted findings that get a side", MODEL, 1),
        ("openi", "denials", "Pleural Effusion", "Where present", 0),
        ("openi", "denials", "Pleural Effusion", f"{FIXED}, where present", 1),
        ("openi", "check", "Planted, assessed findings", "Contradicted", 1),
        ("openi", "check", "True, all findings", "Supported", 12 / 16),
        ("openi", "check", "True, all findings", "Cannot verify", 4 / 16),
        ("openi", "filter_sides", "The true side scores above the other", MODEL, 0),
        ("openi", "filter_sides", "The true side scores above the other", "Chance", 0.5),
        ("openi", "drafted_sides", MODEL, "Agrees", 1),
        ("openi", "drafted_sides", "Usual side in train", "Swaps left and right", 0),
        ("openi", "labeller", "Labeller", "F1", 1),
        ("openi", "labeller", "Every mention taken as present", "Precision", 16 / 40),
        ("openi", "views", "Frontal or lateral", MODEL, 1),
        ("openi", "views", "Frontal or lateral", "As tagged", 0.5),
        ("openi", "auc", "Cardiomegaly", MODEL, 1),
        ("openi", "auc", "Cardiomegaly", "Train prevalence", 0.5),
        ("openi", "auc", "Mean of all", MODEL, 2.5 / 3),
        ("openi", "calibration", "Expected calibration error", MODEL, 4 / (24 * 13)),
        ("openi", "filter_auc", "All findings", MODEL, (12 + 4 * 0.5) / 16),
        ("openi", "filter_auc", "Assessed findings", MODEL, 1),
        ("openi", "kept", "dynamic, assessed findings", "Supported kept", 1),
        ("openi", "kept", "dynamic, all findings", "Stale kept", 0),
        ("openi", "kept", "none, all findings", "Stale kept", 1),
        ("openi", "stale", "none", "Put there by the prior", 1),
        ("openi", "stale", "dynamic", "In the draft", 0),
        ("openi", "modes", NO_PRIORS, "F1", 24 / 28),
        ("openi", "sweep_tau", "0.100", "Stale kept", 1),
        ("openi", "sweep_tau", "0.180", "Stale kept", 0),
        ("nih", "views", "PA or AP", "Tag withheld", 7 / 8),
        ("nih", "heat_maps", "All findings", MODEL, 1),
        ("nih", "heat_maps", "All findings", "Mean train box centre", 0),
        ("nih", "kept", "fixed, all findings", "Supported kept", 1),
        ("nih", "kept", "fixed, all findings", "Stale kept", 0),
    ],
)
def test_figure(evaluation, source, table, row, column, expected):
    cell = evaluation.collections[source][table].rows[row][column]
    assert cell.value == pytest.approx(expected, abs=1e-4)
    assert cell.low <= cell.value <= cell.high


def test_shuffled_images_lose_the_findings(evaluation):
    tables = evaluation.collections["openi"]
    assert tables["clinical"].rows["Micro-13 F1"][SHUFFLED].value < 0.5
    assert tables["auc"].rows["Mean of all"][SHUFFLED].value < 0.65


def test_each_follow_up_pair_is_judged_once(evaluation):
    row = evaluation.collections["nih"]["kept"].rows["fixed, all findings"]
    assert [cell.n for cell in row.values()] == [4, 4]


def test_a_collection_with_no_reports_has_no_draft_figures(evaluation):
    assert not {"clinical", "text", "modes"} & set(evaluation.collections["nih"])


def test_every_table_that_uses_made_up_priors_says_so(evaluation):
    for tables in evaluation.collections.values():
        assert all("simulated" in tables[key].title for key in ("kept", "sweep_tau", "sweep_tau_high"))
    assert all("simulated" in evaluation.collections["openi"][key].title for key in ("modes", "stale"))


def test_the_headline_puts_each_figure_beside_its_baselines(evaluation):
    assert "Micro-13 F1 | Model 0.857; Fixed normal report 0.000" in evaluation.headline()


def test_results_are_saved(evaluation, tmp_path):
    evaluation.save(tmp_path)
    saved = json.loads((tmp_path / "results.json").read_text("utf-8"))
    assert saved["collections"]["openi"]["clinical"]["rows"]["Micro-13 Recall"][MODEL]["value"] == 0.75
    assert "| Micro-13 Recall | 0.750 (" in (tmp_path / "results.md").read_text("utf-8")
    assert (tmp_path / "figures" / "openi-auc.png").read_bytes().startswith(b"\x89PNG")


def test_masks_comparisons_and_swapped_sides_are_counted(folder, tmp_path):
    saved, spoiled = RunFolder(folder), RunFolder(tmp_path)
    spoiled.start(saved.run())
    drafts = {"test0": "The XXXX is clear.", "test1": "Stable cardiomegaly.", "test6": "Right lung opacity."}
    drafts |= {"test7": "The lungs are clear.", "test20": "Possible edema."}
    studies = [s.model_copy(update={"draft": drafts.get(s.id, s.draft)}) for s in saved.read(Prediction)]
    (tmp_path / "predictions-0.jsonl").write_text("".join(f"{s.model_dump_json()}\n" for s in studies))
    tables = score(tmp_path, meteor=False).collections["openi"]
    assert tables["faults"].rows["Has a mask or a comparison"][MODEL].value == pytest.approx(2 / 24, abs=1e-4)
    assert tables["drafted_sides"].rows[MODEL]["Swaps left and right"].value == pytest.approx(1 / 5, abs=1e-4)
    assert tables["denials"].rows["Lung Opacity"]["Where present"].value == pytest.approx(1 / 6, abs=1e-4)
    assert tables["certainty"].rows["Hedged findings that are right"][MODEL].value == 0


def test_meteor_is_left_out_with_a_warning_where_there_is_no_java(folder, monkeypatch):
    monkeypatch.setenv("PATH", "")
    evaluation = score(folder)
    assert "needs Java" in evaluation.summary()
    assert "METEOR" not in evaluation.collections["openi"]["text"].rows
