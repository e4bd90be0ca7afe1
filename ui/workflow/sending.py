"""Sending signed reports to the PACS and the RIS, when asked and from the outbox."""

from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum

from suremed.domain.errors import InputError, SuremedError
from suremed.exchange import mllp, oru, retrieval
from suremed.exchange.dicomweb import DicomWeb
from suremed.exchange.report import Report
from ui.workflow.access import Reader
from ui.workflow.deliveries import Channel, Delivery
from ui.workflow.errors import NotFound
from ui.workflow.exports import Exports
from ui.workflow.filing import is_numbered
from ui.workflow.pacs import Pacs
from ui.workflow.workspace import Workspace

_OUTBOX = Reader("SURE-Med")


class SendState(StrEnum):
    UNSENT = "not sent"
    QUEUED = "being sent"
    SENT = "sent"
    FAILED = "failed"
    OUTDATED = "later additions not sent"


@dataclass(frozen=True)
class SendStatus:
    channel: Channel
    state: SendState
    last: Delivery | None


class Sending:
    def __init__(self, workspace: Workspace) -> None:
        self._settings = settings = workspace.settings
        self._reports, self._deliveries = workspace.reports, workspace.deliveries
        self._exports, self._pacs = Exports(workspace), Pacs(workspace)
        addresses = {Channel.PACS: settings.pacs_url, Channel.RIS: settings.hl7_address}
        self.destinations = {c: address for c, address in addresses.items() if address and not settings.demo}
        self._automatic = [c for c in self.destinations if c is Channel.RIS or settings.pacs_send_signed]

    def send(self, reader: Reader, study_id: int, channel: Channel) -> Delivery:
        """One attempt, which is recorded. A running server repeats one that failed."""
        if channel not in self.destinations:
            unset = "No RIS is set up. Set SUREMED_HL7_ADDRESS to the host and port of its MLLP listener."
            raise SuremedError(self._pacs.unavailable if channel is Channel.PACS else unset)
        waiting = self._deliveries.waiting(reader, study_id).get(channel)
        report = self._reports.signed(reader, study_id)
        earlier = self._exports.earlier_versions(reader, study_id, report, channel)
        failure = _unfileable(report, channel)
        if failure and not waiting:
            raise InputError(f"study {study_id}", failure)
        try:
            if not failure:
                (self._to_pacs if channel is Channel.PACS else self._to_ris)(report, earlier)
        except SuremedError as error:
            failure = str(error)
        except Exception as error:  # One report must not hold up the outbox.
            failure = f"The report could not be written in that format ({type(error).__name__})."
        destination, addenda = self.destinations[channel], len(report.addenda)
        attempt = Delivery(channel, destination, report.instance_uid, addenda, not failure, failure)
        self._deliveries.record(reader, study_id, attempt, waiting)
        return attempt

    def statuses(self, reader: Reader, study_id: int) -> list[SendStatus]:
        """Of a signed report, for each channel that is set up."""
        statuses = []
        for channel in self.destinations:
            last = next(reversed(self._deliveries.all(reader, study_id, channel)), None)
            if last and not last.stored:
                state = SendState.FAILED
            elif last and last.instance_uid == self._reports.signed(reader, study_id).instance_uid:
                state = SendState.SENT
            elif channel in self._automatic and self._deliveries.waiting(reader, study_id, untried=True):
                state = SendState.QUEUED
            else:
                state = SendState.OUTDATED if last else SendState.UNSENT
            statuses.append(SendStatus(channel, state, last))
        return statuses

    def queue_signed(self) -> None:
        self._deliveries.address(_OUTBOX, self._automatic)

    def send_next(self, channel: Channel) -> bool:
        """Send one report that is due. False if none is."""
        if study_id := self._deliveries.next_due(_OUTBOX, channel):
            with suppress(NotFound):
                self.send(_OUTBOX, study_id, channel)
        return bool(study_id)

    def _to_pacs(self, report: Report, earlier: list[str]) -> None:
        from suremed.exchange.sr import to_sr  # highdicom is slow to import

        with DicomWeb(self._pacs.endpoint()) as pacs:
            retrieval.require_same_patient(pacs, report.header)
            pacs.store(to_sr(report, earlier))

    def _to_ris(self, report: Report, earlier: list[str]) -> None:
        message = self._exports.as_hl7(report, corrected=bool(earlier))
        mllp.send(message, oru.control_id(report), self.destinations[Channel.RIS], self._settings.hl7_timeout)


def _unfileable(report: Report, channel: Channel) -> str:
    if not is_numbered(report.header):
        return f"It has no patient id under which a {channel} could file it; export the report instead."
    if channel is Channel.PACS and not any(image.instance_uid for image in report.images):
        return "Only a DICOM study's report can be filed in a PACS; export the report instead."
    return ""
