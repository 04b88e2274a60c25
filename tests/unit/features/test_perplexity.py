"""Surprisal under a causal language model."""

from math import isnan

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cogledger.core.errors import UserError
from cogledger.features.perplexity import (
    MAX_WINDOW_COUNT,
    MAX_WINDOW_TOKENS,
    compute_surprisal,
    select_windows,
)

LANGUAGE_MODEL = "distilbert/distilgpt2"


@given(st.integers(1, 5000))
def test_windows_span_the_text_from_start_to_end(length):
    windows = select_windows(list(range(length)))
    tokens = [token for window in windows for token in window]
    assert max(map(len, windows)) <= MAX_WINDOW_TOKENS
    assert (tokens[0], tokens[-1]) == (0, length - 1)
    assert length > MAX_WINDOW_TOKENS * MAX_WINDOW_COUNT or tokens == list(range(length))


@pytest.mark.slow
def test_shuffled_words_have_higher_surprisal():
    def compute_nats(text):
        return compute_surprisal(text, LANGUAGE_MODEL, None)["surprisal"]

    ordered = "the boy is taking a cookie from the jar . "
    shuffled = "jar a the from is cookie boy taking the . "
    assert compute_nats(ordered) + 1 < compute_nats(shuffled)
    assert compute_nats(ordered.replace("is", "(..) is")) == compute_nats(ordered)
    assert compute_nats(ordered * 200) < compute_nats(ordered * 199 + shuffled)
    assert isnan(compute_nats("(.)"))


@pytest.mark.slow
def test_directory_without_a_model_raises_user_error(tmp_path):
    with pytest.raises(UserError, match=r"perplexity\.model"):
        compute_surprisal("so .", str(tmp_path), None)
