"""A GPT-2 decoder on ONNX Runtime: 8-bit blocks, and a key-value cache that is written in place."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from transformers import PreTrainedModel

from suremed.drafting.fast.int8 import int8_linear
from suremed.networks.graph import MICROSOFT, Graph

_SPARE_TOKENS = 128


class Gpt2:
    """Copies what it needs of `model`, whose LoRA must be merged. It scores only the tokens `ids`."""

    @torch.no_grad()
    def __init__(self, model: PreTrainedModel, ids: Tensor) -> None:
        body, config = model.base_model, model.config
        self.positions: NDArray[np.float32] = body.wpe.weight.detach().numpy()
        self.heads = config.n_head, config.n_embd // config.n_head
        self.caches = [f"{kind}_{layer}" for layer in range(len(body.h)) for kind in ("keys", "values")]
        graph, x = Graph(), "embeddings"
        for layer, block in enumerate(body.h):
            attended = _attention(graph, x, block, layer)
            if block is body.h[-1]:  # from here on, the prompt's rows lead nowhere
                x, attended = (graph.add("Gather", rows, "scored", axis=1) for rows in (x, attended))
            x = graph.add("Add", x, _linear(graph, attended, block.attn.c_proj))
            x = graph.add("Add", x, _feed_forward(graph, x, block))
        head = model.get_output_embeddings().weight[ids].T
        self.output = graph.add("MatMul", graph.layer_norm(x, body.ln_f), head)
        inputs = {"last": np.int32, "length": np.int32, "scored": np.int64}
        self.session = graph.start(
            inputs | dict.fromkeys(["embeddings", "mask", *self.caches], np.float32),
            [self.output, *(f"new_{name}" for name in self.caches)],
        )

    def new_run(self) -> "_Run":
        return _Run(self)


class _Run:
    """One study's cache."""

    def __init__(self, model: Gpt2) -> None:
        self._model, self._binding = model, model.session.io_binding()
        self._binding.bind_output(model.output)
        count, width = model.heads
        self._buffers = np.zeros((len(model.caches), 1, count, 0, width), np.float32)

    def _make_room(self, length: int) -> None:
        old = self._buffers
        self._buffers = np.empty((*old.shape[:3], length, old.shape[4]), np.float32)
        self._buffers[..., : old.shape[3], :] = old
        for name, buffer in zip(self._model.caches, self._buffers, strict=True):
            memory = ("cpu", 0, np.float32, buffer.shape, buffer.ctypes.data)
            self._binding.bind_input(name, *memory)
            self._binding.bind_output(f"new_{name}", *memory)

    def __call__(
        self, embeddings: Tensor, visible: NDArray[np.bool_], scored: Sequence[int]
    ) -> NDArray[np.float32]:
        model, binding, end = self._model, self._binding, visible.shape[1]
        if end > self._buffers.shape[3]:
            self._make_room(end + _SPARE_TOKENS)
        inputs = {
            "embeddings": (embeddings.numpy() + model.positions[visible.sum(1) - 1])[None],
            "mask": np.where(visible, np.float32(0), np.finfo(np.float32).min)[None, None],
            "last": np.array([end - 1], np.int32),
            "length": np.array([end], np.int32),
            "scored": np.array(scored, np.int64),
        }
        for name, value in inputs.items():
            binding.bind_cpu_input(name, value)
        binding.bind_output(model.output)  # afresh, since its shape changes
        model.session.run_with_iobinding(binding)
        return binding.get_outputs()[0].numpy()[0].copy()


def _linear(graph: Graph, x: str, layer: Any) -> str:
    return int8_linear(graph, x, layer.weight, layer.bias)


def _attention(graph: Graph, x: str, block: Any, layer: int) -> str:
    packed = _linear(graph, graph.layer_norm(x, block.ln_1), block.attn.c_attn)
    caches = [f"keys_{layer}", f"values_{layer}"]
    return graph.add(
        "GroupQueryAttention",
        *[packed, "", "", *caches, "last", "length", "", "", "", "mask"],
        also=[f"new_{name}" for name in caches],
        domain=MICROSOFT,
        num_heads=block.attn.num_heads,
        kv_num_heads=block.attn.num_heads,
    )


def _feed_forward(graph: Graph, x: str, block: Any) -> str:
    hidden = _linear(graph, graph.layer_norm(x, block.ln_2), block.mlp.c_fc)
    return _linear(graph, graph.add("FastGelu", hidden, domain=MICROSOFT), block.mlp.c_proj)
