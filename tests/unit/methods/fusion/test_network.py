"""The acoustic branch over packed segments."""

import numpy as np
import pytest
import torch

from cogledger.methods.fusion.network import AcousticBranch


@pytest.mark.parametrize("temporal", ["lstm", "cnn"])
def test_packed_layers_equal_standard_layers_on_each_segment(temporal):
    random = np.random.default_rng(0)
    segments = [random.normal(size=(n, 5)).astype(np.float32) for n in (20, 1, 7, 3, 7, 2, 11)]
    network = AcousticBranch(temporal, 5, 4, noise=0).eval()
    lstm = torch.nn.LSTM(5, 4, num_layers=2, bidirectional=True)
    for i, layer in enumerate(network.temporal.layers if temporal == "lstm" else []):
        for name, weight in layer.named_parameters():
            without_separator = weight[:, :-1] if "weight_ih" in name else weight
            getattr(lstm, name.replace("l0", f"l{i}")).data = without_separator.detach().clone()
    first, second = network.temporal.layers
    for segment, embedding, attention in zip(segments, *network(segments), strict=True):
        x = torch.from_numpy(segment)
        states = lstm(x)[0] if temporal == "lstm" else second(first(x.T).relu()).relu().T
        expected_attention = network.attention(states)[:, 0].softmax(dim=0)
        assert torch.allclose(attention, expected_attention, atol=1e-6)
        assert torch.allclose(embedding, network.output(expected_attention @ states), atol=1e-5)
