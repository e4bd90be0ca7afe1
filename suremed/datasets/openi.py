"""The Indiana University collection (Open-i) as its publisher ships it: XML reports and PNG images.

It has one study for each patient, no split and no view labels.
"""

import gzip
import tarfile
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path

from suremed.datasets.example import Example, ImageRef
from suremed.datasets.mesh import coded_study
from suremed.datasets.splits import stable_split
from suremed.domain.errors import InputError
from suremed.reports.openi import OpeniReport, parse_openi

REPORTS_ARCHIVE = "NLMCXR_reports.tgz"
_REPORT_FOLDERS = ("ecgen-radiology", "NLMCXR_reports/ecgen-radiology")


def recognises(folder: Path) -> bool:
    return any((folder / name).exists() for name in (REPORTS_ARCHIVE, *_REPORT_FOLDERS))


def read(folder: Path) -> list[Example]:
    files = {path.stem: path for suffix in ("jpg", "png") for path in folder.rglob(f"CXR*.{suffix}")}
    reports = sorted(_reports(folder), key=lambda report: (len(report.uid), report.uid))
    return [_study(report, files, folder) for report in reports]


def archived(path: Path, suffix: str) -> Iterator[tuple[str, bytes]]:
    """The name and content of each ordinary file of this kind in a tar archive."""
    try:
        with tarfile.open(path) as archive:
            for member in archive:
                if member.isfile() and member.name.endswith(suffix) and (file := archive.extractfile(member)):
                    yield member.name, file.read()
    except (tarfile.TarError, gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(path, "is damaged or cut off; delete it and download it again") from error


def _reports(folder: Path) -> list[OpeniReport]:
    path = folder / REPORTS_ARCHIVE
    if unpacked := next((folder / name for name in _REPORT_FOLDERS if (folder / name).is_dir()), None):
        return [parse_openi(file.read_bytes(), str(file)) for file in unpacked.glob("[!.]*.xml")]
    files = ((path / name, data) for name, data in archived(path, ".xml"))
    return [parse_openi(data, str(file)) for file, data in files if not file.name.startswith(".")]


def _study(report: OpeniReport, files: Mapping[str, Path], folder: Path) -> Example:
    images = [ImageRef(files.get(name, folder / "images" / f"{name}.png")) for name in report.image_ids]
    sections = report.findings, report.impression, report.indication
    return coded_study(report.uid, stable_split(report.uid), images, report.mesh, *sections)
