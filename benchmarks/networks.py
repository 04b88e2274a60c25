"""The two networks and the recurrence images, each against a straightforward implementation."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
import pandas as pd
import torch
from PIL import Image
from support.synthetic_data import (
    InMemorySegment,
    create_dataset,
    create_visits,
    fit_split,
    select_variant,
)
from torch import nn

from benchmarks.harness import get_corpus_directory, print_speedup, time_call
from cogledger.catalog.families import fusion as fusion_family
from cogledger.catalog.families import recurrence as recurrence_family
from cogledger.core.device import use_deterministic_kernels
from cogledger.core.executor.cached import CachedExecutor
from cogledger.core.files import JsonValue
from cogledger.core.store import Store
from cogledger.corpus.read import read_corpus
from cogledger.evaluation.contract import FitResult, Method, TrainingData
from cogledger.evaluation.runner import Runner
from cogledger.features.recurrence import RecurrencePlotter, encode_characters
from cogledger.methods.recurrence.method import Siamese
from cogledger.methods.recurrence.network import LAYER_NAMES

FRAME_SIZE = 512
FRAMES_PER_SECOND = 50
# Whisper's 30-second window.
PADDED_FRAME_COUNT = 1500


def measure_fusion(directory: Path) -> None:
    """Time an epoch of the paper's layers, packed and padded, on one thread as in every fit."""
    settings = fusion_family.PAPER_SETTINGS | {"max_epochs": 1}
    variant = select_variant("fusion/acoustic-only", fusion=settings)
    random = np.random.default_rng(0)
    for max_seconds in (2, 5, 15):
        frame_counts = random.integers(FRAMES_PER_SECOND, FRAMES_PER_SECOND * max_seconds, (20, 4))
        visits = [
            [InMemorySegment(random.normal(size=(n, FRAME_SIZE)).astype("f2")) for n in counts]
            for counts in frame_counts
        ]
        inputs = {"frames": lambda _, visits=visits: np.fromiter(visits, object)}
        data = create_dataset(create_visits(0, 20), variant, inputs=inputs)
        seconds, _ = time_call(fit_split, variant, data, list(data.iterate_splits())[-1])
        # The first iteration is a warm-up for torch's lazy imports.
        if max_seconds > 2:
            segments = [segment.values for visit in visits for segment in visit]
            reference_seconds, _ = time_call(_run_padded_epoch, segments)
            title = f"A fusion epoch, 80 segments of 1 to {max_seconds} s"
            print_speedup(title, seconds, reference_seconds, 5)


@use_deterministic_kernels()
def _run_padded_epoch(segments: list[np.ndarray]) -> None:
    lstm = nn.LSTM(FRAME_SIZE, 128, 2, batch_first=True, bidirectional=True)
    attention = nn.Sequential(nn.Linear(256, 256), nn.Tanh(), nn.Linear(256, 1))
    head = nn.Sequential(nn.Linear(256, 128), nn.ReLU(), nn.Linear(128, 2))
    optimizer = torch.optim.AdamW(nn.ModuleList([lstm, attention, head]).parameters())

    def compute_logits(batch: list[np.ndarray]) -> torch.Tensor:
        padded = [np.pad(x, [(0, PADDED_FRAME_COUNT - len(x)), (0, 0)]) for x in batch]
        states = lstm(torch.from_numpy(np.array(padded, "f4")))[0]
        return head((attention(states).softmax(1) * states).sum(1))

    nn.functional.cross_entropy(compute_logits(segments[:64]), torch.arange(64) % 2).backward()
    optimizer.step()
    with torch.no_grad():
        compute_logits(segments[64:])


def _load_visits(corpus_name: str) -> pd.DataFrame:
    return pd.DataFrame(
        {"speaker": r.speaker, "visit": r.visit, "label": r.label, "split": "train"}
        | {"text": " ".join(utterance.verbatim for utterance in r.utterances)}
        for r in read_corpus(get_corpus_directory(corpus_name)).recordings
    )


