"""The vision transformer inside the encoder. Each kind gives its output, and the states between blocks."""

import copy
import inspect
import json
from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from suremed.domain.errors import InputError
from suremed.networks.spec import SHARD_BYTES
from suremed.vision.specs import EncoderSpec

_INDEX = "model.safetensors.index.json"


class TransformersBackbone(nn.Module):
    """Any vision transformer of transformers."""

    def __init__(self, folder: Path, spec: EncoderSpec) -> None:
        import transformers

        super().__init__()
        transformers.logging.disable_progress_bar()
        model = transformers.AutoModel.from_pretrained(folder, dtype=torch.float32)
        self.model = getattr(model, "vision_model", model).requires_grad_(False)
        config = self.model.config
        if spec.blocks:
            if spec.blocks > config.num_hidden_layers:
                raise InputError(spec.model, f"it has {config.num_hidden_layers} blocks, not {spec.blocks}")
            del self.blocks[spec.blocks :]
            config.num_hidden_layers = spec.blocks
        self.width, self.patch_size = config.hidden_size, config.patch_size
        self.size = spec.size or config.image_size
        self._options = {"output_hidden_states": True}
        if "interpolate_pos_encoding" in inspect.signature(self.model.forward).parameters:
            self._options["interpolate_pos_encoding"] = self.size != config.image_size
        if spec.lora_rank:
            from suremed.networks.lora import add_lora, block_linears

            add_lora(self.model, block_linears(self.model), spec.lora_rank, spec.lora_rank)

    @property
    def blocks(self) -> nn.ModuleList:
        return next(part for part in self.model.modules() if isinstance(part, nn.ModuleList))

    def save(self, folder: Path) -> None:
        """In half precision and transformers' own layout, which outlives its renaming of layers."""
        copy.deepcopy(self.model).half().save_pretrained(folder, max_shard_size=SHARD_BYTES)

    def forward(self, pixels: Tensor) -> tuple[Tensor, Sequence[Tensor]]:
        output = self.model(pixel_values=pixels, **self._options)
        return output.last_hidden_state, output.hidden_states


class TunedDinov2(nn.Module):
    """The same sums for a bundle's own DINOv2 on a CPU, without the slow import of transformers."""

    @staticmethod
    def can_run(folder: Path, spec: EncoderSpec) -> bool:
        config = json.loads((folder / "config.json").read_bytes())
        usual = {
            "model_type": "dinov2",
            "hidden_act": "gelu",
            "use_swiglu_ffn": False,
            "image_size": spec.size,
        }
        return (
            spec.bundled
            and config.items() >= usual.items()
            and (folder / _INDEX).is_file()
            and "attention.attention.query.bias" in (folder / _INDEX).read_text(encoding="utf-8")
        )

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self._config = config = json.loads((folder / "config.json").read_bytes())
        self.width, self.patch_size = config["hidden_size"], config["patch_size"]
        self.size = config["image_size"]
        shards = map(load_file, folder.glob("model-*.safetensors"))
        self._weights = {name: weight.float() for shard in shards for name, weight in shard.items()}

    def forward(self, pixels: Tensor) -> tuple[Tensor, Sequence[Tensor]]:
        patches = functional.conv2d(
            pixels, *self._layer("embeddings.patch_embeddings.projection"), self.patch_size
        )
        first = self._weights["embeddings.cls_token"].expand(len(pixels), -1, -1)
        hidden = [
            torch.cat([first, patches.flatten(2).mT], 1) + self._weights["embeddings.position_embeddings"]
        ]
        for block in range(self._config["num_hidden_layers"]):
            hidden.append(self._block(hidden[-1], f"encoder.layer.{block}"))
        return self._normalised(hidden[-1], "layernorm"), hidden

    def _block(self, x: Tensor, block: str) -> Tensor:
        def linear(inputs: Tensor, name: str) -> Tensor:
            return functional.linear(inputs, *self._layer(f"{block}.{name}"))

        normalised, heads = self._normalised(x, f"{block}.norm1"), self._config["num_attention_heads"]
        query, key, value = (
            linear(normalised, f"attention.attention.{name}").unflatten(2, (heads, -1)).transpose(1, 2)
            for name in ("query", "key", "value")
        )
        attended = functional.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)
        x = x + linear(attended, "attention.output.dense") * self._weights[f"{block}.layer_scale1.lambda1"]
        inner = functional.gelu(linear(self._normalised(x, f"{block}.norm2"), "mlp.fc1"))
        return x + linear(inner, "mlp.fc2") * self._weights[f"{block}.layer_scale2.lambda1"]

    def _normalised(self, x: Tensor, name: str) -> Tensor:
        return functional.layer_norm(x, (self.width,), *self._layer(name), self._config["layer_norm_eps"])

    def _layer(self, name: str) -> tuple[Tensor, Tensor]:
        return self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]
