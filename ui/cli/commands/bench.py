"""`suremed bench`: the default path beside `--reference`, on this machine."""

import argparse
from pathlib import Path

from ui.cli.commands import Commands
from ui.cli.workspace import positive

_COUNTS = {
    "--repeats": (9, "studies of each kind to time"),
    "--limit": (100, "test studies of DATA whose drafts are compared"),
    "--studies": (200, "studies over which memory is watched"),
}


def register(commands: Commands) -> None:
    parser = commands.add_parser("bench", help="time each stage of a draft, beside the untuned path")
    parser.add_argument(
        "data",
        type=Path,
        nargs="?",
        metavar="DATA",
        help="a collection with reports; without it, only a sample DICOM is used",
    )
    parser.add_argument("--bundle", type=Path, metavar="DIR")
    for flag, (default, meaning) in _COUNTS.items():
        parser.add_argument(
            flag, type=positive, default=default, metavar="N", help=f"{meaning} (%(default)s)"
        )
    parser.add_argument("--json", action="store_true", help="print every figure as JSON")
    parser.set_defaults(run=_bench)


def _bench(args: argparse.Namespace) -> None:
    from suremed.bundle.folder import Bundle
    from suremed.datasets.load import load_examples
    from ui.settings import Settings

    bundle = Bundle(Settings.from_flags(args).active_bundle()).folder
    examples = load_examples(args.data) if args.data else None

    from suremed.evaluation.speed import measure  # after the checks, since it imports torch

    report = measure(bundle, examples, repeats=args.repeats, limit=args.limit, studies=args.studies)
    print(report.model_dump_json() if args.json else report.markdown())
