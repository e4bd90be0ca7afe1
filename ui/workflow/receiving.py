"""Filing what a PACS sends. Each file is imported before it is acknowledged, so a crash loses none."""

import datetime
import io
import threading
import time
from collections import Counter
from contextlib import suppress
from typing import NamedTuple

from pydicom import Dataset, uid

from storage.columns import now
from storage.errors import StorageError
from storage.scratch import scratch_folder
from suremed.domain.errors import InputError, SuremedError
from suremed.exchange.receiver import Sent, Status, Title
from suremed.imaging import header as dicom
from ui.workflow.access import Reader
from ui.workflow.arrivals import RECEIPT
from ui.workflow.errors import NotFound
from ui.workflow.pacs import Pacs
from ui.workflow.workspace import Workspace

_RECEIVER = Reader("DICOM receiver")
_RADIOGRAPHS = (
    uid.ComputedRadiographyImageStorage,
    uid.DigitalXRayImageStorageForPresentation,
    uid.SecondaryCaptureImageStorage,
)
_LISTING_SECONDS = 5
_MOST_UNLISTED = 200


class _Receipt(NamedTuple):
    """`words` go in the audit trail, so they describe no patient. A file that was simply stored has none."""

    status: Status
    words: str = ""
    study_id: int | None = None


class Receiving:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._pacs = Pacs(workspace)
        self._unlisted: Counter[tuple[str, str, int | None]] = Counter()
        self._listed_at = 0.0
        self._lock = threading.Lock()

    def store(self, sent: Sent) -> Status:
        try:
            receipt = self._file(sent)
        except (StorageError, OSError):
            receipt = _Receipt(Status.OUT_OF_RESOURCES, "refused: the disk is full, or the database is busy")
        except InputError:
            receipt = _Receipt(Status.CANNOT_UNDERSTAND, f"refused: {dicom.DAMAGED}")
        except Exception as error:  # only the type, since a message can quote the file
            receipt = _Receipt(Status.FAILED, f"refused after an unexpected {type(error).__name__}")
        if receipt.words:
            self._note(sent.sender, receipt.words, receipt.study_id)
        return receipt.status

    def turned_away(self, sender: str, reason: str) -> None:
        self._note(sender, f"turned away: {reason}", None)

    def complete_next(self) -> bool:
        """Fetch the priors of one study whose images have stopped, and let it be drafted. False if none."""
        arrivals = self._workspace.arrivals
        quiet_since = now() - datetime.timedelta(seconds=self._workspace.settings.dicom_quiet_seconds)
        if not (found := arrivals.next_complete(_RECEIVER, quiet_since)):
            return False
        study_id, header = found
        try:
            skipped = [] if self._pacs.unavailable else self._pacs.fetch_priors(_RECEIVER, header).skipped
            doubt = "; ".join(map(str, skipped))
        except Exception as error:  # One study must not hold up the rest.
            cause = (
                error if isinstance(error, SuremedError) else f"The search failed ({type(error).__name__})."
            )
            doubt = f"{cause} To try again, retrieve this study on the PACS tab."
        with suppress(NotFound):
            arrivals.note_missing_priors(_RECEIVER, study_id, doubt)
            arrivals.complete(_RECEIVER, study_id, quiet_since)
        return True

    def list_receipts(self, *, at_once: bool = False) -> None:
        """Write like receipts as one line, since a CT has hundreds. On a full disk they wait in memory."""
        if not at_once and time.monotonic() - self._listed_at < _LISTING_SECONDS:
            return
        with self._lock:
            waiting = dict(self._unlisted)
        for (sender, words, study_id), count in waiting.items():
            detail = f"{words} ({count} times)" if count > 1 else words
            with suppress(NotFound):
                self._workspace.audit.record(Reader(sender), RECEIPT, study_id, detail)
            with self._lock:
                self._unlisted -= Counter({(sender, words, study_id): count})
            self._listed_at = time.monotonic()

    def _note(self, sender: str, words: str, study_id: int | None) -> None:
        with self._lock:
            crowded = len(self._unlisted) >= _MOST_UNLISTED
            self._unlisted[("Other senders", words, None) if crowded else (sender, words, study_id)] += 1

    def _file(self, sent: Sent) -> _Receipt:
        dataset = dicom.read_dataset(io.BytesIO(sent.data), "file", pixels=False)
        if unwanted := _unwanted(dataset):
            return _Receipt(Status.CLASS_NOT_SUPPORTED, f"refused: {unwanted}")
        is_report, reader = dicom.is_report(dataset), Reader(sent.sender)
        with scratch_folder(self._workspace.settings.scratch_dir) as folder:
            path = folder / ("Report from the PACS" if is_report else "Image from the PACS")
            path.write_bytes(sent.data)
            summary = self._workspace.imports.paths(reader, [path], as_priors=sent.title is Title.PRIOR)
        if summary.stopped:
            raise StorageError(summary.stopped)
        if summary.skipped:
            cause = "the report cannot be read or placed" if is_report else summary.skipped[0].reason
            known = self._workspace.worklist.find(reader, dicom.text_of(dataset, "StudyInstanceUID"))
            return _Receipt(Status.CANNOT_UNDERSTAND, f"refused: {cause}", known)
        study_id = next(iter(summary.study_ids), None)
        if study_id and sent.title is not Title.PRIOR:
            self._workspace.arrivals.image_came(reader, study_id, stat=sent.title is Title.STAT)
        return _Receipt(Status.STORED, "already here, and kept once" if summary.duplicates else "", study_id)


def _unwanted(dataset: Dataset) -> str:
    """What the file is, if it is neither a chest radiograph for display nor a written report."""
    kind = dicom.sop_class_of(dataset)
    if dicom.is_dose_report(dataset):
        return "a dose report"
    if dicom.is_report(dataset):
        return ""
    if kind not in _RADIOGRAPHS:
        return kind.name if kind.keyword else "an unknown kind of object"
    return "" if dicom.may_be_chest_radiograph(dataset) else "an image of another modality or body part"
