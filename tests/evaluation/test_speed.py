import json

import pytest

from suremed.domain.errors import InputError
from suremed.drafting.tuned_gpt2 import TunedGpt2
from suremed.evaluation.speed import compare_drafts, measure
from suremed.pipeline import Pipeline
from suremed.vision.encoder import Encoder
from ui.cli.main import main


def test_both_paths_write_the_same_drafts(tiny_bundle, tiny_examples, monkeypatch):
    passes, forward = [], Encoder.forward
    monkeypatch.setattr(Encoder, "forward", lambda *args: passes.append(1) or forward(*args))

    report = measure(tiny_bundle.folder, tiny_examples, repeats=2, limit=40, studies=3)

    agreement = report.agreement
    assert agreement.studies == agreement.same_findings == agreement.same_text == 40
    assert agreement.largest_probability_gap < 1e-3
    assert agreement.clinical_f1["default"] == agreement.clinical_f1["reference"] > 0.5
    # No timed draft hits a cache: the samples and the 2 x 2 x 2 timed studies are encoded by each path that
    # sees them. Of the 40 compared studies, only a timed one may still be remembered.
    assert 2 * (3 + 2 * (3 + 8 + 36)) <= len(passes) <= 2 * (3 + 2 * (3 + 8 + 40))
    assert [timing.studies for timing in report.timings] == [2] * 5
    assert all(timing.times_the_encoder > 1 for timing in report.timings)
    assert "| Same findings | 100.0% |" in report.markdown()


def test_a_broken_fast_path_shows(tiny_bundle, tiny_examples, monkeypatch):
    begin = TunedGpt2.begin
    monkeypatch.setattr(TunedGpt2, "begin", lambda self, vocabulary: begin(self, vocabulary.flip(0)))
    paths = {name: Pipeline.load(tiny_bundle.folder, reference=name == "slow") for name in ("fast", "slow")}
    agreement = compare_drafts(paths, [example for example in tiny_examples if example.split == "test"][:6])
    assert agreement.same_text == 0 and agreement.same_findings < 6


def test_a_data_set_without_test_reports_is_refused(tmp_path, tiny_examples):
    with pytest.raises(InputError, match="no study with an image and a report"):
        measure(tmp_path, [e for e in tiny_examples if e.split != "test"], repeats=1, limit=1, studies=1)


def test_the_command_needs_no_data_set(tiny_bundle, capsys):
    assert main(["bench", "--bundle", str(tiny_bundle.folder), "--repeats=1", "--studies=2", "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    [timing] = report["timings"]
    assert {"read files", "encoder", "filter", "decoder", "total", "redraft"} <= timing["default"].keys()
    assert report["agreement"] is None
    assert len(report["memory"]["megabytes"]) == 2
