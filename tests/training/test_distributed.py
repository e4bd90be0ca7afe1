"""Run as a script, this file is the worker that the test launches."""

import json
import os
import pickle
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from suremed.bundle.folder import Bundle
from suremed.training import workspace
from suremed.training.decoder_step import DecoderObjective
from suremed.training.run import train
from tests import tiny

ROOT = Path(__file__).parents[2]
STOP_AT = 9


def launch(folder, *extra):
    command = [sys.executable, "-m", "torch.distributed.run", "--nnodes=1", "--nproc-per-node=2"]
    command += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    environment = os.environ | {
        "PYTHONPATH": str(ROOT),
        "CUDA_VISIBLE_DEVICES": "",
        "GLOO_SOCKET_IFNAME": "lo",
    }
    return subprocess.run(
        [*command, __file__, str(folder), *extra], env=environment, capture_output=True, text=True
    )


@pytest.mark.distributed
def test_two_processes_match_one_and_resume_from_a_checkpoint(tiny_models, tiny_examples, tmp_path):
    short = {
        "adaptation__epochs": 0,
        "findings__epochs": 2,
        "views__images": 64,
        "views__epochs": 1,
        "scorer_training__epochs": 1,
    }
    recipe, examples = tiny.recipe(tiny_models, stage2__epochs=4, **short), tiny_examples[:40]
    alone = train(recipe, examples, tmp_path / "alone")
    (tmp_path / "job").write_bytes(pickle.dumps((recipe, examples)))

    stopped = launch(tmp_path, "stop")
    assert stopped.returncode != 0
    checkpoints = list((tmp_path / "pair-work").glob("stage2-*.checkpoint"))
    assert checkpoints, stopped.stderr
    done = torch.load(checkpoints[0])["step"]
    resumed = launch(tmp_path)
    assert resumed.returncode == 0, resumed.stderr

    batches = json.loads((tmp_path / "batches").read_text())
    assert set(batches) == {recipe.stage2.batch // 2}
    assert f"| {done + len(batches)}/{done + len(batches)} " in resumed.stderr  # only the remaining steps ran
    pair = Bundle(tmp_path / "pair")
    for part in ("findings", "projection", "decoder"):
        one, two = (torch.cat([t.flatten().float() for t in b.tensors(part).values()]) for b in (alone, pair))
        assert (one - two).norm() < 0.01 * one.norm(), part


def work(folder, stop):
    forward, batches = DecoderObjective.forward, []

    def counted(self, batch):
        batches.append(len(batch))
        if stop and len(batches) == STOP_AT:
            os._exit(1)
        return forward(self, batch)

    workspace.CHECKPOINT_SECONDS = 0
    DecoderObjective.forward = counted
    train(*pickle.loads((folder / "job").read_bytes()), folder / "pair")
    (folder / "batches").write_text(json.dumps(batches))


if __name__ == "__main__":
    work(Path(sys.argv[1]), "stop" in sys.argv)
