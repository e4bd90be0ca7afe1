"""The client against servers that misbehave. The real PACS is in tests/ui/workflow/test_pacs.py."""

import base64
import datetime
import logging
import threading

import pytest

from suremed.domain.errors import InputError
from suremed.exchange.dicomweb import DicomWeb, Endpoint, PacsError, StudyQuery
from suremed.exchange.sr import to_sr
from tests.exchange.reports import REPORT
from tests.exchange.servers import scripted
from tests.imaging.files import dicom, item

UIDS = [f"1.2.{number}" for number in range(7)]
ROWS = [item(StudyInstanceUID=uid).to_json_dict() for uid in UIDS]
OURS = item(ReferencedSOPInstanceUID=REPORT.instance_uid)
STORED = item(ReferencedSOPSequence=[OURS]).to_json_dict()
FAILED = item(FailedSOPSequence=[item(FailureReason=0xA700)]).to_json_dict()


def search(url, **endpoint):
    with DicomWeb(Endpoint(url, **endpoint)) as pacs:
        return [study.header.study_uid for study in pacs.studies(StudyQuery(patient_name="Secret"))]


def store(reply, held=()):
    with (
        scripted(lambda request: reply if request.command == "POST" else (200, held)) as url,
        DicomWeb(Endpoint(url)) as pacs,
    ):
        pacs.store(to_sr(REPORT))


@pytest.mark.parametrize("end", [(204, b""), (200, [])])
def test_paging_goes_on_when_the_server_caps_a_page(end):
    def capped(request):
        rows = ROWS[int(request.query.get("offset", 0)) :][:2]
        return (200, rows) if rows else end

    with scripted(capped) as url:
        assert search(url, page_size=5) == UIDS


def test_paging_ends_when_the_server_ignores_the_offset():
    with scripted(lambda _: (200, ROWS)) as url:
        assert search(url) == UIDS


def test_a_query_is_spelled_as_dicom_wants_it():
    query = StudyQuery(" P1 ", "Doe, Ja", since=datetime.date(2025, 3, 1), modality="cr")
    assert query.filters() == {
        "PatientID": "P1",
        "PatientName": "Doe*Ja*",
        "StudyDate": "20250301-",
        "ModalitiesInStudy": "CR",
    }
    with pytest.raises(InputError, match="after the last"):
        StudyQuery(since=datetime.date(2025, 3, 2), until=datetime.date(2025, 3, 1))


def test_a_search_term_stays_one_value():
    queries = []
    with (
        scripted(lambda request: queries.append(request.query) or (204, b"")) as url,
        DicomWeb(Endpoint(url)) as pacs,
    ):
        list(pacs.studies(StudyQuery(patient_id="A&limit=1#é +%")))
    assert queries[0]["PatientID"] == "A&limit=1#é +%"


@pytest.mark.parametrize(
    ("login", "header"),
    [
        ({"token": "abc"}, "Bearer abc"),
        ({"user": "u", "password": "pä€"}, "Basic " + base64.b64encode("u:pä€".encode()).decode()),
        ({}, None),
    ],
)
def test_credentials_are_sent(login, header):
    with scripted(
        lambda request: (200, ROWS) if request.headers["Authorization"] == header else (401, b"")
    ) as url:
        assert search(url, **login) == UIDS


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ((401, b""), "check the user name"),
        ((404, b""), "root of its DICOMweb service"),
        ((503, b""), "HTTP 503"),
        ((307, b"", {"Location": "/elsewhere"}), "redirects"),
        ((200, b"<html>Log in</html>"), "not valid DICOMweb"),
        ((200, b"[", {"Content-Length": 500}), "stopped answering"),
        ((200, b"[", {"Content-Length": 2**40}), "over the limit"),
    ],
)
def test_a_failure_is_explained_and_the_query_reaches_no_message_or_log(reply, message, caplog):
    caplog.set_level(logging.INFO)
    with scripted(lambda _: reply) as url, pytest.raises(PacsError, match=message) as caught:
        search(url)
    assert "Secret" not in str(caught.value) + caplog.text


