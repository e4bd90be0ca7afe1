"""The Indiana University collection (Open-i) as its publisher ships it: XML reports and PNG images.

It has one study for each patient, no split and no view labels.
"""

import tarfile
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path

from suremed.datasets.example import Example, ImageRef
from suremed.datasets.mesh import Coding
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


def _reports(folder: Path) -> Iterator[OpeniReport]:
    if unpacked := next((folder / name for name in _REPORT_FOLDERS if (folder / name).is_dir()), None):
        yield from (parse_openi(f.read_bytes(), str(f)) for f in unpacked.iterdir() if _is_report(f.name))
        return
    path = folder / REPORTS_ARCHIVE
    try:
        with tarfile.open(path) as archive:
            for member in archive:
                if (
                    member.isfile()
                    and _is_report(Path(member.name).name)
                    and (file := archive.extractfile(member))
                ):
                    yield parse_openi(file.read(), f"{path}/{member.name}")
    except (tarfile.TarError, EOFError, zlib.error) as error:
        raise InputError(path, "is damaged or cut off; delete it and download it again") from error


def _is_report(name: str) -> bool:
    return name.endswith(".xml") and not name.startswith(".")


def _study(report: OpeniReport, files: Mapping[str, Path], folder: Path) -> Example:
    coding = Coding(report.mesh, f"{report.findings} {report.impression}")
    return Example(
        id=report.uid,
        source="openi",
        patient=report.uid,
        split=stable_split(report.uid),
        images=tuple(
            ImageRef(files.get(name, folder / "images" / f"{name}.png")) for name in report.image_ids
        ),
        findings=report.findings,
        impression=report.impression,
        indication=report.indication,
        labels=coding.labels,
        observations=coding.observations,
        looked_for=coding.looked_for,
        codes=coding.headings,
    )
