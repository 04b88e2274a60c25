"""Oversampling with synthetic samples, and the lineage of the rewrites."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from safetensors.numpy import load
from support.synthetic_data import (
    create_dataset,
    create_input,
    create_visits,
    evaluate_variant,
    fit_split,
)

from cogledger.catalog.methods import create_method
from cogledger.catalog.params import parse_params
from cogledger.catalog.selection import select_variants
from cogledger.evaluation.contract import Rows
from cogledger.methods.augmentation import assign_score_bins, compute_sample_counts

VARIANTS = {
    variant.name: variant
    for variant in select_variants(parse_params({"augmentation": {"k": [1, 3], "seeds": 3}}))
}


@pytest.mark.parametrize("name", ["augmentation/random-k1", "augmentation/similarity-k1"])
def test_lineage_lists_exactly_the_rewrites_that_affect_the_result(name):
    variant = replace(VARIANTS[name], seeds=1)
    data = create_dataset(create_visits(4), variant)
    result = evaluate_variant(variant, data)

    def evaluate_corrupted(origins):
        rows = (
            [replace(r, vector=r.vector + 50) if r.origin in origins else r for r in row]
            for row in data.inputs["rewrites"]
        )
        corrupted = replace(data, inputs=data.inputs | {"rewrites": np.fromiter(rows, object)})
        new_result = evaluate_variant(variant, corrupted)
        return new_result.predictions[0], corrupted.hash_values_read(new_result.lineage)

    unread = {r.origin for row in data.inputs["rewrites"] for r in row} - set(result.lineage)
    predictions, hashes = evaluate_corrupted(unread)
    assert unread
    assert predictions.equals(result.predictions[0])
    assert hashes == data.hash_values_read(result.lineage)

    trained = next(origin for origin, use in result.lineage.items() if use["trained_in_folds"])
    predictions, hashes = evaluate_corrupted({trained})
    assert not predictions.equals(result.predictions[0])
    assert hashes != data.hash_values_read(result.lineage)

    fold_by_speaker = dict(zip(data.speakers, data.folds[:, 0], strict=True))
    for origin, use in result.lineage.items():
        assert [0, fold_by_speaker[origin.speaker]] not in use["read_in_folds"]
        assert all(fold in use["read_in_folds"] for fold in use["trained_in_folds"])


def test_similarity_selects_the_most_similar_rewrite():
    variant = VARIANTS["augmentation/similarity-k1"]
    data = create_dataset(create_visits(5), variant)
    most_similar = {
        max(row, key=lambda r, real=real: r.vector @ real / np.linalg.norm(r.vector)).origin
        for row, real in zip(data.inputs["rewrites"], data.inputs["embedding"], strict=True)
    }
    result = fit_split(variant, data, next(data.iterate_splits()))
    assert set() < result.trained_origins <= most_similar


@pytest.mark.parametrize("accepted_counts", [[7], [0, 1, 2, 7]], ids=["all", "some rejected"])
def test_every_source_adds_the_same_number_of_samples(accepted_counts):
    def create_rewrites(rows):
        pairs = zip(create_input("rewrites", rows), rows["speaker"], strict=True)
        return np.fromiter(
            (row[: accepted_counts[int(s[1:]) % len(accepted_counts)]] for row, s in pairs), object
        )

    inputs = {
        "rewrites": create_rewrites,
        "rewrite_counts": lambda rows: np.array(list(map(len, create_rewrites(rows)))),
    }
    visits, counts = create_visits(6, visit_count=2), set()
    for source in ("random", "similarity", "duplicate", "noise"):
        variant = VARIANTS[f"augmentation/{source}-k3"]
        training_inputs = variant.training_inputs + variant.optional_inputs
        variant = replace(variant, training_inputs=training_inputs, seeds=1)
        result = evaluate_variant(variant, create_dataset(visits, variant, inputs=inputs))
        counts.add(tuple(fold["samples"] for fold in result.chosen))
    assert len(counts) == 1
    assert min(counts.pop()) > 0


def test_random_source_reports_its_standard_deviation_over_seeds():
    variant = VARIANTS["augmentation/random-k3"]
    result = evaluate_variant(variant, create_dataset(create_visits(7), variant))
    errors = [np.sqrt(((t["truth"] - t["prediction"]) ** 2).mean()) for t in result.predictions]
    assert len(set(errors)) == 3
    assert result.metrics["rmse"] == pytest.approx(errors[0])
    assert result.metrics["rmse_seed_sd"] == pytest.approx(np.std(errors, ddof=1))


def test_stored_model_reproduces_the_official_test_predictions():
    visits, variant = create_visits(8), VARIANTS["augmentation/similarity-k3"]
    visits.loc[24:, "split"] = "test"
    visits.loc[29, "score"] = np.nan
    data = create_dataset(visits, variant, official=True)
    result = evaluate_variant(variant, data)
    test_table = result.predictions[0].query("fold == 'test'")
    test_rows = Rows(data.inputs).take(np.arange(24, 30))
    expected = create_method(variant).predict(load(result.model), test_rows)
    assert test_table["prediction"].tolist() == pytest.approx(expected)
    expected_mae = (test_table["truth"] - expected).abs().mean()
    assert result.metrics["test_mae"] == pytest.approx(expected_mae)
    assert not {origin.speaker for origin in result.lineage} & set(test_table["speaker"])
    without_test = evaluate_variant(variant, create_dataset(visits, variant)).metrics
    assert without_test == {k: v for k, v in result.metrics.items() if not k.startswith("test_")}


@given(st.lists(st.tuples(st.integers(22, 30), st.integers(0, 7)), min_size=1, max_size=40))
def test_bins_fill_toward_the_largest_round_robin(rows):
    scores, available = np.array(rows).T
    counts = compute_sample_counts(
        scores.astype(float), available, np.arange(len(rows))[::-1], np.ones(len(rows))
    )
    max_bin_size = np.bincount(scores).max()
    assert (counts <= available).all()
    for score in set(scores):
        in_bin = scores == score
        assert counts[in_bin].sum() == min(max_bin_size - in_bin.sum(), available[in_bin].sum())
        assert (counts[in_bin & (counts < available)] >= counts[in_bin].max() - 1).all()


def test_bin_sizes_count_speakers_and_not_visits():
    # The first speaker has four visits, of which the first is the anchor.
    scores, weights = np.repeat([20.0, 30], [4, 3]), np.repeat([0.25, 1], [4, 3])
    counts = compute_sample_counts(scores, np.array([7, 0, 0, 0, 7, 7, 7]), np.arange(7), weights)
    assert counts.tolist() == [2, 0, 0, 0, 0, 0, 0]


def test_continuous_scores_fall_into_ten_bins():
    assert len(set(assign_score_bins(np.linspace(0, 1, 50)))) == 10
