"""`suremed export`."""

import argparse
import os
import sys
from pathlib import Path

from suremed.domain.errors import InputError
from ui.cli.commands import Commands, tell
from ui.cli.workspace import open_workspace, positive

_FORMATS = {".txt": "txt", ".pdf": "pdf", ".json": "fhir", ".dcm": "sr", ".hl7": "hl7"}


def register(commands: Commands) -> None:
    parser = commands.on_data(
        "export",
        _export,
        "write a signed report as text, PDF, FHIR, DICOM SR or HL7",
        "Write a signed report with its addenda. The export goes in the audit trail.",
    )
    parser.add_argument("study", type=positive, metavar="STUDY", help="its id, from `suremed worklist`")
    parser.add_argument(
        "--format", choices=_FORMATS.values(), help=f"default: by the output's suffix ({', '.join(_FORMATS)})"
    )
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="a new file (default: stdout)")


def _export(args: argparse.Namespace) -> None:
    from ui.workflow.exports import ExportFormat, Exports

    output: Path | None = args.output
    format = args.format or _FORMATS.get(output.suffix.lower() if output else ".txt")
    if format is None:
        raise InputError(output, "its suffix names no format; give --format")
    if output and output.exists():
        raise InputError(output, "already exists; choose another name")
    if not output and format in ("pdf", "sr") and sys.stdout.isatty():
        raise InputError(f"--format {format}", "is not text; give --output")
    with open_workspace(args, create=False) as (workspace, reader):
        data = Exports(workspace).export(reader, args.study, ExportFormat(format)).data
    if output is None:
        sys.stdout.buffer.write(data)
        return
    with open(output, "xb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
        file.write(data)
    tell(f"Wrote {output}")
