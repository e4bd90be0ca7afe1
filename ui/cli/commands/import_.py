"""`suremed import` and `suremed worklist`."""

import argparse
from pathlib import Path

from suremed.domain.errors import InputError
from ui.cli.commands import Commands, tell
from ui.cli.workspace import day, one_line, open_workspace, positive


def register(commands: Commands) -> None:
    parser = commands.on_data(
        "import",
        _import,
        "add studies to the worklist",
        "Add files, folders, zips, patient CDs or an Open-i folder. Twice adds nothing.",
    )
    parser.add_argument("paths", nargs="*", type=Path, metavar="PATH")
    parser.add_argument("--demo-patients", action="store_true", help="add the fictional demo patients")
    parser.add_argument("--date", type=day, metavar="YYYY-MM-DD", help="for studies whose files have no date")
    parser.add_argument("--limit", type=positive, metavar="N", help="take the first N studies of a data set")
    parser.add_argument(
        "--split", choices=("train", "val", "test"), help="take only this split of a data set"
    )
    parser.add_argument(
        "--references", action="store_true", help="keep a data set's reports, to judge a reader study"
    )

    parser = commands.on_data("worklist", _worklist, "list studies and their ids, newest first")
    parser.add_argument("search", nargs="*", metavar="WORD", help="of the name, id, accession or date")
    parser.add_argument("--page", type=positive, default=1, metavar="N")


def _import(args: argparse.Namespace) -> None:
    from tqdm import tqdm

    if not (args.paths or args.demo_patients):
        raise InputError("import", "give a file, folder or zip, or --demo-patients")
    with open_workspace(args) as (workspace, reader):
        if args.demo_patients:
            print(workspace.imports.demo(again=True).describe())
        if not args.paths:
            return
        with tqdm(desc="Importing", unit=" studies", disable=None, leave=False) as bar:
            summary = workspace.imports.paths(
                reader,
                args.paths,
                limit=args.limit,
                split=args.split,
                references=args.references,
                date=args.date,
                progress=lambda done: bar.update(done - bar.n),
            )
    for skipped in summary.skipped:
        tell(f"Skipped {one_line(skipped)}")
    for report in summary.set_aside:
        tell(f"Filed, but no prior: {one_line(report)}")
    print(summary.describe())
    if summary.stopped:
        raise InputError("import", summary.stopped)
    if not (summary.study_ids or summary.reports or summary.duplicates):
        raise InputError(", ".join(map(str, args.paths)), "nothing here could be imported")
    if broken := [skipped for skipped in summary.skipped if skipped.broken]:
        raise InputError(broken[0].name, f"{broken[0].reason}. The readable files were imported")


def _worklist(args: argparse.Namespace) -> None:
    with open_workspace(args) as (workspace, reader):
        page = workspace.worklist.page(reader, search=" ".join(args.search), page=args.page, size=50)
    for study in page.rows:
        date = study.time.date() if study.time else "no date"
        cells = study.id, date, study.status, study.patient.patient_id, study.patient.label
        print(*map(one_line, cells), sep="\t")
    tell(f"Page {page.page} of {page.pages}; {page.total:,} in all.")
