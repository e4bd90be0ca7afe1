"""`suremed learn`."""

import argparse
from pathlib import Path

from ui.cli.commands import Commands
from ui.cli.workspace import add_data_dir, open_workspace


def register(commands: Commands) -> None:
    parser = commands.add_parser("learn", help="fit a new bundle to the reports signed here")
    parser.add_argument("--bundle", type=Path, metavar="DIR", help="where to start (default: the one in use)")
    add_data_dir(parser)
    parser.set_defaults(run=_learn)


def _learn(args: argparse.Namespace) -> None:
    from ui.workflow.bundles import learn

    with open_workspace(args, create=False) as (workspace, reader):
        name, comparison = learn(workspace, reader)
    print(f"{comparison.table()}\nIt is not in use. To use it: suremed bundle promote {name}")
