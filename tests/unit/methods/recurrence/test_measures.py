"""The recurrence quantification measures."""

import numpy as np

from cogledger.features.recurrence import MAX_LINE_LENGTH, RecurrencePlotter, count_matrix_lines
from cogledger.methods.recurrence.measures import compute_rqa_measures


def test_measures_match_reference_values():
    measures = compute_rqa_measures(RecurrencePlotter().count_lines("abbab"))
    # Of 8 points off the diagonal, 4 lie on the two lines of "ab". 6 of all 13 lie in "bb".
    assert measures["recurrence_rate"] == 8 / 20
    assert measures["determinism"] == 0.5
    assert (measures["mean_diagonal"], measures["longest_diagonal"]) == (2, 2)
    assert (measures["laminarity"], measures["trapping_time"]) == (6 / 13, 2)
    assert measures["mean_gap"] == 7 / 5


def test_all_points_of_a_truncated_line_are_counted():
    text = "abc" * MAX_LINE_LENGTH
    characters = np.array(list(text))
    measures = compute_rqa_measures(RecurrencePlotter().count_lines(text))
    assert measures == compute_rqa_measures(count_matrix_lines(characters[:, None] == characters))
    assert (measures["longest_diagonal"], measures["determinism"]) == (MAX_LINE_LENGTH, 1)
    assert measures["mean_diagonal"] == len(text) / 2
