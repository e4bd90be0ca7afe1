"""Pixels and encoder features on disk, named by the pixels' digest."""

import gzip
import os
import shutil
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from storage.errors import StorageError
from storage.reserve import require_room
from suremed.domain.case import Radiograph, pixel_digest


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """Write a private file that appears whole, and survives a power cut, or not at all."""
    try:
        handle, temporary = tempfile.mkstemp(dir=path.parent, prefix=f"{path.name}.", suffix=".part")
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    try:
        with os.fdopen(handle, "w+b") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        Path(temporary).replace(path)
    finally:
        Path(temporary).unlink(missing_ok=True)
    if os.name == "posix":
        folder = os.open(path.parent, os.O_RDONLY)
        os.fsync(folder)
        os.close(folder)


def decode_pixels(gzipped: bytes, rows: int, columns: int) -> NDArray[np.uint16]:
    return np.frombuffer(gzip.decompress(gzipped), "<u2").reshape(rows, columns).astype(np.uint16)


def is_intact(gzipped: bytes, digest: str, rows: int, columns: int) -> bool:
    try:
        return pixel_digest(decode_pixels(gzipped, rows, columns)) == digest
    except (OSError, EOFError, zlib.error, ValueError):
        return False


class ImageStore:
    """Full-depth pixels as gzipped little-endian uint16, which a browser can take as they are.

    It is also the pipeline's `FeatureStore`. Patients can share a file, so removing one has to
    exclude both imports (`adding`) and backups (`copying`), in this process and in others.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        folder.mkdir(mode=0o700, exist_ok=True)
        self._passed: dict[str, int] = {}
        self.adding = FileLock(folder / "adding.lock")
        self.copying = FileLock(folder / "copying.lock")

    def add(self, radiograph: Radiograph) -> bool:
        """False if it was here already. A damaged copy is replaced."""
        with suppress(StorageError):
            self.read(radiograph.digest, *radiograph.pixels.shape)
            return False
        require_room(self._folder)
        raw = radiograph.pixels.astype("<u2").tobytes()
        self.write(radiograph.digest, gzip.compress(raw, compresslevel=1, mtime=0))
        return True

    def write(self, digest: str, gzipped: bytes) -> None:
        path = self._pixels(digest)
        try:
            path.parent.mkdir(mode=0o700, exist_ok=True)
            with replacing(path) as file:
                file.write(gzipped)
        except OSError as error:
            raise StorageError(f"an image could not be stored: {error.strerror}") from None

    def read(self, digest: str, rows: int, columns: int) -> bytes:
        """The gzipped pixels, checked against their digest."""
        advice = "in the image store. Import the study again, or restore a backup"
        try:
            gzipped = self._pixels(digest).read_bytes()
        except FileNotFoundError:
            raise StorageError(f"an image is missing {advice}") from None
        # Inflating and hashing is slow, so bytes that have passed are known again by their checksum.
        checksum = zlib.crc32(gzipped)
        if self._passed.get(digest) != checksum and not is_intact(gzipped, digest, rows, columns):
            raise StorageError(f"an image is damaged {advice}")
        self._passed[digest] = checksum
        return gzipped

    def digests(self) -> set[str]:
        """Of every file, whole or half-written."""
        return {path.name.partition(".")[0] for path in self._folder.glob("??/*")}

    def remove(self, digests: Iterable[str]) -> None:
        """Delete these images, their features and any half-written copies."""
        for digest in digests:
            pixels = self._pixels(digest)
            for path in pixels.parent.glob(f"{pixels.name}*"):
                path.unlink()
            with suppress(FileNotFoundError):
                shutil.rmtree(self._features(digest))

    def get(self, digest: str, bundle: str) -> bytes | None:
        try:
            return (self._features(digest) / bundle).read_bytes()
        except FileNotFoundError:
            return None

    def put(self, digest: str, bundle: str, data: bytes) -> None:
        """Keep the features of a stored image, and of no other. A full disk only costs the cache."""
        if not self._pixels(digest).exists():
            return
        with suppress(OSError):
            self._features(digest).mkdir(mode=0o700, exist_ok=True)
            with replacing(self._features(digest) / bundle) as file:
                file.write(data)
        if not self._pixels(digest).exists():  # Erased meanwhile.
            shutil.rmtree(self._features(digest), ignore_errors=True)

    def _pixels(self, digest: str) -> Path:
        return self._folder / digest[:2] / f"{digest}.gz"

    def _features(self, digest: str) -> Path:
        return self._folder / digest[:2] / f"{digest}.features"
