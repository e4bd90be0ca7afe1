"""What the list of observations asks: its rows, the completions of a few letters, and each command."""

from collections.abc import Callable

from suremed.composing.commands import Command, completions
from ui.web.bridge import Reply
from ui.web.rows import render_rows
from ui.workflow.access import Reader
from ui.workflow.composing import Composed, page_of
from ui.workflow.text import checked
from ui.workflow.workspace import Workspace


class ComposerActions:
    def __init__(self, workspace: Workspace) -> None:
        self._composing = workspace.composing
        self._wordings = workspace.wordings

    def all(self) -> list[Callable[..., Reply]]:
        return [self.compose, self.undone, self.complete]

    def compose(
        self, reader: Reader, study: int, findings: str, dropped: list[str], command: Command | None = None
    ) -> Reply:
        """Without a command, it only reads the text."""
        page = page_of(findings, dropped)
        if command:
            return _reply(self._composing.do(reader, study, page, command))
        return _reply(self._composing.read(reader, study, page))

    def undone(self, reader: Reader, study: int, findings: str, dropped: list[str], before: str) -> Reply:
        return _reply(self._composing.undone(reader, study, page_of(findings, dropped), before))

    def complete(self, reader: Reader, letters: str) -> Reply:
        own = self._wordings.all(reader)
        return {"sentences": [own.get(s, s) for s in completions(checked(letters, "finding", 1000))]}


def _reply(composed: Composed) -> Reply:
    return {
        "findings": composed.page.findings,
        "dropped": sorted(composed.page.dropped),
        "impression": composed.impression,
        "panels": {"rows": render_rows(composed.sheet, composed.page)},
    }
