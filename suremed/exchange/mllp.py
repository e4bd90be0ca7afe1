"""Handing an HL7 v2 message to a RIS over MLLP."""

import socket
import time
from urllib.parse import urlsplit

import hl7

from suremed.domain.errors import SuremedError
from suremed.exchange.report import one_line

_START, _END = b"\x0b", b"\x1c"
_ACCEPTED = ("AA", "CA")
_LONGEST_ANSWER = 2**20


class RisError(SuremedError):
    """The RIS could not be reached, or did not accept the message."""


def send(message: bytes, control_id: str, address: str, timeout: float) -> None:
    """Return only if the RIS at "host:port" accepts this very message within `timeout` seconds."""
    try:
        answer = _exchange(message, address, timeout)
    except TimeoutError:
        raise RisError(f"The RIS at {address} did not answer within {timeout:g} s.") from None
    except OSError:
        raise RisError(f"The RIS at {address} could not be reached, or hung up.") from None
    try:
        ack = hl7.parse(answer.decode(errors="replace").replace("\n", "\r"))
        code, answered = ack["MSA.1"], ack["MSA.2"]
    except Exception:  # the parser raises many kinds
        raise RisError(f"The RIS at {address} gave an answer that is no HL7 acknowledgement.") from None
    if code not in _ACCEPTED:
        said = [str(field) for segment in ack if str(segment[0]) in ("MSA", "ERR") for field in segment[3:]]
        raise RisError(f"The RIS refused it ({one_line(' '.join([code, *said]))[:200]}).")
    if answered != control_id:
        raise RisError("The RIS acknowledged another message than this one.")


def _exchange(message: bytes, address: str, timeout: float) -> bytes:
    place, deadline, answer = urlsplit(f"//{address}"), time.monotonic() + timeout, b""
    with socket.create_connection((place.hostname, place.port or 0), timeout) as connection:
        connection.sendall(_START + message + _END + b"\r")
        while _END not in answer and len(answer) < _LONGEST_ANSWER:
            connection.settimeout(max(deadline - time.monotonic(), 0.001))
            if not (received := connection.recv(65536)):
                raise ConnectionError
            answer += received
    return answer.partition(_END)[0].rpartition(_START)[2]
