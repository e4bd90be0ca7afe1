"""What the list of findings asks: its rows, the sentence that a few letters stand for, and each command."""

from suremed.composing.commands import Command, Declined
from suremed.composing.shorthand import expand
from ui.web.bridge import Bridge, Reply
from ui.web.rows import render_rows
from ui.workflow.access import Reader
from ui.workflow.composing import Composed, report_of
from ui.workflow.macros import STARTERS
from ui.workflow.text import checked
from ui.workflow.workspace import Workspace


class ComposerActions:
    def __init__(self, workspace: Workspace) -> None:
        self._composing = workspace.composing
        self._macros = workspace.macros

    def offer(self, bridge: Bridge) -> None:
        bridge.offer(self.compose, self.undone, self.preview)

    def compose(
        self, reader: Reader, study_id: int, findings: str, marks: list[str], command: Command | None = None
    ) -> Reply:
        """Without a command, it only reads the text. `added` is the row that the command added."""
        report = report_of(findings, marks)
        if not command:
            return _reply(self._composing.read(reader, study_id, report))
        try:
            composed = self._composing.do(reader, study_id, report, command)
        except Declined as declined:
            return {"error": str(declined), "select": declined.at}
        rows = composed.composer.rows(composed.report)
        return _reply(composed) | {
            "added": next((r.key for r in rows if r.passage and r.text not in findings), None)
        }

    def undone(self, reader: Reader, study_id: int, findings: str, marks: list[str], before: str) -> Reply:
        return _reply(self._composing.undone(reader, study_id, report_of(findings, marks), before))

    def preview(self, reader: Reader, letters: str) -> Reply:
        """The sentence expanded and, if that differs, as it was typed."""
        letters, macros = checked(letters, "finding"), STARTERS | self._macros.all(reader)
        return {"sentences": list(dict.fromkeys([expand(letters, macros), expand(letters, literal=True)]))}


def _reply(composed: Composed) -> Reply:
    return {
        "findings": composed.report.findings,
        "marks": sorted(composed.report.marks),
        "impression": composed.impression,
        "panels": {"rows": render_rows(*composed)},
    }
