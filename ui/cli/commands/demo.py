"""`suremed demo fetch`."""

import argparse

from ui.cli.commands import Commands


def register(commands: Commands) -> None:
    demo = commands.add_parser("demo", help="set up the demo patients")
    actions = demo.add_subparsers(metavar="ACTION", required=True)
    fetch = actions.add_parser("fetch", help="download their public films; the next start adds the patients")
    fetch.add_argument("--url", help="a mirror's folder that holds the films")
    fetch.set_defaults(run=_fetch)


def _fetch(args: argparse.Namespace) -> None:
    from ui.settings import Settings
    from ui.workflow.demo.films import fetch_films

    folder = Settings.from_flags(args).films_dir
    fetch_films(folder, args.url)
    print(folder)
