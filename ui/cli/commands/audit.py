"""`suremed audit`: who opened, signed and exported what."""

import argparse
import dataclasses
import json

from ui.cli.commands import Commands
from ui.cli.workspace import add_data_dir, day, one_line, open_workspace


def register(commands: Commands) -> None:
    parser = commands.add_parser("audit", help="print who opened, signed and exported what")
    subject = parser.add_mutually_exclusive_group()
    subject.add_argument("--patient", metavar="PATIENT_ID", help="only this patient's studies")
    subject.add_argument("--study", type=int, metavar="ID", help="only this study, even if it was erased")
    parser.add_argument("--reader", dest="by", metavar="NAME", help="only what this reader did")
    parser.add_argument("--since", type=day, metavar="DATE", help="first day, as 2025-03-01")
    parser.add_argument("--json", action="store_true", help="print JSON Lines")
    add_data_dir(parser)
    parser.set_defaults(run=_audit)


def _audit(args: argparse.Namespace) -> None:
    with open_workspace(args) as (workspace, reader):
        studies = None if args.study is None else [args.study]
        if args.patient:
            found = workspace.upkeep.patients(reader, patient_id=args.patient)
            studies = [study_id for _, study_ids, _ in found for study_id in study_ids]
        for event in workspace.audit.events(reader, by=args.by, study_ids=studies, since=args.since):
            fields = dataclasses.asdict(event) | {"at": event.at.isoformat(timespec="seconds")}
            print(json.dumps(fields) if args.json else "\t".join(one_line(v or "") for v in fields.values()))