def test_a_silent_server_times_out():
    release = threading.Event()
    with scripted(lambda _: release.wait() and (204, b"")) as url:
        try:
            with pytest.raises(PacsError, match=r"did not answer within 0\.1 s"):
                search(url, timeout=0.1)
        finally:
            release.set()


def test_a_proxy_in_the_environment_is_not_used(monkeypatch):
    with scripted(lambda _: (200, ROWS)) as url, scripted(lambda _: (502, b"")) as proxy:
        monkeypatch.setenv("http_proxy", proxy)
        monkeypatch.setenv("no_proxy", "")
        assert search(url) == UIDS


@pytest.mark.parametrize(
    "url", ["pacs", "ftp://127.0.0.1/", "http://u:secret@127.0.0.1/", "http://127.0.0.1/?a=secret"]
)
def test_a_bad_url_is_refused_without_quoting_it(url):
    with pytest.raises(InputError) as caught:
        Endpoint(url)
    assert "secret" not in str(caught.value)


def test_another_instance_than_the_one_asked_for_is_refused():
    body = b"--b\r\nContent-Type: application/dicom\r\n\r\n" + dicom(SOPInstanceUID="1.9") + b"\r\n--b--"
    reply = 200, body, {"Content-Type": "multipart/related; boundary=b"}
    with scripted(lambda _: reply) as url, DicomWeb(Endpoint(url)) as pacs:
        assert pacs.retrieve("1.2.3", "1.5", "1.9").PatientID == "P1"
        with pytest.raises(PacsError, match="another instance"):
            pacs.retrieve("1.2.3", "1.5", "1.8")


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ((202, FAILED), "failure reason A700"),
        ((200, FAILED), "failure reason A700"),
        ((202, STORED), "only in part"),
        ((409, FAILED), "HTTP 409"),
        ((415, b""), "HTTP 415"),
        ((200, b"<html>Log in</html>", {"Content-Type": "text/html"}), "did not confirm"),
    ],
)
def test_anything_short_of_a_confirmed_store_is_a_failure(reply, message):
    store((200, STORED))
    with pytest.raises(PacsError, match=message):
        store(reply)


def test_a_store_with_an_empty_reply_is_confirmed_by_a_search():
    store((200, b""), held=[item(SOPInstanceUID=REPORT.instance_uid).to_json_dict()])
    with pytest.raises(PacsError, match="did not confirm"):
        store((200, b""))


def test_a_pacs_that_refuses_wildcards_is_asked_loosely():
    def azure(request):
        if "*" in request.query["PatientName"]:
            return 400, b""
        return 200, ROWS if request.query.get("fuzzymatching") == "true" else []

    with scripted(azure) as url:
        assert search(url) == UIDS


def test_a_second_copy_is_stored_if_the_pacs_holds_the_first():
    reply = 409, item(FailedSOPSequence=[item(FailureReason=45070)]).to_json_dict()
    store(reply, [item(SOPInstanceUID=REPORT.instance_uid).to_json_dict()])
    with pytest.raises(PacsError, match="409"):
        store(reply)


def test_a_pacs_that_is_busy_limits_its_pages_and_volunteers_no_time():
    answers = []

    def azure(request):
        answers.append(request.path)
        if len(answers) == 1 or int(request.query["limit"]) > 200:
            return (503 if len(answers) == 1 else 400), b""
        time = {"StudyTime": "0930"} if "StudyTime" in request.path else {}
        return 200, [item(StudyInstanceUID="1.2", StudyDate="20250301", **time).to_json_dict()]

    with scripted(azure) as url, DicomWeb(Endpoint(url, page_size=500)) as pacs:
        assert [study.header.study_time.hour for study in pacs.studies(StudyQuery())] == [9]


def test_a_token_is_renewed_through_its_file(tmp_path):
    seen, file = [], tmp_path / "token"
    with (
        scripted(lambda request: seen.append(request.headers["Authorization"]) or (204, b"")) as url,
        DicomWeb(Endpoint(url, token_file=file)) as pacs,
    ):
        with pytest.raises(InputError, match="token cannot be read"):
            list(pacs.studies(StudyQuery()))
        for token in ("old", "new"):
            file.write_text(f"{token}\n")
            list(pacs.studies(StudyQuery()))
    assert seen == ["Bearer old", "Bearer new"]
