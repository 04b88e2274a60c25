"""The conformal margin of a predicted score."""

import numpy as np
import pandas as pd
import pytest

from cogledger.evaluation.conformal import compute_conformal_margin


def create_predictions(speaker_count):
    errors = np.arange(1, speaker_count + 1)
    return pd.DataFrame({"speaker": errors, "fold": "0", "truth": 0, "prediction": -errors})


@pytest.mark.parametrize(
    ("speaker_count", "expected"), [(4, None), (18, None), (19, 19), (39, 38), (100, 96)]
)
def test_margin_is_the_error_at_the_conformal_rank(speaker_count, expected):
    assert compute_conformal_margin(create_predictions(speaker_count)) == expected


@pytest.mark.parametrize(("speaker_count", "expected"), [(18, None), (39, 38), (59, 57)])
def test_repeats_and_the_test_set_add_no_speakers(speaker_count, expected):
    table = create_predictions(speaker_count)
    test_set = table.assign(speaker=-table["speaker"], fold="test", prediction=999)
    assert compute_conformal_margin(pd.concat([table] * 3 + [test_set])) == expected
