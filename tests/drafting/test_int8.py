import os

import numpy as np
import pytest
import torch

from suremed.drafting.fast.int8 import int8_linear
from suremed.networks.graph import Graph


@pytest.fixture(params=[2048, 24])
def layer(request):
    torch.manual_seed(0)
    weight, bias, graph = torch.randn(request.param, 40), torch.randn(40), Graph()
    weight[3] /= 100  # as in a trained model, a channel with huge activations has small weights
    session = graph.start({"x": np.float32}, [int8_linear(graph, "x", weight, bias)])
    return weight, bias, lambda x: torch.from_numpy(session.run(None, {"x": x[None].numpy()})[0][0])


def test_an_outlier_does_not_erase_the_other_channels(layer):
    weight, bias, run = layer
    x = torch.randn(20, len(weight))
    x[:, 3] = 60
    rounded = (x / 60 * 127).round() * 60 / 127
    assert (run(x) - x @ weight - bias).std() < 0.7 * ((rounded - x) @ weight).std()


def test_a_token_does_not_depend_on_its_neighbours(layer):
    weight, bias, run = layer
    x = torch.randn(3, len(weight)) * torch.tensor([[1.0], [1000.0], [0.0]])
    torch.testing.assert_close(run(x)[:1], run(x[:1]), atol=1e-4, rtol=0)
    torch.testing.assert_close(run(x)[2], bias)


def test_the_runtime_reports_nothing_to_its_makers():
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"
