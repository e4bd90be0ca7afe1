"""Files on disk and in zips, behind one face. A zip is read in place and never unpacked."""

import os
import stat
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache, partial
from lzma import LZMAError
from pathlib import Path, PurePath
from typing import IO, Self

from suremed.errors import InputError
from suremed.imaging import _kinds, limits

_READ_ERRORS = (OSError, EOFError, zipfile.BadZipFile, zlib.error, LZMAError, NotImplementedError, ValueError)
_SYSTEM_NAMES = {"__MACOSX", ".DS_Store", "Thumbs.db", "desktop.ini", ".git", "@eaDir"}
_ENCRYPTED = 0x1

_OpenZip = Callable[[Path], zipfile.ZipFile]


@dataclass(frozen=True)
class Skipped:
    """A file that was left out. `broken` marks one that may be an image but cannot be read."""

    name: str
    reason: str
    broken: bool = False

    def __str__(self) -> str:
        return f"{self.name}: {self.reason}"


@dataclass(frozen=True)
class Source:
    """A file that has not been read yet. `path` passes through the zip for a file inside one."""

    path: PurePath
    size: int
    _open: Callable[[], IO[bytes]] = field(repr=False, compare=False)

    @classmethod
    def of_file(cls, path: Path) -> Self:
        try:
            status = path.stat()
        except (OSError, ValueError) as error:
            raise InputError(path, _cause(error)) from None
        if not stat.S_ISREG(status.st_mode):
            raise InputError(path, "not an ordinary file")
        return cls(path, status.st_size, partial(path.open, "rb"))

    @property
    def name(self) -> str:
        """The path as text that can be printed and stored, whatever bytes the file system gave."""
        return os.fsencode(self.path).decode(errors="replace")

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        try:
            with self._open() as file:
                yield file
        except _READ_ERRORS as error:
            raise InputError(self.name, _cause(error)) from None

    def head(self) -> bytes:
        with self.open() as file:
            return file.read(_kinds.HEAD_BYTES)

    def read(self) -> bytes:
        limits.check_file_size(self.size, self.name)
        with self.open() as file:
            return file.read(self.size)


def walk(paths: Iterable[Path]) -> Iterator[Source | Skipped]:
    """Every file under `paths`, in name order. A path that does not exist is an `InputError`."""
    open_zip = lru_cache(maxsize=2)(zipfile.ZipFile)  # few handles, and no index read twice
    visited: set[Path] = set()
    for path in paths:
        if not os.path.lexists(path):
            raise InputError(path, "no such file or folder")
        yield from _visit(path, visited, open_zip)


def _visit(path: Path, visited: set[Path], open_zip: _OpenZip) -> Iterator[Source | Skipped]:
    real = Path(os.path.realpath(path))
    if real in visited:
        return
    visited.add(real)
    try:
        if path.is_dir():
            for child in sorted(path.iterdir()):
                if _is_system_file(child.name):
                    yield Skipped(str(child), "system file")
                else:
                    yield from _visit(child, visited, open_zip)
            return
        source = Source.of_file(path)
        yield from _members(source, path, open_zip) if _kinds.is_zip(source.head()) else [source]
    except InputError as error:
        yield Skipped(error.source, error.cause, broken=True)
    except _READ_ERRORS as error:
        yield Skipped(str(path), _cause(error), broken=True)


def _members(archive: Source, path: Path, open_zip: _OpenZip) -> Iterator[Source | Skipped]:
    entries = [entry for entry in open_zip(path).infolist() if not entry.is_dir()]
    if any(entry.filename == "[Content_Types].xml" for entry in entries):  # an Office document
        yield archive
        return
    if len(entries) > limits.MAX_ARCHIVE_FILES:
        raise InputError(archive.name, f"the zip is over the limit of {limits.MAX_ARCHIVE_FILES:,} files")
    if sum(entry.file_size for entry in entries) > limits.MAX_ARCHIVE_BYTES:
        raise InputError(
            archive.name, f"unpacked, the zip is over the limit of {limits.MAX_ARCHIVE_BYTES >> 30} GiB"
        )
    if any(entry.flag_bits & _ENCRYPTED for entry in entries):
        raise InputError(archive.name, "the zip is protected by a password; unpack it first")
    for entry in sorted(entries, key=lambda entry: entry.filename):
        parts = [part for part in entry.filename.replace("\\", "/").split("/") if part not in ("", ".", "..")]
        inside = PurePath(f"{path}/{'/'.join(parts)}")
        if any(map(_is_system_file, parts)):
            yield Skipped(str(inside), "system file")
        else:
            yield Source(inside, entry.file_size, partial(_open_member, open_zip, path, entry))


def _open_member(open_zip: _OpenZip, path: Path, entry: zipfile.ZipInfo) -> IO[bytes]:
    return open_zip(path).open(entry)


def _is_system_file(name: str) -> bool:
    return name in _SYSTEM_NAMES or name.startswith("._")


def _cause(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return error.strerror.lower()
    return f"damaged or cut off ({error})"
