"""A log that says what failed and where, and never quotes the data that it failed on.

Exception messages and other libraries' warnings quote file names, DICOM values and report text,
so all of them are cut down to their type and their place in the code.
"""

import asyncio
import logging
import sys
import threading
import traceback
import warnings
from typing import Any

_TRUSTED = ("suremed", "storage", "ui", "uvicorn")
"""Loggers whose messages hold no request data. Uvicorn's access log is off."""

_log = logging.getLogger(__name__)


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        trusted = record.name.partition(".")[0] in _TRUSTED
        message = record.getMessage().strip() if trusted else f"at {record.pathname}:{record.lineno}"
        line = f"{self.formatTime(record)} {record.levelname} {record.name}: {message}"
        error = record.exc_info[1] if record.exc_info else None
        return line if error is None else f"{line}\n{_frames(error)}"


def _frames(error: BaseException | None) -> str:
    """The traceback of an exception and of its causes, without their messages."""
    chain: list[BaseException] = []
    while error is not None and error not in chain:
        chain.append(error)
        error = error.exceptions[0] if isinstance(error, BaseExceptionGroup) else _cause(error)
    return "\n".join(
        "".join(traceback.format_tb(link.__traceback__)) + f"{type(link).__name__} (message withheld)"
        for link in reversed(chain)
    )


def _cause(error: BaseException) -> BaseException | None:
    return error.__cause__ or error.__context__


def _is_news(record: logging.LogRecord) -> bool:
    """An open tab holds a stream for good, so stopping the server has to cancel it. That is no error."""
    cancelled = record.exc_info and isinstance(record.exc_info[1], asyncio.CancelledError)
    return not (cancelled or "timeout graceful shutdown exceeded" in str(record.msg))


def _log_exception(error: BaseException | None) -> None:
    _log.error("Unexpected error", exc_info=error)


def _log_warning(_message: object, category: type[Warning], filename: str, lineno: int, *_: Any) -> None:
    _log.warning("%s at %s:%d", category.__name__, filename, lineno)


def keep_patients_out_of_logs() -> None:
    """Take over every way to stderr that an error has, for the rest of the process."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter())
    handler.addFilter(_is_news)
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    warnings.showwarning = _log_warning  # type: ignore[assignment]
    threading.excepthook = lambda failure: _log_exception(failure.exc_value)
    # Gradio's queue prints a handler's exception with this function, and offers no other hook.
    traceback.print_exc = lambda *_, **__: _log_exception(sys.exception())
