"""Finding the public models that a bundle builds on."""

import os
from pathlib import Path

import huggingface_hub

from suremed.errors import SuremedError

FOLDER_VARIABLE = "SUREMED_MODEL_DIR"
_SETTINGS = ["*.json", "*.txt", "*.model"]
_WEIGHTS = ("model*.safetensors", "pytorch_model*.bin")  # transformers reads .bin with weights_only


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
    folders = [Path(name).expanduser()]
    if root := os.environ.get(FOLDER_VARIABLE):
        folders += [Path(root).expanduser() / name, Path(root).expanduser() / Path(name).name]
    try:
        cached = huggingface_hub.try_to_load_from_cache(name, "config.json")
    except ValueError:  # a path, not a hub name
        cached = None
    if isinstance(cached, str):
        folders.append(Path(cached).parent)
    return next((folder for folder in folders if _complete(folder)), None)


def locate(name: str) -> Path:
    """The model's folder. The hub is contacted only if the model is not here yet."""
    if folder := find_local(name):
        return folder
    for weights in _WEIGHTS:
        try:
            folder = Path(huggingface_hub.snapshot_download(name, allow_patterns=[*_SETTINGS, weights]))
        except Exception as error:  # the hub passes on its HTTP client's errors, which vary by release
            raise ModelMissingError(name) from error
        if _complete(folder):
            return folder
    raise ModelMissingError(name)


def _complete(folder: Path) -> bool:
    return (folder / "config.json").is_file() and any(any(folder.glob(weights)) for weights in _WEIGHTS)
