"""The training loop, with early stopping on the first inner fold."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy

import numpy as np
import torch
from torch import Tensor, nn

from cogledger.catalog.families.fusion import FusionParams
from cogledger.core.device import get_device, use_deterministic_kernels
from cogledger.evaluation.contract import TrainingData, TrainingError
from cogledger.evaluation.weights import balance_class_weights
from cogledger.methods.fusion.aggregation import aggregate_probabilities

# Both apply to the staged recipe. A small validation set can favor a nearly untrained network by
# chance, and without label smoothing the network becomes overconfident on its training speakers.
MIN_STEPS = 20
LABEL_SMOOTHING = 0.2


@contextmanager
def use_torch_seed(seed: int = 0) -> Iterator[None]:
    """Seed torch and select deterministic kernels. The random state is restored on exit."""
    with use_deterministic_kernels(), torch.random.fork_rng(range(torch.cuda.device_count())):
        torch.manual_seed(seed)
        yield


def compute_example_weights(example_rows: np.ndarray, row_weights: np.ndarray) -> np.ndarray:
    """Return each example's weight: its row's weight, divided equally among the row's examples."""
    return row_weights[example_rows] / np.bincount(example_rows)[example_rows]


def compute_macro_f1(targets: np.ndarray, predictions: np.ndarray, weights: np.ndarray) -> float:
    """Return the weighted F1, averaged over the classes in `targets` or `predictions`."""
    scores = []
    for class_index in np.union1d(targets, predictions):
        is_actual, is_predicted = targets == class_index, predictions == class_index
        true_positives = weights @ (is_actual & is_predicted)
        scores.append(2 * true_positives / (weights @ is_actual + weights @ is_predicted))
    return float(np.mean(scores))


def train_network(
    network: nn.Module,
    compute_logits: Callable[[np.ndarray], Tensor],
    example_rows: np.ndarray,
    training: TrainingData,
    params: FusionParams,
) -> tuple[int, dict[str, list[float]]]:
    """Train `network` in place and restore its best epoch. Return that epoch and the curves.

    Args:
        network: The module whose parameters are optimized.
        compute_logits: Runs `network` on the examples at the given indices.
        example_rows: Each example's row index in `training`.
        training: Its first inner fold gives the training and validation rows.
        params: The recipe and the optimizer's settings.

    Raises:
        TrainingError: The loss is not finite.
    """
    train_rows, validation_rows = training.inner_folds[0]
    examples = np.flatnonzero(np.isin(example_rows, train_rows))
    row_weights = np.zeros(len(training.targets))
    row_weights[train_rows] = balance_class_weights(
        training.targets[train_rows], training.weights[train_rows]
    )
    row_weights = row_weights * len(examples) / row_weights.sum()
    weights = torch.tensor(
        compute_example_weights(example_rows, row_weights), dtype=torch.float32, device=get_device()
    )
    targets = torch.tensor(training.targets[example_rows], device=get_device())
    optimizer = torch.optim.AdamW(network.parameters(), params.learning_rate, fused=True)
    is_paper_recipe = params.recipe == "paper"
    cross_entropy = nn.CrossEntropyLoss(
        reduction="none", label_smoothing=0 if is_paper_recipe else LABEL_SMOOTHING
    )
    steps_per_epoch = len(_split_batches(examples, params.batch_size))
    min_epochs = 1 if is_paper_recipe else np.ceil(MIN_STEPS / steps_per_epoch)
    curves: dict[str, list[float]] = {"loss": [], "validation_loss": [], "validation_f1": []}
    best_score, best_epoch, best_state = -np.inf, 0, {}
    for epoch in range(1, params.max_epochs + 1):
        network.train()
        epoch_loss = 0.0
        shuffled_examples = examples[torch.randperm(len(examples)).numpy()]
        for batch in _split_batches(shuffled_examples, params.batch_size):
            loss = cross_entropy(compute_logits(batch), targets[batch]) @ weights[batch]
            optimizer.zero_grad()
            # Dividing by the full batch size keeps a short last batch from being overweighted.
            (loss / min(params.batch_size, len(examples))).backward()
            optimizer.step()
            epoch_loss += loss.item() / len(examples)
        network.eval()
        validation_loss, f1 = _evaluate_rows(
            compute_logits, example_rows, validation_rows, training, params
        )
        if not np.isfinite(epoch_loss + validation_loss):
            raise TrainingError(
                f"The loss is not finite in epoch {epoch}. Lower fusion.learning_rate."
            )
        for curve, value in zip(curves.values(), (epoch_loss, validation_loss, f1), strict=True):
            curve.append(round(value, 4))
        score = f1 if is_paper_recipe else -validation_loss
        if score > best_score or epoch <= min_epochs:
            best_score, best_epoch, best_state = score, epoch, deepcopy(network.state_dict())
        if epoch - best_epoch >= params.patience:
            break
    network.load_state_dict(best_state)
    return best_epoch, curves


def _split_batches(examples: np.ndarray, batch_size: int) -> list[np.ndarray]:
    return [examples[start : start + batch_size] for start in range(0, len(examples), batch_size)]


def _evaluate_rows(
    compute_logits: Callable[[np.ndarray], Tensor],
    example_rows: np.ndarray,
    rows: np.ndarray,
    training: TrainingData,
    params: FusionParams,
) -> tuple[float, float]:
    """Return the visit-level loss and macro F1 of `rows`."""
    examples = np.flatnonzero(np.isin(example_rows, rows))
    with torch.no_grad():
        logits = [compute_logits(batch) for batch in _split_batches(examples, params.batch_size)]
    example_probabilities = torch.cat(logits).softmax(dim=1).cpu().numpy()
    by_row = (example_probabilities[example_rows[examples] == row] for row in rows)
    probabilities = np.array([aggregate_probabilities(p, params.recipe == "paper") for p in by_row])
    targets, weights = training.targets[rows], training.weights[rows]
    losses = -np.log(probabilities[np.arange(len(rows)), targets] + 1e-9)
    loss = np.average(losses, weights=balance_class_weights(targets, weights))
    return float(loss), compute_macro_f1(targets, probabilities.argmax(axis=1), weights)
