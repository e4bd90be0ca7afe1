"""`suremed doctor`."""

import argparse
from pathlib import Path

from ui.cli.commands import Commands
from ui.cli.workspace import positive


def register(commands: Commands) -> None:
    parser = commands.add_parser("doctor", help="say which models a recipe lacks, and what it needs to run")
    parser.add_argument(
        "--recipe", default="compact", help="a built-in recipe or a TOML file (default: compact)"
    )
    parser.add_argument(
        "--images", type=positive, default=10_000, metavar="N", help="the data set's size (default: 10000)"
    )
    parser.set_defaults(run=_doctor)


def _doctor(args: argparse.Namespace) -> int:
    """Exits 1 if a model is missing."""
    import shutil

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
