"""The list beside the editor: its rows, and what a reader's keys and clicks do to the report."""

from collections.abc import Collection
from dataclasses import dataclass

from suremed.composing.commands import Command, Step, Verb, carry_out
from suremed.composing.sheet import Page, Sheet
from suremed.errors import InputError
from ui.workflow.access import Access, Reader
from ui.workflow.editors import current_sheet
from ui.workflow.errors import AlreadySigned
from ui.workflow.reading import log_action, review_of
from ui.workflow.text import checked

_MOST_DROPPED = 500


@dataclass(frozen=True)
class Composed:
    sheet: Sheet
    page: Page
    impression: str
    """The one that follows these Findings."""


def page_of(findings: str, dropped: Collection[str]) -> Page:
    if len(dropped) > _MOST_DROPPED:
        raise InputError("suggestions", f"more than {_MOST_DROPPED} are dropped")
    return Page(checked(findings, "Findings"), frozenset(checked(key, "suggestion", 2000) for key in dropped))


class Composing:
    """No model runs here. The page saves the text that it gets back, like any that is typed."""

    def __init__(self, access: Access) -> None:
        self._access = access

    def read(self, reader: Reader, study_id: int, page: Page, command: Command | None = None) -> Composed:
        """The page as it is, or as a command would leave it. Nothing is stored."""
        with self._access.read(reader) as scope:
            sheet = current_sheet(scope, scope.study(study_id))
        page = carry_out(sheet, page, command)[0] if command else page
        return Composed(sheet, page, sheet.impression(page))

    def do(self, reader: Reader, study_id: int, page: Page, command: Command) -> Composed:
        if command.verb is Verb.TIDY:
            return self.read(reader, study_id, page, command)
        sheet = self.read(reader, study_id, page).sheet
        page, steps = carry_out(sheet, page, command)
        self._log(reader, study_id, page, steps)
        return Composed(sheet, page, sheet.impression(page))

    def undone(self, reader: Reader, study_id: int, page: Page, before: str) -> Composed:
        """The reader has gone back, or forward again, from the Findings `before` to this page."""
        self._log(reader, study_id, page, [Step("undo", "", checked(before, "Findings"), page.findings)])
        return self.read(reader, study_id, page)

    def _log(self, reader: Reader, study_id: int, page: Page, steps: list[Step]) -> None:
        with self._access.write(reader) as scope:
            study = scope.study(study_id)
            review = review_of(study, reader)
            if review.signed_at:
                raise AlreadySigned(review.reader)
            review.dropped = sorted(page.dropped)
            for step in steps:
                log_action(scope, study, *step)
