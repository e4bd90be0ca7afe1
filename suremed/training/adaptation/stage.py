"""The first stage of a run. Its result is a folder that transformers opens, with the heads beside it."""

import math
from pathlib import Path

from suremed.bundle.folder import encoder_digests
from suremed.networks.base_models import locate
from suremed.training.adaptation.films import draw_films
from suremed.training.adaptation.objective import AdaptationObjective, Mapper
from suremed.training.corpus import Corpus
from suremed.training.recipe import Adaptation, Recipe
from suremed.training.workspace import Workspace, fingerprint
from suremed.vision.heads import has_heads
from suremed.vision.specs import EncoderSpec


def adapt(recipe: Recipe, corpus: Corpus, workspace: Workspace) -> Path:
    """The folder has the heads, and the encoder too unless it is wholly frozen.

    With no epochs, an encoder that already has heads is taken as it is.
    """
    spec, schedule, train = recipe.start, recipe.adaptation, corpus.train
    start = locate(spec.model)
    if not schedule.epochs and has_heads(start):
        return start
    origin = encoder_digests(start) if has_heads(start) else recipe.encoder.model
    settings = spec.model_dump(exclude={"model"})
    key = f"encoder-{fingerprint(corpus.adaptation_key, recipe.seed, origin, settings, schedule)}"
    folder = workspace.folder / key

    def fit() -> None:
        student, teacher = Mapper(spec), None
        if schedule.teacher:
            teacher = Mapper(EncoderSpec(model=schedule.teacher, working_size=spec.working_size))
            teacher.requires_grad_(False)
        objective = AdaptationObjective(student, train, schedule.drawn, teacher)
        count = math.ceil(schedule.epochs * sum(len(example.images) for example in train))
        films = draw_films(train, corpus.home, schedule.home_share, count, workspace.seed)
        one_pass = schedule.model_copy(update={"epochs": 1, "learning_rate": schedule.head_learning_rate})
        workspace.fit(key, objective, films, one_pass, _thaw(objective, schedule))
        if workspace.accelerator.is_main_process:
            folder.mkdir(exist_ok=True)
            student.heads.save(folder)
            if schedule.frozen_blocks is not None:
                student.backbone.save(folder)

    workspace.step(key, fit)
    return folder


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
