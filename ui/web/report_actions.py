"""What the editor asks: saving, the diff, the checks, signing and sending."""

import datetime
from collections.abc import Callable

from suremed.composing.commands import Command, Verb
from suremed.composing.passages import passages
from suremed.reports.checks import CheckKind, open_fields
from suremed.reports.edits import word_diff
from ui.web.bridge import Reply
from ui.web.markup import render
from ui.web.study_view import StudyView, editor_state
from ui.workflow.access import Reader
from ui.workflow.composing import report_of
from ui.workflow.deliveries import Channel
from ui.workflow.reports import HeadingPart
from ui.workflow.sending import Sending
from ui.workflow.text import checked
from ui.workflow.values import Communication, Heading, Measured
from ui.workflow.workspace import Workspace


class ReportActions:
    def __init__(self, workspace: Workspace, view: StudyView) -> None:
        self._reports = workspace.reports
        self._reading = workspace.reading
        self._composing = workspace.composing
        self._sending = Sending(workspace)
        self._view = view

    def all(self) -> list[Callable[..., Reply]]:
        return [
            self.editor,
            self.save,
            self.take_draft,
            self.set_heading,
            self.keep_measurements,
            self.keep_addendum,
            self.diff,
            self.explain,
            self.check_report,
            self.check_addendum,
            self.ask_communication,
            self.sign,
            self.add_addendum,
            self.record_communication,
            self.send,
        ]

    def editor(self, reader: Reader, study: int) -> Reply:
        return {"editor": editor_state(self._reading.get(reader, study).editor)}

    def save(
        self,
        reader: Reader,
        study: int,
        findings: str,
        impression: str,
        token: str,
        follows: bool | None = None,
    ) -> Reply:
        self._reports.store(reader, study, findings, impression, token, follows=follows)
        return self._saved(reader, study)

    def take_draft(self, reader: Reader, study: int, token: str) -> Reply:
        self._reports.take_draft(reader, study, token)
        return self._saved(reader, study)

    def set_heading(self, reader: Reader, study: int, part: HeadingPart, text: str, seen: str) -> Reply:
        return {"theirs": self._reports.set_heading(reader, study, part, text, seen)}

    def keep_measurements(self, reader: Reader, study: int, image: int, lines: Measured) -> Reply:
        self._reading.keep_measurements(reader, study, image, lines)
        return {}

    def keep_addendum(self, reader: Reader, study: int, text: str) -> Reply:
        self._reports.keep_addendum(reader, study, text)
        return {}

    def diff(self, reader: Reader, before: str, after: str) -> Reply:
        pieces = word_diff(checked(before, "Findings"), checked(after, "Findings"))
        return {"panels": {"diff": render("diff", baseline=before, pieces=pieces)}}

    def explain(self, reader: Reader, study: int, edit: int, reason: str) -> Reply:
        self._reports.explain(reader, study, edit, reason)
        return {}

    def check_report(
        self,
        reader: Reader,
        study: int,
        findings: str,
        impression: str,
        marks: list[str],
        follows: bool,
        unseen: int,
    ) -> Reply:
        """It also offers the normal statements not yet made. `unseen` counts failed images."""
        report = report_of(findings, marks)
        rest = self._composing.read(reader, study, report, Command(verb=Verb.REST_NORMAL))
        said = {passage.text for passage in passages(findings)}
        completed = {
            "findings": rest.report.findings,
            "impression": rest.impression if follows else impression,
        }
        checks = self._reports.check(reader, study, findings, impression)
        denied = (
            c for c in self._reports.check(reader, study, **completed) if c.kind is CheckKind.SUSPICION_DENIED
        )
        return {"completed": completed} | self._dialog(
            "sign",
            reader,
            study,
            sections={"Findings": findings, "Impression": impression},
            fields=open_fields(f"{findings}\n{impression}"),
            checks=[check for check in checks if check.kind is not CheckKind.CRITICAL],
            unconfirmed=[
                f"{', '.join(row.unconfirmed)} ({row.mention.name.of(row.text)})"
                for row in rest.composer.rows(report)
                if row.unconfirmed
            ],
            rest_checks=[check for check in denied if check not in checks],
            critical=self._reports.critical(findings, impression),
            rest=[passage.text for passage in passages(rest.report.findings) if passage.text not in said],
            rest_impression=completed["impression"],
            unseen=unseen,
        )

    def check_addendum(self, reader: Reader, study: int, text: str) -> Reply:
        return self._dialog(
            "addendum",
            reader,
            study,
            sections={"Addendum": text},
            critical=self._reports.critical(text, ""),
            fields=open_fields(text),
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
        heading: Heading | None = None,
    ) -> Reply:
        return self._view.state(
            reader, self._reports.sign(reader, study, findings, impression, token, communication, heading)
        )

    def add_addendum(
        self, reader: Reader, study: int, text: str, communication: Communication | None
    ) -> Reply:
        return self._view.state(reader, self._reports.add_addendum(reader, study, text, communication))

    def record_communication(self, reader: Reader, study: int, communication: Communication) -> Reply:
        return self._view.state(reader, self._reports.record_communication(reader, study, communication))

    def send(self, reader: Reader, study: int, channel: Channel) -> Reply:
        self._sending.send(reader, study, channel)
        return self._view.state(reader, self._reading.get(reader, study))

    def _saved(self, reader: Reader, study: int) -> Reply:
        reading = self._reading.get(reader, study)
        return {"editor": editor_state(reading.editor), "panels": self._view.after_saving(reader, reading)}

    def _dialog(self, kind: str, reader: Reader, study: int, **values: object) -> Reply:
        reading = self._reading.get(reader, study)
        if reading.queue:  # nobody is to be told of what a read for research finds
            values["critical"] = []
        values |= {"now": datetime.datetime.now().astimezone()} | (
            {"heading": vars(reading.heading)} if kind == "sign" else {}
        )
        dialog = render(f"dialog_{kind}", reading=reading, reader=reader, **values)
        return {"heading": vars(reading.heading), "panels": {"signing": dialog}}
