"""A bundle on disk: a manifest, safetensors files and a model card."""

import hashlib
import json
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import ValidationError
from safetensors import SafetensorError

from suremed.errors import InputError, describe
from suremed.model.manifest import FORMAT, Manifest

if TYPE_CHECKING:
    from torch import Tensor

MANIFEST = "manifest.json"
MODEL_CARD = "MODEL_CARD.md"


class Bundle:
    """An opened bundle. Opening reads only the manifest, and does not import torch."""

    def __init__(self, folder: Path) -> None:
        self.folder = Path(folder)
        self.manifest = _read_manifest(self.folder / MANIFEST)

    @cached_property
    def hash(self) -> str:
        """Identifies the manifest and weights. The card and the manifest's layout do not count."""
        fields = json.loads((self.folder / MANIFEST).read_bytes())
        digest = hashlib.sha256(json.dumps(fields, sort_keys=True).encode())
        for file in sorted(self.folder.glob("*.safetensors")):
            with file.open("rb") as stream:
                digest.update(file.name.encode() + hashlib.file_digest(stream, "sha256").digest())
        return digest.hexdigest()

    def tensors(self, part: str) -> dict[str, "Tensor"]:
        from safetensors.torch import load_file

        file = self.folder / f"{part}.safetensors"
        try:
            return load_file(file)
        except (OSError, SafetensorError) as error:
            raise InputError(file, f"these weights are missing or damaged ({error})") from error

    def restore(self, part: str, targets: Mapping[str, "Tensor"]) -> None:
        """Copy a part's weights into `targets`. Names and shapes must match exactly."""
        stored = self.tensors(part)
        wrong = (stored.keys() ^ targets.keys()) or {k for k in stored if stored[k].shape != targets[k].shape}
        if wrong:
            raise InputError(
                self.folder / f"{part}.safetensors",
                f"{len(wrong)} tensors do not fit the manifest's models, such as {min(wrong)}",
            )
        for name, target in targets.items():
            target.detach().copy_(stored[name])

    @classmethod
    def write(
        cls, folder: Path, manifest: Manifest, parts: Mapping[str, Mapping[str, "Tensor"]], card: str
    ) -> "Bundle":
        """The manifest goes last, so that an interrupted write leaves nothing that opens."""
        from safetensors.torch import save

        folder.mkdir(parents=True, exist_ok=True)
        (folder / MANIFEST).unlink(missing_ok=True)
        for part, tensors in parts.items():
            on_cpu = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
            (folder / f"{part}.safetensors").write_bytes(save(on_cpu))
        (folder / MODEL_CARD).write_text(card, encoding="utf-8")
        (folder / MANIFEST).write_text(manifest.model_dump_json(indent=2) + "\n", encoding="utf-8")
        return cls(folder)


def _read_manifest(file: Path) -> Manifest:
    try:
        fields = json.loads(file.read_bytes())
    except OSError as error:
        raise InputError(file.parent, f"not a bundle: cannot read {MANIFEST}") from error
    except ValueError as error:
        raise InputError(file, f"not valid JSON ({error})") from error
    version = fields.get("format") if isinstance(fields, dict) else None
    if isinstance(version, int) and version > FORMAT:
        raise InputError(file, f"bundle format {version} needs a newer release of SURE-Med")
    try:
        return Manifest.model_validate(fields)
    except ValidationError as error:
        raise InputError(file, describe(error)) from error
