"""A PACS over DICOMweb: search (QIDO-RS), retrieve (WADO-RS) and store (STOW-RS)."""

import datetime
import itertools
import logging
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from http import HTTPStatus
from pathlib import Path
from typing import Any, Self
from urllib.parse import unquote, urlsplit

import requests
from dicomweb_client import DICOMwebClient
from pydicom import Dataset
from requests.adapters import HTTPAdapter, Retry

from suremed.domain.case import Header
from suremed.domain.errors import InputError, SuremedError
from suremed.files.decoding import decode
from suremed.imaging import limits
from suremed.imaging.header import header_of, text_of, values_of

# The client logs its queries, which name patients.
for _name in ("dicomweb_client", "retrying"):
    logging.getLogger(_name).addHandler(logging.NullHandler())
    logging.getLogger(_name).propagate = False

_STUDY_FIELDS = (
    "IssuerOfPatientID",
    "PatientBirthDate",
    "PatientSex",
    "StudyTime",
    "StudyDescription",
    "ModalitiesInStudy",
)
_LARGEST_PAGE = 200
"""Azure refuses to give more."""
_BUSY = Retry(
    total=3,
    connect=0,
    read=False,
    other=0,
    status_forcelist=(HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.SERVICE_UNAVAILABLE),
    backoff_factor=0.5,
    respect_retry_after_header=False,
    raise_on_status=False,
)
_MAY_HAVE_AN_ACCENT = re.compile(r"[aeiouy\xc0-\u024f\u1e00-\u1eff'’*]+", re.I)
_NEEDLESS_ESCAPE = re.compile("|".join(f"%{ord(character):X}" for character in "*?/:@'"))
_ADVICE: dict[int, str] = {
    HTTPStatus.UNAUTHORIZED: "check the user name and password, or the token",
    HTTPStatus.FORBIDDEN: "this account is not allowed to do that",
    HTTPStatus.NOT_FOUND: "check that the URL is the root of its DICOMweb service",
}


class PacsError(SuremedError):
    """The PACS could not be reached, refused, or did only part of what was asked."""


@dataclass(frozen=True)
class Endpoint:
    """Where a PACS is. `timeout` is the longest wait for it to connect or to go on answering."""

    url: str
    user: str | None = None
    password: str | None = field(default=None, repr=False)
    token: str | None = field(default=None, repr=False)
    token_file: Path | None = None
    """Read before each request, so that another program can renew the token."""
    ca_bundle: Path | None = None
    timeout: float = 30.0
    page_size: int = 50

    def __post_init__(self) -> None:
        if not re.fullmatch(r"https?://[^/?#@\s]+(/[^?#\s]*)?", self.url):
            raise InputError(
                "the PACS URL", "expected http(s)://host[:port]/path, with no login or query in it"
            )


@dataclass(frozen=True)
class StudyQuery:
    """Blank fields match everything. `patient_name` matches from its start, family name first."""

    patient_id: str = ""
    patient_name: str = ""
    accession: str = ""
    since: datetime.date | None = None
    until: datetime.date | None = None
    modality: str = ""
    study_uid: str = ""

    def __post_init__(self) -> None:
        if self.since and self.until and self.since > self.until:
            raise InputError("the search", "the first date is after the last")

    def filters(self) -> dict[str, str]:
        since, until = (f"{date:%Y%m%d}" if date else "" for date in (self.since, self.until))
        filters = {
            "PatientID": self.patient_id.strip(),
            "PatientName": "".join(f"{word}*" for word in re.findall(r"[^\s,^*]+", self.patient_name)),
            "AccessionNumber": self.accession.strip(),
            "StudyDate": f"{since}-{until}" if since or until else "",
            "ModalitiesInStudy": self.modality.strip().upper(),
            "StudyInstanceUID": self.study_uid.strip(),
        }
        return {keyword: value for keyword, value in filters.items() if value}


@dataclass(frozen=True)
class RemoteStudy:
    header: Header
    modalities: tuple[str, ...]


