"""`suremed erase`: remove a patient for good."""

import argparse
import sys

from suremed.domain.errors import InputError
from ui.cli.commands import Commands
from ui.cli.workspace import add_data_dir, one_line, open_workspace


def register(commands: Commands) -> None:
    parser = commands.add_parser("erase", help="remove a patient's reports, images and features for good")
    who = parser.add_mutually_exclusive_group(required=True)
    who.add_argument("patient_id", nargs="?", metavar="PATIENT_ID", help="the record number")
    who.add_argument("--study", type=int, metavar="ID", help="erase the patient whom this study belongs to")
    who.add_argument("--scrub", action="store_true", help="finish an erasure that was interrupted")
    parser.add_argument("--yes", action="store_true", help="do not ask")
    add_data_dir(parser)
    parser.set_defaults(run=_erase)


def _erase(args: argparse.Namespace) -> None:
    with open_workspace(args, create=False) as (workspace, reader):
        if args.scrub:
            workspace.upkeep.scrub()
            print("The database's files were rewritten.")
            return
        found = workspace.upkeep.patients(reader, patient_id=args.patient_id, study_id=args.study)
        for patient, studies, joined in found:
            born = f", born {patient.birth_date}" if patient.birth_date else ""
            print(f"{one_line(patient.label)}{born}; study ids: {studies}", file=sys.stderr)
            for other in joined:
                print(
                    one_line(f"  with {other.label}, ID {other.patient_id}, who is joined"), file=sys.stderr
                )
        if len(found) > 1:
            raise InputError(args.patient_id, "several patients have this id. Choose one with --study")
        if not (args.yes or _confirmed()):
            raise InputError("erase", "nothing was erased. Add --yes to erase this patient")
        workspace.upkeep.erase(reader, found[0][0].key)
    print("Erased. Earlier backups and exports still hold this patient.")


def _confirmed() -> bool:
    if not sys.stdin.isatty():
        return False
    print("Erase this patient for good? Type yes: ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() == "yes"
