"""Builds the image files that the tests read."""

import io
import shutil
import subprocess
import zipfile

import numpy as np
import pytest
from PIL import Image
from pydicom import Dataset, FileMetaDataset, uid


def phantom(rows=96, columns=80):
    """A 12-bit chest with bone bright: two dark lungs, and a marker at the top left."""
    y, x = np.mgrid[0 : 1 : rows * 1j, 0 : 1 : columns * 1j]
    lungs = sum(np.exp(-(((x - centre) / 0.16) ** 2) - ((y - 0.5) / 0.3) ** 2) for centre in (0.3, 0.7))
    pixels = 3000 - 2600 * lungs + 300 * y + 60 * np.sin(40 * y)
    pixels[rows // 16 : rows // 6, columns // 16 : columns // 6] = 4000
    return pixels.astype(np.uint16)


def dataset(pixels=None, bits=12, **elements):
    """A fictional patient's PA chest radiograph. An element given as None is left out."""
    pixels = phantom() if pixels is None else pixels
    image = Dataset()
    image.file_meta = FileMetaDataset()
    image.SOPClassUID = uid.ComputedRadiographyImageStorage
    image.set_pixel_data(pixels, "RGB" if pixels.ndim == 3 else "MONOCHROME2", bits)
    defaults = {
        "SpecificCharacterSet": "ISO_IR 192",
        "PatientID": "P1",
        "PatientName": "Test^Patient",
        "StudyInstanceUID": "1.2.3",
        "SeriesInstanceUID": uid.generate_uid(),
        "StudyDate": "20250301",
        "Modality": "CR",
        "ViewPosition": "PA",
    }
    for keyword, value in (defaults | elements).items():
        if value is not None:
            setattr(image, keyword, value)
        elif keyword in image:
            del image[keyword]
    return image


def document(sop_class, **elements):
    """A DICOM object that is no image."""
    no_pixels = dict.fromkeys(("Rows", "Columns", "PixelData", "ViewPosition"))
    return dataset(**no_pixels | {"SOPClassUID": sop_class, "Modality": "SR"} | elements)


def item(**elements):
    sequence_item = Dataset()
    sequence_item.update(elements)
    return sequence_item


def lut(table, first=0, bits=16, entries=None):
    """A LUT sequence."""
    entry = Dataset()
    entry.add_new("LUTDescriptor", "US", [len(table) if entries is None else entries, first, bits])
    entry.add_new("LUTData", "OW", np.asarray(table).astype("<u2").tobytes())
    return [entry]


def encode(image):
    file = io.BytesIO()
    image.save_as(file, enforce_file_format=True)
    return file.getvalue()


def dicom(pixels=None, bits=12, **elements):
    return encode(dataset(pixels, bits, **elements))


def compressed(image, syntax, **options):
    image.compress(syntax, **options)
    return encode(image)


def by_dcmtk(data, command, folder):
    """Transcode with DCMTK, whose encoders share no code with the decoders under test."""
    tool, *flags = command.split()
    if not shutil.which(tool):
        pytest.skip(f"needs DCMTK's {tool}")
    (folder / "in.dcm").write_bytes(data)
    subprocess.run([tool, "-q", *flags, folder / "in.dcm", folder / "out.dcm"], check=True)
    return (folder / "out.dcm").read_bytes()


def picture(pixels=None, format="PNG", **options):
    pixels = (phantom() >> 4).astype(np.uint8) if pixels is None else pixels
    file = io.BytesIO()
    (pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)).save(file, format, **options)
    return file.getvalue()


def write(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return folder


def zipped(files, method=zipfile.ZIP_DEFLATED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return file.getvalue()
