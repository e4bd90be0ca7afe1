"""The slow half of an evaluation: run the pipeline over a split and save what it says."""

import multiprocessing
import os
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from tqdm import tqdm

from suremed.datasets.example import Example, Split
from suremed.domain.errors import InputError, SuremedError
from suremed.evaluation.records import Plan, Prediction, Run, RunFolder, StudyRecord
from suremed.evaluation.selection import choose_gallery, make_plan
from suremed.evaluation.trials import EvaluatedPipeline, predict, remember

if TYPE_CHECKING:
    from accelerate import PartialState


@dataclass(frozen=True)
class Options:
    split: Split = "test"
    limit: int | None = None
    """The most studies of each collection, to predict and to retrieve from."""
    workers: int = 1
    reference: bool = False
    """Run the pipeline's untuned path."""
    retrieval: bool = True
    """Embed the `train` split for the nearest-neighbour baseline."""
    modes: bool = True
    """Also draft with the priors under each filter mode, which doubles the number of drafts."""


def load_pipeline(bundle: Path | None, *, reference: bool, drafter: str | None = None) -> EvaluatedPipeline:
    from suremed.pipeline import Pipeline

    return Pipeline.load(bundle, drafters=[drafter] if drafter else [], reference=reference)


def collect(
    examples: Sequence[Example], load: Callable[..., EvaluatedPipeline], out: Path, options: Options
) -> bool:
    """Save predictions in `out`, skipping those already there. An unreadable study is warned of.

    `load(reference=...)` gives the pipeline; each worker calls it, so it must pickle. Under
    `accelerate launch` each process takes a share. Returns whether this is the main process.
    """
    plan, studies = make_plan(examples, options.split, options.limit)
    gallery = choose_gallery(examples, plan, options.limit) if options.retrieval else []
    work = _Work(RunFolder(out), plan, studies, gallery, load, options)
    if state := _launched_state():
        work.do(state.process_index, state.num_processes)
        state.wait_for_everyone()
        return state.is_main_process
    if options.workers == 1:
        work.do(0, 1)
    else:
        _in_workers(work, options.workers)
    return True


def _in_workers(work: "_Work", count: int) -> None:
    try:
        with ProcessPoolExecutor(count, multiprocessing.get_context("spawn")) as pool:
            list(pool.map(partial(work.do_in_worker, shards=count), range(count)))
    except BrokenExecutor as error:
        raise SuremedError("a worker was killed, perhaps for memory; resume with fewer --workers") from error


def _launched_state() -> "PartialState | None":
    """Accelerate's view of the processes, when several were launched together."""
    if int(os.environ.get("WORLD_SIZE", "1")) == 1:
        return None
    from accelerate import PartialState
    from accelerate.utils import parse_flag_from_env

    from suremed.networks.devices import best_device

    # CPU processes join up only when told that they are on the CPU.
    return PartialState(cpu=parse_flag_from_env("ACCELERATE_USE_CPU") or best_device().type == "cpu")


@dataclass(frozen=True)
class _Work:
    folder: RunFolder
    plan: Plan
    studies: list[Example]
    gallery: list[Example]
    load: Callable[..., EvaluatedPipeline]
    options: Options

    def do_in_worker(self, shard: int, shards: int) -> None:
        # Torch reads this when `load` first imports it.
        os.environ.setdefault("OMP_NUM_THREADS", str(max(1, (os.cpu_count() or 1) // shards)))
        self.do(shard, shards)

    def do(self, shard: int, shards: int) -> None:
        reference, modes = self.options.reference, self.options.modes
        pipeline = self.load(reference=reference)
        bundle, drafter = pipeline.bundle_hash, pipeline.drafters[0]
        run = Run(bundle=bundle, reference=reference, modes=modes, drafter=drafter, plan=self.plan)
        self.folder.start(run)
        trials = partial(predict, pipeline, plan=self.plan, modes=modes)
        self._save(Prediction, shard, self.studies[shard::shards], trials)
        self._save(StudyRecord, shard, self.gallery[shard::shards], partial(remember, pipeline))

    def _save(
        self, kind: type[StudyRecord], shard: int, share: list[Example], run: Callable[[Example], StudyRecord]
    ) -> None:
        done = {(record.source, record.id) for record in self.folder.read(kind)}
        pending = [example for example in share if (example.source, example.id) not in done]
        title = "Predicting" if kind is Prediction else "Embedding train"
        hidden = shard > 0 or not pending
        with self.folder.appending(kind, shard) as file:
            for example in tqdm(pending, title, unit="study", disable=hidden, mininterval=2):
                try:
                    record = run(example)
                except InputError as error:
                    tqdm.write(f"Skipped study {example.id}: {error}", file=sys.stderr)
                    continue
                file.write(record.model_dump_json().encode() + b"\n")
                file.flush()
