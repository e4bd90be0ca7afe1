"""Compressed pixel data, decoded in a child process, since the native codecs can abort or hang."""

import io
import os
import re
import sys
import tempfile

from numpy.typing import NDArray
from pydicom import uid
from pydicom.encaps import generate_frames
from pydicom.pixels import pixel_array

from suremed.files.isolation import Isolated
from suremed.imaging.header import read_dataset, value_of

PLUGINS = {
    **dict.fromkeys(uid.JPEGTransferSyntaxes, "gdcm"),
    **dict.fromkeys(uid.JPEGLSTransferSyntaxes, "pyjpegls"),
    **dict.fromkeys((uid.JPEG2000Lossless, uid.JPEG2000), "pylibjpeg"),
    **dict.fromkeys((uid.HTJ2KLossless, uid.HTJ2KLosslessRPCL, uid.HTJ2K), "pylibjpeg"),
    uid.RLELossless: "pydicom",
}
"""pydicom's plugin for each supported syntax. All have permissive licences."""

_CODECS = Isolated(memory_bytes=3 * 2**30)
_PRINTED_FAULT = re.compile(rb"premature end|bad Huffman code|found marker|\d{2} extraneous bytes", re.I)
"""libjpeg prints these and goes on to return rubbish. A few extraneous bytes are only padding."""
_END_OF_IMAGE = b"\xff\xd9"


def decode(data: bytes) -> NDArray:
    """The stored values of a DICOM file's first frame. A bad stream is a `ValueError`."""
    return _CODECS.call(_first_frame, data)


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
            raise ValueError("the stream is corrupt")
    return stored