def measure_images(directory: Path) -> None:
    """Time the recurrence images against resizing the full matrix from pyts."""
    from pyts.image import RecurrencePlot

    def render_reference(text: str) -> np.ndarray:
        (matrix,) = RecurrencePlot(threshold=0.5).transform(encode_characters(text)[None])
        return np.asarray(Image.fromarray(matrix.astype("f4")).resize((128, 128), Image.BOX))

    render_reference("warm up")
    for name in ("dog-story", "cinderella"):
        texts = _load_visits(name)["text"].tolist()
        seconds, actual = time_call(
            list, (RecurrencePlotter().render_image(text, 128) for text in texts)
        )
        reference_seconds, expected = time_call(list, map(render_reference, texts))
        mean_length = np.mean(list(map(len, texts)))
        title = f"Recurrence images of {name}, {mean_length:.0f} characters each"
        note = f"Pixels differ by {np.abs(np.array(actual) - expected).mean():.4f} on average."
        print_speedup(title, seconds, reference_seconds, 100, note)


@dataclass(frozen=True, kw_only=True)
class ReferenceSiamese(Siamese):
    """Each epoch pairs a text with one of each class, and embeds both texts of every pair."""

    @use_deterministic_kernels()
    def fit_network(self, training: TrainingData) -> FitResult:
        torch.manual_seed(training.seed)
        random, targets = np.random.default_rng(training.seed), training.targets
        plots = torch.tensor(self._render_images({}, training.rows))[:, None]
        layers = nn.Conv2d(1, 32, 3), nn.Conv2d(32, 64, 3), nn.Linear(64 * 30 * 30, 128)
        relu, pool = nn.ReLU(), nn.MaxPool2d(2)
        branch = nn.Sequential(
            layers[0], relu, pool, layers[1], relu, pool, nn.Flatten(), layers[2], relu
        )
        optimizer = torch.optim.Adam(branch.parameters(), self.learning_rate)
        for _ in range(self.epochs):
            pairs = [
                (row, random.choice(np.flatnonzero(targets == target)))
                for row in range(len(targets))
                for target in (0, 1)
            ]
            for batch in torch.tensor(random.permutation(pairs)).split(16):
                left, right = batch.T
                embeddings = branch(plots[left]), branch(plots[right])
                distance = nn.functional.pairwise_distance(*embeddings)
                same_class = torch.tensor(targets)[left] == torch.tensor(targets)[right]
                optimizer.zero_grad()
                torch.where(same_class, distance, (1 - distance).relu()).square().mean().backward()
                optimizer.step()
        model = {
            f"{name}.{kind}": parameter.detach().numpy()
            for name, layer in zip(LAYER_NAMES, layers, strict=True)
            for kind, parameter in layer.named_parameters()
        }
        return FitResult(model | {"scale": np.array([0.0, 1])})


class ReferenceRunner(Runner):
    def create_method(self) -> Method:
        return ReferenceSiamese(**self.variant.settings)


def measure_siamese(directory: Path) -> None:
    """Time five folds and the final fit, calibrated, with the same XGBoost grid on both sides."""
    visits = _load_visits("cinderella").query("label != 'MCI'")
    paper_settings = {
        key: recurrence_family.PAPER_SETTINGS[key]
        for key in ("size", "network", "epochs", "learning_rate")
    }

    def time_evaluation(
        settings: dict[str, JsonValue], runner_type: type[Runner] = Runner
    ) -> tuple[float, float]:
        variant = select_variant("recurrence/siamese-xgboost", recurrence=settings)
        executor = CachedExecutor(Store(Path(mkdtemp(dir=directory))))
        runner = runner_type(variant, create_dataset(visits, variant), "", executor)
        seconds, result = time_call(runner.evaluate)
        return seconds, result.metrics["auc"]

    time_evaluation({"epochs": 1})
    reference_seconds, reference_auc = time_evaluation(paper_settings, ReferenceRunner)
    for name, settings in (("the default network", {}), ("the paper's network", paper_settings)):
        seconds, auc = time_evaluation(settings)
        note = f"AUC {auc:.2f} against {reference_auc:.2f}."
        print_speedup(f"Siamese cross-validation, {name}", seconds, reference_seconds, 4, note)
