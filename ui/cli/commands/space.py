"""`suremed space export`."""

import argparse
import sys
from pathlib import Path

from suremed.files.paths import DEFAULT_BUNDLE
from ui.cli.commands import Commands


def register(commands: Commands) -> None:
    space = commands.add_parser("space", help="publish the demo on Hugging Face Spaces")
    actions = space.add_subparsers(metavar="ACTION", required=True)
    parser = actions.add_parser("export", help="write a folder that is ready to push")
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
    parser.set_defaults(run=_export)


def _export(args: argparse.Namespace) -> None:
    from ui.settings import Settings
    from ui.space import choose_openi, export_space
    from ui.workflow.demo.films import missing_films

    openi = choose_openi(args.openi, args.count) if args.openi else []
    downloaded = Settings.from_flags().films_dir
    films = None if missing_films(downloaded) else downloaded
    export_space(args.folder, args.bundle, own=args.study, credit=args.credit, openi=openi, films=films)
    if not films:
        print(
            "The demo's films are left out. To include them, run `suremed demo fetch` first.", file=sys.stderr
        )
    if args.study:
        print(
            "Headers were left out, but text in the pixels, priors and indications will be public. "
            f"Look through {args.folder / 'studies' / 'own'} before you push.",
            file=sys.stderr,
        )
    print(args.folder)
