"""Limits on input, each far above real use. The largest detectors give about 25 megapixels."""

from suremed.domain.errors import InputError

MAX_FILE_BYTES = 256 * 2**20
MAX_PIXELS = 64_000_000
MIN_SIDE = 16
MAX_STUDY_IMAGES = 64
MAX_STUDY_PIXELS = 512_000_000
MAX_ARCHIVE_FILES = 50_000
MAX_ARCHIVE_BYTES = 16 * 2**30


def check_file_size(size: int, name: str) -> None:
    if size == 0:
        raise InputError(name, "the file is empty")
    if size > MAX_FILE_BYTES:
        raise InputError(name, f"the file is over the limit of {MAX_FILE_BYTES >> 20} MiB")


def check_dimensions(rows: int, columns: int, name: str) -> None:
    if rows * columns > MAX_PIXELS:
        raise InputError(name, f"{columns} x {rows} pixels is over the limit of {MAX_PIXELS:,}")
    if min(rows, columns) < MIN_SIDE:
        raise InputError(name, f"{columns} x {rows} pixels is under the minimum of {MIN_SIDE} a side")


def check_study(images: int, pixels: int, name: str) -> None:
    """`name` is any one of the study's files."""
    if images > MAX_STUDY_IMAGES:
        raise InputError(name, f"its study has {images} images, over the limit of {MAX_STUDY_IMAGES}")
    if pixels > MAX_STUDY_PIXELS:
        raise InputError(name, f"its study is over the limit of {MAX_STUDY_PIXELS:,} pixels")
