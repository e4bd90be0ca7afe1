"""Searching the PACS, and importing from it."""

import datetime
import itertools
import re
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from pydantic import SecretStr

from storage.scratch import scratch_folder
from storage.worklist import fold
from suremed.domain.case import Header
from suremed.domain.errors import InputError, SuremedError
from suremed.exchange import retrieval
from suremed.exchange.dicomweb import DicomWeb, Endpoint, RemoteStudy, StudyQuery
from ui.workflow.access import Reader
from ui.workflow.values import ImportSummary
from ui.workflow.workspace import Workspace

MOST_FOUND = 1000
"""A PACS answers in no order, so a search reads all of its matches before it sorts them."""


@dataclass(frozen=True)
class SearchPage:
    studies: list[RemoteStudy]
    page: int
    more: bool
    cut_short: bool
    """There were more than `MOST_FOUND` matches."""


@dataclass(frozen=True)
class Retrieval:
    study_id: int
    summary: ImportSummary
    """Of the study and its priors together."""
    notice: str = ""


class Pacs:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    @property
    def unavailable(self) -> str | None:
        """Why the PACS cannot be used, or None."""
        if self._workspace.settings.demo:
            return "The PACS is off in demo mode."
        if not self._workspace.settings.pacs_url:
            return "No PACS is set up. Set SUREMED_PACS_URL to the root of its DICOMweb service."
        return None

    def search(self, reader: Reader, query: StudyQuery, page: int = 1) -> SearchPage:
        endpoint = self.endpoint()
        if page < 1:
            raise InputError(f"page {page}", "pages are counted from 1")
        self._workspace.audit.record(reader, "pacs-search")
        with DicomWeb(endpoint) as pacs:
            found = list(itertools.islice(pacs.studies(query), MOST_FOUND + 1))
        words = re.findall(r"[^\s,^*?]+", fold(query.patient_name))
        studies = [s for s in found if all(word in fold(s.header.patient_name) for word in words)]
        studies.sort(
            key=lambda s: (s.header.study_time or datetime.datetime.min, s.header.study_uid), reverse=True
        )
        start, end = (page - 1) * endpoint.page_size, page * endpoint.page_size
        return SearchPage(studies[start:end], page, len(studies) > end, len(found) > MOST_FOUND)

    def retrieve(self, reader: Reader, study_uid: str) -> Retrieval:
        """Import a study with its priors. Nothing is imported unless every download succeeds."""
        with DicomWeb(self.endpoint()) as pacs, self._folder() as current, self._folder() as priors:
            study = retrieval.find_study(pacs, study_uid.strip())
            reported = retrieval.download_study(pacs, study, current)
            unsearched = retrieval.download_priors(pacs, study, priors)
            summary = self._import(reader, current)
            if not summary.study_ids:
                causes = "".join(f"; {skipped}" for skipped in summary.skipped)
                raise InputError(study.study_uid, f"the study has no image that can be used{causes}")
            summary = _added(summary, self._import(reader, priors, as_priors=True))
        summary.skipped += unsearched
        study_id = summary.study_ids[0]
        self._workspace.audit.record(reader, "pacs-retrieve", study_id)
        self._workspace.arrivals.note_missing_priors(reader, study_id, "; ".join(map(str, unsearched)))
        return Retrieval(study_id, summary, "The PACS already holds a report on this study." * reported)

    def fetch_priors(self, reader: Reader, study: Header) -> ImportSummary:
        """Import the priors of a study that is here already."""
        with DicomWeb(self.endpoint()) as pacs, self._folder() as priors:
            unsearched = retrieval.download_priors(pacs, study, priors)
            summary = self._import(reader, priors, as_priors=True)
        summary.skipped += unsearched
        return summary

    def _folder(self) -> AbstractContextManager[Path]:
        return scratch_folder(self._workspace.settings.scratch_dir)

    def _import(self, reader: Reader, folder: Path, *, as_priors: bool = False) -> ImportSummary:
        files = sorted(folder.iterdir())
        summary = self._workspace.imports.paths(reader, files, as_priors=as_priors)
        if summary.stopped:
            raise SuremedError(summary.stopped)
        return summary

    def endpoint(self) -> Endpoint:
        if self.unavailable:
            raise SuremedError(self.unavailable)
        settings = self._workspace.settings
        return Endpoint(
            url=(settings.pacs_url or "").strip(),
            user=settings.pacs_user,
            password=_revealed(settings.pacs_password),
            token=_revealed(settings.pacs_token),
            token_file=settings.pacs_token_file,
            ca_bundle=settings.pacs_ca_bundle,
            timeout=settings.pacs_timeout,
            page_size=settings.pacs_page_size,
        )


def _added(one: ImportSummary, other: ImportSummary) -> ImportSummary:
    return ImportSummary(**{name: value + getattr(other, name) for name, value in vars(one).items()})


def _revealed(secret: SecretStr | None) -> str | None:
    return secret.get_secret_value() if secret else None
