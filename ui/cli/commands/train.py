"""`suremed train`, and `suremed doctor`, which says whether this machine can."""

import argparse
import shutil
import tomllib
from pathlib import Path
from typing import Any

from ui.cli.commands import Commands
from ui.cli.workspace import positive


def register(commands: Commands) -> None:
    parser = commands.add("train", _train, "train a bundle from a recipe")
    parser.add_argument("data", type=Path, help="a data set's folder, or a folder of such folders")
    _add_recipe(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="where to write the bundle")
    parser.add_argument("--work", type=Path, metavar="DIR", help="caches and checkpoints (default: OUT-work)")
    parser.add_argument(
        "--set",
        type=_setting,
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="change a recipe setting",
    )
    parser.add_argument(
        "--encoder-only", action="store_true", help="adapt the encoder, print its folder, and stop"
    )

    parser = commands.add("doctor", _doctor, "say which models a recipe lacks, and what it needs to run")
    _add_recipe(parser)
    parser.add_argument(
        "--images", type=positive, default=10_000, metavar="N", help="the data set's size (default: 10000)"
    )


def _add_recipe(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--recipe", default="compact", help="a built-in name or a TOML file (%(default)s)")


def _setting(text: str) -> tuple[str, Any]:
    key, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text} is not KEY=VALUE")
    try:
        return key.strip(), tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return key.strip(), value


def _train(args: argparse.Namespace) -> None:
    from suremed.datasets.load import load_examples
    from suremed.training.recipe import Recipe

    recipe = Recipe.load(args.recipe).changed(dict(args.set))
    examples = load_examples(args.data)

    from suremed.training.run import train, train_encoder

    if args.encoder_only:
        print(train_encoder(recipe, examples, args.out, args.work))
        return
    bundle = train(recipe, examples, args.out, args.work)
    print(f"{bundle.folder} {bundle.hash}")


def _doctor(args: argparse.Namespace) -> int:
    """Exits 1 if a model is missing."""
    import psutil

    from suremed.training.recipe import Recipe

    recipe = Recipe.load(args.recipe)

    import torch

    from suremed.training.needs import estimates, model_presence

    presence = model_presence(recipe)
    print(f"Models of the recipe {recipe.name}")
    for role, (name, here) in presence.items():
        print(f"  {role:9}{'present' if here else 'MISSING':9}{name}")
    print(f"Estimated needs for {args.images:,} images")
    needs = [f"  {what}: {size:,.1f} GB" for what, size in estimates(recipe, args.images).items()]
    print("\n".join(needs) or "  unknown until the encoder and decoder are on this machine")
    gpus = [torch.cuda.get_device_properties(index) for index in range(torch.cuda.device_count())]
    print("This machine")
    print(f"  memory: {psutil.virtual_memory().total / 1e9:.1f} GB")
    print(f"  free disk: {shutil.disk_usage(Path.cwd()).free / 1e9:.1f} GB")
    print(f"  GPU: {', '.join(f'{gpu.name} ({gpu.total_memory / 1e9:.0f} GB)' for gpu in gpus) or 'none'}")
    return 0 if all(here for _, here in presence.values()) else 1
