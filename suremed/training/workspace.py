"""The folder where a run keeps finished steps, checkpoints and caches, and the loop that trains in it."""

import hashlib
import json
import math
import random
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import torch
from accelerate import Accelerator, DistributedDataParallelKwargs
from accelerate.utils import parse_flag_from_env
from pydantic_core import to_jsonable_python
from torch import Tensor, nn
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from tqdm import tqdm

from suremed.datasets.grouping import grouped
from suremed.domain.errors import InputError
from suremed.networks.devices import best_device
from suremed.training.recipe import Schedule

Item = TypeVar("Item")
Weights = dict[str, Tensor]
Parts = dict[str, Weights]

CHECKPOINT_SECONDS = 60.0
_CHECK_CLOCK_EVERY = 5
_WARM_UP = 0.06


def fingerprint(*settings: object) -> str:
    return hashlib.sha256(json.dumps(to_jsonable_python(settings), sort_keys=True).encode()).hexdigest()[:12]


class Workspace:
    """Each step is filed under a fingerprint of all that it depends on.

    So a killed run resumes, a changed recipe redoes only what the change reaches, and the runs of an
    ablation share the steps that they have in common.
    """

    def __init__(self, folder: Path, seed: int) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.seed = seed
        on_gpu = best_device().type == "cuda"
        self.accelerator = Accelerator(
            cpu=not on_gpu,
            mixed_precision="bf16" if on_gpu and torch.cuda.is_bf16_supported() else "no",
            kwargs_handlers=[DistributedDataParallelKwargs(find_unused_parameters=True)],
        )
        self.device: torch.device = self.accelerator.device

    def step(self, key: str, compute: Callable[[], Any]) -> Any:
        """The step's stored result, which is computed first if need be. It holds tensors and plain values."""
        file = self.folder / f"{key}.pt"
        finished = file.exists()
        self.accelerator.wait_for_everyone()
        if not finished:
            torch.manual_seed(self.seed)
            self._save(compute(), file)
            self._checkpoint(key).unlink(missing_ok=True)
        return torch.load(file, map_location="cpu", weights_only=True)

    def fit(
        self,
        key: str,
        objective: nn.Module,
        items: Sequence[Item],
        schedule: Schedule,
        rates: dict[str, float] | None = None,
        shard: Sequence[nn.Module] = (),
    ) -> None:
        """Minimise `objective(batch)`, a mean over a list of (item, random.Random) pairs.

        All randomness follows from the seed and the step's number, so a resumed run, or one on more
        processes, sees the same batches. `rates` gives other learning rates by parameter-name prefix.
        Under FSDP, the frozen weights of each module in `shard` are divided among the processes.
        """
        accelerator = self.accelerator
        if schedule.batch % accelerator.num_processes:
            raise InputError(key, f"batch {schedule.batch} does not divide among the processes")
        steps = math.ceil(schedule.epochs * len(items) / schedule.batch)
        if not steps:
            return
        model, optimizer = self._prepare(objective, schedule, rates or {}, shard)
        first = self._resume(key, optimizer)
        order = _shuffled(len(items), steps * schedule.batch, self.seed)
        hidden = not accelerator.is_main_process
        saved = time.monotonic()
        with tqdm(range(first, steps), key, total=steps, initial=first, disable=hidden, mininterval=2) as bar:
            for step in bar:
                torch.manual_seed(hash((self.seed, step, accelerator.process_index)))
                places = range(step * schedule.batch, (step + 1) * schedule.batch)
                mine = places[accelerator.process_index :: accelerator.num_processes]
                loss = model([(items[order[at]], random.Random(f"{self.seed}-{at}")) for at in mine])
                for group in optimizer.param_groups:
                    group["lr"] = group["peak"] * _rate_factor(step, steps)
                accelerator.backward(loss)
                nn.utils.clip_grad_norm_(_parameters(optimizer), 1.0)
                optimizer.step()
                optimizer.zero_grad()
                if step % 20 == 0:
                    bar.set_postfix(loss=f"{loss.item():.3f}", refresh=False)
                if (step + 1) % _CHECK_CLOCK_EVERY == 0 and self._all_agree(
                    time.monotonic() - saved >= CHECKPOINT_SECONDS
                ):
                    self._save({"step": step + 1, "state": _state(optimizer)}, self._checkpoint(key))
                    saved = time.monotonic()
        accelerator.unwrap_model(model, keep_fp32_wrapper=False).eval()
        accelerator.free_memory()

    def _prepare(
        self, objective: nn.Module, schedule: Schedule, rates: dict[str, float], shard: Sequence[nn.Module]
    ) -> tuple[nn.Module, torch.optim.Optimizer]:
        """Trained weights are few and in float32, and a batch may leave some unused: FSDP can share a unit
        with neither. So every process holds them whole, and they are kept in step as under DDP.
        """
        processes = self.accelerator.num_processes
        if processes == 1 or not parse_flag_from_env("ACCELERATE_USE_FSDP"):
            optimizer = _optimizer(objective.to(self.device), schedule, rates)
            return self.accelerator.prepare(objective.train(), optimizer)
        mesh = init_device_mesh(self.device.type, (processes,))
        for block in shard:
            trained = {parameter for parameter in block.parameters() if parameter.requires_grad}
            fully_shard(block, mesh=mesh, reshard_after_forward=True, ignored_params=trained)
        together = nn.parallel.DistributedDataParallel(
            objective.to(self.device).train(), init_sync=False, find_unused_parameters=True
        )  # every process made the same weights from the same seed
        return together, _optimizer(objective, schedule, rates)

    def _all_agree(self, opinion: bool) -> bool:
        return bool(self.accelerator.gather(torch.tensor([int(opinion)], device=self.device)).all())

    def _resume(self, key: str, optimizer: torch.optim.Optimizer) -> int:
        if not self._checkpoint(key).exists():
            return 0
        checkpoint = torch.load(self._checkpoint(key), map_location="cpu", weights_only=True)
        for parameter, state in zip(_parameters(optimizer), checkpoint["state"], strict=True):
            parameter.detach().copy_(state.pop("value"))
        optimizer.load_state_dict(optimizer.state_dict() | {"state": dict(enumerate(checkpoint["state"]))})
        return checkpoint["step"]

    def _checkpoint(self, key: str) -> Path:
        return self.folder / f"{key}.checkpoint"

    def _save(self, result: Any, file: Path) -> None:
        if self.accelerator.is_main_process:
            partial = file.with_suffix(f".{time.monotonic_ns()}.partial")
            torch.save(result, partial)
            partial.replace(file)
        self.accelerator.wait_for_everyone()


