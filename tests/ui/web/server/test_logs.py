from tests.ui.web.server.probe import call, upload

SECRET = "Quillfeather"


def test_errors_are_logged_without_the_data_that_caused_them(probe_process):
    with probe_process.client() as client:
        assert call(client, "leak", SECRET) is None
        assert call(client, "read", SECRET) is None
        upload(client, (f"{SECRET}.dcm", b"a"))
        assert client.get(f"/images/{SECRET}/0?name={SECRET}").status_code == 422
        assert client.post("/api/v1/draft", files={"image": (SECRET, SECRET)}).status_code == 422
        unknown = {"data": SECRET, "component_id": 987, "session_hash": SECRET, "fn_name": SECRET}
        assert client.post("/gradio_api/component_server", json=unknown).status_code == 500
    probe_process.stop()

    log = probe_process.log()
    assert SECRET not in log
    for trace in ("in _leak", "KeyError", "ValueError", "UserWarning", "some.library", "in component_server"):
        assert trace in log
