"""What the editor asks: saving, the diff, the checks, signing and sending."""

from collections.abc import Callable

from suremed.language.edits import word_diff
from ui.web.bridge import Reply
from ui.web.markup import render
from ui.web.study_view import StudyView
from ui.workflow.access import Reader
from ui.workflow.pacs import Pacs
from ui.workflow.values import Communication
from ui.workflow.workspace import Workspace


class ReportActions:
    def __init__(self, workspace: Workspace, view: StudyView) -> None:
        self._reports = workspace.reports
        self._reading = workspace.reading
        self._pacs = Pacs(workspace)
        self._view = view

    def all(self) -> list[Callable[..., Reply]]:
        return [
            self.editor,
            self.save,
            self.take_draft,
            self.diff,
            self.explain,
            self.check_report,
            self.check_addendum,
            self.ask_communication,
            self.sign,
            self.add_addendum,
            self.record_communication,
            self.send_to_pacs,
        ]

    def editor(self, reader: Reader, study: int) -> Reply:
        return {"editor": vars(self._reading.get(reader, study).editor)}

    def save(self, reader: Reader, study: int, findings: str, impression: str, token: str) -> Reply:
        editor = self._reports.save(reader, study, findings, impression, token)
        return {"editor": vars(editor), "panels": {"edits": self._view.edits(reader, study)}}

    def take_draft(self, reader: Reader, study: int, token: str) -> Reply:
        editor = self._reports.take_draft(reader, study, token)
        return {"editor": vars(editor), "panels": {"edits": self._view.edits(reader, study)}}

    def diff(self, reader: Reader, before: str, after: str) -> Reply:
        return {"panels": {"diff": render("diff", baseline=before, pieces=word_diff(before, after))}}

    def explain(self, reader: Reader, study: int, edit: int, reason: str) -> Reply:
        self._reports.explain(reader, study, edit, reason)
        return {}

    def check_report(self, reader: Reader, study: int, findings: str, impression: str) -> Reply:
        return self._dialog(
            "sign",
            reader,
            study,
            sections={"Findings": findings, "Impression": impression},
            checks=self._reports.check(reader, study, findings, impression),
            critical=self._reports.critical(findings, impression),
        )

    def check_addendum(self, reader: Reader, study: int, text: str) -> Reply:
        return self._dialog(
            "addendum", reader, study, sections={"Addendum": text}, critical=self._reports.critical(text, "")
        )

    def ask_communication(self, reader: Reader, study: int) -> Reply:
        return self._dialog("call", reader, study)

    def sign(
        self,
        reader: Reader,
        study: int,
        findings: str,
        impression: str,
        token: str,
        communication: Communication | None,
    ) -> Reply:
        return self._view.state(
            reader, self._reports.sign(reader, study, findings, impression, token, communication)
        )

    def add_addendum(
        self, reader: Reader, study: int, text: str, communication: Communication | None
    ) -> Reply:
        return self._view.state(reader, self._reports.add_addendum(reader, study, text, communication))

    def record_communication(self, reader: Reader, study: int, communication: Communication) -> Reply:
        return self._view.state(reader, self._reports.record_communication(reader, study, communication))

    def send_to_pacs(self, reader: Reader, study: int) -> Reply:
        self._pacs.send(reader, study)
        return self._view.state(reader, self._reading.get(reader, study))

    def _dialog(self, kind: str, reader: Reader, study: int, **values: object) -> Reply:
        reading = self._reading.get(reader, study)
        return {"panels": {"signing": render(f"dialog_{kind}", reading=reading, reader=reader, **values)}}
