"""`suremed demo fetch` and `suremed space export`: set up the demo, and publish it."""

import argparse
from pathlib import Path

from suremed.files.paths import DEFAULT_BUNDLE
from ui.cli.commands import Commands, tell


def register(commands: Commands) -> None:
    actions = commands.group("demo", "set up the demo patients")
    fetch = actions.add("fetch", _fetch, "download their public films; the next start adds the patients")
    fetch.add_argument("--url", help="a mirror's folder that holds the films")

    actions = commands.group("space", "publish the demo on Hugging Face Spaces")
    parser = actions.add("export", _export, "write a folder that is ready to push")
    parser.add_argument("folder", metavar="DIR", type=Path, help="a new or empty folder")
    parser.add_argument(
        "--bundle", metavar="DIR", type=Path, default=DEFAULT_BUNDLE, help="default: the shipped bundle"
    )
    parser.add_argument("--openi", metavar="DIR", type=Path, help="add studies from this copy of Open-i")
    parser.add_argument("--count", metavar="N", type=int, default=6, help="how many of those (default: 6)")
    parser.add_argument(
        "--study",
        metavar="PATH",
        type=Path,
        action="append",
        default=[],
        help="add one study's file, folder or zip, or a .jsonl manifest of studies; may be repeated",
    )
    parser.add_argument("--credit", metavar="TEXT", default="", help="the source and terms of those studies")


def _fetch(args: argparse.Namespace) -> None:
    from ui.settings import Settings
    from ui.workflow.demo.films import fetch_films

    folder = Settings.from_flags(args).films_dir
    fetch_films(folder, args.url)
    tell("The films are here. The next start of the app adds their patients.")
    print(folder)


def _export(args: argparse.Namespace) -> None:
    from ui.settings import Settings
    from ui.space import choose_openi, export_space
    from ui.workflow.demo.films import missing_films

    openi = choose_openi(args.openi, args.count) if args.openi else []
    downloaded = Settings.from_flags().films_dir
    films = None if missing_films(downloaded) else downloaded
    export_space(args.folder, args.bundle, own=args.study, credit=args.credit, openi=openi, films=films)
    if not films:
        tell("The demo's films are left out. To include them, run `suremed demo fetch` first.")
    if args.study:
        tell(
            "Headers were left out, but text in the pixels, priors and indications will be public. "
            f"Look through {args.folder / 'studies' / 'own'} before you push."
        )
    print(args.folder)
