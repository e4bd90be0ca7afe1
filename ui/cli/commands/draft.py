"""`suremed draft`. It stores nothing."""

import argparse
import json
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING

from suremed.domain.errors import InputError, SuremedError
from suremed.domain.vocabulary import FilterMode
from ui.cli.commands import Commands, tell
from ui.cli.workspace import one_line

if TYPE_CHECKING:
    from suremed.domain.case import Case
    from suremed.domain.result import PriorSentence, Result

Run = Callable[["Case"], "Result"]


def register(commands: Commands) -> None:
    parser = commands.add("draft", _draft, "draft the report of a study, or of each case in a manifest")
    parser.add_argument("paths", nargs="*", type=Path, metavar="PATH", help="an image, a folder or a zip")
    parser.add_argument("--manifest", type=Path, metavar="FILE", help="JSON Lines, one case a line")
    parser.add_argument(
        "--prior",
        action="append",
        default=[],
        type=Path,
        metavar="FILE",
        help="an earlier report; latest first",
    )
    parser.add_argument(
        "--prior-date",
        action="append",
        default=[],
        metavar="DATE",
        help="the date of each --prior, in the same order; it wins over the report's own",
    )
    parser.add_argument("--indication", default="", metavar="TEXT")
    parser.add_argument(
        "--filter", choices=[mode.value for mode in FilterMode], default=FilterMode.DYNAMIC.value
    )
    parser.add_argument("--tau", type=float, help="the filter's threshold (default: the bundle's)")
    parser.add_argument("--tau-high", type=float, help="the threshold for vanished findings")
    parser.add_argument("--bundle", type=Path, metavar="DIR")
    add_drafter(parser)
    parser.add_argument("--no-draft", action="store_true", help="stop before the drafter")
    parser.add_argument("--reference", action="store_true", help="run the untuned path")
    parser.add_argument("--json", action="store_true", help="print one JSON object for each case")


def add_drafter(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--drafter",
        metavar="NAME",
        help="suremed (the default), plain, hf:NAME_OR_FOLDER, openai:MODEL@URL or file:DRAFTS.jsonl",
    )


def _draft(args: argparse.Namespace) -> int:
    if bool(args.paths) == bool(args.manifest):
        raise InputError("draft", "give either image paths or --manifest")
    if args.manifest and (args.prior or args.indication):
        raise InputError(
            args.manifest, "priors and indications belong in the manifest, each with its own case"
        )
    run = _runner(args)
    return _draft_manifest(args.manifest, run, args.json) if args.manifest else _draft_study(args, run)


def _runner(args: argparse.Namespace) -> Run:
    """The models load with the first good case, so that bad input is refused at once."""
    from pydantic import ValidationError

    from suremed.bundle.folder import Bundle
    from suremed.domain.case import Choices
    from suremed.domain.errors import describe
    from suremed.drafting.other import named_drafters
    from ui.settings import Settings

    try:
        choices = Choices(mode=args.filter, tau=args.tau, tau_high=args.tau_high)
    except ValidationError as error:
        raise InputError("draft", describe(error)) from error
    folder = Bundle(Settings.from_flags(args).active_bundle()).folder
    drafters = named_drafters([args.drafter] if args.drafter else [])

    @cache
    def step() -> Callable[["Case", Choices], "Result"]:
        from suremed.pipeline import Pipeline

        pipeline = Pipeline.load(folder, drafters=drafters, reference=args.reference)
        return pipeline.analyse if args.no_draft else pipeline.draft

    return lambda case: step()(case, choices)


def _draft_study(args: argparse.Namespace, run: Run) -> int:
    from suremed.domain.case import Case
    from suremed.imaging.collect import load_study
    from suremed.reports.admission import check_case
    from suremed.reports.dates import optional_date
    from suremed.reports.readers import read_prior

    if args.prior_date and len(args.prior_date) != len(args.prior):
        raise InputError("--prior-date", 'give one for each --prior, in the same order; "" gives none')
    dates = [optional_date(date, "--prior-date") for date in args.prior_date]
    priors = [read_prior(path, date) for path, date in zip_longest(args.prior, dates)]
    images, skipped = load_study(args.paths)
    check_case(case := Case(images, priors, args.indication))
    result = run(case)
    _show(None, result.model_copy(update={"warnings": [*skipped, *result.warnings]}), args.json)
    return 2 if result.failure else 0


def _draft_manifest(manifest: Path, run: Run, as_json: bool) -> int:
    from suremed.datasets.case_list import read_manifest
    from suremed.reports.admission import check_case

    status = 0
    for case_id, case in read_manifest(manifest):
        try:
            if isinstance(case, SuremedError):
                raise case
            check_case(case)
        except SuremedError as error:
            status = 2
            tell(f"suremed: {error}")
            if as_json:
                print(json.dumps({"id": case_id, "error": str(error)}), flush=True)
        else:
            _show(case_id, result := run(replace(case, ids=[str(case_id)])), as_json)
            status = 2 if result.failure else status
    return status


def _show(case_id: object, result: "Result", as_json: bool) -> None:
    for warning in result.warnings:
        tell(f"warning: {warning}")
    print(
        json.dumps({"id": case_id} | result.summary()) if as_json else _as_text(case_id, result), flush=True
    )


def _verdict(sentence: "PriorSentence") -> str:
    from suremed.domain.result import Reason

    if sentence.reason is Reason.CANNOT_VERIFY:
        return f"open   {sentence.text} ({sentence.reason})"
    scores = (
        ""
        if sentence.similarity is None or sentence.threshold is None
        else f", {sentence.similarity:.2f} against {sentence.threshold:.2f}"
    )
    return f"{'kept  ' if sentence.kept else 'pruned'} {sentence.text} ({sentence.reason}{scores})"


def _as_text(case_id: object, result: "Result") -> str:
    lines = [] if case_id is None else [f"== {case_id}"]
    lines += [
        "Views",
        *(f"  {v.file}: {v.tagged or 'no tag'} -> {v.repaired} ({v.confidence:.0%})" for v in result.views),
    ]
    if candidates := [sentence for sentence in result.prior_sentences if sentence.findings]:
        lines.append("Prior sentences")
    lines += [f"  {_verdict(sentence)}" for sentence in candidates]
    if assessed := [f"{e.concept} {e.probability:.0%}" for e in result.estimates if e.assessed]:
        lines += ["Probabilities", f"  {', '.join(assessed)}"]
    lines += ["Not assessed", f"  {', '.join(result.not_assessed)}"]
    if result.open:
        lines.append("Left open")
        lines += [
            f"  The prior says: {text}" for text in dict.fromkeys(q.prior for q in result.open if q.prior)
        ]
        if doubted := [str(question.concept) for question in result.open if not question.prior]:
            lines.append(f"  Not ruled out: {', '.join(doubted)}")
    if ratio := result.measurements.cardiothoracic_ratio:
        lines += ["Cardiothoracic ratio", f"  {ratio:.2f}"]
    if result.draft is not None:
        lines += [
            f"Draft Findings by {result.drafter} (research software, not for diagnosis)",
            f"  {result.draft or '(Nothing is stated, and nothing is ruled out.)'}",
        ]
    if result.impression:
        lines += ["Draft Impression", *(f"  {line}" for line in result.impression.splitlines())]
    checked = [s for s in (*(result.sentences or ()), *result.impression_sentences) if s.verdict]
    if flagged := [sentence for sentence in checked if sentence.verdict != "supported"]:
        lines += ["Check", *(f"  {s.verdict}: {s.text} ({'; '.join(s.reasons)})" for s in flagged)]
    return "\n".join(map(one_line, lines))
