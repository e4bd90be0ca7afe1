"""One radiograph in each form that hospitals save it in.

Each builder takes 12-bit pixels with bone bright, and a scratch folder.
"""

from pathlib import Path

import numpy as np
from PIL import ExifTags, Image
from pydicom import uid
from pydicom.data import get_testdata_file
from pydicom.pixels import pixel_array

from suremed.imaging.read import read_radiograph
from tests.imaging.files import by_dcmtk, compressed, dataset, dicom, lut, picture

TOP = 4095


def signed(pixels):
    return pixels.astype(np.int16) - 2048


def grey(pixels):
    return Image.fromarray((pixels >> 4).astype(np.uint8))


def turned(image, orientation, format):
    """Stored so that the EXIF orientation makes it upright."""
    undo = {
        2: Image.Transpose.FLIP_LEFT_RIGHT,
        3: Image.Transpose.ROTATE_180,
        4: Image.Transpose.FLIP_TOP_BOTTOM,
        5: Image.Transpose.TRANSPOSE,
        6: Image.Transpose.ROTATE_90,
        7: Image.Transpose.TRANSVERSE,
        8: Image.Transpose.ROTATE_270,
    }
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    options = {"quality": 95} if format == "JPEG" else {}
    return picture(image.transpose(undo[orientation]), format, exif=exif, **options)


def _window(pixels, clipped_percent, **elements):
    low, high = np.percentile(pixels, [clipped_percent, 100 - clipped_percent])
    return dicom(pixels, WindowCenter=round((low + high) / 2), WindowWidth=round(high - low), **elements)


def _dcmtk(command):
    return lambda pixels, folder: by_dcmtk(dicom(pixels), command, folder)


def _syntax(syntax, change=np.asarray):
    return lambda pixels, _: compressed(dataset(change(pixels)), syntax)


EXACT = {
    "MONOCHROME1": lambda p, _: dicom(TOP - p, PhotometricInterpretation="MONOCHROME1"),
    "signed": lambda p, _: dicom(signed(p)),
    "rescaled": lambda p, _: dicom(p * 4 + 100, 16, RescaleSlope=0.25, RescaleIntercept=-1024),
    "negative slope": lambda p, _: dicom(TOP - p, RescaleSlope=-10, RescaleIntercept=40950),
    "modality LUT": lambda p, _: dicom(TOP - p, ModalityLUTSequence=lut(TOP - np.arange(TOP + 1))),
    "wide window": lambda p, _: dicom(p, WindowCenter=2048, WindowWidth=8000),
    "no preamble": lambda p, _: dicom(p)[132:],
    "no file meta": _dcmtk("dcmconv -F +ti"),
    "no file meta, big endian": _dcmtk("dcmconv -F +tb"),
    "implicit VR": _dcmtk("dcmconv +ti"),
    "big endian": _dcmtk("dcmconv +tb"),
    "deflated": _dcmtk("dcmconv +td"),
    "RLE": _syntax(uid.RLELossless),
    "JPEG lossless": _dcmtk("dcmcjpeg +el"),
    "JPEG lossless SV1": _dcmtk("dcmcjpeg +e1"),
    "JPEG lossless, signed": lambda p, folder: by_dcmtk(dicom(signed(p)), "dcmcjpeg +e1", folder),
    "JPEG-LS": _dcmtk("dcmcjpls"),
    "JPEG-LS, signed": _syntax(uid.JPEGLSLossless, signed),
    "JPEG 2000 lossless": _syntax(uid.JPEG2000Lossless),
    "JPEG 2000, signed": _syntax(uid.JPEG2000Lossless, signed),
    "PNG, 12 of 16 bits": lambda p, _: picture(p),
    "PNG, 16 bits": lambda p, _: picture(p << 4),
    "PNG, 16 bits, EXIF-rotated": lambda p, _: turned(Image.fromarray(p), 6, "PNG"),
    "TIFF, 16 bits": lambda p, _: picture(p, "TIFF"),
    "TIFF, big endian": lambda p, _: picture(p.astype(">u2"), "TIFF"),
    "TIFF, float": lambda p, _: picture(p.astype(np.float32) / TOP, "TIFF"),
    "JP2": lambda p, _: picture(p, "JPEG2000"),
}
"""Forms that lose nothing."""

ROUNDED = {
    "JPEG baseline": _dcmtk("dcmcjpeg +eb +q 95"),
    "JPEG extended, 12 bits": _dcmtk("dcmcjpeg +ee +q 95"),
    "JPEG-LS near-lossless": lambda p, _: compressed(dataset(p), uid.JPEGLSNearLossless, jls_error=2),
    "JPEG 2000 lossy": lambda p, _: compressed(dataset(p), uid.JPEG2000, j2k_psnr=[65]),
    "DICOM, RGB": lambda p, _: dicom(np.asarray(grey(p).convert("RGB")), 8),
    "PNG, 8 bits": lambda p, _: picture(grey(p)),
    "PNG, RGB": lambda p, _: picture(grey(p).convert("RGB")),
    "PNG, RGBA": lambda p, _: picture(grey(p).convert("RGBA")),
    "PNG, grey and alpha": lambda p, _: picture(grey(p).convert("LA")),
    "PNG, palette": lambda p, _: picture(grey(p).convert("RGB").quantize(256)),
    "JPEG": lambda p, _: picture(grey(p), "JPEG", quality=95),
    "JPEG, CMYK": lambda p, _: picture(grey(p).convert("CMYK"), "JPEG", quality=95),
    "JPEG, EXIF-rotated": lambda p, _: turned(grey(p), 6, "JPEG"),
    "BMP": lambda p, _: picture(grey(p), "BMP"),
    "GIF": lambda p, _: picture(grey(p), "GIF"),
    "WebP": lambda p, _: picture(grey(p), "WEBP", lossless=True),
}
"""Forms with 8 bits or lossy compression."""

CURVED = {
    "window": lambda p, _: _window(p, 1),
    "narrow window": lambda p, _: _window(p, 15),
    "sigmoid window": lambda p, _: _window(p, 5, VOILUTFunction="SIGMOID"),
    "VOI LUT": lambda p, _: dicom(p, VOILUTSequence=lut(65535 * np.linspace(0, 1, TOP + 1) ** 0.6)),
    "VOI LUT, MONOCHROME1": lambda p, _: dicom(
        TOP - p,
        PhotometricInterpretation="MONOCHROME1",
        VOILUTSequence=lut(4095 * np.linspace(0, 1, TOP + 1) ** 0.6, bits=12),
    ),
}
"""Forms that change the contrast but keep the order of the values."""

EVERY = EXACT | ROUNDED | CURVED

MOST_GAP = dict.fromkeys(EVERY, 0.05) | {"narrow window": 0.075}
"""How far a probability may move. The narrow window clips 30% of the pixels, so it is another picture."""


def real_radiograph():
    """pydicom-data's chest radiograph as it is read, and as 12-bit pixels for the builders."""
    path = Path(get_testdata_file("RG1_UNCR.dcm"))
    return read_radiograph(path), TOP - (pixel_array(path) >> 3)


def largest_gap(result, expected):
    return max(abs(result.findings[finding] - p) for finding, p in expected.findings.items())
