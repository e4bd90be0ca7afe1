"""Finding the public models that a bundle builds on."""

import os
from contextlib import suppress
from pathlib import Path

import huggingface_hub

from suremed.domain.errors import SuremedError

FOLDER_VARIABLE = "SUREMED_MODEL_DIR"
_SETTINGS = ["*.json", "*.txt", "*.model", "*.jinja"]
_WEIGHTS = ("model*.safetensors", "pytorch_model*.bin")  # transformers reads .bin with weights_only
_REVISIONS = {
    "distilbert/distilgpt2": "2290a62682d06624634c1f46a6ad5be0f47f38aa",
    "facebook/dinov2-small": "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "facebook/dinov2-base": "f9e44c814b77203eaa57a6bdbbd535f21ede1415",
    "google-bert/bert-base-uncased": "86b5e0934494bd15c9632b12f734a8a67f723594",
    "lmsys/vicuna-7b-v1.5": "3321f76e3f527bd14065daf69dad9344000a201d",
    "StanfordAIMI/RRG_scorers": "6646433b3ad83a10f6e141db76d0ece44312b236",
}
"""Any other model is pinned by naming it `owner/model@revision`."""


class ModelMissingError(SuremedError):
    """A base model is neither on this machine nor to be had from the hub."""

    def __init__(self, name: str) -> None:
        super().__init__(
            f"The base model {name} is not on this machine and could not be downloaded. Fetch it elsewhere "
            f"with `hf download {name} --local-dir FOLDER/{name}`, copy FOLDER here, and set "
            f"{FOLDER_VARIABLE}=FOLDER."
        )


def find_local(name: str) -> Path | None:
    """The model's folder if it is on this machine: a path, under the user's folder, or in the hub's cache."""
    if folder := next(filter(_complete, _folders(name)), None):
        return folder
    with suppress(OSError, ValueError):  # not there, cut short, or a path and no hub name
        return _from_hub(name, local_files_only=True)
    return None


def locate(name: str) -> Path:
    """The model's folder. The hub is contacted only if the model is not all here yet."""
    try:
        folder = find_local(name) or _from_hub(name, local_files_only=False)
    except Exception as error:  # the hub passes on its HTTP client's errors, which vary by release
        raise ModelMissingError(name) from error
    if folder is None:
        raise ModelMissingError(name)
    return folder


def locate_file(name: str, file: str) -> Path:
    """One file of a repository that holds no transformers model, such as CheXbert's checkpoint."""
    if found := next((folder / file for folder in _folders(name) if (folder / file).is_file()), None):
        return found
    try:
        return Path(huggingface_hub.hf_hub_download(name, file, revision=_REVISIONS.get(name)))
    except Exception as error:
        raise ModelMissingError(name) from error


def _folders(name: str) -> list[Path]:
    root = os.environ.get(FOLDER_VARIABLE)
    return [
        Path(name).expanduser(),
        *(Path(root, each).expanduser() for each in (name, Path(name).name) if root),
    ]


def _from_hub(name: str, *, local_files_only: bool) -> Path | None:
    """The hub's client checks its cache against the list of files that it kept when the download began."""
    model, _, revision = name.partition("@")
    for weights in _WEIGHTS:
        folder = huggingface_hub.snapshot_download(
            model,
            revision=revision or _REVISIONS.get(model),
            allow_patterns=[*_SETTINGS, weights],
            ignore_patterns="*/*",
            local_files_only=local_files_only,
        )
        if _complete(Path(folder)):
            return Path(folder)
    return None


def _complete(folder: Path) -> bool:
    return (folder / "config.json").is_file() and any(any(folder.glob(weights)) for weights in _WEIGHTS)
