"""Run as a script, this file is the worker that the test launches."""

import json
import os
import pickle
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from torch.distributed.tensor import DTensor

from suremed.bundle.folder import Bundle
from suremed.drafting.decoder import Decoder
from suremed.drafting.specs import DecoderSpec
from suremed.training import workspace
from suremed.training.decoder_step import DecoderObjective
from suremed.training.run import train
from tests import tiny

ROOT = Path(__file__).parents[2]
STOP_AT = 9
ENVIRONMENT = os.environ | {"PYTHONPATH": str(ROOT), "CUDA_VISIBLE_DEVICES": "", "GLOO_SOCKET_IFNAME": "lo"}
SHORT = {
    "adaptation__epochs": 0,
    "findings__epochs": 2,
    "views__images": 64,
    "views__epochs": 1,
    "scorer_training__epochs": 1,
}


def launch(folder, *extra):
    command = [sys.executable, "-m", "torch.distributed.run", "--nnodes=1", "--nproc-per-node=2"]
    command += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    return subprocess.run(
        [*command, __file__, str(folder), *extra], env=ENVIRONMENT, capture_output=True, text=True
    )


@pytest.mark.distributed
def test_two_processes_match_one_and_resume_from_a_checkpoint(tiny_models, tiny_examples, tmp_path):
    recipe, examples = tiny.recipe(tiny_models, stage2__epochs=4, **SHORT), tiny_examples[:40]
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
        assert (one - two).norm() < 0.03 * one.norm(), part  # some processors round to bfloat16


def halve_the_decoder():
    """Frozen weights in bfloat16 beside LoRA in float32, as a large decoder has on a GPU."""
    plain = Decoder.for_training

    def halved(spec, device):
        decoder = plain(spec, device)
        for parameter in decoder.parameters():
            parameter.data = parameter.data if parameter.requires_grad else parameter.data.bfloat16()
        decoder.model.gradient_checkpointing_enable({"use_reentrant": False})
        return decoder

    Decoder.for_training = halved


@pytest.mark.distributed
def test_fsdp_matches_ddp_though_a_rank_has_no_lateral(tiny_models, tiny_examples, tmp_path):
    decoder = DecoderSpec(model=str(tiny_models / "llama"))
    recipe = tiny.recipe(tiny_models, stage2__epochs=1, stage2__batch=2, hold_resampler=False, **SHORT)
    job = recipe.model_copy(update={"decoder": decoder}), tiny_examples[:40]
    (plain := tmp_path / "ddp").mkdir()
    for folder in (plain, tmp_path):
        (folder / "job").write_bytes(pickle.dumps(job))
    assert launch(plain, "paper").returncode == 0
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "accelerate.commands.launch", "--num_processes=2"]
    command += [f"--config_file={ROOT / 'assets/accelerate/fsdp.yaml'}", f"--main_process_port={port}"]
    run = subprocess.run(
        [*command, __file__, tmp_path, "paper"], env=ENVIRONMENT, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr

    steps = [json.loads((tmp_path / f"steps{rank}").read_text()) for rank in range(2)]
    assert all(sharded for rank in steps for sharded, _ in rank)
    assert any(one[1] != other[1] for one, other in zip(*steps, strict=True))
    alone, pair = Bundle(plain / "pair"), Bundle(tmp_path / "pair")
    for part in ("resampler", "projection", "decoder"):
        one, two = (torch.cat([t.flatten().float() for t in b.tensors(part).values()]) for b in (alone, pair))
        assert (one - two).norm() < 0.001 * one.norm(), part


def work_like_the_paper(folder):
    """Notes for each step whether the decoder was sharded, and whether the batch had a lateral."""
    halve_the_decoder()
    forward, steps = DecoderObjective.forward, []

    def noted(self, batch):
        sharded = any(isinstance(parameter, DTensor) for parameter in self.parts.decoder.parameters())
        steps.append([sharded, False])
        hook = self.parts.resampler.lateral.register_forward_hook(lambda *_: steps[-1].__setitem__(1, True))
        with hook:
            return forward(self, batch)

    DecoderObjective.forward = noted
    train(*pickle.loads((folder / "job").read_bytes()), folder / "pair")
    (folder / f"steps{os.environ['RANK']}").write_text(json.dumps(steps))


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
    if "paper" in sys.argv:
        work_like_the_paper(Path(sys.argv[1]))
    else:
        work(Path(sys.argv[1]), "stop" in sys.argv)
