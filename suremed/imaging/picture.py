"""PNG, JPEG and other plain pictures."""

import io
import warnings
from typing import IO

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from suremed.domain.case import Radiograph
from suremed.domain.errors import InputError
from suremed.imaging import limits
from suremed.imaging.grey import render

# Our own limit is lower than Pillow's, and is an error that names the file.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)

_FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "GIF", "WEBP", "JPEG2000")


def declared_pixels(file: IO[bytes]) -> int:
    """By its header; 0 for a picture that `parse_picture` will refuse by itself."""
    try:
        with Image.open(file, formats=_FORMATS) as picture:
            return count if (count := picture.width * picture.height) <= limits.MAX_PIXELS else 0
    except Exception:  # Pillow raises many kinds
        return 0


def parse_picture(data: bytes, name: str, tagged: str | None) -> Radiograph:
    """The picture, upright and in grey."""
    try:
        with Image.open(io.BytesIO(data), formats=_FORMATS) as picture:
            limits.check_dimensions(picture.height, picture.width, name)
            several = getattr(picture, "is_animated", False) and picture.format != "MPO"
            ImageOps.exif_transpose(picture, in_place=True)
            stored = _grey(picture)
    except InputError:
        raise
    except Image.DecompressionBombError:
        raise InputError(name, f"the picture is over the limit of {limits.MAX_PIXELS:,} pixels") from None
    except UnidentifiedImageError:
        raise InputError(name, "the picture's header is damaged or cut off") from None
    except Exception as error:  # Pillow's decoders raise many kinds
        raise InputError(name, f"the picture is damaged or cut off ({error})") from None
    doubts = ("only the first frame is used",) if several else ()
    return Radiograph(name, render(stored, name), tagged, warnings=doubts)


def _grey(picture: Image.Image) -> NDArray:
    if picture.mode.startswith(("I", "F")):  # converting these to "L" would clip at 255
        return np.asarray(picture)
    if picture.has_transparency_data:
        picture = Image.alpha_composite(Image.new("RGBA", picture.size, "black"), picture.convert("RGBA"))
    return np.asarray(picture.convert("L"))
