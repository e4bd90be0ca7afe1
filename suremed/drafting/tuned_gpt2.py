"""GPT-2 tuned for a CPU: LoRA merged, weights in 16 bits, and the output layer cut to the reports' tokens.

A pass over a few tokens spends its time on reading the weights, so halving them nearly halves it.
"""

import json
from collections.abc import Callable, Mapping
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional

from suremed.drafting.specs import DecoderSpec
from suremed.drafting.writer import Pass

_WEIGHTS = "model.safetensors"
_LINEAR = ("attn.c_attn", "attn.c_proj", "mlp.c_fc", "mlp.c_proj")
_USUAL = {
    "model_type": "gpt2",
    "activation_function": "gelu_new",
    "scale_attn_weights": True,
    "scale_attn_by_inverse_layer_idx": False,
    "tie_word_embeddings": True,
}


class TunedGpt2:
    can_go_back = True

    @staticmethod
    def can_run(folder: Path) -> bool:
        config = json.loads((folder / "config.json").read_bytes())
        return (folder / _WEIGHTS).is_file() and all(
            config.get(key, usual) == usual for key, usual in _USUAL.items()
        )

    def __init__(self, folder: Path, spec: DecoderSpec, lora: Mapping[str, Tensor]) -> None:
        config = json.loads((folder / "config.json").read_bytes())
        self._heads, self._depth = config["n_head"], config["n_layer"]
        self._epsilon = config["layer_norm_epsilon"]
        stored = load_file(folder / _WEIGHTS)
        weights = {name.removeprefix("transformer."): weight.float() for name, weight in stored.items()}
        self._linear: dict[str, Callable[[Tensor], Tensor]] = {}
        for name in (f"{block}.{layer}" for block in range(self._depth) for layer in _LINEAR):
            weight = weights.pop(f"h.{name}.weight")
            if f"{name}.A" in lora:
                down, up = lora[f"{name}.A"].float().T, lora[f"{name}.B"].float().T
                weight = weight.addmm(down, up, alpha=spec.lora_alpha / spec.lora_rank)
            self._linear[name] = _linear(weight, weights[f"h.{name}.bias"])
        self._weights, self.words = weights, weights["wte.weight"]

    def begin(self, vocabulary: Tensor) -> Pass:
        output, width = self.words[vocabulary], self.words.shape[1]
        cache = torch.empty(
            self._depth, 2, self._heads, len(self._weights["wpe.weight"]), width // self._heads
        )

        def read(embeddings: Tensor, position: int, scored: int) -> Tensor:
            end = position + len(embeddings)
            x = embeddings + self._weights["wpe.weight"][position:end]
            visible = torch.ones(len(x), end, dtype=torch.bool).tril(position)
            for block, known in enumerate(cache):
                packed = self._linear[f"{block}.attn.c_attn"](self._normalised(x, f"h.{block}.ln_1"))
                heads = packed.unflatten(1, (3, self._heads, -1)).permute(1, 2, 0, 3)
                known[:, :, position:end] = heads[1:]
                attended = functional.scaled_dot_product_attention(
                    heads[:1], known[:1, :, :end], known[1:, :, :end], visible
                )
                attended = attended[0].transpose(0, 1).flatten(1)
                if block == self._depth - 1:  # from here on, the other rows lead nowhere
                    x, attended = x[-scored:], attended[-scored:]
                x = x + self._linear[f"{block}.attn.c_proj"](attended)
                hidden = self._linear[f"{block}.mlp.c_fc"](self._normalised(x, f"h.{block}.ln_2"))
                x = x + self._linear[f"{block}.mlp.c_proj"](functional.gelu(hidden, approximate="tanh"))
            return self._normalised(x, "ln_f") @ output.T

        return read

    def _normalised(self, x: Tensor, layer: str) -> Tensor:
        gain, bias = self._weights[f"{layer}.weight"], self._weights[f"{layer}.bias"]
        return functional.layer_norm(x, x.shape[-1:], gain, bias, self._epsilon)


def _linear(weight: Tensor, bias: Tensor) -> Callable[[Tensor], Tensor]:
    """x @ weight + bias. The kernel for 16-bit weights is FBGEMM's, which torch has only for x86."""
    if torch.backends.quantized.engine not in ("x86", "fbgemm"):
        return lambda x: bias.addmm(x, weight)
    packed = torch.ops.quantized.linear_prepack_fp16(weight.T.contiguous(), bias)
    return lambda x: torch.ops.quantized.linear_dynamic_fp16(x, packed)
