"""The first stage of a run. Its result is a folder that transformers opens, with the heads beside it."""

import math
from collections.abc import Sequence
from pathlib import Path

from suremed.datasets.example import Example
from suremed.networks.base_models import locate
from suremed.networks.devices import best_device
from suremed.training.adaptation.films import draw_films
from suremed.training.adaptation.objective import AdaptationObjective, Mapper
from suremed.training.recipe import Adaptation
from suremed.training.workspace import Workspace
from suremed.vision.encoder import Encoder
from suremed.vision.heads import PatchHeads, has_heads
from suremed.vision.specs import EncoderSpec


def adapt(
    key: str,
    workspace: Workspace,
    spec: EncoderSpec,
    schedule: Adaptation,
    train: Sequence[Example],
    home: str,
) -> Path:
    """The folder has the heads, and the encoder too unless it is wholly frozen.

    With no epochs, an encoder that already has heads is taken as it is.
    """
    folder = workspace.folder / key
    if not schedule.epochs and has_heads(locate(spec.model)):
        return locate(spec.model)

    def fit() -> None:
        student = _mapper(spec)
        teacher = (
            _mapper(EncoderSpec(model=schedule.teacher, working_size=spec.working_size))
            if schedule.teacher
            else None
        )
        objective = AdaptationObjective(
            student, train, schedule.drawn, teacher.requires_grad_(False) if teacher else None
        )
        count = math.ceil(schedule.epochs * sum(len(example.images) for example in train))
        films = draw_films(train, home, schedule.home_share, count, workspace.seed)
        one_pass = schedule.model_copy(update={"epochs": 1, "learning_rate": schedule.head_learning_rate})
        workspace.fit(key, objective, films, one_pass, _thaw(objective, schedule))
        if workspace.accelerator.is_main_process:
            folder.mkdir(exist_ok=True)
            student.heads.save(folder)
            if schedule.frozen_blocks is not None:
                student.backbone.save(folder)

    workspace.step(key, fit)
    return folder


def _mapper(spec: EncoderSpec) -> Mapper:
    encoder = Encoder(spec)
    mapper = Mapper(encoder, PatchHeads.beside(locate(spec.model), encoder.width))
    if best_device().type == "cpu":  # a processor's fused attention is slower in bfloat16 than the plain one
        mapper.backbone.model.set_attn_implementation("eager")
    return mapper


def _thaw(objective: AdaptationObjective, schedule: Adaptation) -> dict[str, float]:
    """Let the later blocks learn. Returns the learning rates by prefix of a parameter's name."""
    if schedule.frozen_blocks is None:
        return {}
    blocks = objective.student.backbone.blocks
    names = {module: name for name, module in objective.named_modules()}
    rates = {}
    for depth, block in enumerate(reversed(blocks[schedule.frozen_blocks :])):
        block.requires_grad_(True)
        rates[f"{names[block]}."] = schedule.learning_rate * schedule.block_decay**depth
    return rates
