"""Feature scaling, shared by the methods."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from cogledger.evaluation.contract import ModelArrays, Rows


def select_columns(values: sparse.csr_matrix, columns: np.ndarray) -> sparse.csr_matrix:
    """Return `values[:, columns]`. Plain indexing would allocate memory for every possible hash."""
    indices = np.searchsorted(columns, values.indices).clip(max=len(columns) - 1)
    data = values.data * (columns[indices] == values.indices)
    return sparse.csr_matrix((data, indices, values.indptr), (values.shape[0], len(columns)))


def replace_data(counts: sparse.csr_matrix, data: np.ndarray) -> sparse.csr_matrix:
    """Return a matrix with the sparsity structure of `counts` and the stored values `data`."""
    return sparse.csr_matrix((data, counts.indices, counts.indptr), counts.shape)


def apply_sublinear_tf(counts: sparse.csr_matrix) -> sparse.csr_matrix:
    """Return 1 + log(count) for each nonzero count."""
    return replace_data(counts, 1 + np.log(counts.data))


def fit_scaler(values: Any, weights: np.ndarray) -> ModelArrays:
    """Return IDF weights for sparse counts, or the column statistics of a dense matrix.

    Both produce rows of about unit norm, so that a penalty has the same effect on every input.
    A row counts with its entry of `weights`.
    """
    if sparse.issparse(values):
        columns, document_counts = count_documents(values, weights)
        return {"columns": columns, "idf": np.log((1 + weights.sum()) / (1 + document_counts)) + 1}
    values = np.asarray(values, float)
    observed_weights = (weights @ ~np.isnan(values)).clip(min=1e-12)
    mean = weights @ np.nan_to_num(values) / observed_weights
    std = np.sqrt(weights @ np.nan_to_num(values - mean) ** 2 / observed_weights)
    # An infinite scale zeroes a column that is missing in training, or constant but for rounding.
    is_varying = std > 1e-12 * np.maximum(1, abs(mean))
    return {"mean": mean, "spread": np.where(is_varying, std * np.sqrt(is_varying.sum()), np.inf)}


def count_documents(
    counts: sparse.csr_matrix, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the columns that occur in `counts`, and the total weight of each one's rows."""
    columns, column_indices = np.unique(counts.indices, return_inverse=True)
    return columns, np.bincount(column_indices, np.repeat(weights, np.diff(counts.indptr)))


def apply_scaler(scaler: ModelArrays, values: Any) -> Any:
    """Return `values` scaled. NaN becomes the training mean, and unseen terms are dropped."""
    if not sparse.issparse(values):
        return np.nan_to_num((np.asarray(values, float) - scaler["mean"]) / scaler["spread"])
    counts = select_columns(values, scaler["columns"])
    return normalize(replace_data(counts, counts.data * scaler["idf"][counts.indices]))


def fit_scalers(rows: Rows, weights: np.ndarray) -> ModelArrays:
    """Return the arrays of each input's scaler, under the keys `<input>:<key>`."""
    return {
        f"{name}:{key}": array
        for name, values in rows.inputs.items()
        for key, array in fit_scaler(values, weights).items()
    }


def concatenate_features(scalers: ModelArrays, rows: Rows) -> Any:
    """Return the scaled inputs as one matrix, which is sparse if any input is."""
    blocks = [
        apply_scaler(select_arrays(scalers, f"{name}:"), values)
        for name, values in rows.inputs.items()
    ]
    if len(blocks) == 1:
        return blocks[0]
    return sparse.hstack(blocks, "csr") if any(map(sparse.issparse, blocks)) else np.hstack(blocks)


def select_arrays(model: ModelArrays, prefix: str) -> ModelArrays:
    """Return the arrays whose keys start with `prefix`, with the prefix removed."""
    return {key.removeprefix(prefix): a for key, a in model.items() if key.startswith(prefix)}
