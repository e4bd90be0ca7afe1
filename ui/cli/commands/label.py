"""`suremed label`: the 14 labels of report files."""

import argparse
import json
from pathlib import Path
from typing import Any

from suremed.domain.errors import InputError
from ui.cli.commands import Commands, tell


def register(commands: Commands) -> None:
    parser = commands.add(
        "label",
        _run,
        "label report files",
        "Label each report's Findings and Impression, or its whole text if it has no headings.",
    )
    parser.add_argument(
        "files",
        nargs="+",
        type=Path,
        metavar="FILE",
        help="text, HTML, PDF, DOCX, RTF, DICOM SR, HL7 v2, CDA, FHIR or Open-i XML",
    )
    parser.add_argument(
        "--labeller", default="rules", metavar="NAME", help="rules (the default), chexbert or chexbert:PATH"
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object a file")


def _run(args: argparse.Namespace) -> int:
    from suremed.reports.labeller import label_report, load_labeller
    from suremed.reports.readers import read_report

    labeller = load_labeller(args.labeller)
    failed = False
    for path in args.files:
        try:
            report = read_report(path)
            line = {"file": str(path)} | label_report(report.text, labeller).summary()
            for part in report.unread:
                tell(f"warning: {path}: {part} could not be read")
        except InputError as error:
            failed = True
            tell(f"suremed: {error}")
            line = {"file": str(path), "error": str(error)}
        if args.json:
            print(json.dumps(line))
        elif "labels" in line:
            print(_as_table(line))
    return 2 if failed else 0


def _as_table(line: dict[str, Any]) -> str:
    return "\n".join([line["file"], *(f"  {status:<10} {name}" for name, status in line["labels"].items())])
