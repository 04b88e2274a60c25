"""The two recurrence methods. `RecurrenceParams` documents their attributes."""

from dataclasses import dataclass, replace

import numpy as np

from cogledger.evaluation.contract import FitResult, ModelArrays, Rows, TrainingData, TrainingError
from cogledger.evaluation.weights import balance_class_weights
from cogledger.features.recurrence import RecurrencePlotter, encode_characters
from cogledger.methods.recurrence.measures import compute_rqa_vector
from cogledger.methods.recurrence.pairs import PairSampler
from cogledger.methods.recurrence.trees import BoostedTrees, predict_probabilities

# Texts are padded to this quantile of their lengths, so that one long text cannot shrink all plots.
LENGTH_QUANTILE = 0.95
# An embedding dimension with a smaller range has collapsed. The contrastive margin is 1.
MIN_DIMENSION_RANGE = 1e-4


@dataclass(frozen=True, kw_only=True)
class _RecurrenceMethod(BoostedTrees):
    dimension: int
    delay: int
    threshold: float | None

    def _create_plotter(self, length: int | None = None) -> RecurrencePlotter:
        return RecurrencePlotter(self.dimension, self.delay, self.threshold, length)


@dataclass(frozen=True, kw_only=True)
class Rqa(_RecurrenceMethod):
    """XGBoost on the recurrence quantification measures of each plot."""

    def fit(self, training: TrainingData) -> FitResult:
        return self.fit_trees(self._compute_features(training.rows), training)

    def predict(self, model: ModelArrays, rows: Rows) -> np.ndarray:
        return predict_probabilities(model, self._compute_features(rows))

    def _compute_features(self, rows: Rows) -> np.ndarray:
        plotter = self._create_plotter()
        return np.array([compute_rqa_vector(plotter, text) for text in rows.inputs["text"]])


@dataclass(frozen=True, kw_only=True)
class Siamese(_RecurrenceMethod):
    """XGBoost on a Siamese network's embedding of each plot's image.

    With `padded`, all texts are first truncated or padded to the same length.
    """

    size: int
    network: str
    pairs: str
    epochs: int
    learning_rate: float
    padded: bool = False

    def fit(self, training: TrainingData) -> FitResult:
        network_fit = self.fit_network(training)
        embeddings = self.embed_rows(network_fit.model, training.rows)
        weights = balance_class_weights(training.targets, training.weights)
        if not (active_count := count_active_dimensions(embeddings, weights)):
            raise TrainingError(
                "The Siamese network collapsed: its embedding is constant over the training texts. "
                "Check that they differ, lower recurrence.learning_rate, or set "
                "recurrence.network to lean."
            )
        tree_fit = self.fit_trees(embeddings, training)
        chosen = {**tree_fit.chosen, **network_fit.chosen, "live_dimensions": active_count}
        # The trees' held-out outputs are omitted, since the network was trained on those rows.
        return replace(network_fit, model=network_fit.model | tree_fit.model, chosen=chosen)

    def predict(self, model: ModelArrays, rows: Rows) -> np.ndarray:
        return predict_probabilities(model, self.embed_rows(model, rows))

    def fit_network(self, training: TrainingData) -> FitResult:
        """Return the trained Siamese network, without the trees."""
        # A local import, so that Rqa does not load torch.
        from cogledger.methods.recurrence.network import SiameseNetwork

        chosen = {"length": _compute_padded_length(training)} if self.padded else {}
        model = {name: np.array([value]) for name, value in chosen.items()}
        images, network = self._render_images(model, training.rows), SiameseNetwork(self.network)
        sampler, random = PairSampler.from_training(training), np.random.default_rng(training.seed)
        model |= network.initialize_model(images, sampler.weights, random)
        sample_epoch = sampler.sample_all_pairs if self.pairs == "all" else sampler.sample_partners
        epochs = (sample_epoch(random) for _ in range(self.epochs))
        model, losses = network.fit(model, images, training.targets, epochs, self.learning_rate)
        return FitResult(model, chosen, curves={"loss": losses})

    def embed_rows(self, model: ModelArrays, rows: Rows) -> np.ndarray:
        """Return the network's embedding of each row's text."""
        from cogledger.methods.recurrence.network import SiameseNetwork

        return SiameseNetwork(self.network).embed_images(model, self._render_images(model, rows))

    def _render_images(self, model: ModelArrays, rows: Rows) -> np.ndarray:
        plotter = self._create_plotter(model["length"].item() if self.padded else None)
        return np.array([plotter.render_image(text, self.size) for text in rows.inputs["text"]])


def count_active_dimensions(embeddings: np.ndarray, weights: np.ndarray) -> int:
    """Return the number of dimensions that have not collapsed, or 0 if any value is not finite.

    The range is the interdecile range, so that a few outliers cannot hide a collapse.
    """
    if not np.isfinite(embeddings).all():
        return 0
    low, high = np.quantile(embeddings, [0.1, 0.9], axis=0, weights=weights, method="inverted_cdf")
    return int((high - low > MIN_DIMENSION_RANGE).sum())


def _compute_padded_length(training: TrainingData) -> int:
    lengths = [len(encode_characters(text)) for text in training.rows.inputs["text"]]
    weights = training.weights
    return int(np.quantile(lengths, LENGTH_QUANTILE, weights=weights, method="inverted_cdf"))
