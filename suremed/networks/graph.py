"""Writing an ONNX Runtime graph straight from a model's weights, with no exporter."""

import os
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

# ONNX Runtime reports its use to its makers unless it finds this when it is first imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnxruntime
from onnx import NodeProto, TensorProto, helper, numpy_helper

MICROSOFT = "com.microsoft"
_LARGE = 2**16
"""Bytes from which a matrix is handed over in a file. Inside the graph it would be held three times over."""
Value = str | Tensor | np.ndarray
"""The name of an input or of a node's output, or a constant."""


class Graph:
    """Collects nodes in the order in which they run. Activations are (1, tokens, width) unless noted."""

    def __init__(self) -> None:
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []
        self._folder = tempfile.TemporaryDirectory(prefix="suremed-", ignore_cleanup_errors=True)

    def add(self, operator: str, *inputs: Value, also: Sequence[str] = (), **attributes: Any) -> str:
        """Add a node and return the name of its first output. `also` names any further ones."""
        output = f"{operator}_{len(self._nodes)}"
        names = [self._name(value) for value in inputs]
        self._nodes.append(helper.make_node(operator, names, [output, *also], **attributes))
        return output

    def layer_norm(self, x: str, layer: nn.LayerNorm) -> str:
        return self.add("LayerNormalization", x, layer.weight, layer.bias, epsilon=layer.eps)

    def start(self, inputs: Mapping[str, type], outputs: Sequence[str]) -> onnxruntime.InferenceSession:
        """`inputs` gives each one's numpy type; every output is float32."""
        graph = helper.make_graph(
            self._nodes,
            "suremed",
            [
                helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(kind)), None)
                for name, kind in inputs.items()
            ],
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs],
            self._constants,
        )
        opsets = [helper.make_opsetid("", 20), helper.make_opsetid(MICROSOFT, 1)]
        model = helper.make_model(graph, ir_version=10, opset_imports=opsets)
        with self._folder as folder:
            (file := Path(folder, "graph.onnx")).write_bytes(model.SerializeToString())
            return onnxruntime.InferenceSession(file, _options(), ["CPUExecutionProvider"])

    def _name(self, value: Value) -> str:
        if isinstance(value, str):
            return value
        array = value.detach().numpy() if isinstance(value, Tensor) else value
        name = f"constant_{len(self._constants)}"
        if array.ndim == 2 and array.nbytes >= _LARGE:
            Path(self._folder.name, name).write_bytes(array.tobytes())
            constant = TensorProto(
                name=name,
                dims=array.shape,
                data_type=helper.np_dtype_to_tensor_dtype(array.dtype),
                data_location=TensorProto.EXTERNAL,
            )
            constant.external_data.add(key="location", value=name)
        else:
            constant = numpy_helper.from_array(array, name)
        self._constants.append(constant)
        return name


def _options() -> onnxruntime.SessionOptions:
    options = onnxruntime.SessionOptions()
    # Left alone, it takes every core of the host, whatever OMP_NUM_THREADS and the affinity mask say.
    options.intra_op_num_threads = torch.get_num_threads()
    # Its threads would otherwise spin on after a run, on the cores that torch needs next.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    # Inputs differ in length from run to run, and a memory plan would be kept for each length.
    options.enable_mem_pattern = False
    return options
