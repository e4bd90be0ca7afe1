"""peft's LoRA layers, under names that do not change between releases of transformers."""

import re
from collections.abc import Sequence

import peft
from peft.tuners.lora import LoraLayer
from torch import Tensor, nn

# transformers has renamed the layers of its vision models; a bundle must outlive that.
_ROLES = {
    r"(query|q_proj)$": "q_proj",
    r"(key|k_proj)$": "k_proj",
    r"(value|v_proj)$": "v_proj",
    r"(attention\.output\.dense|o_proj|out_proj)$": "o_proj",
    r"(intermediate\.dense|fc1)$": "fc1",
    r"(output\.dense|fc2)$": "fc2",
}
_IN_BLOCK = re.compile(r"(?:^|\.)(\d+)\.(.+)")


def block_linears(model: nn.Module) -> list[str]:
    """Names of the linear layers inside the numbered blocks."""
    return [n for n, layer in model.named_modules() if isinstance(layer, nn.Linear) and _IN_BLOCK.search(n)]


def add_lora(model: nn.Module, targets: Sequence[str], rank: int, alpha: int, dropout: float = 0.0) -> None:
    """Wrap the target layers in place. Only the new matrices are left trainable."""
    transposed = any(type(layer).__name__ == "Conv1D" for layer in model.modules())
    config = peft.LoraConfig(
        r=rank,
        lora_alpha=alpha,
        lora_dropout=dropout,
        target_modules=list(targets),
        fan_in_fan_out=transposed,
    )
    peft.inject_adapter_in_model(config, model)
    for weight in lora_weights(model).values():
        weight.data = weight.data.float()


def lora_weights(model: nn.Module) -> dict[str, Tensor]:
    """The live LoRA matrices, named `<block>.<layer>.A` and `.B`."""
    weights = {}
    for name, layer in model.named_modules():
        if isinstance(layer, LoraLayer):
            weights[f"{_stable_name(name)}.A"] = layer.lora_A["default"].weight
            weights[f"{_stable_name(name)}.B"] = layer.lora_B["default"].weight
    return weights


def merge_lora(model: nn.Module) -> None:
    """Fold the matrices into the base weights and unwrap the layers."""
    for name, layer in list(model.named_modules()):
        if isinstance(layer, LoraLayer):
            layer.merge()
            model.set_submodule(name, layer.get_base_layer())


def _stable_name(name: str) -> str:
    if not (match := _IN_BLOCK.search(name)):
        return name
    block, tail = match.groups()
    return f"{block}.{next((role for ending, role in _ROLES.items() if re.search(ending, tail)), tail)}"
