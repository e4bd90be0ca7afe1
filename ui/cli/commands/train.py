"""`suremed train`."""

import argparse
import tomllib
from pathlib import Path
from typing import Any

from ui.cli.commands import Commands


def register(commands: Commands) -> None:
    parser = commands.add_parser("train", help="train a bundle from a recipe")
    parser.add_argument("data", type=Path, help="a data set's folder, or a folder of such folders")
    parser.add_argument(
        "--recipe", default="compact", help="a built-in recipe or a TOML file (default: compact)"
    )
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
    parser.set_defaults(run=_train)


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