class DicomWeb:
    """One connection, for one thread. Every failure is a `PacsError`."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._session = _session(endpoint)
        self._status = 0
        self._client = DICOMwebClient(
            endpoint.url.rstrip("/"),
            self._session,
            callback=self._on_response,
            permissive_uid=True,
            timeout=endpoint.timeout,
        )
        self._client.set_http_retry_params(retry=False)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._session.close()

    def studies(self, query: StudyQuery) -> Iterator[RemoteStudy]:
        """The matches in the server's order, fetched a page at a time."""
        for row in self._matches(query):
            yield RemoteStudy(header_of(row), tuple(filter(None, values_of(row, "ModalitiesInStudy"))))

    def series(self, study_uid: str) -> Iterator[Dataset]:
        fields = ("BodyPartExamined", "SeriesDescription")
        return self._rows(
            partial(self._client.search_for_series, study_uid, fields=fields), "SeriesInstanceUID"
        )

    def instances(self, study_uid: str, series_uid: str) -> Iterator[str]:
        """The SOP instance UIDs of a series."""
        rows = self._rows(partial(self._client.search_for_instances, study_uid, series_uid), "SOPInstanceUID")
        return (text_of(row, "SOPInstanceUID") for row in rows)

    def retrieve(self, study_uid: str, series_uid: str, instance_uid: str) -> Dataset:
        """One instance, in the transfer syntax that the PACS keeps it in."""
        with self._explained():
            instance = self._client.retrieve_instance(study_uid, series_uid, instance_uid)
        header = header_of(instance)
        if (header.study_uid, header.instance_uid) != (study_uid, instance_uid):
            raise PacsError("The PACS sent another instance than the one asked for.")
        return instance

    def store(self, instance: Dataset) -> None:
        """Return only if the PACS confirms that it holds `instance`."""
        header = header_of(instance)
        try:
            with self._explained():
                reply = self._client.store_instances([instance])
        except PacsError:
            if self._status == HTTPStatus.CONFLICT and self._holds(header):  # as Azure answers a second copy
                return
            raise
        if failures := reply.get("FailedSOPSequence"):
            reason = failures[0].get("FailureReason") or 0
            raise PacsError(f"The PACS did not store it (failure reason {reason:04X}).")
        if self._status != HTTPStatus.OK:
            raise PacsError(f"The PACS stored it only in part, or with warnings (HTTP {self._status}).")
        listed = (
            text_of(item, "ReferencedSOPInstanceUID") for item in reply.get("ReferencedSOPSequence", ())
        )
        if header.instance_uid not in listed and not self._holds(header):
            raise PacsError("The PACS answered, but did not confirm that it stored it.")

    def _holds(self, header: Header) -> bool:
        return header.instance_uid in self.instances(header.study_uid, header.series_uid)

    def _matches(self, query: StudyQuery) -> Iterator[Dataset]:
        """Spelling out accents is left to `*`, so a name may match more than was meant.

        Some servers, such as Azure's, know no `*`. They are asked for a fuzzy match of the name as typed.
        """

        def rows(filters: dict[str, str], **options: Any) -> Iterator[Dataset]:
            search = self._client.search_for_studies
            return self._rows(
                partial(search, fields=_STUDY_FIELDS, search_filters=filters, **options), "StudyInstanceUID"
            )

        filters = query.filters()
        if not (name := filters.get("PatientName")):
            return rows(filters)
        found = rows(filters | {"PatientName": _MAY_HAVE_AN_ACCENT.sub("*", name)})
        try:
            if first := next(found, None):
                return itertools.chain([first], found)
        except PacsError:
            if self._status != HTTPStatus.BAD_REQUEST:
                raise
        return rows(filters | {"PatientName": name.replace("*", " ").strip()}, fuzzymatching=True)

    def _rows(self, search: Callable[..., list[Any]], key: str) -> Iterator[Dataset]:
        """Advance by the rows received, as servers cap a page without a word; stop when none is new."""
        seen: set[str] = set()
        offset, limit = 0, min(self._endpoint.page_size, _LARGEST_PAGE)
        while True:
            with self._explained():
                rows = [Dataset.from_json(r) for r in search(limit=limit, offset=offset)]
            new = {uid: row for row in rows if (uid := text_of(row, key)) and uid not in seen}
            if not new:
                return
            yield from new.values()
            seen.update(new)
            offset += len(rows)

    def _on_response(self, response: requests.Response, **_: object) -> None:
        self._status = response.status_code
        if int(response.headers.get("Content-Length", 0)) > limits.MAX_FILE_BYTES:
            raise PacsError(f"The PACS's answer is over the limit of {limits.MAX_FILE_BYTES >> 20} MiB.")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        """Replace the libraries' messages, which quote the query."""
        try:
            yield
        except SuremedError:
            raise
        except Exception as error:  # a malformed answer raises many kinds
            host = urlsplit(self._endpoint.url).netloc
            raise PacsError(f"The PACS at {host} {self._describe(error)}.") from None

    def _describe(self, error: Exception) -> str:
        match error:
            case requests.HTTPError():
                advice = _ADVICE.get(self._status)
                return f"answered HTTP {self._status}" + (f": {advice}" if advice else "")
            case requests.TooManyRedirects():
                return "redirects elsewhere: set the URL to its final address"
            case requests.exceptions.SSLError():
                return "could not be verified: check its certificate and the CA bundle"
            case requests.Timeout():
                return f"did not answer within {self._endpoint.timeout:g} s"
            case requests.ConnectionError() | requests.exceptions.ChunkedEncodingError():
                return "could not be reached, or stopped answering"
        return "gave an answer that is not valid DICOMweb"


class _Session(requests.Session):
    def prepare_request(self, request: requests.Request) -> requests.PreparedRequest:
        """Leave unescaped what a query may hold as it is: Orthanc 1.10 decodes nothing, not even `*`."""
        base, mark, query = str(request.url).partition("?")
        request.url = base + mark + _NEEDLESS_ESCAPE.sub(lambda escape: unquote(escape[0]), query)
        return super().prepare_request(request)


def _session(endpoint: Endpoint) -> requests.Session:
    """Patient data goes to the configured host alone: no proxy from the environment, no redirect."""
    session = _Session()
    session.trust_env = False
    session.max_redirects = 0
    if endpoint.ca_bundle:
        if not endpoint.ca_bundle.exists():
            raise InputError(endpoint.ca_bundle, "no such CA bundle")
        session.verify = str(endpoint.ca_bundle)
    for scheme in ("http://", "https://"):
        session.mount(scheme, HTTPAdapter(max_retries=_BUSY))
    if endpoint.token or endpoint.token_file:
        session.auth = partial(_with_token, endpoint)
    elif endpoint.user:
        session.auth = requests.auth.HTTPBasicAuth(endpoint.user.encode(), (endpoint.password or "").encode())
    return session


def _with_token(endpoint: Endpoint, request: requests.PreparedRequest) -> requests.PreparedRequest:
    file = endpoint.token_file
    try:
        token = decode(file.read_bytes(), file) if file else endpoint.token or ""
    except OSError as error:
        raise InputError(file, f"the PACS token cannot be read ({error.strerror})") from None
    request.headers["Authorization"] = f"Bearer {token.strip()}"
    return request
