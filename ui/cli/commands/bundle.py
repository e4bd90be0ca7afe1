"""`suremed bundle`."""

import argparse
import sys
from pathlib import Path

from suremed.domain.errors import InputError
from suremed.files.paths import DEFAULT_BUNDLE
from ui.cli.commands import Commands
from ui.cli.workspace import add_data_dir, open_workspace


def register(commands: Commands) -> None:
    parser = commands.add_parser("bundle", help="fetch, import, list, promote and roll back model bundles")
    actions = parser.add_subparsers(metavar="ACTION", required=True)

    fetch = actions.add_parser("fetch", help="download the base models that a bundle needs")
    fetch.add_argument("--bundle", type=Path, metavar="DIR")
    fetch.set_defaults(run=_fetch)

    convert = actions.add_parser("import", help="convert the checkpoint of the paper's authors")
    convert.add_argument("checkpoint", type=Path)
    convert.add_argument(
        "--prompt", type=Path, required=True, metavar="FILE", help="their prompt template, in TOML"
    )
    convert.add_argument("--out", type=Path, required=True, metavar="DIR")
    convert.add_argument("--recipe", default="paper", help="names the base models (default: paper)")
    convert.add_argument(
        "--assessor",
        type=Path,
        default=DEFAULT_BUNDLE,
        metavar="DIR",
        help="the bundle that repairs views and gives probabilities",
    )
    convert.set_defaults(run=_import)

    listing = actions.add_parser("list", help="list the data folder's bundles")
    listing.set_defaults(run=_list)
    promote = actions.add_parser("promote", help="put a bundle to use")
    promote.add_argument("name")
    promote.set_defaults(run=_switch)
    rollback = actions.add_parser("rollback", help="go back to the bundle that was in use before")
    rollback.set_defaults(run=_switch, name=None)
    for action in (listing, promote, rollback):
        add_data_dir(action)


def _fetch(args: argparse.Namespace) -> None:
    from suremed.bundle.folder import Bundle
    from suremed.networks.base_models import locate
    from ui.settings import Settings

    for name in Bundle(Settings.from_flags(args).active_bundle()).manifest.base_models:
        print(f"{name}: {locate(name)}")


def _import(args: argparse.Namespace) -> None:
    if args.out.exists():
        raise InputError(args.out, "it exists already; name a new folder")

    from suremed.bundle.folder import Bundle
    from suremed.drafting.specs import PromptSpec
    from suremed.training.importing import import_checkpoint
    from suremed.training.recipe import Recipe, read_toml

    prompt, recipe = read_toml(args.prompt, PromptSpec), Recipe.load(args.recipe)
    bundle = import_checkpoint(args.checkpoint, prompt, recipe, Bundle(args.assessor), args.out)
    print(f"{bundle.folder} {bundle.hash}")


def _list(args: argparse.Namespace) -> None:
    from ui.settings import Settings
    from ui.workflow.bundles import Shelf

    shelf = Shelf(Settings.from_flags(args))
    for name in shelf.names():
        print(f"{'*' if name == shelf.current else ' '} {name}")


def _switch(args: argparse.Namespace) -> None:
    from ui.workflow.bundles import Shelf

    with open_workspace(args, create=False) as (workspace, reader):
        shelf = Shelf(workspace.settings)
        if args.name is None:
            shelf.roll_back()
        else:
            shelf.promote(args.name)
        workspace.audit.record(reader, "use-bundle", detail=shelf.current)
        if workspace.settings.bundle:
            print("warning: SUREMED_BUNDLE is set, and wins over this choice", file=sys.stderr)
    print(f"{shelf.current} is in use")
