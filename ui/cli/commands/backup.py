"""`suremed backup` and `suremed restore`. Both work while the app runs."""

import argparse
import sys
from pathlib import Path

from ui.cli.commands import Commands
from ui.cli.workspace import add_data_dir, open_workspace


def register(commands: Commands) -> None:
    parser = commands.add_parser("backup", help="write the database, images and bundles to one zip")
    parser.add_argument("file", type=Path, metavar="FILE", help="a new file; it is not encrypted")
    add_data_dir(parser)
    parser.set_defaults(run=_backup)

    parser = commands.add_parser("restore", help="load a backup")
    parser.add_argument("file", type=Path, metavar="FILE")
    parser.add_argument(
        "--replace", action="store_true", help="replace what is here, after saving it beside FILE"
    )
    parser.add_argument("--with-erased", action="store_true", help="bring back patients erased since")
    add_data_dir(parser)
    parser.set_defaults(run=_restore)


def _backup(args: argparse.Namespace) -> None:
    with open_workspace(args, create=False) as (workspace, reader):
        done = workspace.upkeep.back_up(reader, args.file)
    if done.missing_images:
        lost = "images that are missing or damaged in the store, and so are not in the backup"
        print(f"Warning: {lost}: {done.missing_images}.", file=sys.stderr)
    if not done.audited:
        print("The backup is whole, but the database is full or busy and did not record it.", file=sys.stderr)
    print(f"Wrote {args.file}.")


def _restore(args: argparse.Namespace) -> None:
    with open_workspace(args) as (workspace, reader):
        done = workspace.upkeep.restore(reader, args.file, replace=args.replace, with_erased=args.with_erased)
    print(f"Restored {args.file}." + (f" What it replaced is in {done.replaced}." if done.replaced else ""))
    if done.kept_accounts:
        print("The accounts and their passwords stay as they were here.")
    if done.left_out:
        print(f"Studies erased since the backup, and left out: {done.left_out}. --with-erased restores them.")
