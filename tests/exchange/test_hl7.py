"""The result message, read by another parser, and its delivery."""

import dataclasses
import threading

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from suremed.exchange import mllp
from suremed.exchange.oru import control_id, to_hl7
from suremed.exchange.report import clean
from tests.exchange.reports import AMENDED, AWKWARD, REPORT
from tests.exchange.servers import accept, hl7_text, read_hl7, ris


def test_the_message_names_its_patient_order_and_status():
    message = read_hl7(to_hl7(REPORT, application="RIS", facility="North & South"))
    result = message.oru_r01_patient_result
    pid, obr = result.oru_r01_patient.pid, result.oru_r01_order_observation.obr
    fields = (message.msh.msh_6, pid.pid_3, pid.pid_5, pid.pid_7, obr.obr_3, obr.obr_7, obr.obr_25)
    assert [field.to_er7() for field in fields] == [
        "North \\T\\ South",
        "P1^^^North^MR",
        "Tëst^Patient",
        "19500102",
        "A100",
        "20250301093000",
        "F",
    ]
    assert hl7_text(message, "59776-5") == REPORT.findings


def test_an_addendum_makes_a_correction_that_holds_the_whole_report():
    message = read_hl7(to_hl7(AMENDED))
    assert message.oru_r01_patient_result.oru_r01_order_observation.obr.obr_25.to_er7() == "C"
    assert hl7_text(message, "19005-8") == REPORT.impression
    assert hl7_text(message, "55107-7").startswith("There is also a right rib fracture.\n(Second Reader, ")
    assert control_id(AMENDED) != control_id(REPORT)


PIECES = [
    "|",
    "^",
    "~",
    "&",
    "\\",
    "\\.br\\",
    "\\F\\",
    "\rPID|1||P2",
    "\x1c\r",
    "\x0b",
    "\n\n",
    "≤5 µm",
    "No",
]


@settings(max_examples=15)
@given(st.lists(st.sampled_from(PIECES), max_size=8).map("".join))
def test_users_text_stays_text(text):
    report = dataclasses.replace(AWKWARD, findings=f"A{text}z", reader=f"R{text}", institution=text)
    data = to_hl7(report)
    assert [line[:3] for line in data.split(b"\r") if line[:3] != b"OBX"] == [b"MSH", b"PID", b"OBR", b""]
    assert b"\x1c" not in data and b"\x0b" not in data
    assert hl7_text(read_hl7(data), "59776-5") == clean(report.findings)


def send(address, timeout=30):
    mllp.send(to_hl7(REPORT), control_id(REPORT), address, timeout)


@pytest.mark.parametrize("code", ["AA", "CA"])
def test_an_accepting_ack_is_a_delivery(code):
    with ris(lambda number: accept(number, code)) as listener:
        send(listener.address)
    assert hl7_text(read_hl7(*listener.messages), "59776-5") == REPORT.findings


ANSWERS = {
    r"refused it \(AE No such order\)": lambda number: accept(f"{number}|No such order", "AE"),
    r"refused it \(AR\)": lambda number: accept(number, "AR"),
    "another message": lambda number: accept("7"),
    "hung up": lambda number: accept(number)[:-8],
    "no HL7 acknowledgement": lambda number: b"\x0bOK\x1c\r",
}


@pytest.mark.parametrize("cause", ANSWERS)
def test_any_other_answer_is_a_failure(cause):
    with ris(ANSWERS[cause]) as listener, pytest.raises(mllp.RisError, match=cause):
        send(listener.address)


def test_silence_is_a_failure():
    done = threading.Event()
    with ris(lambda number: done.wait() and b"") as listener:
        try:
            with pytest.raises(mllp.RisError, match="did not answer"):
                send(listener.address, 0.1)
        finally:
            done.set()
    with pytest.raises(mllp.RisError, match="could not be reached"):
        send(listener.address)
