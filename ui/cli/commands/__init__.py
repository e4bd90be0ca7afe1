"""One module per group of commands; each has `register(commands)` and imports lazily."""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path

Run = Callable[[argparse.Namespace], int | None]
"""Carries out a command, and may return its exit status."""


class Commands:
    """The subcommands of one parser. A `description` heads the command's own help."""

    def __init__(self, parser: argparse.ArgumentParser, metavar: str) -> None:
        self._parsers = parser.add_subparsers(metavar=metavar, required=True)

    def add(self, name: str, run: Run, summary: str, description: str = "") -> argparse.ArgumentParser:
        parser = self._parsers.add_parser(name, help=summary, description=description)
        parser.set_defaults(run=run)
        return parser

    def on_data(self, name: str, run: Run, summary: str, description: str = "") -> argparse.ArgumentParser:
        """Add a command that works on the data folder."""
        parser = self.add(name, run, summary, description)
        meaning = "the data folder (default: the platform's user folder)"
        parser.add_argument("--data-dir", type=Path, metavar="DIR", help=meaning)
        return parser

    def group(self, name: str, summary: str, description: str = "") -> "Commands":
        return Commands(self._parsers.add_parser(name, help=summary, description=description), "ACTION")


def tell(*lines: object) -> None:
    """Print what is no result: progress, a warning or an error."""
    print(*lines, sep="\n", file=sys.stderr)
