"""One branch of the Siamese network, and its training with the contrastive loss."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import torch
from torch.nn import functional

from cogledger.core.device import get_device, use_deterministic_kernels
from cogledger.evaluation.contract import ModelArrays
from cogledger.methods.recurrence.pairs import PairBatch

CHANNEL_COUNTS = {"lean": (8, 16), "paper": (32, 64)}
EMBEDDING_SIZE = 128
MARGIN = 1.0
LAYER_NAMES = ("first", "second", "dense")
PARAMETER_NAMES = [f"{layer}.{kind}" for layer in LAYER_NAMES for kind in ("weight", "bias")]


@dataclass(frozen=True)
class SiameseNetwork:
    """Two convolutions and a dense layer. `architecture` is "paper" or "lean".

    "lean" standardizes the images, pools each channel globally, and has no final ReLU.
    """

    architecture: str

    @property
    def is_lean(self) -> bool:
        return self.architecture == "lean"

    def initialize_model(
        self, images: np.ndarray, weights: np.ndarray, random: np.random.Generator
    ) -> ModelArrays:
        """Return an untrained model, which depends only on the size and moments of `images`."""
        first, second = CHANNEL_COUNTS[self.architecture]
        values_per_channel = 2 if self.is_lean else (((images.shape[1] - 2) // 2 - 2) // 2) ** 2
        dense_shape = EMBEDDING_SIZE, second * values_per_channel
        shapes = (first, 1, 3, 3), (second, first, 3, 3), dense_shape
        moments = _compute_pixel_moments(images, weights) if self.is_lean else np.array([0.0, 1])
        model = {"scale": moments}
        for layer, shape in zip(LAYER_NAMES, shapes, strict=True):
            bound = np.prod(shape[1:]) ** -0.5
            model[f"{layer}.weight"] = random.uniform(-bound, bound, shape).astype(np.float32)
            model[f"{layer}.bias"] = random.uniform(-bound, bound, shape[0]).astype(np.float32)
        return model

    def fit(
        self,
        model: ModelArrays,
        images: np.ndarray,
        targets: np.ndarray,
        epochs: Iterator[Iterator[PairBatch]],
        learning_rate: float,
    ) -> tuple[ModelArrays, list[float]]:
        """Return `model` trained on the batches of `epochs`, and each epoch's mean loss."""
        with use_deterministic_kernels():
            parameters = {key: _to_tensor(model[key]).requires_grad_() for key in PARAMETER_NAMES}
            optimizer = torch.optim.Adam(parameters.values(), learning_rate, fused=True)
            epoch_losses = []
            for batches in epochs:
                batch_losses = []
                for rows, pair_weights in batches:
                    embeddings = self._embed_batch(
                        parameters, _to_tensor(images[rows]), model["scale"]
                    )
                    same_class = _to_tensor(targets[rows, None] == targets[rows])
                    loss = compute_contrastive_loss(
                        embeddings, same_class, _to_tensor(pair_weights)
                    )
                    optimizer.zero_grad()
                    loss.backward()
                    optimizer.step()
                    batch_losses.append(loss.item())
                epoch_losses.append(float(np.mean(batch_losses)))
        arrays = {key: parameter.detach().cpu().numpy() for key, parameter in parameters.items()}
        return model | arrays, epoch_losses

    def embed_images(self, model: ModelArrays, images: np.ndarray) -> np.ndarray:
        """Return each image's embedding."""
        with use_deterministic_kernels():
            parameters = {key: _to_tensor(model[key]) for key in PARAMETER_NAMES}
            # One at a time: the batch size changes the rounding, which can flip a tree's split.
            batches = (_to_tensor(image[None]) for image in images)
            embeddings = [self._embed_batch(parameters, batch, model["scale"]) for batch in batches]
            return torch.cat(embeddings).cpu().numpy()

    def _embed_batch(
        self, parameters: Mapping[str, torch.Tensor], images: torch.Tensor, moments: np.ndarray
    ) -> torch.Tensor:
        mean, std = moments.tolist()
        # In the channels-last layout, convolution and pooling are several times faster on a CPU.
        maps = ((images - mean) / std)[..., None].permute(0, 3, 1, 2)
        for layer in LAYER_NAMES[:2]:
            weight, bias = parameters[f"{layer}.weight"], parameters[f"{layer}.bias"]
            # Equivalent to ReLU before pooling, on a quarter of the values.
            maps = functional.max_pool2d(functional.conv2d(maps, weight, bias), 2).relu()
        pooled = _pool_channels(maps) if self.is_lean else maps.flatten(1)
        embeddings = functional.linear(pooled, parameters["dense.weight"], parameters["dense.bias"])
        return embeddings if self.is_lean else embeddings.relu()


def compute_contrastive_loss(
    embeddings: torch.Tensor, same_class: torch.Tensor, pair_weights: torch.Tensor
) -> torch.Tensor:
    """Return the paper's equation 2, summed over all pairs of `embeddings` with `pair_weights`."""
    squared_distances = (embeddings[:, None] - embeddings).square().sum(2)
    # The square root is not differentiable at zero.
    hinge = (MARGIN - squared_distances.clamp(min=1e-12).sqrt()).relu()
    losses = same_class * squared_distances + (1 - same_class) * hinge.square()
    return (pair_weights * losses).sum() / 2


def _pool_channels(maps: torch.Tensor) -> torch.Tensor:
    """Return each channel's global mean, and its mean on the diagonal, where immediate repeats lie.

    A dense layer over every position would overfit a few dozen speakers.
    """
    # The diagonal has fewer values, so it is scaled to match the global mean's variance.
    diagonal = maps.diagonal(0, 2, 3).mean(2) / maps.shape[2] ** 0.5
    return torch.cat([maps.mean((2, 3)), diagonal], 1)


def _compute_pixel_moments(images: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the weighted mean and standard deviation of all pixels."""
    means, variances = np.array([(image.mean(), image.var()) for image in images], float).T
    mean = np.average(means, weights=weights)
    std = np.average(variances + (means - mean) ** 2, weights=weights) ** 0.5
    return np.array([mean, std or 1])


def _to_tensor(array: np.ndarray) -> torch.Tensor:
    return torch.tensor(array, dtype=torch.float32, device=get_device())
