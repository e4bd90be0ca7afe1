"""Shared by the commands that work on the data folder."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ui.workflow.access import Reader
    from ui.workflow.workspace import Workspace


def add_data_dir(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--data-dir", type=Path, metavar="DIR", help="the data folder (default: the platform's user folder)"
    )


@contextmanager
def open_workspace(args: argparse.Namespace) -> Iterator[tuple["Workspace", "Reader"]]:
    """The workspace that the flags and variables name, and who is at the keyboard."""
    from ui.settings import Settings
    from ui.workflow.access import Reader
    from ui.workflow.workspace import Workspace

    settings = Settings.from_flags(args)
    with Workspace(settings) as workspace:
        yield workspace, Reader(settings.reader)
