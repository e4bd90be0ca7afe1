"""The server's housekeeping thread."""

import logging
import threading
from collections.abc import Callable

_log = logging.getLogger(__name__)
_IDLE_SECONDS = 1.0
_RETRY_SECONDS = 30.0
_STOP_SECONDS = 3.0


class Chore:
    """Repeats `step` in a thread: at once while it returns True, otherwise after a pause."""

    def __init__(self, name: str, step: Callable[[], object]) -> None:
        self._step = step
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)
        self._thread.start()

    def stop(self) -> None:
        """Wait for the step in hand, but not for a model's download."""
        self._stopping.set()
        self._thread.join(_STOP_SECONDS)

    def _run(self) -> None:
        pause = 0.0
        while not self._stopping.wait(pause):
            try:
                pause = 0.0 if self._step() else _IDLE_SECONDS
            except Exception as error:
                # Only the type: a message can quote a patient's text.
                _log.warning("%s failed with %s, and will try again", self._thread.name, type(error).__name__)
                pause = _RETRY_SECONDS
