"""Files on disk and in zips, behind one face. A zip is read in place and never unpacked."""

import os
import stat
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache, partial
from pathlib import Path, PurePath
from typing import IO, Self

from suremed.domain.errors import InputError
from suremed.imaging import kinds, limits

_READ_ERRORS = (OSError, EOFError, ValueError, NotImplementedError, zipfile.BadZipFile, zlib.error)
_SYSTEM_NAMES = {"__MACOSX", ".DS_Store", "Thumbs.db", "desktop.ini", ".git", "@eaDir"}
_ENCRYPTED = 0x1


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
    """A file that has not been read yet."""

    name: str
    """What messages call it."""
    path: PurePath
    """Absolute; it passes through the zip for a file inside one."""
    size: int
    _open: Callable[[], IO[bytes]] = field(repr=False, compare=False)

    @classmethod
    def of_file(cls, path: Path, name: str) -> Self:
        try:
            status = path.stat()
        except (OSError, ValueError) as error:
            raise InputError(name, _cause(error)) from None
        if not stat.S_ISREG(status.st_mode):
            raise InputError(name, "a folder, not a file" if path.is_dir() else "not an ordinary file")
        return cls(name, path.absolute(), status.st_size, lambda: path.open("rb"))

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        try:
            with self._open() as file:
                yield file
        except _READ_ERRORS as error:
            raise InputError(self.name, _cause(error)) from None

    def head(self) -> bytes:
        with self.open() as file:
            return file.read(kinds.HEAD_BYTES)

    def read(self) -> bytes:
        limits.check_file_size(self.size, self.name)
        with self.open() as file:
            return file.read(self.size)


class Walk:
    """Every file under some paths, once each. A path that does not exist is an `InputError`.

    Files are named from the paths' common folder, so that an upload's name shows no server path.
    """

    def __init__(self, paths: Sequence[Path]) -> None:
        for path in paths:
            if not os.path.lexists(path):
                raise InputError(path, "no such file or folder")
        self.paths = [path.parent.resolve() / path.name for path in map(_spelled_out, paths)]
        above = self.paths[0].parents if paths else ()
        self._base = next((p for p in above if all(p in path.parents for path in self.paths)), None)
        self._visited: set[str] = set()
        self._open_zip = lru_cache(maxsize=2)(zipfile.ZipFile)  # few handles; no index read per file

    def __iter__(self) -> Iterator[Source | Skipped]:
        self._visited.clear()
        for path in self.paths:
            yield from self._visit(path)

    def name(self, path: PurePath) -> str:
        """Text that can be printed and stored, whatever bytes the file system gave."""
        short = path.relative_to(self._base) if self._base and self._base in path.parents else path.name
        return os.fsencode(short).decode(errors="replace")

    def _visit(self, path: Path) -> Iterator[Source | Skipped]:
        real = os.path.realpath(path)
        if real in self._visited:
            return
        self._visited.add(real)
        try:
            if _is_system_file(path.name):
                yield Skipped(self.name(path), "system file")
            elif path.is_dir():
                for child in sorted(path.iterdir()):
                    yield from self._visit(child)
            else:
                source = Source.of_file(path, self.name(path))
                yield from self._members(source) if kinds.is_zip(source.head()) else [source]
        except InputError as error:
            yield Skipped(error.source, error.cause, broken=True)
        except _READ_ERRORS as error:
            yield Skipped(self.name(path), _cause(error), broken=True)

    def _members(self, archive: Source) -> Iterator[Source | Skipped]:
        entries = [entry for entry in self._open_zip(archive.path).infolist() if not entry.is_dir()]
        if any(entry.filename == "[Content_Types].xml" for entry in entries):  # an Office document
            yield archive
            return
        _check_archive(entries, archive.name)
        for entry in sorted(entries, key=lambda entry: entry.filename):
            parts = [part for part in entry.filename.replace("\\", "/").split("/") if part.strip(".")]
            path = PurePath(f"{archive.path}/{'/'.join(parts)}")
            if any(map(_is_system_file, parts)):
                yield Skipped(self.name(path), "system file")
            else:
                opener = partial(self._open_member, archive.path, entry)
                yield Source(self.name(path), path, entry.file_size, opener)

    def _open_member(self, archive: PurePath, entry: zipfile.ZipInfo) -> IO[bytes]:
        return self._open_zip(archive).open(entry)


def _spelled_out(path: Path) -> Path:
    """Give "." and ".." the name of the folder that they stand for."""
    return path.resolve() if path.name in ("", "..") else path


def _check_archive(entries: Sequence[zipfile.ZipInfo], name: str) -> None:
    if len(entries) > limits.MAX_ARCHIVE_FILES:
        raise InputError(name, f"the zip is over the limit of {limits.MAX_ARCHIVE_FILES:,} files")
    if sum(entry.file_size for entry in entries) > limits.MAX_ARCHIVE_BYTES:
        raise InputError(name, f"unpacked, the zip is over the limit of {limits.MAX_ARCHIVE_BYTES >> 30} GiB")
    if any(entry.flag_bits & _ENCRYPTED for entry in entries):
        raise InputError(name, "the zip is protected by a password; unpack it first")
    # zipfile inflates the other methods without a bound, whatever size the entry declares.
    if any(entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for entry in entries):
        raise InputError(name, "the zip uses a compression method other than Deflate; unpack it first")


def _is_system_file(name: str) -> bool:
    return name in _SYSTEM_NAMES or name.startswith("._")


def _cause(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return error.strerror.lower()
    return f"the file is damaged or cut off ({error})"
