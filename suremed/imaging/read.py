"""One file to one radiograph, whatever its name."""

from pathlib import Path

from suremed.domain.case import Radiograph
from suremed.domain.errors import InputError
from suremed.imaging import kinds, limits
from suremed.imaging.picture import parse_picture
from suremed.imaging.sources import Source


def read_radiograph(path: Path | str, tagged: str | None = None) -> Radiograph:
    """Read a DICOM file or a picture. `tagged` wins over the file's own view label."""
    return parse_radiograph(Source.of_file(Path(path), str(path)).read(), str(path), tagged)


def parse_radiograph(data: bytes, name: str, tagged: str | None = None) -> Radiograph:
    """As `read_radiograph`, from memory. An unusable image is an `InputError` that gives `name`."""
    limits.check_file_size(len(data), name)
    if kinds.is_dicom(data):
        from suremed.imaging.dicom import parse_dicom  # pydicom is slow to import

        return parse_dicom(data, name, tagged)
    if kinds.is_picture(data):
        return parse_picture(data, name, tagged)
    raise InputError(name, kinds.NO_IMAGE)
