"""Choosing the quickest way to run a decoder on this machine."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from transformers import PreTrainedModel

from suremed.drafting.decoder import Decoder, ReportVocabulary
from suremed.drafting.engine import Engine, cache_argument
from suremed.drafting.fast.batching import BatchingEngine


def fast_engine(decoder: Decoder, vocabulary: ReportVocabulary) -> Engine:
    """`decoder` must have its LoRA merged. Afterwards it is good only for tokenising and embedding."""
    model = decoder.model
    if model.device.type == "cpu" and _is_usual_gpt2(model):
        from suremed.drafting.fast.gpt2 import Gpt2  # only here is ONNX Runtime needed

        graph = Gpt2(model, vocabulary.ids)
        del model.base_model.h[:]
        return BatchingEngine(decoder, vocabulary, graph.new_run)
    _cut_output_layer(model, vocabulary.ids)
    return BatchingEngine(decoder, vocabulary, lambda: _TorchRun(model))


def _is_usual_gpt2(model: PreTrainedModel) -> bool:
    config = model.config
    return (
        config.model_type == "gpt2"
        and config.activation_function == "gelu_new"
        and config.scale_attn_weights
        and not config.scale_attn_by_inverse_layer_idx
        and config.n_embd % (8 * config.n_head) == 0  # the attention operator's demand
    )


def _cut_output_layer(model: PreTrainedModel, ids: Tensor) -> None:
    whole = model.get_output_embeddings()
    cut = nn.Linear(whole.in_features, len(ids), bias=whole.bias is not None, device="meta")
    cut.load_state_dict({name: rows[ids] for name, rows in whole.state_dict().items()}, assign=True)
    model.set_output_embeddings(cut)


class _TorchRun:
    """Any causal model of transformers, on any device."""

    def __init__(self, model: PreTrainedModel) -> None:
        self._model, self._argument = model, cache_argument(model)
        self._cache: Any = None

    @torch.inference_mode()
    def __call__(
        self, embeddings: Tensor, visible: NDArray[np.bool_], scored: Sequence[int]
    ) -> NDArray[np.float32]:
        seen = torch.from_numpy(visible).to(embeddings.device)
        output = self._model(
            inputs_embeds=embeddings[None],
            attention_mask=seen.to(embeddings.dtype).log()[None, None],
            position_ids=seen.sum(1)[None] - 1,
            use_cache=True,
            **{self._argument: self._cache},
        )
        self._cache = output[self._argument]
        return output.logits[0, scored].float().cpu().numpy()
