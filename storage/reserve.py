"""Disk space that is held back, so that readers can still open, save, export and back up when it runs out."""

import shutil
from contextlib import suppress
from pathlib import Path

from storage.errors import StorageError

RESERVE_BYTES = 8 * 2**20


def tend_reserve(file: Path) -> None:
    """Give the space up when the disk is full, and take it again once there is plenty."""
    with suppress(OSError):
        free = shutil.disk_usage(file.parent).free
        if free < RESERVE_BYTES // 8:
            file.unlink(missing_ok=True)
        elif free > 4 * RESERVE_BYTES and not file.exists():
            file.touch(mode=0o600)
            file.write_bytes(b"\xff" * RESERVE_BYTES)


def require_room(folder: Path) -> None:
    """New images may not take what was given up for the reports."""
    if shutil.disk_usage(folder).free < 2 * RESERVE_BYTES:
        raise StorageError("the disk is full. Free some space, and import the rest again")
