"""A signed report as a file. Each export goes in the audit trail."""

from dataclasses import dataclass, field
from enum import StrEnum

from suremed.exchange.fhir import to_fhir
from suremed.exchange.oru import to_hl7
from suremed.exchange.report import Report, to_text
from ui.workflow.access import Reader
from ui.workflow.deliveries import Channel
from ui.workflow.workspace import Workspace


class ExportFormat(StrEnum):
    TEXT = "txt"
    PDF = "pdf"
    FHIR = "fhir"
    SR = "sr"
    HL7 = "hl7"


_FILE_TYPES = {
    ExportFormat.TEXT: (".txt", "text/plain; charset=utf-8"),
    ExportFormat.PDF: (".pdf", "application/pdf"),
    ExportFormat.FHIR: (".json", "application/fhir+json"),
    ExportFormat.SR: (".dcm", "application/dicom"),
    ExportFormat.HL7: (".hl7", "x-application/hl7-v2+er7"),
}


@dataclass(frozen=True)
class Export:
    file_name: str
    """Names no patient: file names reach browser histories and logs."""
    media_type: str
    data: bytes = field(repr=False)


class Exports:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def export(self, reader: Reader, study_id: int, format: ExportFormat) -> Export:
        """The signed report with its addenda. An unsigned one is an `InputError`."""
        data = self._render(reader, study_id, ExportFormat(format))
        self._workspace.audit.record(reader, "export", study_id, detail=format)
        suffix, media_type = _FILE_TYPES[format]
        return Export(f"report-{study_id}{suffix}", media_type, data)

    def earlier_versions(self, reader: Reader, study_id: int, report: Report, channel: Channel) -> list[str]:
        """The instance UIDs of the other versions that were delivered, oldest first."""
        deliveries = self._workspace.deliveries.all(reader, study_id, channel)
        stored = (each.instance_uid for each in deliveries if each.stored)
        return [uid for uid in dict.fromkeys(stored) if uid != report.instance_uid]

    def as_hl7(self, report: Report, *, corrected: bool) -> bytes:
        settings = self._workspace.settings
        return to_hl7(
            report, corrected=corrected, application=settings.hl7_application, facility=settings.hl7_facility
        )

    def _render(self, reader: Reader, study_id: int, format: ExportFormat) -> bytes:
        report = self._workspace.reports.signed(reader, study_id)
        # Each writer's library takes up to a second to import, which would slow the app's start.
        match format:
            case ExportFormat.TEXT:
                return to_text(report).encode()
            case ExportFormat.PDF:
                from suremed.exchange.pdf import to_pdf

                return to_pdf(report)
            case ExportFormat.FHIR:
                return to_fhir(report).encode()
            case ExportFormat.SR:
                from suremed.exchange.sr import to_sr_file

                return to_sr_file(report, self.earlier_versions(reader, study_id, report, Channel.PACS))
            case ExportFormat.HL7:
                earlier = self.earlier_versions(reader, study_id, report, Channel.RIS)
                return self.as_hl7(report, corrected=bool(earlier))
