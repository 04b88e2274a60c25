"""The layers of the paper's sections 2.2, 2.4 and 3.2. Stored models use the attribute names."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import torch
from torch import Tensor, nn

from cogledger.methods.fusion.packing import SEPARATOR, pack_segments

TemporalNetwork = Literal["lstm", "cnn"]

EMBEDDING_SIZE = 128
LINGUISTIC_HIDDEN_SIZE = 32
CLASSIFIER_HIDDEN_SIZE = 64
# An input weight that saturates an LSTM gate at zero.
RESET_WEIGHT = -1e4


class PackedLstm(nn.Module):
    """Two bidirectional LSTM layers over packed segments.

    An extra input marks separators and closes every gate there, which resets the state to zero.
    """

    def __init__(self, input_size: int, width: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(
            nn.LSTM(size + 1, width, batch_first=True, bidirectional=True)
            for size in (input_size, 2 * width)
        )
        for name, weight in self.named_parameters():
            if "weight_ih" in name:
                weight.data[:, -1] = RESET_WEIGHT

    def forward(self, states: Tensor, is_separator: Tensor) -> Tensor:
        for layer in self.layers:
            states = layer(torch.cat([states, is_separator[..., None]], dim=2))[0]
        return states


class PackedCnn(nn.Module):
    """Two convolutions of kernel size 3 over packed segments. Separators act as zero padding."""

    def __init__(self, input_size: int, width: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(
            nn.Conv1d(size, 2 * width, 3, padding=1) for size in (input_size, 2 * width)
        )

    def forward(self, states: Tensor, is_separator: Tensor) -> Tensor:
        states = states.transpose(1, 2)
        for layer in self.layers:
            states = layer(states).relu() * ~is_separator[:, None]
        return states.transpose(1, 2)


class AcousticBranch(nn.Module):
    """A temporal network over the frames, then attention pooling and a dense layer."""

    def __init__(
        self, temporal: TemporalNetwork, input_size: int, width: int, noise: float
    ) -> None:
        super().__init__()
        self.noise = noise
        self.temporal = (PackedLstm if temporal == "lstm" else PackedCnn)(input_size, width)
        self.attention = nn.Sequential(
            nn.Linear(2 * width, 2 * width, bias=False),
            nn.Tanh(),
            nn.Linear(2 * width, 1, bias=False),
        )
        self.output = _create_dense_layer(2 * width, EMBEDDING_SIZE)

    def forward(self, segments: Sequence[np.ndarray]) -> tuple[Tensor, list[Tensor]]:
        """Return each segment's embedding and, in evaluation mode, its attention weights."""
        device = self.attention[0].weight.device
        frames, segment_indices = (torch.from_numpy(a).to(device) for a in pack_segments(segments))
        is_separator = segment_indices == SEPARATOR
        if self.training and self.noise:
            # One offset per segment masks the speaker's identity. Per-frame noise averages out.
            offsets = torch.randn(len(segments), frames.shape[2], device=device) * self.noise / 2
            frames += offsets[segment_indices] * ~is_separator[..., None]
        states = self.temporal(frames, is_separator).flatten(0, 1)
        mask = segment_indices.flatten() == torch.arange(len(segments), device=device)[:, None]
        attention = self.attention(states).T.masked_fill(~mask, -torch.inf).softmax(dim=1)
        weights = [] if self.training else list(attention[mask].split(list(map(len, segments))))
        return self.output(attention @ states), weights


class FusionHead(nn.Module):
    """The linguistic branch, if `feature_count` is positive, then the gate and the classifier."""

    def __init__(
        self,
        has_acoustic_branch: bool,
        feature_count: int,
        use_gate: bool,
        class_count: int,
        dropout: float,
        noise: float,
    ) -> None:
        super().__init__()
        has_both_branches = has_acoustic_branch and feature_count > 0
        self.dropout, self.noise = nn.Dropout(dropout), noise
        if feature_count:
            self.linguistic = nn.Sequential(
                _create_dense_layer(feature_count, LINGUISTIC_HIDDEN_SIZE),
                _create_dense_layer(LINGUISTIC_HIDDEN_SIZE, EMBEDDING_SIZE),
            )
        has_gate = has_both_branches and use_gate
        self.gate = nn.Linear(2 * EMBEDDING_SIZE, EMBEDDING_SIZE) if has_gate else None
        fused_size = 2 * EMBEDDING_SIZE if has_both_branches and not use_gate else EMBEDDING_SIZE
        self.classifier = nn.Sequential(
            _create_dense_layer(fused_size, CLASSIFIER_HIDDEN_SIZE),
            self.dropout,
            nn.Linear(CLASSIFIER_HIDDEN_SIZE, class_count),
        )

    def forward(
        self, acoustic: Tensor | None, features: Tensor | None
    ) -> tuple[Tensor, Tensor | None]:
        """Return each example's logits, and its gate values, where 1 is all acoustic.

        `acoustic` holds the acoustic branch's embeddings, and `features` the discourse features.
        """
        if features is None:
            # Missing audio may correlate with the diagnosis, so those examples get zero logits.
            assert acoustic is not None
            return self.classifier(acoustic) * acoustic.any(dim=1, keepdim=True), None
        features = self.dropout(features)
        if self.training and self.noise:
            features = features + self.noise * torch.randn_like(features)
        linguistic = self.linguistic(features)
        if acoustic is None:
            return self.classifier(linguistic), None
        concatenated = torch.cat([acoustic, linguistic], dim=1)
        if self.gate is None:
            return self.classifier(concatenated), None
        gate = self.gate(concatenated).sigmoid()
        return self.classifier(gate * acoustic + (1 - gate) * linguistic), gate


def _create_dense_layer(input_size: int, output_size: int) -> nn.Module:
    return nn.Sequential(nn.Linear(input_size, output_size), nn.LayerNorm(output_size), nn.ReLU())
