"""Searching the PACS, importing from it, and sending signed reports back."""

import itertools
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from pydantic import SecretStr

from storage.scratch import scratch_folder
from suremed.errors import InputError, SuremedError
from suremed.exchange import retrieval
from suremed.exchange.dicomweb import DicomWeb, Endpoint, PacsError, RemoteStudy, StudyQuery
from ui.workflow.access import Reader
from ui.workflow.exports import Exports
from ui.workflow.values import Delivery, ImportSummary
from ui.workflow.workspace import Workspace


@dataclass(frozen=True)
class SearchPage:
    studies: list[RemoteStudy]
    page: int
    more: bool


@dataclass(frozen=True)
class Retrieval:
    study_id: int
    summary: ImportSummary
    """Of the study and its priors together."""


class SendState(StrEnum):
    UNSENT = "not sent"
    SENT = "sent"
    FAILED = "failed"
    OUTDATED = "later additions not sent"


@dataclass(frozen=True)
class SendStatus:
    state: SendState
    last: Delivery | None


class Pacs:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._exports = Exports(workspace)

    @property
    def unavailable(self) -> str | None:
        """Why the PACS cannot be used, or None."""
        if self._workspace.settings.demo:
            return "The PACS is off in demo mode."
        if not self._workspace.settings.pacs_url:
            return "No PACS is set up. Set SUREMED_PACS_URL to the root of its DICOMweb service."
        return None

    def search(self, reader: Reader, query: StudyQuery, page: int = 1) -> SearchPage:
        endpoint = self._endpoint()
        if page < 1:
            raise InputError(f"page {page}", "pages are counted from 1")
        size = endpoint.page_size
        self._workspace.audit.record(reader, "pacs-search")
        with DicomWeb(endpoint) as pacs:
            studies = list(itertools.islice(pacs.studies(query, (page - 1) * size), size + 1))
        return SearchPage(studies[:size], page, more=len(studies) > size)

    def retrieve(self, reader: Reader, study_uid: str) -> Retrieval:
        """Import a study with its priors. Nothing is imported unless every download succeeds."""
        with (
            DicomWeb(self._endpoint()) as pacs,
            scratch_folder(self._workspace.settings.scratch_dir) as temp,
        ):
            study = retrieval.find_study(pacs, study_uid.strip())
            current, priors = Path(temp, "study"), Path(temp, "priors")
            current.mkdir()
            priors.mkdir()
            retrieval.download_study(pacs, study, current)
            unsearched = retrieval.download_priors(pacs, study, priors)
            summary = self._workspace.imports.paths(reader, [current])
            if summary.stopped:
                raise SuremedError(summary.stopped)
            if not summary.study_ids:
                causes = "".join(f"; {skipped}" for skipped in summary.skipped)
                raise InputError(study.study_uid, f"the study has no image that can be used{causes}")
            summary = _added(summary, self._workspace.imports.paths(reader, [priors], as_priors=True))
        summary.skipped += unsearched
        self._workspace.audit.record(reader, "pacs-retrieve", summary.study_ids[0])
        return Retrieval(summary.study_ids[0], summary)

    def send(self, reader: Reader, study_id: int) -> Delivery:
        """Store the signed report as an SR. A failure is recorded and returned; call again to retry."""
        from suremed.exchange.sr import to_sr  # highdicom is slow to import

        endpoint = self._endpoint()
        report = self._exports.report(reader, study_id)
        if not report.header.patient_id or not any(image.instance_uid for image in report.images):
            cause = "only a DICOM study with a patient id can be filed in a PACS; export the report instead"
            raise InputError(f"study {study_id}", cause)
        document = to_sr(report, self._exports.replaced_versions(reader, study_id, report))
        failure = ""
        try:
            with DicomWeb(endpoint) as pacs:
                retrieval.require_same_patient(pacs, report.header)
                pacs.store(document)
        except PacsError as error:
            failure = str(error)
        return self._workspace.deliveries.record(
            reader,
            study_id,
            destination=endpoint.url,
            instance_uid=report.instance_uid,
            addenda=len(report.addenda),
            stored=not failure,
            detail=failure,
        )

    def state(self, reader: Reader, study_id: int) -> SendStatus:
        deliveries = self._workspace.deliveries.all(reader, study_id)
        if not deliveries:
            return SendStatus(SendState.UNSENT, None)
        last = deliveries[-1]
        if not last.stored:
            return SendStatus(SendState.FAILED, last)
        current = last.instance_uid == self._exports.report(reader, study_id).instance_uid
        return SendStatus(SendState.SENT if current else SendState.OUTDATED, last)

    def _endpoint(self) -> Endpoint:
        if self.unavailable:
            raise SuremedError(self.unavailable)
        settings = self._workspace.settings
        return Endpoint(
            url=(settings.pacs_url or "").strip(),
            user=settings.pacs_user,
            password=_revealed(settings.pacs_password),
            token=_revealed(settings.pacs_token),
            ca_bundle=settings.pacs_ca_bundle,
            timeout=settings.pacs_timeout,
            page_size=settings.pacs_page_size,
        )


def _added(one: ImportSummary, other: ImportSummary) -> ImportSummary:
    return ImportSummary(**{name: value + getattr(other, name) for name, value in vars(one).items()})


def _revealed(secret: SecretStr | None) -> str | None:
    return secret.get_secret_value() if secret else None
