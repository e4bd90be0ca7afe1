"""`suremed reader-study`."""

import argparse
from pathlib import Path

from ui.cli.commands import Commands, tell
from ui.cli.workspace import one_line, open_workspace, positive


def register(commands: Commands) -> None:
    actions = commands.group("reader-study", "measure what the drafts do for several readers")

    create = actions.on_data("create", _create, "give each reader a randomised queue, and print its number")
    create.add_argument("name", metavar="NAME")
    create.add_argument("--readers", nargs="+", required=True, metavar="NAME")
    create.add_argument(
        "--arms",
        nargs="+",
        default=["no-draft", "draft"],
        metavar="ARM",
        help="no-draft, or a drafter (draft is the default one); add -fixed or -none for that filter",
    )
    create.add_argument(
        "--preference",
        action="store_true",
        help="ask which of two arms' reports is better; an arm may then be reference",
    )
    create.add_argument("--seed", type=int, required=True, metavar="N")
    create.add_argument("--studies", nargs="+", type=positive, metavar="ID", help="in place of --search")
    create.add_argument("--search", default="", metavar="WORDS", help="as on the worklist (default: all)")
    create.add_argument("--count", type=positive, metavar="N", help="draw so many of them at random")

    actions.on_data("list", _list, "show each reader study's progress")

    report = actions.on_data("report", _report, "write the results as one HTML file")
    report.add_argument("number", type=positive, metavar="NUMBER")
    report.add_argument("file", nargs="?", type=Path, metavar="FILE", help="default: standard output")
    report.add_argument("--against", choices=("reference", "majority"), help="what counts as true")

    delete = actions.on_data("delete", _delete, "delete a reader study and its reads")
    delete.add_argument("number", type=positive, metavar="NUMBER")


def _create(args: argparse.Namespace) -> None:
    from ui.workflow.reader_study.design import Design

    with open_workspace(args, create=False) as (workspace, reader):
        studies = workspace.reader_studies.pick(reader, args.studies or args.search, args.count, args.seed)
        design = Design(
            args.name,
            studies,
            args.readers,
            args.arms,
            args.seed,
            "preference" if args.preference else "reading",
        )
        tell(f"Writing the drafts of {len(studies):,} studies…")
        print(workspace.reader_studies.create(reader, design, tell))
    tell("Each reader finds their queue in the app, under Reader studies.")


def _list(args: argparse.Namespace) -> None:
    with open_workspace(args, create=False) as (workspace, reader):
        for study in workspace.reader_studies.all(reader):
            progress = (f"{name} {signed}/{total}" for name, (signed, total) in study.progress.items())
            print(*map(one_line, (study.id, study.name, ", ".join(progress))), sep="\t")


def _report(args: argparse.Namespace) -> None:
    from ui.workflow.reader_study.report import report

    with open_workspace(args, create=False) as (workspace, reader):
        page = report(
            workspace.reader_studies.analyse(reader, args.number, args.against, as_administrator=True)
        )
    if args.file:
        args.file.write_text(page, encoding="utf-8")
    else:
        print(page)


def _delete(args: argparse.Namespace) -> None:
    with open_workspace(args, create=False) as (workspace, reader):
        workspace.reader_studies.delete(reader, args.number)
