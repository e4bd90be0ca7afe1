"""`suremed audit`, `backup`, `restore` and `erase`. Backup and restore work while the app runs."""

import argparse
import dataclasses
import json
import sys
from pathlib import Path

from suremed.domain.errors import InputError
from ui.cli.commands import Commands, tell
from ui.cli.workspace import day, one_line, open_workspace


def register(commands: Commands) -> None:
    parser = commands.on_data("audit", _audit, "print who opened, signed and exported what")
    subject = parser.add_mutually_exclusive_group()
    subject.add_argument("--patient", metavar="PATIENT_ID", help="only this patient's studies")
    subject.add_argument("--study", type=int, metavar="ID", help="only this study, even if it was erased")
    parser.add_argument("--reader", dest="by", metavar="NAME", help="only what this reader did")
    parser.add_argument("--since", type=day, metavar="DATE", help="first day, as 2025-03-01")
    parser.add_argument("--json", action="store_true", help="print JSON Lines")

    parser = commands.on_data("backup", _backup, "write the database, images and bundles to one zip")
    parser.add_argument("file", type=Path, metavar="FILE", help="a new file; it is not encrypted")

    parser = commands.on_data("restore", _restore, "load a backup")
    parser.add_argument("file", type=Path, metavar="FILE")
    parser.add_argument(
        "--replace", action="store_true", help="replace what is here, after saving it beside FILE"
    )
    parser.add_argument("--with-erased", action="store_true", help="bring back patients erased since")

    parser = commands.on_data("erase", _erase, "remove a patient's reports, images and features for good")
    who = parser.add_mutually_exclusive_group(required=True)
    who.add_argument("patient_id", nargs="?", metavar="PATIENT_ID", help="the record number")
    who.add_argument("--study", type=int, metavar="ID", help="erase the patient whom this study belongs to")
    who.add_argument("--scrub", action="store_true", help="finish an erasure that was interrupted")
    parser.add_argument("--yes", action="store_true", help="do not ask")


def _audit(args: argparse.Namespace) -> None:
    with open_workspace(args) as (workspace, reader):
        studies = None if args.study is None else [args.study]
        if args.patient:
            found = workspace.upkeep.patients(reader, patient_id=args.patient)
            studies = [study_id for _, study_ids, _ in found for study_id in study_ids]
        for event in workspace.audit.events(reader, by=args.by, study_ids=studies, since=args.since):
            fields = dataclasses.asdict(event) | {"at": event.at.isoformat(timespec="seconds")}
            print(json.dumps(fields) if args.json else "\t".join(one_line(v or "") for v in fields.values()))


def _backup(args: argparse.Namespace) -> None:
    with open_workspace(args, create=False) as (workspace, reader):
        done = workspace.upkeep.back_up(reader, args.file)
    if done.missing_images:
        lost = "images that are missing or damaged in the store, and so are not in the backup"
        tell(f"Warning: {lost}: {done.missing_images}.")
    if not done.audited:
        tell("The backup is whole, but the database is full or busy and did not record it.")
    print(f"Wrote {args.file}.")


def _restore(args: argparse.Namespace) -> None:
    with open_workspace(args) as (workspace, reader):
        done = workspace.upkeep.restore(reader, args.file, replace=args.replace, with_erased=args.with_erased)
    print(f"Restored {args.file}." + (f" What it replaced is in {done.replaced}." if done.replaced else ""))
    if done.kept_accounts:
        print("The accounts and their passwords stay as they were here.")
    if done.left_out:
        print(f"Studies erased since the backup, and left out: {done.left_out}. --with-erased restores them.")


def _erase(args: argparse.Namespace) -> None:
    with open_workspace(args, create=False) as (workspace, reader):
        if args.scrub:
            workspace.upkeep.scrub()
            print("The database's files were rewritten.")
            return
        found = workspace.upkeep.patients(reader, patient_id=args.patient_id, study_id=args.study)
        for patient, studies, joined in found:
            born = f", born {patient.birth_date}" if patient.birth_date else ""
            tell(f"{one_line(patient.label)}{born}; study ids: {studies}")
            for other in joined:
                tell(one_line(f"  with {other.label}, ID {other.patient_id}, who is joined"))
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
