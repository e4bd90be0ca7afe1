"""Running a parser in a child process, under a bound on its time and memory.

On a damaged file a parser can abort, hang or claim all memory, and no `except` catches that.
Children are kept for the next file, so that only the first pays for starting one.
"""

import atexit
import importlib
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from types import ModuleType
from typing import Any, ParamSpec, TypeVar

from suremed.errors import InputError

_Arguments = ParamSpec("_Arguments")
_Reply = TypeVar("_Reply")

_WAITING_SECONDS = 60
"""How long a child may take by the clock, on a busy machine or on one that cannot count processor time."""


class OverBudget(Exception):
    """The child ran out of time or memory, or crashed."""


class Isolated:
    """`seconds` are the processor's, so that a busy machine refuses nothing that an idle one reads."""

    def __init__(self, seconds: float, memory_bytes: int) -> None:
        self.seconds, self._memory_bytes = seconds, memory_bytes
        self.idle: list[subprocess.Popen[bytes]] = []
        atexit.register(self.close)

    def call(
        self, function: Callable[_Arguments, _Reply], *args: _Arguments.args, **kwargs: _Arguments.kwargs
    ) -> _Reply:
        """An `InputError` passes through. Any other error becomes a `ValueError` with its last line."""
        child = self._child()
        assert child.stdin and child.stdout
        watchdog = threading.Timer(_WAITING_SECONDS, child.kill)
        watchdog.start()
        try:
            pickle.dump((self.seconds, function, args, kwargs), child.stdin)
            child.stdin.flush()
            reply = pickle.load(child.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            _end(child)
            raise OverBudget from None
        finally:
            watchdog.cancel()
        self.idle.append(child)
        if isinstance(reply, Exception):
            raise reply
        return reply

    def close(self) -> None:
        while self.idle:
            _end(self.idle.pop())

    def _child(self) -> subprocess.Popen[bytes]:
        with suppress(IndexError):
            while (child := self.idle.pop()).poll() is not None:
                _end(child)
            return child
        return subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(self._memory_bytes)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"},
        )


def import_untimed(name: str) -> ModuleType:
    """Loading a library is no fault of the file that needs it."""
    left = _allow(0)
    try:
        return importlib.import_module(name)
    finally:
        _allow(left)


def _allow(seconds: float) -> float:
    """The system ends this process after so much processor time; 0 is no limit. Returns what was left."""
    return signal.setitimer(signal.ITIMER_PROF, seconds)[0] if sys.platform != "win32" else 0


def _end(child: subprocess.Popen[bytes]) -> None:
    with suppress(OSError), child:
        child.kill()


def _answer(seconds: float, function: Callable[..., Any], args: tuple, kwargs: dict[str, Any]) -> Any:
    _allow(seconds)
    try:
        return function(*args, **kwargs)
    except InputError as error:
        return error
    except MemoryError:
        raise
    except Exception as error:  # each library fails in its own ways on a damaged file
        return ValueError(str(error).rpartition("\n")[2].strip())
    finally:
        _allow(0)


def _serve(memory_bytes: int) -> None:
    if sys.platform == "linux":
        import resource

        with suppress(ValueError):  # a lower limit is already in force
            resource.setrlimit(resource.RLIMIT_AS, (memory_bytes, memory_bytes))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a core file would hold the patient's data
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # libraries print
    requests = os.fdopen(sys.stdin.fileno(), "rb")
    while requests.peek(1):
        pickle.dump(_answer(*pickle.load(requests)), replies, pickle.HIGHEST_PROTOCOL)
        replies.flush()


if __name__ == "__main__":
    _serve(int(sys.argv[1]))
