"""A DINOv2 backbone on ONNX Runtime."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import PreTrainedModel

from suremed.networks.graph import MICROSOFT, Graph


class _Output(NamedTuple):
    last_hidden_state: Tensor
    hidden_states: list[Tensor]


class Dinov2(nn.Module):
    """Stands in for `model`, whose LoRA must be merged, on single images of `size` pixels a side."""

    @torch.no_grad()
    def __init__(self, model: PreTrainedModel, size: int) -> None:
        super().__init__()
        self._patch = model.config.patch_size
        graph = Graph()
        # What a black image embeds as: the class token, the positions and the projection's bias.
        offsets = model.embeddings(torch.zeros(1, 3, size, size))
        projection = model.embeddings.patch_embeddings.projection.weight.flatten(1).T
        states = [graph.add("Add", graph.add("MatMul", "patches", projection), offsets)]
        for block in model.encoder.layer:
            states.append(_block(graph, states[-1], block, model.config.num_attention_heads))
        last = graph.layer_norm(states[-1], model.layernorm)
        self._session = graph.start({"patches": np.float32}, [last, *states])

    def forward(self, pixel_values: Tensor, **_options: bool) -> _Output:
        patches = functional.unfold(pixel_values, self._patch, stride=self._patch).mT
        patches = functional.pad(patches, (0, 0, 1, 0))  # an empty one for the class token
        last, *states = map(torch.from_numpy, self._session.run(None, {"patches": patches.numpy()}))
        return _Output(last, states)


def _block(graph: Graph, x: str, block: Any, heads: int) -> str:
    # The layers' names change between releases of transformers; their order does not.
    *inputs, out, widen, narrow = (layer for layer in block.modules() if isinstance(layer, nn.Linear))
    normed = graph.layer_norm(x, block.norm1)
    qkv = [_linear(graph, normed, layer) for layer in inputs]
    attended = graph.add("MultiHeadAttention", *qkv, domain=MICROSOFT, num_heads=heads)
    x = graph.add("Add", x, _linear(graph, attended, out, block.layer_scale1.lambda1))
    hidden = graph.add("Gelu", _linear(graph, graph.layer_norm(x, block.norm2), widen), domain=MICROSOFT)
    return graph.add("Add", x, _linear(graph, hidden, narrow, block.layer_scale2.lambda1))


def _linear(graph: Graph, x: str, layer: nn.Linear, scale: Tensor | float = 1.0) -> str:
    return graph.add("Add", graph.add("MatMul", x, layer.weight.T * scale), layer.bias * scale)
