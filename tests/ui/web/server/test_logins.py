from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from tests.ui.web.server.probe import PASSWORD, call, log_in
from tests.ui.web.servers import TOKEN
from ui.settings import Settings
from ui.web.server.logins import Logins, is_loopback

PRIVATE = [
    ("GET", "/config"),
    ("GET", "/images/1/0"),
    ("GET", "/exports/1/pdf"),
    ("GET", "/exports/feedback.csv"),
    ("GET", "/api/v1/status"),
    ("GET", "/api/v1/openapi.json"),
    ("POST", "/api/v1/draft"),
    ("POST", "/gradio_api/upload"),
    ("POST", "/gradio_api/queue/join"),
    ("POST", "/gradio_api/component_server/"),
    ("GET", "/gradio_api/queue/data?session_hash=a"),
]


@pytest.mark.parametrize("host", ["127.0.0.1", "127.8.9.1", "::1", "localhost", "LocalHost"])
def test_loopback(host):
    assert is_loopback(host)


@pytest.mark.parametrize("host", ["", "0.0.0.0", "::", "192.0.2.1", "localhost.example", "127.0.0.1.example"])
def test_not_loopback(host):
    assert not is_loopback(host)


def test_a_public_server_stays_closed_when_its_last_account_goes():
    workspace = SimpleNamespace(accounts=SimpleNamespace(names=list), settings=Settings(host="0.0.0.0"))
    assert Logins(workspace).required()


def test_with_no_accounts_readers_give_their_name(probe):
    with probe(reader="desk").client() as client:
        assert call(client, "who").startswith("desk/")
        assert log_in(client, ' Zoë "O\'Neil"; <b> ').status_code == 303
        assert call(client, "who").startswith('Zoë "O\'Neil"; <b>/')
        assert "<b>" not in client.get("/login").text
        for name in ("", "x" * 65, "two\nlines"):
            assert log_in(client, name).status_code == 400


def test_with_no_accounts_only_the_drafting_api_is_open_without_the_token(probe):
    server = probe()
    with server.client(token=None) as stranger, server.client(token="not-the-token") as guesser:
        for client in (stranger, guesser):
            assert client.get("/", params={"token": "not-the-tökén"}).headers["location"] == "/login"
            assert log_in(client).status_code == 401
            assert TOKEN not in client.get("/login").text and not client.cookies
            for method, path in PRIVATE:
                assert (client.request(method, path).status_code == 401) != path.startswith("/api/"), path
        assert stranger.get(server.link).headers["location"] == "/"
        assert stranger.get("/images/1/0").status_code == 200


def test_the_token_is_no_way_past_a_login(guarded):
    with guarded.client() as client:
        assert client.get("/images/1/0", params={"token": TOKEN}).status_code == 401


def test_a_site_whose_last_account_goes_stays_closed(guarded):
    guarded.workspace.accounts.remove("ada")
    with guarded.client(token=None) as client:
        assert client.get("/images/1/0").status_code == 401


def test_everything_needs_the_login(guarded):
    with guarded.client(cookies={"suremed_reader": "ada", "suremed_session": "made-up"}) as client:
        assert client.get("/").headers["location"] == "/login"
        assert {client.request(method, path).status_code for method, path in PRIVATE} == {401}


def test_the_name_comes_from_the_login(guarded):
    with guarded.client(cookies={"suremed_reader": "grace"}) as client:
        cookie = log_in(client).headers["set-cookie"].lower()
        assert "httponly" in cookie and "samesite=lax" in cookie
        assert call(client, "who").startswith("ada/")
        assert client.get("/images/1/0").status_code == 200


def test_behind_https_the_cookie_is_secure(guarded):
    with guarded.client(headers={"X-Forwarded-Proto": "https"}) as client:
        assert "Secure" in log_in(client).headers["set-cookie"]


def test_a_session_ends_with_logout_a_new_password_or_the_account(guarded):
    accounts = guarded.workspace.accounts
    accounts.add("grace", PASSWORD)
    endings = [
        lambda: client.post("/logout"),
        lambda: accounts.set_password("ada", PASSWORD),
        lambda: accounts.remove("ada"),
    ]
    for end in endings:
        with guarded.client() as client, guarded.client(cookies=log_in(client).cookies) as copied:
            assert copied.get("/config").status_code == 200
            end()
            assert copied.get("/config").status_code == 401


def test_a_wrong_name_looks_like_a_wrong_password(guarded):
    with guarded.client() as client:
        wrong_name, wrong_password = log_in(client, "nobody"), log_in(client, "ada", "guess")
    assert wrong_name.status_code == wrong_password.status_code == 401
    assert wrong_name.text == wrong_password.text


def test_failed_logins_are_slowed_even_when_sent_together(guarded):
    guarded.workspace.accounts.add("grace", PASSWORD)
    with guarded.client() as client, ThreadPoolExecutor(8) as pool:
        statuses = pool.map(lambda n: log_in(client, "ada", f"guess {n}").status_code, range(8))
        assert sorted(statuses) == [401] * 5 + [429] * 3
        refused = client.get("/api/v1/openapi.json", auth=("ada", PASSWORD))
        assert refused.status_code == 429 and 0 < int(refused.headers["retry-after"]) <= 300
        assert log_in(client, "grace").status_code == 303


def test_one_address_cannot_try_name_after_name(guarded, monkeypatch):
    monkeypatch.setattr(guarded.workspace.accounts, "verify", lambda *_: False)
    with guarded.client() as client:
        assert [log_in(client, f"name{n}").status_code for n in range(21)] == [401] * 20 + [429]


def test_programs_log_in_with_basic_authentication(guarded):
    path = "/api/v1/openapi.json"
    with guarded.client() as client:
        assert client.get(path).headers["www-authenticate"].startswith("Basic")
        assert client.get(path, auth=("ada", "guess")).status_code == 401
        assert client.get(path, headers={"Authorization": "Basic !"}).status_code == 401
        assert client.get(path, auth=("ada", PASSWORD)).status_code == 200
        guarded.workspace.accounts.add("zoë", "pass:wörd with a colon")
        assert client.get(path, auth=("zoë", "pass:wörd with a colon")).status_code == 200
