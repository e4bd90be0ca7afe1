"""Logins. Only an Argon2id hash of each password is stored."""

import unicodedata
from functools import cached_property

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from sqlalchemy import select
from sqlalchemy.orm import Session

from storage.columns import storable
from storage.database import Database
from storage.tables import Account
from suremed.domain.errors import InputError
from ui.workflow.inputs import digest_of
from ui.workflow.text import required

_MIN_PASSWORD = 8


class Accounts:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._hasher = PasswordHasher()

    def names(self) -> list[str]:
        with self._database.read() as session:
            return sorted(session.scalars(select(Account.name)))

    def add(self, name: str, password: str) -> None:
        name = required(name, "user name", 64)
        if not name.isprintable() or ":" in name:
            raise InputError("user name", "cannot hold a colon or a control character")
        password_hash = self._hash(password)
        with self._database.write() as session:
            if session.get(Account, name):
                raise InputError(name, "already has an account. Use `suremed user password` to change it")
            session.add(Account(name=name, password_hash=password_hash))

    def set_password(self, name: str, password: str) -> None:
        password_hash = self._hash(password)
        with self._database.write() as session:
            _account(session, name).password_hash = password_hash

    def remove(self, name: str) -> None:
        """Their reports and their lines in the audit trail stay."""
        with self._database.write() as session:
            session.delete(_account(session, name))

    def verify(self, name: str, password: str) -> bool:
        """Takes as long for an unknown name as for a wrong password."""
        stored = self._stored_hash(name)
        try:
            return self._hasher.verify(stored or self._decoy, _normal(password)) and stored is not None
        except VerificationError:
            return False

    def stamp(self, name: str) -> str | None:
        """Changes with the password, and is None without an account, so that old sessions can end."""
        stored = self._stored_hash(name)
        return stored and digest_of(stored)

    @cached_property
    def _decoy(self) -> str:
        return self._hasher.hash("no such account")

    def _stored_hash(self, name: str) -> str | None:
        with self._database.read() as session:
            return session.scalar(select(Account.password_hash).filter_by(name=name))

    def _hash(self, password: str) -> str:
        if len(password) < _MIN_PASSWORD:
            raise InputError("password", f"needs at least {_MIN_PASSWORD} characters")
        return self._hasher.hash(_normal(password))


def _normal(password: str) -> str:
    """Keyboards spell an accented letter in more than one way."""
    return unicodedata.normalize("NFKC", storable(password))


def _account(session: Session, name: str) -> Account:
    account = session.get(Account, name)
    if account is None:
        raise InputError(name, "has no account. `suremed user list` shows who has")
    return account
