"""Compressed pixel data, decoded in a child process.

On a corrupt stream the native codecs can abort, hang or claim all memory, and no `except` catches
that. Children are kept for the next image, so that only the first pays for starting one.
"""

import atexit
import io
import os
import pickle
import re
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress

from numpy.typing import NDArray
from pydicom import uid
from pydicom.encaps import generate_frames
from pydicom.pixels import pixel_array

from suremed.imaging.header import read_dataset, value_of

PLUGINS = {
    **dict.fromkeys(uid.JPEGTransferSyntaxes, "gdcm"),
    **dict.fromkeys(uid.JPEGLSTransferSyntaxes, "pyjpegls"),
    **dict.fromkeys((uid.JPEG2000Lossless, uid.JPEG2000), "pylibjpeg"),
    **dict.fromkeys((uid.HTJ2KLossless, uid.HTJ2KLosslessRPCL, uid.HTJ2K), "pylibjpeg"),
    uid.RLELossless: "pydicom",
}
"""pydicom's plugin for each supported syntax. All have permissive licences."""

_SECONDS = 60
_MEMORY_BYTES = 3 * 2**30
_CORRUPT = "the stream is corrupt"
_PRINTED_FAULT = re.compile(rb"premature end|bad Huffman code|found marker|\d{2} extraneous bytes", re.I)
"""libjpeg prints these and goes on to return rubbish. A few extraneous bytes are only padding."""
_END_OF_IMAGE = b"\xff\xd9"

_idle: list["_Child"] = []


def decode(data: bytes) -> NDArray:
    """The stored values of a DICOM file's first frame. A bad stream is a `ValueError`."""
    child = _idle_child() or _Child()
    reply = child.ask(data)
    _idle.append(child)
    if isinstance(reply, str):
        raise ValueError(reply)
    return reply


class _Child:
    def __init__(self) -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"},
        )

    def ask(self, data: bytes) -> NDArray | str:
        """The pixels, or why there are none."""
        assert self.process.stdin and self.process.stdout
        watchdog = threading.Timer(_SECONDS, self.process.kill)
        watchdog.start()
        try:
            pickle.dump(data, self.process.stdin)
            self.process.stdin.flush()
            return pickle.load(self.process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            self.close()
            return _CORRUPT
        finally:
            watchdog.cancel()

    def close(self) -> None:
        with suppress(OSError), self.process:
            self.process.kill()


def _idle_child() -> _Child | None:
    with suppress(IndexError):
        while (child := _idle.pop()).process.poll() is not None:
            child.close()
        return child
    return None


@atexit.register
def _close_idle() -> None:
    while _idle:
        _idle.pop().close()


def _first_frame(data: bytes) -> NDArray:
    dataset = read_dataset(io.BytesIO(data), "", pixels=True)
    syntax = dataset.file_meta.TransferSyntaxUID
    frames = int(value_of(dataset, "NumberOfFrames") or 1)
    stream = next(generate_frames(dataset.PixelData, number_of_frames=frames))
    # The JPEG codecs fill in the missing part of a short stream without a word.
    if syntax != uid.RLELossless and _END_OF_IMAGE not in stream[-1024:]:
        raise ValueError("the stream is cut off")
    if syntax == uid.JPEGExtended12Bit:
        # pydicom refuses to give GDCM 12-bit samples under this UID; GDCM goes by the stream's own header.
        dataset.file_meta.TransferSyntaxUID = uid.JPEGBaseline8Bit
    with tempfile.TemporaryFile() as printed:
        os.dup2(printed.fileno(), sys.stderr.fileno())
        stored = pixel_array(dataset, index=0, decoding_plugin=PLUGINS[syntax])
        printed.seek(0)
        if _PRINTED_FAULT.search(printed.read()):
            raise ValueError(_CORRUPT)
    return stored


def _serve() -> None:
    if sys.platform == "linux":
        import resource

        with suppress(ValueError):  # a lower limit is already in force
            resource.setrlimit(resource.RLIMIT_AS, (_MEMORY_BYTES, _MEMORY_BYTES))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a core file would hold the patient's data
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # the codecs print
    requests = os.fdopen(sys.stdin.fileno(), "rb")
    while requests.peek(1):
        reply: NDArray | str
        try:
            reply = _first_frame(pickle.load(requests))
        except Exception as error:
            reply = str(error).rpartition("\n")[2].strip() or _CORRUPT
        pickle.dump(reply, replies, pickle.HIGHEST_PROTOCOL)
        replies.flush()


if __name__ == "__main__":
    _serve()
