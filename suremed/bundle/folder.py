"""A bundle on disk: a manifest, checked shards of weights, and a model card."""

import hashlib
import json
import re
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError
from safetensors import SafetensorError

from suremed.bundle.earlier_formats import converted
from suremed.bundle.manifest import FORMAT, Manifest
from suremed.datasets.grouping import grouped
from suremed.domain.errors import InputError, describe
from suremed.networks.spec import SHARD_BYTES

if TYPE_CHECKING:
    from torch import Tensor

MANIFEST = "manifest.json"
MODEL_CARD = "MODEL_CARD.md"
ENCODER = "encoder"
"""The folder of the patch heads and of an adapted encoder, in transformers' own layout."""
_SHARD = re.compile(r"(\w+)(?:-\d+-of-\d+)?\.safetensors")


class Bundle:
    """An opened bundle. Opening reads only the manifest, and does not import torch."""

    def __init__(self, folder: Path) -> None:
        self.folder = Path(folder)
        try:
            fields, self.hash = converted(_read_fields(self.folder / MANIFEST), self.folder, file_digest)
            """The hash is of the manifest and weights. The card and the manifest's layout do not count."""
            self.manifest = Manifest.model_validate(fields)
        except ValueError as error:
            cause = describe(error) if isinstance(error, ValidationError) else str(error)
            raise InputError(self.folder / MANIFEST, cause) from error

    @property
    def parts(self) -> dict[str, list[str]]:
        """The names of each part's files."""
        return grouped((shard[1], name) for name in self.manifest.files if (shard := _SHARD.fullmatch(name)))

    def verify(self) -> None:
        """Refuse a bundle with a file that is missing, or is not what was written."""
        for name, expected in self.manifest.files.items():
            file = self.folder / name
            if not file.is_file():
                raise InputError(file, "this file of the bundle is missing. Copy the bundle again")
            if file_digest(file) != expected:
                raise InputError(
                    file, "it is damaged: its SHA-256 is not the manifest's. Copy the bundle again"
                )

    def tensors(self, part: str) -> dict[str, "Tensor"]:
        from safetensors.torch import load_file

        if part not in self.parts:
            raise InputError(self.folder / f"{part}.safetensors", "these weights are missing or damaged")
        tensors: dict[str, Tensor] = {}
        for file in (self.folder / name for name in self.parts[part]):
            try:
                tensors |= load_file(file)
            except (OSError, SafetensorError) as error:
                raise InputError(file, f"these weights are missing or damaged ({error})") from error
            if any(tensor.isnan().any() for tensor in tensors.values()):
                raise InputError(file, "these weights are damaged: some are not numbers")
        return tensors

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
        cls,
        folder: Path,
        manifest: Manifest,
        parts: Mapping[str, Mapping[str, "Tensor"]],
        card: str,
        encoder: Path | None = None,
    ) -> "Bundle":
        """`encoder` is a folder to copy in. The manifest goes last, so that half a bundle never opens."""
        from huggingface_hub import split_torch_state_dict_into_shards
        from safetensors.torch import save

        folder.mkdir(parents=True, exist_ok=True)
        copied = encoder_files(encoder) if encoder else []
        files = {f"{ENCODER}/{file.name}": file.read_bytes() for file in copied}
        for part, tensors in parts.items():
            on_cpu = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in tensors.items()}
            split = split_torch_state_dict_into_shards(
                on_cpu, filename_pattern=f"{part}{{suffix}}.safetensors", max_shard_size=SHARD_BYTES
            )
            shards = split.filename_to_tensors or {f"{part}.safetensors": []}
            files |= {shard: save({name: on_cpu[name] for name in names}) for shard, names in shards.items()}
        for stale in (folder / MANIFEST, *folder.glob("*.safetensors")):
            stale.unlink(missing_ok=True)
        shutil.rmtree(folder / ENCODER, ignore_errors=True)
        for name, content in files.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_bytes(content)
        (folder / MODEL_CARD).write_text(card, encoding="utf-8")
        digests = {name: hashlib.sha256(files[name]).hexdigest() for name in sorted(files)}
        text = manifest.model_copy(update={"files": digests}).model_dump_json(indent=2)
        (folder / MANIFEST).write_text(text + "\n", encoding="utf-8")
        return cls(folder)

    @property
    def encoder_folder(self) -> Path | None:
        return self.folder / ENCODER if self.manifest.geometry else None


def file_digest(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def encoder_files(folder: Path) -> list[Path]:
    return sorted(file for file in folder.iterdir() if file.suffix in (".json", ".safetensors"))


def encoder_digests(folder: Path) -> list[str]:
    return [file_digest(file) for file in encoder_files(folder)]


def _read_fields(file: Path) -> dict[str, Any]:
    try:
        fields = json.loads(file.read_bytes())
    except OSError as error:
        raise InputError(file.parent, f"not a bundle: cannot read {MANIFEST}") from error
    except ValueError as error:
        raise InputError(file, f"not valid JSON ({error})") from error
    if not isinstance(fields, dict):
        raise InputError(file, "it holds no JSON object")
    if isinstance(version := fields.get("format"), int) and version > FORMAT:
        raise InputError(file, f"bundle format {version} needs a newer release of SURE-Med")
    return fields
