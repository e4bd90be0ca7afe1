"""`suremed bundle` and `suremed learn`."""

import argparse
from pathlib import Path

from suremed.domain.errors import InputError
from suremed.files.paths import DEFAULT_BUNDLE
from ui.cli.commands import Commands, tell
from ui.cli.workspace import open_workspace


def register(commands: Commands) -> None:
    actions = commands.group("bundle", "fetch, import, list, promote and roll back model bundles")

    fetch = actions.add("fetch", _fetch, "download the base models that a bundle needs")
    fetch.add_argument("--bundle", type=Path, metavar="DIR")

    convert = actions.add("import", _import, "convert the checkpoint of the paper's authors")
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

    actions.on_data("list", _list, "list the data folder's bundles")
    promote = actions.on_data("promote", _switch, "put a bundle to use")
    promote.add_argument("name")
    rollback = actions.on_data("rollback", _switch, "go back to the bundle that was in use before")
    rollback.set_defaults(name=None)

    parser = commands.on_data("learn", _learn, "fit a new bundle to the reports signed here")
    parser.add_argument("--bundle", type=Path, metavar="DIR", help="where to start (default: the one in use)")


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
            tell("warning: SUREMED_BUNDLE is set, and wins over this choice")
    print(f"{shelf.current} is in use")


def _learn(args: argparse.Namespace) -> None:
    from ui.workflow.bundles import learn

    with open_workspace(args, create=False) as (workspace, reader):
        name, comparison = learn(workspace, reader)
    print(f"{comparison.table()}\nIt is not in use. To use it: suremed bundle promote {name}")
