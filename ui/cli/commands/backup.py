"""`suremed backup` and `suremed restore`. Both work while the app runs."""

import argparse
import sys
from pathlib import Path

from ui.cli.commands import Commands
from ui.cli.workspace import add_data_dir, open_workspace


def register(commands: Commands) -> None:
    parser = commands.add_parser("backup", help="write the database and images to one zip")
    parser.add_argument("file", type=Path, metavar="FILE", help="a new file; it is not encrypted")
    add_data_dir(parser)
    parser.set_defaults(run=_backup)

    parser = commands.add_parser("restore", help="load a backup")
    parser.add_argument("file", type=Path, metavar="FILE")
    parser.add_argument(
        "--replace", action="store_true", help="replace what is here, after saving it beside FILE"
    )
    add_data_dir(parser)
    parser.set_defaults(run=_restore)


def _backup(args: argparse.Namespace) -> None:
    with open_workspace(args, create=False) as (workspace, reader):
        missing = workspace.upkeep.back_up(reader, args.file)
    if missing:
        print(
            f"Warning: images that are missing or damaged in the store, and so are not in the backup: "
            f"{missing}.",
            file=sys.stderr,
        )
    print(f"Wrote {args.file}.")


def _restore(args: argparse.Namespace) -> None:
    with open_workspace(args) as (workspace, reader):
        replaced = workspace.upkeep.restore(reader, args.file, replace=args.replace)
    print(f"Restored {args.file}." + (f" What it replaced is in {replaced}." if replaced else ""))
