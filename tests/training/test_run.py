import dataclasses

import numpy as np
import pytest
import torch

from suremed.domain.case import Case, Choices
from suremed.domain.errors import InputError
from suremed.imaging.read import read_radiograph
from suremed.pipeline import Pipeline
from suremed.training import workspace
from suremed.training.cache import cached
from suremed.training.decoder_step import DecoderObjective
from suremed.training.run import train
from tests import tiny

SHORT = {
    "adaptation__epochs": 1,
    "findings__epochs": 1,
    "views__images": 64,
    "views__epochs": 1,
    "scorer_training": {"epochs": 1, "batch": 64, "learning_rate": 0.01},
    "stage2__epochs": 4,
}


@pytest.mark.slow
def test_a_killed_run_resumes_to_the_same_bundle_and_never_reads_test(
    tiny_models, tiny_examples, tmp_path, monkeypatch
):
    recipe = tiny.recipe(tiny_models, decoder__lora_dropout=0.1, stage2__batch=4, **SHORT)
    examples = tiny_examples[:20]
    whole = train(recipe, examples, tmp_path / "whole")

    examples = [e for e in examples if e.split != "test"]
    forward, calls = DecoderObjective.forward, []

    def dying(self, batch):
        calls.append(1)
        if len(calls) == 9:
            raise KeyboardInterrupt
        return forward(self, batch)

    monkeypatch.setattr(workspace, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(DecoderObjective, "forward", dying)
    with pytest.raises(KeyboardInterrupt):
        train(recipe, examples, tmp_path / "resumed")
    (checkpoint,) = (tmp_path / "resumed-work").glob("stage2-*.checkpoint")
    assert torch.load(checkpoint)["step"] == 5
    assert train(recipe, examples, tmp_path / "resumed").hash == whole.hash


@pytest.mark.slow
def test_the_papers_layout_trains_both_stages_and_decodes_freely(tiny_models, tiny_examples, tmp_path):
    recipe = tiny.recipe(
        tiny_models,
        encoder={"model": str(tiny_models / "siglip"), "working_size": 32, "drop_first_patch": True},
        decoder={"model": str(tiny_models / "llama"), "min_tokens": 3, "max_tokens": 8},
        adaptation__frozen_blocks=None,
        hold_resampler=False,
        clean_targets=False,
        cache=False,
        **SHORT,
    )
    bundle = train(recipe, tiny_examples[:15], tmp_path / "paper")
    first, second = (torch.load(next((tmp_path / "paper-work").glob(f"stage{n}-*.pt"))) for n in (1, 2))
    assert "decoder" not in first
    assert not torch.equal(
        first["resampler"]["lateral.attention.in_proj_weight"],
        second["resampler"]["lateral.attention.in_proj_weight"],
    )
    assert all(weight.any() for weight in bundle.tensors("decoder").values())
    case = Case([read_radiograph(tiny_examples[4].images[0].path, "PA")])
    result = Pipeline.load(bundle.folder).draft(case, Choices(views={0: "PA"}))
    assert result.raw_draft is not None
    assert np.shape(result.estimates[0].heat_maps[0]) == (4, 4)


def test_a_cache_goes_on_from_where_it_stopped(tmp_path):
    paths, seen = [tmp_path / str(n) for n in range(100)], []

    def source(wanted):
        seen.extend(wanted)
        if len(seen) == 17:
            raise KeyboardInterrupt
        return torch.tensor([[int(path.name)] for path in wanted])

    with pytest.raises(KeyboardInterrupt):
        cached(source, paths, tmp_path / "rows.npy")
    assert cached(source, paths, tmp_path / "rows.npy")(paths).flatten().tolist() == list(range(100))
    assert seen.count(paths[5]) == 1


def test_data_without_reports_and_a_folder_of_other_files_are_refused(tiny_models, tiny_examples, tmp_path):
    silent = [dataclasses.replace(example, findings="") for example in tiny_examples]
    with pytest.raises(InputError, match="no study in the train split"):
        train(tiny.recipe(tiny_models), silent, tmp_path / "out")
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="holds other files"):
        train(tiny.recipe(tiny_models), tiny_examples, tmp_path)
