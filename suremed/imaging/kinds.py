"""Telling files apart by their first bytes. Names mislead: a CD's images have no extension."""

import re

HEAD_BYTES = 132
NO_IMAGE = "not a DICOM, PNG, JPEG, TIFF, BMP, GIF, WebP or JPEG 2000 image"

_PICTURE = re.compile(
    rb"\xff\xd8\xff|\x89PNG|II[*+]\0|MM\0[*+]|BM....\0\0\0\0|GIF8[79]a"
    rb"|RIFF....WEBP|\0\0\0\x0cjP  |\xff\x4f\xff\x51",
    re.DOTALL,
)
# With no preamble, a file opens with a low-numbered element of group 0000, 0002 or 0008.
_BARE_DICOM = re.compile(rb"[\x02\x08]\0.\0|\0\x08\0.|\0\0\0\0(\x04\0\0\0|UL)|DICM", re.DOTALL)


def is_dicom(head: bytes) -> bool:
    """Ask this first: a DICOM preamble may itself be a TIFF header."""
    return head[128:132] == b"DICM" or bool(_BARE_DICOM.match(head))


def is_picture(head: bytes) -> bool:
    return bool(_PICTURE.match(head))


def is_zip(head: bytes) -> bool:
    return head.startswith((b"PK\x03\x04", b"PK\x05\x06"))
