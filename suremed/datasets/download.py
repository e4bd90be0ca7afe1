"""Fetching public files, such as Open-i. An interrupted download carries on from where it stopped."""

import gzip
import zlib
from collections.abc import Callable
from pathlib import Path

from huggingface_hub.file_download import http_get
from tqdm import tqdm

from suremed.datasets.openi import REPORTS_ARCHIVE, archived
from suremed.domain.errors import InputError

OPENI_URL = "https://openi.nlm.nih.gov/imgs/collections"
_IMAGES_ARCHIVE = "NLMCXR_png.tgz"
_NOTHING_LEFT = 416
"""HTTP's answer to a range that starts past the end."""


def download_openi(folder: Path, base_url: str = OPENI_URL) -> None:
    """Save both archives in `folder`, and unpack the images into `folder/images`."""
    folder.mkdir(parents=True, exist_ok=True)
    for name in (REPORTS_ARCHIVE, _IMAGES_ARCHIVE):
        if not (folder / name).exists():
            download(f"{base_url.rstrip('/')}/{name}", folder / name, _is_whole_gzip)
    _unpack_images(folder / _IMAGES_ARCHIVE, folder / "images")


def download(url: str, target: Path, is_whole: Callable[[Path], bool]) -> None:
    """The file gets its name only once `is_whole` accepts it."""
    if not url.startswith(("https://", "http://")):
        raise InputError(url, "the address must start with https:// or http://")
    partial = target.with_name(f"{target.name}.part")
    try:
        with partial.open("ab") as file:
            # Few tries, so that a machine with no network is soon told. Progress earns more.
            http_get(url, file, resume_size=file.tell(), displayed_filename=target.name, _nb_retries=1)
    except Exception as error:  # the HTTP library's kinds have no common base
        if getattr(getattr(error, "response", None), "status_code", 0) != _NOTHING_LEFT:
            cause = f"the download stopped ({error}); run the command again to resume"
            raise InputError(url, " ".join(cause.split())) from error
    if not is_whole(partial):
        partial.unlink()
        raise InputError(url, "what arrived is not the whole file, and was deleted; run the command again")
    partial.replace(target)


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
    for name, data in tqdm(archived(path, ".png"), "Unpacking", unit="file"):
        target = folder / Path(name).name
        if not (target.is_file() and target.stat().st_size == len(data)):
            target.write_bytes(data)
