"""Fetching public files, such as Open-i. An interrupted download carries on from where it stopped."""

import gzip
import shutil
import tarfile
import zlib
from collections.abc import Callable
from http import HTTPStatus
from http.client import HTTPException, HTTPResponse
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from tqdm import tqdm

from suremed.datasets.openi import REPORTS_ARCHIVE
from suremed.errors import InputError

OPENI_URL = "https://openi.nlm.nih.gov/imgs/collections"
_IMAGES_ARCHIVE = "NLMCXR_png.tgz"
_TIMEOUT_SECONDS = 60
_CHUNK = 1 << 16


def download_openi(folder: Path, base_url: str = OPENI_URL) -> None:
    """Save both archives in `folder`, and unpack the images into `folder/images`."""
    folder.mkdir(parents=True, exist_ok=True)
    for name in (REPORTS_ARCHIVE, _IMAGES_ARCHIVE):
        if not (folder / name).exists():
            download(f"{base_url.rstrip('/')}/{name}", folder / name, _is_whole_gzip, _TIMEOUT_SECONDS)
    _unpack_images(folder / _IMAGES_ARCHIVE, folder / "images")


def download(url: str, target: Path, is_whole: Callable[[Path], bool], timeout: float) -> None:
    """Try again for as long as each try gets further."""
    if not url.startswith(("https://", "http://")):
        raise InputError(url, "the address must start with https:// or http://")
    partial = target.with_name(f"{target.name}.part")
    partial.touch()
    while True:
        before = partial.stat().st_size
        try:
            _fetch_rest(url, partial, before, timeout)
            break
        except (OSError, HTTPException) as error:
            if partial.stat().st_size <= before:
                raise InputError(
                    url, f"the download stopped ({error}); run the command again to resume"
                ) from error
    if not is_whole(partial):
        partial.unlink()
        raise InputError(url, "what arrived is not the whole file, and was deleted; run the command again")
    partial.replace(target)


def _fetch_rest(url: str, partial: Path, have: int, timeout: float) -> None:
    request = Request(url, headers={"Range": f"bytes={have}-"} if have else {})
    try:
        response: HTTPResponse = urlopen(request, timeout=timeout)
    except HTTPError as error:
        if error.code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
            return
        raise
    start = have if response.status == HTTPStatus.PARTIAL_CONTENT else 0
    total = None if response.length is None else start + response.length
    bar = tqdm(desc=partial.stem, total=total, initial=start, unit="B", unit_scale=True)
    with response, bar, partial.open("ab" if start else "wb") as file:
        while chunk := response.read1(_CHUNK):
            bar.update(file.write(chunk))
        if response.length:
            raise ConnectionError("the connection closed early")


def _is_whole_gzip(path: Path) -> bool:
    """The checksum also catches a file that changed on the server between two tries."""
    try:
        with gzip.open(path) as file:
            return file.seek(0, 2) > 0
    except (gzip.BadGzipFile, EOFError, zlib.error):
        return False


def _unpack_images(path: Path, folder: Path) -> None:
    """Take only ordinary PNG files, by their bare names, so that nothing lands outside `folder`."""
    folder.mkdir(exist_ok=True)
    try:
        with tarfile.open(path) as archive:
            for member in tqdm(archive, "Unpacking", unit="file"):
                target = folder / Path(member.name).name
                unpacked = target.is_file() and target.stat().st_size == member.size
                if (
                    member.isfile()
                    and target.suffix == ".png"
                    and not unpacked
                    and (source := archive.extractfile(member))
                ):
                    with target.open("wb") as file:
                        shutil.copyfileobj(source, file)
    except (tarfile.TarError, gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(path, "is damaged or cut off; delete it and run the command again") from error
