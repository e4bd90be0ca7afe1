import json

import pytest

from suremed.bundle import factory
from suremed.drafting.engine import ReferenceEngine
from suremed.errors import InputError
from suremed.evaluation.speed import measure
from suremed.vision.encoder import Encoder
from ui.cli.main import main


def test_both_paths_write_the_same_drafts(tiny_bundle, tiny_examples, monkeypatch):
    passes, forward = [], Encoder.forward
    monkeypatch.setattr(Encoder, "forward", lambda *args: passes.append(1) or forward(*args))

    report = measure(tiny_bundle.folder, tiny_examples, repeats=2, limit=40, studies=3)

    agreement = report.agreement
    assert agreement.studies == agreement.same_findings == 40
    assert agreement.same_text >= 36  # 8-bit rounding, which differs by CPU, can tip a close wording
    assert agreement.largest_probability_gap < 1e-3
    assert agreement.clinical_f1["default"] == agreement.clinical_f1["reference"] > 0.5
    # No timed draft hits a cache: the samples and the 2 x 2 x 2 timed studies are encoded by each path that
    # sees them. Of the 40 compared studies, only a timed one may still be remembered.
    assert 2 * (3 + 2 * (3 + 8 + 36)) <= len(passes) <= 2 * (3 + 2 * (3 + 8 + 40))
    assert [timing.studies for timing in report.timings] == [2] * 5
    assert all(timing.times_the_encoder > 1 for timing in report.timings)
    assert "| Same findings | 100.0% |" in report.markdown()


def test_a_broken_fast_path_shows(tiny_bundle, tiny_examples, monkeypatch):
    def forgetful(decoder, vocabulary):
        engine = ReferenceEngine(decoder, vocabulary)
        engine.ids = engine.ids[::-1]
        return engine

    monkeypatch.setattr(factory, "fast_engine", forgetful)
    agreement = measure(tiny_bundle.folder, tiny_examples, repeats=1, limit=4, studies=1).agreement
    assert agreement.same_text < 4
    assert agreement.same_findings == 4  # the plain wording stands in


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
