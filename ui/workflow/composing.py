"""The list beside the editor: its rows, and what a reader's keys and clicks do to the report."""

from collections.abc import Collection
from typing import NamedTuple

from suremed.composing.commands import Command, Step, Verb, carry_out
from suremed.composing.composer import Composer
from suremed.composing.rows import Report
from suremed.domain.errors import InputError
from ui.workflow.access import Access, Reader
from ui.workflow.editors import current_composer
from ui.workflow.reading import log_action, unsigned_review
from ui.workflow.text import checked

_MOST_MARKS = 2000


class Composed(NamedTuple):
    composer: Composer
    report: Report

    @property
    def impression(self) -> str:
        """The one that follows these Findings."""
        return self.composer.impression(self.report)


def report_of(findings: str, marks: Collection[str]) -> Report:
    if len(marks) > _MOST_MARKS:
        raise InputError("findings", f"more than {_MOST_MARKS:,} are marked")
    return Report(checked(findings, "Findings"), frozenset(checked(key, "finding", 2000) for key in marks))


class Composing:
    """No model runs here. The page saves the text that it gets back, like any that is typed."""

    def __init__(self, access: Access) -> None:
        self._access = access

    def read(self, reader: Reader, study_id: int, report: Report) -> Composed:
        with self._access.read(reader) as scope:
            return Composed(current_composer(scope, scope.study(study_id)), report)

    def do(self, reader: Reader, study_id: int, report: Report, command: Command) -> Composed:
        composer = self.read(reader, study_id, report).composer
        report, steps = carry_out(composer, report, command)
        if command.verb is not Verb.TIDY:
            self._log(reader, study_id, report, steps)
        return Composed(composer, report)

    def undone(self, reader: Reader, study_id: int, report: Report, before: str) -> Composed:
        """The reader has gone back, or forward again, from the Findings `before` to this report."""
        self._log(reader, study_id, report, [Step("undo", "", checked(before, "Findings"), report.findings)])
        return self.read(reader, study_id, report)

    def _log(self, reader: Reader, study_id: int, report: Report, steps: list[Step]) -> None:
        with self._access.write(reader) as scope:
            study = scope.study(study_id)
            unsigned_review(study, reader).marks = sorted(report.marks)
            for step in steps:
                log_action(scope, study, *step)
