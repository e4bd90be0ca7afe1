"""Running a parser in a child process. On a damaged file it can abort, hang or claim all memory."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from typing import Any, TypeVar

from loky import ProcessPoolExecutor

from suremed.domain.errors import InputError

_Reply = TypeVar("_Reply")

HANG_SECONDS = 120
"""Only for a parser that will never finish. Limits on size decide what is refused, on any machine."""
_IDLE_SECONDS = 30


class Isolated:
    """Each call has a child to itself, so one bad file costs no other. Children are kept for the next."""

    def __init__(self, memory_bytes: int) -> None:
        self._memory_bytes = memory_bytes
        self._idle: list[ProcessPoolExecutor] = []

    def call(self, function: Callable[..., _Reply], *args: Any) -> _Reply:
        """An `InputError` passes through. Any other failure is a `ValueError`."""
        while True:
            try:
                child, used = self._idle.pop(), True
            except IndexError:
                child, used = self._new_child(), False
            try:
                reply = child.submit(_answer, function, *args).result(HANG_SECONDS)
            except (BrokenExecutor, TimeoutError) as error:
                child.shutdown(wait=False, kill_workers=True)
                if used and isinstance(error, BrokenExecutor):  # it may have died before it got this file
                    continue
                raise ValueError("the decoder crashed or hung on it") from None
            self._idle.append(child)
            if isinstance(reply, Exception):
                raise reply
            return reply

    def _new_child(self) -> ProcessPoolExecutor:
        return ProcessPoolExecutor(
            max_workers=1,
            timeout=_IDLE_SECONDS,
            initializer=_confine,
            initargs=(self._memory_bytes, os.getpid()),
            env={"PYTHONSAFEPATH": "1", "PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"},
        )


def _answer(function: Callable[..., Any], *args: Any) -> Any:
    """Errors are returned, since a raised one would bring a traceback that may quote the file."""
    try:
        return function(*args)
    except InputError as error:
        return error
    except Exception as error:  # each library fails in its own ways on a damaged file
        return ValueError(str(error).rpartition("\n")[2].strip())


def _confine(memory_bytes: int, parent: int) -> None:
    """What a library prints, and a core file, would hold the patient's data."""
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with suppress(ValueError):  # a lower limit is already in force
            resource.setrlimit(resource.RLIMIT_AS, (memory_bytes, memory_bytes))


def _end_with(parent: int) -> None:
    """A parent that is killed cannot end its children. On Windows they end when they have been idle."""
    while sys.platform == "win32" or os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)
