"""Run the Read page's own commands with no browser and no image."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from pydantic import ValidationError

from suremed.composing.commands import Command, Refused, carry_out
from suremed.composing.composer import Composer
from suremed.composing.rows import Report, Row
from suremed.composing.template import STARTER
from suremed.domain.case import Prior
from suremed.domain.errors import InputError, describe
from suremed.domain.result import Result
from suremed.evidence.candidates import split_priors
from suremed.reports.labeller import RuleLabeller


class Replayed(NamedTuple):
    findings: str
    impression: str
    rows: list[Row]
    declined: list[int]
    """The places in `commands` of those that the page would have turned down. Each changed nothing."""


def replay(
    prior: str = "",
    findings: str = "",
    commands: Iterable[Mapping[str, Any]] = (),
    *,
    template: str = STARTER,
    macros: Mapping[str, str] | None = None,
    result: Result | None = None,
) -> Replayed:
    """Carry out `commands` on `findings`, or on the draft of a `result` as the page would open it.

    A command has a `verb`, and as needed a `value`, a `field` and a `row`, which is a place in `rows`.
    """
    composer = Composer(
        template, result, split_priors([Prior(prior)] if prior else [], RuleLabeller()), macros
    )
    report, declined = Report(findings) if findings else composer.opening, []
    for at, given in enumerate(commands):
        rows, place = composer.rows(report), given.get("row")
        if place is not None and place not in range(-len(rows), len(rows)):
            raise InputError(f"command {at}", f"there is no row {place}; the list has {len(rows)}")
        try:
            command = Command.model_validate({**given, "row": "" if place is None else rows[place].key})
            report = carry_out(composer, report, command)[0]
        except ValidationError as error:
            raise InputError(f"command {at}", describe(error)) from None
        except Refused:
            declined.append(at)
    return Replayed(report.findings, composer.impression(report), composer.rows(report), declined)
