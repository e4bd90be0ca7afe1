from urllib.parse import quote

import pytest

from tests.ui.web.server.probe import call, file_value, log_in, upload


def test_other_pages_cannot_drive_the_server(probe):
    server = probe()
    foreign = [
        {"Origin": "http://other.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ]
    with server.client() as client:
        for headers in foreign:
            for method, path in [("GET", "/images/1/0"), ("POST", "/login"), ("OPTIONS", "/config")]:
                response = client.request(method, path, headers=headers)
                assert response.status_code == 403, (headers, path)
                assert "access-control-allow-origin" not in response.headers
        assert client.get("/images/1/0", headers={"Origin": server.url}).status_code == 200


def test_other_pages_may_link_to_the_app_but_not_to_its_data(probe):
    with probe().client(headers={"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "navigate"}) as client:
        assert client.get("/").status_code == 200
        assert client.get("/exports/feedback.csv").status_code == 403


def test_with_no_accounts_only_this_machine_is_served(probe):
    with probe().client() as client:
        for host in ("localhost:7860", "127.0.0.1", "[::1]:80"):
            assert client.get("/images/1/0", headers={"Host": host}).status_code == 200
        for headers in ({"Host": "rebound.example"}, {"Host": "["}, {"X-Forwarded-For": "192.0.2.1"}):
            assert client.get("/images/1/0", headers=headers).status_code in (400, 403), headers


@pytest.mark.parametrize(
    ("host", "origin", "status"),
    [
        ("localhost", "http://localhost", 200),
        ("[::1]", "http://[::1]", 200),
        ("LOCALHOST:80", "http://localhost", 200),
        ("localhost", "http://localhost:8080", 403),
    ],
)
def test_a_host_without_a_port_has_the_usual_one(probe, host, origin, status):
    with probe().client() as client:
        assert client.get("/images/1/0", headers={"Host": host, "Origin": origin}).status_code == status


def test_with_accounts_a_proxy_may_stand_in_front(guarded):
    with guarded.client() as client:
        log_in(client)
        headers = {"X-Forwarded-Host": "reports.example", "Origin": "https://reports.example"}
        assert client.get("/images/1/0", headers=headers).status_code == 200


def test_nothing_private_is_cached_or_framed(probe):
    with probe().client() as client:
        for path in ("/", "/login", "/config", "/images/1/0", "/images/99/0", "/exports/feedback.csv"):
            headers = client.get(path).headers
            assert headers["cache-control"] == "no-store"
            assert "frame-ancestors 'none'" in headers["content-security-policy"]
        config = client.get("/config").json()
    assert config["analytics_enabled"] is False and config["run_history"] is False


def test_no_file_can_be_fetched_by_its_path(probe, elsewhere):
    server = probe()
    stored = [path for path in server.data_dir.rglob("*") if path.is_file()]
    assert len(stored) > 2
    with server.client() as client:
        for target in [*stored, *upload(client, ("a.txt", b"a")), f"{elsewhere.url}/a.png"]:
            for route in ("/gradio_api/file=", "/gradio_api/file/", "/gradio_api/proxy=", "/file="):
                response = client.get(f"{route}{target}")
                assert (response.status_code, response.json()) == (403, {"detail": "This route is closed."})
        for folder in ("/static", "/assets", "/suremed/static"):
            assert client.get(f"{folder}/{quote('../' * 20 + str(stored[0]), safe='')}").is_client_error
    assert elsewhere.asked == []


def test_an_event_can_name_only_uploads(probe, elsewhere):
    server = probe()
    database = next(path for path in server.data_dir.iterdir() if path.is_file())
    with server.client() as client:
        [sent] = upload(client, ("a.txt", b"a"))
        for path in (f"{elsewhere.url}/a.png", database, f"{sent}/../../../../../{database.name}"):
            body = {"fn_index": 1, "data": [file_value(path)], "session_hash": "a"}
            assert client.post("/gradio_api/queue/join", json=body).status_code == 400
        assert call(client, "read", file_value(sent)) == "a.txt=a"
    assert elsewhere.asked == []


def test_gradio_features_that_keep_or_show_sessions_are_closed(probe):
    with probe().client() as client:
        for path in ("/gradio_api/deep_link?session_hash=a", "/gradio_api/runs", "/monitoring", "/docs"):
            assert client.get(path).status_code == 403


@pytest.mark.parametrize("chunked", [False, True])
def test_a_request_past_its_limit_is_refused(probe, monkeypatch, chunked):
    monkeypatch.setattr("ui.web.server.sizes._MAX_DEMO_UPLOAD_BYTES", 2**20)
    monkeypatch.setattr("ui.web.server.sizes._MAX_OTHER_BYTES", 2**20)
    server = probe(demo=True)
    with server.client() as client:
        client.get("/")
        for path in ("/gradio_api/upload", "/api/v1/draft", "/gradio_api/queue/join"):
            request = client.build_request("POST", path, files={"files": ("big.dcm", bytes(2**20))})
            body, kind = request.read(), {"Content-Type": request.headers["content-type"]}
            assert (
                client.post(path, content=iter([body]) if chunked else body, headers=kind).status_code == 413
            )
    assert list(server.data_dir.rglob("big.dcm")) == []
