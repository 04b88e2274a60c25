"""Recurrence images and line histograms, compared with the full recurrence matrix."""

from dataclasses import replace
from itertools import groupby

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.synthetic_data import create_repetitive_visits

from cogledger.core.errors import UserError
from cogledger.features.recurrence import RecurrencePlotter, count_matrix_lines, encode_characters
from cogledger.methods.recurrence.measures import compute_rqa_measures, compute_rqa_vector

TEXTS = st.text("aab .é猫😀", max_size=60)
PLOTTERS = st.builds(
    RecurrencePlotter, st.integers(1, 3), st.integers(1, 3), length=st.none() | st.integers(1, 50)
)


def compute_full_matrix(text, plotter):
    characters = list(text[: plotter.length].ljust(plotter.length or 0, "\0"))
    span = (plotter.dimension - 1) * plotter.delay + 1
    states = [characters[i : i + span : plotter.delay] for i in range(len(characters) - span + 1)]
    return np.array([a == b for a in states for b in states], bool).reshape(2 * [len(states)])


def resize_matrix(matrix, size):
    side = len(matrix)
    for _ in range(2):
        matrix = matrix.repeat(size, axis=0).reshape(size, side, -1).mean(axis=1).T
    return matrix


def list_run_lengths(rows, value):
    """Return the sorted lengths of the runs of `value`. Runs of False at an edge are excluded."""
    runs_by_row = ([(key, len(list(run))) for key, run in groupby(row)] for row in rows)
    runs = (run for row in runs_by_row for run in (row if value else row[1:-1]))
    return sorted(length for key, length in runs if key == value)


def test_character_codes_match_the_paper_and_extend_to_any_script():
    assert encode_characters("Ab z.").tolist() == [1, 2, 27, 26, 28]
    assert encode_characters("猫Ée\u0301😀猫").tolist() == [30, 29, 29, 31, 30]


@given(TEXTS, PLOTTERS, st.sampled_from([5, 16]))
def test_image_equals_the_resized_matrix(text, plotter, size):
    matrix = compute_full_matrix(text, plotter)
    expected = resize_matrix(matrix, size) if matrix.size else np.zeros((size, size))
    np.testing.assert_allclose(plotter.render_image(text, size), expected, atol=1e-6)


@given(TEXTS, PLOTTERS)
def test_line_histograms_equal_those_of_the_matrix(text, plotter):
    matrix = compute_full_matrix(text, plotter)
    diagonals = [matrix.diagonal(k) for k in range(-len(matrix), len(matrix)) if k]
    expected = [
        list_run_lengths(diagonals, True),
        list_run_lengths(matrix.T, True),
        list_run_lengths(matrix.T, False),
    ]
    for lines in (plotter.count_lines(text), count_matrix_lines(matrix)):
        assert lines.point_count == sum(expected[0])
        histograms = lines.diagonal, lines.vertical, lines.gaps
        assert [np.arange(len(h)).repeat(h.astype(int)).tolist() for h in histograms] == expected
        assert np.isfinite(list(compute_rqa_measures(lines).values())).all()


def test_long_text_works_without_a_threshold_and_is_rejected_with_one():
    text = "".join(np.random.default_rng(0).choice(list("abcd"), 200_000))
    assert RecurrencePlotter().render_image(text, 128).mean() == pytest.approx(0.25, abs=1e-3)
    rate_and_determinism = compute_rqa_vector(RecurrencePlotter(), text)[:2]
    assert rate_and_determinism == pytest.approx((0.25, 1 - 0.75**2), abs=1e-3)
    with pytest.raises(UserError, match=r"recurrence\.threshold .* 200,000 characters"):
        RecurrencePlotter(threshold=0.1).render_image(text, 128)


@pytest.mark.slow
def test_plots_equal_those_of_pyts():
    from pyts.image import RecurrencePlot

    text = create_repetitive_visits(0, "echoing")["text"][0] + " olá, 猫!"
    series = encode_characters(text)
    for dimension, delay in [(1, 1), (3, 2)]:
        exact = RecurrencePlotter(dimension, delay)
        (matrix,) = RecurrencePlot(dimension, delay, threshold=0.5).transform(series[None])
        for plotter in (exact, replace(exact, threshold=0)):
            expected = resize_matrix(matrix, 32)
            np.testing.assert_allclose(plotter.render_image(text, 32), expected, atol=1e-6)
            measures = compute_rqa_vector(plotter, text)
            assert measures == pytest.approx(compute_rqa_vector(exact, text))
    equation_1 = np.abs(series[:, None] - series) <= 0.2 * series.std()
    assert equation_1.sum() > RecurrencePlotter().count_lines(text).point_count + len(text)
    assert np.array_equal(RecurrencePlotter(threshold=0.2).compute_matrix(text), equation_1)
    for short_text in ("", "a", "aaaaa"):
        expected = RecurrencePlotter(3, 2).render_image(short_text, 16)
        assert np.allclose(RecurrencePlotter(3, 2, 0.2).render_image(short_text, 16), expected)
