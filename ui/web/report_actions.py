"""What the editor asks: saving, the diff, the checks, signing and sending."""

import datetime

from suremed.composing.commands import Command, Verb, carry_out
from suremed.composing.passages import passages
from suremed.reports.checks import CheckKind, critical_findings, open_fields
from suremed.reports.edits import word_diff
from ui.web.bridge import Bridge, Reply
from ui.web.markup import render
from ui.web.study_view import StudyView, editor_state
from ui.workflow.access import Reader
from ui.workflow.composing import report_of
from ui.workflow.reports import HeadingPart, checks_of
from ui.workflow.sending import Sending
from ui.workflow.text import checked
from ui.workflow.values import Reading
from ui.workflow.workspace import Workspace


class ReportActions:
    def __init__(self, workspace: Workspace, view: StudyView) -> None:
        self._reports = workspace.reports
        self._reading = workspace.reading
        self._sending = Sending(workspace)
        self._view = view

    def offer(self, bridge: Bridge) -> None:
        reports = self._reports
        bridge.offer(self.editor, self.save, self.set_heading, self.diff)
        bridge.offer(self.check_report, self.check_addendum, self.ask_communication)
        bridge.offer_changes(keep_addendum=reports.keep_addendum, explain=reports.explain)
        bridge.offer_changes(self._saved, take_draft=reports.take_draft)
        bridge.offer_changes(
            self._view.refresh,
            sign=reports.sign,
            add_addendum=reports.add_addendum,
            record_communication=reports.record_communication,
            send=self._sending.send,
        )

    def editor(self, reader: Reader, study_id: int) -> Reply:
        return {"editor": editor_state(self._reports.editor(reader, study_id))}

    def save(
        self,
        reader: Reader,
        study_id: int,
        findings: str,
        impression: str,
        token: str,
        follows: bool | None = None,
    ) -> Reply:
        self._reports.save(reader, study_id, findings, impression, token, follows=follows)
        return self._saved(reader, study_id)

    def set_heading(self, reader: Reader, study_id: int, part: HeadingPart, text: str, seen: str) -> Reply:
        return {"theirs": self._reports.set_heading(reader, study_id, part, text, seen)}

    def diff(self, reader: Reader, before: str, after: str) -> Reply:
        pieces = word_diff(checked(before, "Findings"), checked(after, "Findings"))
        return {"panels": {"diff": render("diff", baseline=before, pieces=pieces)}}

    def check_report(
        self,
        reader: Reader,
        study_id: int,
        findings: str,
        impression: str,
        marks: list[str],
        follows: bool,
        unseen: int,
    ) -> Reply:
        """It also offers the normal statements not yet made. `unseen` counts failed images."""
        report, reading = report_of(findings, marks), self._reading.get(reader, study_id)
        rest, _ = carry_out(reading.composer, report, Command(verb=Verb.REST_NORMAL))
        rest_impression = reading.composer.impression(rest) if follows else impression
        said = {passage.text for passage in passages(findings)}
        checks = checks_of(reading, findings, impression)
        added = [each for each in checks_of(reading, rest.findings, rest_impression) if each not in checks]
        return {"completed": {"findings": rest.findings, "impression": rest_impression}} | _dialog(
            "sign",
            reading,
            heading=vars(reading.heading),
            sections={"Findings": findings, "Impression": impression},
            fields=open_fields(f"{findings}\n{impression}"),
            checks=[check for check in checks if check.kind is not CheckKind.CRITICAL],
            unconfirmed=[
                f"{', '.join(row.unconfirmed)} ({row.mention.name.of(row.text)})"
                for row in reading.composer.rows(report)
                if row.unconfirmed
            ],
            unanswered=reading.composer.unanswered(report),
            rest_checks=[check for check in added if check.kind is CheckKind.SUSPICION_DENIED],
            critical=critical_findings(report.findings, checked(impression, "Impression")),
            rest=[passage.text for passage in passages(rest.findings) if passage.text not in said],
            rest_impression=rest_impression,
            unseen=unseen,
        )

    def check_addendum(self, reader: Reader, study_id: int, text: str) -> Reply:
        return _dialog(
            "addendum",
            self._reading.get(reader, study_id),
            sections={"Addendum": text},
            critical=critical_findings(checked(text, "addendum")),
            fields=open_fields(text),
        )

    def ask_communication(self, reader: Reader, study_id: int) -> Reply:
        return _dialog("call", self._reading.get(reader, study_id))

    def _saved(self, reader: Reader, study_id: int) -> Reply:
        reading = self._reading.get(reader, study_id)
        return {"editor": editor_state(reading.editor), "panels": self._view.after_saving(reader, reading)}


def _dialog(kind: str, reading: Reading, **values: object) -> Reply:
    if reading.queue:  # nobody is to be told of what a read for research finds
        values["critical"] = []
    dialog = render(f"dialog_{kind}", reading=reading, now=datetime.datetime.now().astimezone(), **values)
    return {"heading": vars(reading.heading), "panels": {"signing": dialog}}
