"""The DICOM port to which a PACS sends studies (C-STORE). What becomes of a file is the caller's business."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum, StrEnum

from pydicom.uid import UID
from pynetdicom import AE, ALL_TRANSFER_SYNTAXES, AllStoragePresentationContexts, _config, evt
from pynetdicom.sop_class import Verification  # type: ignore[attr-defined]

from suremed.domain.errors import InputError
from suremed.imaging import limits
from suremed.imaging.pixel_decoding import PLUGINS

# pynetdicom logs what it receives, which names patients.
_config.LOG_HANDLER_LEVEL = "none"
logging.getLogger("pynetdicom").propagate = False

_SYNTAXES = sorted(
    (syntax for syntax in map(UID, ALL_TRANSFER_SYNTAXES) if syntax in PLUGINS or not syntax.is_compressed),
    key=lambda syntax: (syntax.is_compressed, syntax.is_deflated, syntax.is_implicit_VR),
)
"""Of those that a sender offers, the first is chosen. So nothing is compressed with loss for our sake."""
_LOOPBACK = ("127.0.0.1", "::1", "localhost")
_MOST_CONNECTIONS = 16
_PDU_BYTES = 2**17
_UNKNOWN_CALLER, _UNKNOWN_TITLE = 3, 7
"""Reasons for rejecting an association (PS3.8 table 9-21)."""


class Title(StrEnum):
    """The AE titles that the receiver answers to. Only the sender knows the order, so it picks one."""

    ROUTINE = "SUREMED"
    STAT = "SUREMED_STAT"
    PRIOR = "SUREMED_PRIOR"


class Status(IntEnum):
    """PS3.4 B.2.3 and PS3.7 C."""

    STORED = 0x0000
    FAILED = 0x0110
    CLASS_NOT_SUPPORTED = 0x0122
    OUT_OF_RESOURCES = 0xA700
    CANNOT_UNDERSTAND = 0xC000


@dataclass(frozen=True)
class Sent:
    sender: str
    """Its AE title and address, as "PACS@10.0.0.5"."""
    title: Title
    data: bytes = field(repr=False)
    """A whole DICOM file."""


class Receiver:
    """Listens until `close`. Each connection has a thread, from which the callbacks are called.

    `senders` are AE titles, each with an optional "@address". Only loopback may go without.
    The sender is answered only after `store` returns. `turned_away` gets a sender and the reason.
    """

    def __init__(
        self,
        address: tuple[str, int],
        senders: Sequence[str],
        store: Callable[[Sent], Status],
        turned_away: Callable[[str, str], None],
    ) -> None:
        if not senders and address[0] not in _LOOPBACK:
            cause = "other machines could reach this DICOM port, so name each sender with --dicom-sender"
            raise InputError(address[0], cause)
        self._senders, self._store, self._turned_away = senders, store, turned_away
        self._entity = AE(Title.ROUTINE.value)
        self._entity.maximum_associations, self._entity.maximum_pdu_size = _MOST_CONNECTIONS, _PDU_BYTES
        self._entity.add_supported_context(Verification)
        for context in AllStoragePresentationContexts:  # every kind, so that each file gets its own answer
            self._entity.add_supported_context(str(context.abstract_syntax), list(map(str, _SYNTAXES)))
        handlers: list = [(evt.EVT_CONN_OPEN, self._connected), (evt.EVT_REQUESTED, self._requested)]
        try:
            server = self._entity.start_server(address, block=False, evt_handlers=handlers)
        except OSError as error:
            cause = f"cannot listen for DICOM there ({error.strerror}). Choose another with --dicom-port"
            raise InputError(f"{address[0]}:{address[1]}", cause) from None
        assert server
        self.port: int = server.server_address[1]

    def close(self) -> None:
        self._entity.shutdown()

    def _requested(self, event: evt.Event) -> None:
        sender = _sender(event)
        if self._senders and not {sender, sender.rpartition("@")[0]} & set(self._senders):
            reason, words = _UNKNOWN_CALLER, "it is not among the named senders"
        elif _called(event) not in list(Title):
            reason, words = _UNKNOWN_TITLE, f"it called another AE title than {Title.ROUTINE}"
        else:
            return
        self._turned_away(sender, words)
        event.assoc.acse.send_reject(1, 1, reason)
        event.assoc.kill()

    def _connected(self, event: evt.Event) -> None:
        """A file is held in memory as it comes, so a connection is cut once its file passes the limit."""
        pending = 0

        def count(event: evt.Event) -> None:
            nonlocal pending
            before, pending = pending, pending + len(event.data)
            if before <= limits.MAX_FILE_BYTES < pending:
                self._turned_away(_sender(event), f"it sent a file of over {limits.MAX_FILE_BYTES >> 20} MiB")
                event.assoc.dul.socket.close()  # type: ignore[union-attr]

        def store(event: evt.Event) -> int:
            nonlocal pending
            pending = 0
            return self._store(Sent(_sender(event), Title(_called(event)), event.encoded_dataset()))

        event.assoc.bind(evt.EVT_DATA_RECV, count)
        event.assoc.bind(evt.EVT_C_STORE, store)


def _sender(event: evt.Event) -> str:
    requestor = event.assoc.requestor
    return f"{getattr(requestor.primitive, 'calling_ae_title', '').strip()}@{requestor.address}"


def _called(event: evt.Event) -> str:
    return getattr(event.assoc.requestor.primitive, "called_ae_title", "").strip()
