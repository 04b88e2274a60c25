"""The `augmentation` stage with the PLS path, against the same stage with scikit-learn's PLS."""

import shutil
import warnings
from contextlib import redirect_stderr
from io import StringIO
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from sklearn.cross_decomposition import PLSRegression
from support.stub_server import StubServer
from threadpoolctl import threadpool_limits

from benchmarks.harness import (
    create_study,
    get_corpus_directory,
    print_speedup,
    run_pipeline,
    time_call,
)
from benchmarks.llm import get_server_settings
from cogledger.methods.pls import compute_pls_path
from cogledger.pipeline.stages import train
from cogledger.study.study import Study, find_study


def compute_reference_path(
    x: np.ndarray, y: np.ndarray, weights: np.ndarray, max_components: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the result of `compute_pls_path`, from one PLSRegression per number of components."""
    assert np.ptp(weights) == 0, "PLSRegression takes no sample weights."
    warnings.simplefilter("ignore")
    estimators = [PLSRegression(count).fit(x, y) for count in range(1, max_components + 1)]
    coef = np.column_stack([estimator.coef_[0] for estimator in estimators])
    return coef, y.mean() - x.mean(axis=0) @ coef


def measure_sweep(directory: Path) -> None:
    """Time the whole stage, the PLS path alone, and the stage after adding a value of k."""
    with StubServer() as server:
        # One worker, since a spawned worker would not inherit the patch in `_compare_stages`.
        settings = get_server_settings(server) | {
            "runs": ["augmentation"],
            "corpus.language": "pt",
            "workers": 1,
        }
        study = find_study(
            create_study(directory / "study", get_corpus_directory("cinderella"), settings)
        )
        run_pipeline(study.root, "augmentation")
    _compare_stages(study)
    _compare_paths(study)
    _time_additional_k(study)


def _compare_stages(study: Study) -> None:
    def time_stage() -> tuple[float, np.ndarray]:
        shutil.rmtree(study.store.directory / "fits")
        with redirect_stderr(StringIO()):
            seconds, _ = time_call(train.run_stage, study, "augmentation")
        paths = sorted(study.root.glob("models/augmentation/*/predictions*.csv"))
        return seconds, np.concatenate([pd.read_csv(path)["prediction"] for path in paths])

    time_stage()
    seconds, actual = time_stage()
    with patch("cogledger.methods.augmentation.compute_pls_path", compute_reference_path):
        reference_seconds, expected = time_stage()
    note = f"Predictions differ by {np.abs(actual - expected).max():.1g} at most."
    print_speedup(
        "The whole augmentation stage on cinderella", seconds, reference_seconds, 20, note
    )


def _compare_paths(study: Study) -> None:
    vectors = pd.read_parquet(study.root / "data/embeddings/synthetic/embedding.parquet")["vector"]
    for row_count in (40, 160):
        x, y = np.stack(vectors[:row_count]).astype(float), np.arange(row_count) % 11.0
        weights = np.ones(row_count)
        with threadpool_limits(1):
            seconds, reference_seconds = (
                time_call(list, (compute_path(x, y, weights, 10) for _ in range(200)))[0]
                for compute_path in (compute_pls_path, compute_reference_path)
            )
        title = f"200 sweeps of 1 to 10 components on {row_count} rows"
        print_speedup(title, seconds, reference_seconds, 20)


def _time_additional_k(study: Study) -> None:
    cached_count = len(study.store.list_keys("fits"))
    params_path = study.root / "params.yaml"
    params_path.write_text(params_path.read_text().replace("6, 7]", "6, 7, 8]"))
    result = run_pipeline(study.root, "augmentation")
    new_count = len(study.store.list_keys("fits")) - cached_count
    print(
        f"One more k: {new_count} new and {cached_count} cached fits, "
        f"in {result.seconds:.3g} s. {result}"
    )
