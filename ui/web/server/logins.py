"""Passwords checked at a bounded rate, the sessions that they open, and the token that stands in for them."""

import ipaddress
import secrets
import threading

import anyio
from cachetools import TTLCache
from starlette.exceptions import HTTPException

from ui.workflow.rations import Ration
from ui.workflow.workspace import Workspace

SESSION_COOKIE = "suremed_session"
SESSION_HOURS = 12


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class Logins:
    """Sessions live in memory, so none survives a restart and no file holds a secret."""

    def __init__(self, workspace: Workspace) -> None:
        self._accounts = workspace.accounts
        self._public = not is_loopback(workspace.settings.host)
        self.token = workspace.settings.token.get_secret_value()
        self._single_use: set[str] = set()
        self._sessions: TTLCache[str, tuple[str, str | None]] = TTLCache(10_000, SESSION_HOURS * 3600)
        self._sessions_lock = threading.Lock()
        self._failures_by_name, self._failures_by_address = Ration("5/5 minutes"), Ration("20/5 minutes")
        self._one_check_at_a_time = anyio.Lock()

    def required(self) -> bool:
        """Removing the last account does not open a server that listens beyond loopback."""
        return self._public or bool(self._accounts.names())

    def is_token(self, given: str) -> bool:
        return secrets.compare_digest(given.encode(errors="replace"), self.token.encode())

    def single_use_token(self) -> str:
        self._single_use.add(token := secrets.token_urlsafe(24))
        return token

    def redeem(self, given: str) -> bool:
        """Whether this is the token, or a single-use one, which is then spent."""
        unspent = given in self._single_use
        self._single_use.discard(given)
        return unspent or self.is_token(given)

    async def check(self, name: str, password: str, address: str) -> None:
        """Raise 401 for a wrong name or password, and 429 after too many of them.

        Checks take turns, so that guesses sent together are all counted.
        """
        counters = [(self._failures_by_name, name.casefold()), (self._failures_by_address, address)]
        async with self._one_check_at_a_time:
            if wait := max(failures.wait(key) for failures, key in counters):
                message = f"Too many failed logins. Try again in {wait} seconds."
                raise HTTPException(429, message, {"Retry-After": str(wait)})
            if not await anyio.to_thread.run_sync(self._accounts.verify, name, password):
                for failures, key in counters:
                    failures.take(key)
                raise HTTPException(401, "Wrong name or password.")

    def open(self, name: str) -> str:
        """Start a session and return its token."""
        token, stamp = secrets.token_urlsafe(32), self._accounts.stamp(name)
        with self._sessions_lock:
            self._sessions[token] = (name, stamp)
        return token

    def name_of(self, token: str) -> str | None:
        """None once the session has ended, the password has changed or the account is gone."""
        with self._sessions_lock:
            name, stamp = self._sessions.get(token, ("", None))
        return name if stamp and self._accounts.stamp(name) == stamp else None

    def close(self, token: str) -> None:
        with self._sessions_lock:
            self._sessions.pop(token, None)
