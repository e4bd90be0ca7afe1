"""`suremed feedback report` and `suremed feedback export`."""

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from suremed.domain.errors import InputError
from ui.cli.commands import Commands, tell
from ui.cli.workspace import day, open_workspace

if TYPE_CHECKING:
    from ui.workflow.feedback.summary import Measures
    from ui.workflow.values import FeedbackFilter


def register(commands: Commands) -> None:
    actions = commands.group("feedback", "analyse the readers' edits")

    report = actions.on_data("report", _report, "print the feedback page's numbers, and save its figures")
    report.add_argument("--json", action="store_true", help="print one JSON object")
    report.add_argument("--figures", type=Path, metavar="DIR", help="write the figures there as PNG")

    export = actions.on_data("export", _export, "write the signed reviews as CSV, JSON or JSON Lines")
    export.add_argument("file", nargs="?", type=Path, metavar="FILE", help="default: standard output")
    export.add_argument(
        "--format",
        choices=("csv", "json", "jsonl", "dataset"),
        help="default: by the file's suffix, else csv. A dataset is a folder for fine-tuning",
    )
    export.add_argument("--per", choices=("review", "edit"), default="review", help="what a row is")
    export.add_argument("--identifiers", action="store_true", help="include names, record numbers and dates")

    for action in (report, export):
        action.add_argument("--reader", dest="signer", metavar="NAME", help="only what this reader signed")
        action.add_argument("--since", type=day, metavar="DATE", help="first day of signing, as 2025-03-01")
        action.add_argument("--until", type=day, metavar="DATE", help="last day of signing")
        action.add_argument(
            "--bundle", dest="bundle_hash", metavar="HASH", help="a bundle's hash, or its start"
        )
        action.add_argument(
            "--drafter",
            dest="drafters",
            action="append",
            default=[],
            metavar="NAME",
            help="only this drafter's; can be repeated",
        )


def _filter(args: argparse.Namespace) -> "FeedbackFilter":
    from ui.workflow.values import FeedbackFilter

    return FeedbackFilter(args.signer, args.since, args.until, args.bundle_hash, tuple(args.drafters))


def _report(args: argparse.Namespace) -> None:
    with open_workspace(args) as (workspace, reader):
        summary = workspace.feedback.summary(reader, _filter(args))
    if args.json:
        print(summary.model_dump_json())
    elif summary.signed:
        groups = summary.groups() if len(summary.groups()) > 1 else {}
        for name, measures in ({"All reports": summary} | groups).items():
            _print(name, measures)
    else:
        print("No signed reports match. Sign some in the app, or widen the filter.")
    if args.figures:
        from ui.workflow.feedback.figures import render

        args.figures.mkdir(parents=True, exist_ok=True)
        for title, png in render(summary, dark=False, format="png").items():
            (args.figures / f"{title.lower().replace(' ', '-')}.png").write_bytes(png)
        tell(f"Wrote the figures to {args.figures}.")


def _print(name: str, summary: "Measures") -> None:
    print(f"{name}\n{'=' * len(name)}")
    for label, (value, basis) in summary.headlines().items():
        print(f"{label:30}{value}{f' ({basis})' if basis else ''}")
    print("\nDrafted findings signed, by the check's verdict")
    for verdict, share in summary.verdicts.items():
        print(f"  {verdict:28}{share}")
    print("\nEdits by kind")
    for kind, count in summary.edits.items():
        print(f"  {kind:28}{count:,}")
    print("\nEdits by observation")
    for concept, kinds in summary.edits_by_concept.items():
        print(f"  {concept:28}{', '.join(f'{kind} {count:,}' for kind, count in kinds.items())}")
    print(f"\n{'Finding':30}{'Precision':34}Recall")
    for score in summary.findings:
        if score.precision.of or score.recall.of:
            print(f"  {score.finding:28}{score.precision!s:34}{score.recall}")
    print()


def _export(args: argparse.Namespace) -> None:
    from ui.workflow.feedback.export import NOTICE, Format
    from ui.workflow.values import counted

    formats: dict[str, Format] = {".json": "json", ".jsonl": "jsonl", ".ndjson": "jsonl"}
    if args.format == "dataset" and not (args.identifiers and args.file):
        raise InputError("dataset", "it holds images and whole texts, so give --identifiers and a new folder")
    with open_workspace(args) as (workspace, reader):
        rows = (
            workspace.feedback.export_dataset(reader, _filter(args), args.file)
            if args.format == "dataset"
            else workspace.feedback.export(
                reader,
                _filter(args),
                args.file or sys.stdout,
                format=args.format or formats.get(args.file.suffix.lower() if args.file else "", "csv"),
                identifiers=args.identifiers,
                per=args.per,
            )
        )
    notice = "It names patients and readers." if args.identifiers else NOTICE
    tell(f"Exported {counted(rows, 'row')}. {notice}")
