"""`suremed data` and `suremed views`: fetch, check and relabel data sets."""

import argparse
import json
from pathlib import Path

from suremed.domain.errors import InputError
from ui.cli.commands import Commands, tell


def register(commands: Commands) -> None:
    actions = commands.group("data", "download or check a data set")

    download = actions.add("download", _download, "fetch a collection from its publisher; resumable")
    download.add_argument("collection", choices=["openi"])
    download.add_argument(
        "--out", type=Path, default=Path("data/openi"), metavar="DIR", help="default: %(default)s"
    )
    download.add_argument("--url", help="a mirror's folder that holds the publisher's archives")

    check = actions.add("check", _check, "index a data set and count what it holds")
    check.add_argument("data", type=Path, metavar="DATA", help="a collection's folder, or a folder of them")
    check.add_argument("--json", action="store_true", help="one JSON line for each collection and split")

    views = commands.group("views", "repair a data set's view labels")
    repair = views.add("repair", _repair, "write a table of repaired labels, a row for each image; resumable")
    repair.add_argument("data", type=Path, metavar="DATA", help="a collection's folder, or a folder of them")
    repair.add_argument(
        "--out",
        type=Path,
        default=Path("repaired_views.csv"),
        metavar="FILE",
        help="default: %(default)s; training uses a table of that name in DATA",
    )
    repair.add_argument("--bundle", type=Path, metavar="DIR", help="default: the shipped bundle")


def _download(args: argparse.Namespace) -> None:
    from suremed.datasets.download import OPENI_URL, download_openi

    tell("Open-i is licensed CC BY-NC-ND 4.0: for non-commercial use, with credit.")
    download_openi(args.out, args.url or OPENI_URL)
    print(args.out)


def _check(args: argparse.Namespace) -> None:
    from suremed.datasets.load import load_examples
    from suremed.datasets.summary import summarise

    rows = summarise(load_examples(args.data))
    if args.json:
        print(*map(json.dumps, rows), sep="\n")
        return
    columns = [column for column in rows[0] if column != "positives"]
    for cells in (columns, *([row[column] for column in columns] for row in rows)):
        print(*(str(cell).rjust(len(column)) for cell, column in zip(cells, columns, strict=True)), sep="  ")


def _repair(args: argparse.Namespace) -> int:
    from suremed.datasets.load import load_examples
    from suremed.datasets.repaired_views import repair_views

    if args.out.is_dir():
        raise InputError(args.out, "is a folder; give --out the name of a CSV file")
    examples = load_examples(args.data)
    from suremed.pipeline import Pipeline

    counts = repair_views(examples, args.data, Pipeline.load(args.bundle), args.out)
    print(f"{args.out}: {counts.images} images, {counts.changed} relabelled, {counts.unreadable} unreadable")
    return 2 if counts.unreadable else 0