def halved(weights: Weights) -> Weights:
    """Detached, half-precision copies, as a bundle stores them."""
    return {name: (w.half() if w.is_floating_point() else w).detach().cpu() for name, w in weights.items()}


def _parameters(optimizer: torch.optim.Optimizer) -> list[Tensor]:
    return [parameter for group in optimizer.param_groups for parameter in group["params"]]


def _state(optimizer: torch.optim.Optimizer) -> list[Weights]:
    """Each trained parameter's value and moments, in a form that any number of processes can resume."""
    return [{"value": each.detach(), **optimizer.state[each]} for each in _parameters(optimizer)]


def _optimizer(objective: nn.Module, schedule: Schedule, rates: dict[str, float]) -> torch.optim.Optimizer:

    def peak(name: str) -> float:
        return next((rates[prefix] for prefix in rates if name.startswith(prefix)), schedule.learning_rate)

    groups = grouped(
        ((peak(name), schedule.weight_decay if parameter.ndim > 1 else 0.0), parameter)
        for name, parameter in objective.named_parameters()
        if parameter.requires_grad
    )
    return torch.optim.AdamW(
        [{"params": group, "peak": rate, "weight_decay": decay} for (rate, decay), group in groups.items()]
    )


def _rate_factor(step: int, steps: int) -> float:
    return min(1.0, (step + 1) / (_WARM_UP * steps)) * (1 + math.cos(math.pi * step / steps)) / 2


def _shuffled(count: int, length: int, seed: int) -> list[int]:
    """Whole shuffled epochs of range(count), end to end."""
    generator = torch.Generator().manual_seed(seed)
    epochs = [torch.randperm(count, generator=generator) for _ in range(math.ceil(length / count))]
    return torch.cat(epochs).tolist()
