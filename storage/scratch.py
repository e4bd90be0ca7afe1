"""Temporary folders for patient data, which outlive neither their process nor an erasure.

Each folder has a lock file beside it. The system frees the lock when a process dies, which tells
a leftover from a folder that is in use.
"""

import re
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from suremed.domain.errors import InputError

WAITING = ".waiting"
"""An empty file with this suffix stands beside each folder of uploads that nobody has begun to read."""
_OURS = re.compile(r"[0-9a-f]{16}|tmp\w{8}")
"""Anything else is the user's, who may have chosen a data folder that already had a `tmp`."""


@contextmanager
def scratch_folder(root: Path) -> Iterator[Path]:
    """A new private folder under `root`, deleted on exit or, after a crash, by `clear_abandoned`."""
    try:
        for private in (root.parent, root):
            private.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(root.parent, f"cannot be used as the data folder: {error.strerror}") from None
    clear_abandoned(root)
    folder = root.resolve() / secrets.token_hex(8)
    with _owning(folder):
        folder.mkdir(mode=0o700)
        yield folder


def clear_abandoned(root: Path) -> None:
    """Delete the scratch folders of processes that have died."""
    for folder in root.glob("*"):
        if _OURS.fullmatch(folder.name):
            with suppress(Timeout), _owning(folder):
                pass


def discard_waiting(uploads: Path, older_than: float = 0) -> None:
    """Delete the uploads that have waited at least this many seconds to be read."""
    for marker in uploads.glob(f"*{WAITING}"):
        with suppress(FileNotFoundError):  # Its reading has just begun.
            if not older_than or time.time() - marker.stat().st_mtime > older_than:
                marker.unlink()
                shutil.rmtree(marker.with_suffix(""), ignore_errors=True)


@contextmanager
def _owning(folder: Path) -> Iterator[None]:
    """Hold the folder's lock, then delete both. Raises Timeout if another process holds it."""
    lock = folder.with_suffix(".lock")
    with FileLock(lock, timeout=0, thread_local=False):
        try:
            yield
        finally:
            shutil.rmtree(folder, ignore_errors=True)
            if not folder.exists():
                with suppress(OSError):  # Windows deletes the lock file itself, on release.
                    lock.unlink()
