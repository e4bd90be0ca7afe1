"""Shared by the commands that work on the data folder."""

import argparse
import datetime
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from suremed.domain.errors import InputError

if TYPE_CHECKING:
    from ui.workflow.access import Reader
    from ui.workflow.workspace import Workspace


def day(text: str) -> datetime.date:
    return datetime.date.fromisoformat(text)


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError("must be a whole number from 1 up")
    return int(text)


def one_line(value: object) -> str:
    """Text from a file or a reader, with nothing in it that a terminal would act on."""
    return "".join(character if character.isprintable() else " " for character in str(value))


@contextmanager
def open_workspace(
    args: argparse.Namespace, *, create: bool = True
) -> Iterator[tuple["Workspace", "Reader"]]:
    """The workspace that the flags and variables name, and who is at the keyboard.

    Without `create`, a mistyped folder is an error, and not an empty workspace.
    """
    from ui.settings import Settings
    from ui.workflow.access import Reader
    from ui.workflow.workspace import Workspace

    settings = Settings.from_flags(args)
    if not (create or settings.database_url or settings.database_file.exists()):
        raise InputError(settings.data_dir, "holds no SURE-Med database. Name the right one with --data-dir")
    with Workspace(settings) as workspace:
        yield workspace, Reader(settings.reader)
