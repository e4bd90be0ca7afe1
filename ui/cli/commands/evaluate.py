"""`suremed evaluate`, `ablate` and `bench`: measure a bundle, what each module adds to it, and its speed."""

import argparse
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from suremed.domain.errors import InputError
from ui.cli.commands import Commands, tell
from ui.cli.commands.draft import add_drafter
from ui.cli.workspace import positive

if TYPE_CHECKING:
    from suremed.evaluation.report import Report

_COUNTS = {
    "--repeats": (9, "studies of each kind to time"),
    "--limit": (100, "test studies of DATA whose drafts are compared"),
    "--studies": (200, "studies over which memory is watched"),
}


def register(commands: Commands) -> None:
    evaluate = commands.add("evaluate", _evaluate, "measure a bundle on a data set, beside its baselines")
    evaluate.add_argument("--bundle", type=Path, metavar="DIR", help="default: the shipped bundle")
    evaluate.add_argument("--reference", action="store_true", help="run the pipeline's untuned path")
    evaluate.add_argument(
        "--no-retrieval", action="store_true", help="leave out the nearest-neighbour baseline"
    )
    evaluate.add_argument(
        "--no-modes", action="store_true", help="write no drafts with priors; half the time"
    )
    add_drafter(evaluate)
    _add_shared(evaluate, Path("runs/evaluation"))

    ablate = commands.add("ablate", _ablate, "train and compare the paper's ablations")
    ablate.add_argument("--recipe", default="ablation", help="a built-in name or a TOML file (%(default)s)")
    ablate.add_argument(
        "--only",
        choices=["plain", "favr", "favr-tsl"],
        help="train and predict this variant alone; finish with --score-only",
    )
    _add_shared(ablate, Path("runs/ablation"))

    parser = commands.add("bench", _bench, "time each stage of a draft, beside the untuned path")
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


def _add_shared(parser: argparse.ArgumentParser, out: Path) -> None:
    parser.add_argument(
        "data", type=Path, nargs="?", metavar="DATA", help="a collection's folder, or a folder of them"
    )
    parser.add_argument(
        "--out", type=Path, default=out, metavar="DIR", help="a stopped run resumes here (%(default)s)"
    )
    parser.add_argument("--split", choices=["val", "test"], default="test", help="default: %(default)s")
    parser.add_argument("--limit", type=positive, metavar="N", help="at most N studies of each collection")
    parser.add_argument("--workers", type=positive, default=1, metavar="N", help="processes that predict")
    parser.add_argument(
        "--labeller", default="rules", help="labels the drafts: rules, chexbert or chexbert:FILE"
    )
    parser.add_argument("--no-meteor", action="store_true", help="leave out METEOR, which is slow to start")
    parser.add_argument("--json", action="store_true", help="print every figure as JSON")
    half = parser.add_mutually_exclusive_group()
    half.add_argument("--collect-only", action="store_true", help="save the predictions and stop")
    half.add_argument(
        "--score-only", action="store_true", help="score saved predictions; needs no model or DATA"
    )


def _data(args: argparse.Namespace) -> Path:
    if args.data is None:
        raise InputError("DATA", "give a data set's folder, or --score-only")
    return args.data


def _evaluate(args: argparse.Namespace) -> int:
    from suremed.datasets.load import load_examples
    from suremed.evaluation.collect import Options, collect, load_pipeline
    from suremed.reports.labeller import load_labeller

    labeller = load_labeller(args.labeller)
    if not args.score_only:
        options = Options(
            args.split,
            args.limit,
            args.workers,
            args.reference,
            retrieval=not args.no_retrieval,
            modes=not args.no_modes,
        )
        load = partial(load_pipeline, args.bundle, drafter=args.drafter)
        main = collect(load_examples(_data(args)), load, args.out, options)
        if args.collect_only or not main:
            return 0
    from suremed.evaluation.score import score

    return _publish(score(args.out, labeller, meteor=not args.no_meteor), args)


def _ablate(args: argparse.Namespace) -> int:
    from suremed.datasets.load import load_examples
    from suremed.evaluation.ablation import VARIANTS, run_variant
    from suremed.evaluation.collect import Options
    from suremed.reports.labeller import load_labeller
    from suremed.training.recipe import Recipe

    labeller = load_labeller(args.labeller)
    if not args.score_only:
        recipe, examples = Recipe.load(args.recipe), load_examples(_data(args))
        for name in [args.only] if args.only else VARIANTS:
            tell(f"Variant {name}")
            main = run_variant(
                name, examples, recipe, args.out, Options(args.split, args.limit, args.workers)
            )
        if args.collect_only or args.only or not main:
            return 0
    from suremed.evaluation.ablation_score import score_ablation

    return _publish(score_ablation(args.out, labeller, meteor=not args.no_meteor), args)


def _publish(report: "Report", args: argparse.Namespace) -> int:
    report.save(args.out)
    print(report.model_dump_json() if args.json else report.summary())
    tell(*report.warnings, f"Every table is in {args.out / 'results.md'}")
    return 2 if report.missing else 0


def _bench(args: argparse.Namespace) -> None:
    from suremed.bundle.folder import Bundle
    from suremed.datasets.load import load_examples
    from ui.settings import Settings

    bundle = Bundle(Settings.from_flags(args).active_bundle()).folder
    examples = load_examples(args.data) if args.data else None

    from suremed.evaluation.speed import measure  # after the checks, since it imports torch

    report = measure(bundle, examples, repeats=args.repeats, limit=args.limit, studies=args.studies)
    print(report.model_dump_json() if args.json else report.markdown())
