"""Settings, from flags or `SUREMED_*` variables."""

import argparse
import getpass
import os
import secrets
from pathlib import Path
from typing import Annotated, Self

import platformdirs
from pydantic import Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from suremed.domain.errors import InputError
from suremed.files.paths import ASSETS, DEFAULT_BUNDLE

SPACE_FILMS = ASSETS / "demo" / "films"
"""Only an exported Space has this folder."""
_RATE = r"^[1-9]\d*/(second|minute|hour|day)$"


def _login_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        return "reader"


def _films_dir() -> Path:
    cache = platformdirs.user_cache_path("suremed", appauthor=False) / "films"
    return SPACE_FILMS if SPACE_FILMS.is_dir() else cache


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="SUREMED_", env_ignore_empty=True, frozen=True)

    data_dir: Path = Field(default_factory=lambda: platformdirs.user_data_path("suremed", appauthor=False))
    database_url: SecretStr | None = None
    """A SQLAlchemy URL. The default is a SQLite file in `data_dir`."""
    lock_timeout: float = Field(default=10.0, gt=0)
    """Seconds that a save waits for a locked database."""
    bundle: Path | None = None
    drafters: Annotated[tuple[str, ...], NoDecode] = ()
    """Offered besides the bundle's own, the default first. In a variable, commas part them."""
    host: str = "127.0.0.1"
    port: int = Field(default=7860, ge=0, le=65535)
    token: SecretStr = Field(default_factory=lambda: SecretStr(secrets.token_urlsafe(24)), min_length=16)
    """What admits a browser or a program where nobody logs in. By default it is new at each start."""
    reader: str = Field(default_factory=_login_name)
    """The name on reports and in the audit trail where nobody logs in."""
    institution: str = ""

    demo: bool = Field(default_factory=lambda: bool(os.environ.get("SPACE_ID")))
    films_dir: Path = Field(default_factory=_films_dir)
    """Where the demo's films are downloaded to."""
    demo_minutes: float = Field(default=60, gt=0)
    """A visitor's uploads and edits are erased this long after their last use."""
    demo_uploads: str = Field(default="10/hour", pattern=_RATE)
    demo_drafts: str = Field(default="120/hour", pattern=_RATE)

    pacs_url: str | None = None
    pacs_user: str | None = None
    pacs_password: SecretStr | None = None
    pacs_token: SecretStr | None = None
    pacs_token_file: Path | None = None
    pacs_ca_bundle: Path | None = None
    pacs_timeout: float = Field(default=30.0, gt=0)
    pacs_page_size: int = Field(default=100, gt=0)
    pacs_send_signed: bool = False
    """Store each report in the PACS as it is signed, and not only when a reader asks."""

    dicom_port: int | None = Field(default=None, ge=0, le=65535)
    dicom_host: str = "127.0.0.1"
    dicom_senders: Annotated[tuple[str, ...], NoDecode] = ()
    """AE titles, each with an optional "@address"."""
    dicom_quiet_seconds: float = Field(default=10.0, ge=0)
    """A study is complete when no image of it has come for this long."""

    hl7_address: str | None = Field(default=None, pattern=r"^([\w.-]+|\[[\da-fA-F:]+\]):\d{1,5}$")
    """The host and port of the MLLP listener to which each signed report is sent."""
    hl7_application: str = ""
    hl7_facility: str = ""
    hl7_timeout: float = Field(default=30.0, gt=0)

    @field_validator("data_dir", "bundle", "films_dir")
    @classmethod
    def _absolute(cls, path: Path | None) -> Path | None:
        return path and path.expanduser().absolute()

    @field_validator("drafters", "dicom_senders", mode="before")
    @classmethod
    def _listed(cls, names: object) -> object:
        return (
            [name.strip() for name in names.split(",") if name.strip()] if isinstance(names, str) else names
        )

    @classmethod
    def from_flags(cls, args: argparse.Namespace | None = None) -> Self:
        """The variables, overruled by each flag that was given and is named like a setting."""
        flags = vars(args) if args else {}
        try:
            return cls(**{name: flags[name] for name in cls.model_fields if flags.get(name) is not None})
        except ValidationError as error:
            problem = error.errors()[0]
            name = str(problem["loc"][0])
            source = f"--{name.replace('_', '-')}" if flags.get(name) else f"SUREMED_{name.upper()}"
            raise InputError(source, problem["msg"]) from None

    def detached(self, data_dir: Path) -> Self:
        """The same with no way to the real database, a learnt bundle, the PACS or the RIS."""
        unset = dict.fromkeys(("database_url", "pacs_url", "dicom_port", "hl7_address"))
        return self.model_copy(update={"data_dir": data_dir, **unset})

    @property
    def database_file(self) -> Path:
        return self.data_dir / "suremed.sqlite"

    @property
    def external_database_marker(self) -> Path:
        """Exists once the data folder has been used with `database_url`."""
        return self.data_dir / "external-database"

    @property
    def bundles_dir(self) -> Path:
        return self.data_dir / "bundles"

    @property
    def scratch_dir(self) -> Path:
        """For temporary files that hold patient data."""
        return self.data_dir / "tmp"

    @property
    def run_dir(self) -> Path:
        """Each running server has a folder here, for its uploads and, in demo mode, all of its data."""
        return self.data_dir / "run"

    def active_bundle(self) -> Path:
        """The `bundle` setting, else the one named in `bundles/current`, else the shipped one."""
        if self.bundle:
            return self.bundle
        pointer = self.bundles_dir / "current"
        name = pointer.read_text(encoding="utf-8-sig").strip() if pointer.is_file() else ""
        if not name:
            return DEFAULT_BUNDLE
        if not (self.bundles_dir / name).is_dir():
            raise InputError(pointer, f"names the bundle {name!r}, which is not in that folder")
        return self.bundles_dir / name
