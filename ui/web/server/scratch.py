"""A running server's private folder: its uploads and, in demo mode, all of its data."""

import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from suremed.errors import InputError


@contextmanager
def run_folder(data_dir: Path) -> Iterator[Path]:
    """A new folder under `<data_dir>/run`, deleted on exit or, after a crash, at the next start.

    Each folder has a lock file beside it. The system frees the lock when a process dies, which
    tells a leftover from the folder of another running server.
    """
    root = data_dir.resolve() / "run"
    try:
        for private in (root.parent, root):
            private.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(data_dir, f"cannot be used as the data folder: {error.strerror}") from None
    for folder in root.iterdir():
        if folder.is_dir() and folder.with_suffix(".lock").exists():
            with suppress(Timeout), _owning(folder):
                pass
    folder = root / secrets.token_hex(8)
    with _owning(folder):
        folder.mkdir()
        yield folder


@contextmanager
def _owning(folder: Path) -> Iterator[None]:
    """Hold the folder's lock, then delete both. Raises Timeout if another server holds it."""
    lock = folder.with_suffix(".lock")
    with FileLock(lock, timeout=0, thread_local=False):
        try:
            yield
        finally:
            shutil.rmtree(folder, ignore_errors=True)
            if not folder.exists():
                with suppress(OSError):  # Windows deletes the lock file itself, on release.
                    lock.unlink()
