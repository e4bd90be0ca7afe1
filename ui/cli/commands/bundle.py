"""`suremed bundle`."""

import argparse
from pathlib import Path

from ui.cli.commands import Commands


def register(commands: Commands) -> None:
    actions = commands.add_parser("bundle", help="manage model bundles").add_subparsers(
        metavar="ACTION", required=True
    )
    fetch = actions.add_parser("fetch", help="download the base models that a bundle needs")
    fetch.add_argument("--bundle", type=Path, metavar="DIR")
    fetch.set_defaults(run=_fetch)


def _fetch(args: argparse.Namespace) -> None:
    from suremed.model.base_models import locate
    from suremed.model.bundle import Bundle
    from ui.settings import Settings

    manifest = Bundle(Settings.from_flags(args).active_bundle()).manifest
    for name in (manifest.encoder.model, manifest.decoder.model):
        print(f"{name}: {locate(name)}")
