"""The demo's public films, which are downloaded and never shipped."""

import hashlib
from pathlib import Path

from pydantic import BaseModel, TypeAdapter

from suremed.datasets.download import download
from suremed.files.paths import ASSETS


class Film(BaseModel):
    file: str
    url: str
    sha256: str
    credit: str

    def matches(self, path: Path) -> bool:
        return path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest() == self.sha256


def listed_films() -> list[Film]:
    return TypeAdapter(list[Film]).validate_json((ASSETS / "demo" / "films.json").read_bytes())


def missing_films(folder: Path) -> list[Film]:
    return [film for film in listed_films() if not film.matches(folder / film.file)]


def fetch_films(folder: Path, mirror: str | None = None) -> None:
    """`mirror` is the address of a folder that holds the same files."""
    folder.mkdir(parents=True, exist_ok=True)
    for film in missing_films(folder):
        url = f"{mirror.rstrip('/')}/{film.file}" if mirror else film.url
        download(url, folder / film.file, film.matches)
