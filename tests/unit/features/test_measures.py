"""The lexical, repetition, disfluency and syntactic measures."""

from math import isinf, log

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cogledger.features.measures import compute_text_measures, split_utterances


def compute_variety(text):
    return compute_text_measures(text)["variety_far"]


def test_measures_match_reference_values():
    text = "um the boy the boy (..) is is gett getting 2.5 cookies . is he ?"
    measures = compute_text_measures(text)
    for name in ("fillers", "pauses", "word_repeats", "phrase_repeats", "false_starts"):
        assert measures[name] ** 2 == pytest.approx(1 / 13), name
    assert measures["log_utterance_length"] == pytest.approx((log(11) + log(2)) / 2)
    assert measures["questions"] ** 2 == pytest.approx(0.5)
    assert measures["variety_far"] == pytest.approx(9 / 13)


def test_japanese_is_segmented_into_words():
    text = "えーと、男の子がクッキーを取っています。お母さんは皿を洗っていますか？"
    assert [len(words) > 5 for words in split_utterances(text)] == [True, True]
    assert compute_text_measures(text)["fillers"] > 0
    assert compute_variety(text * 3) < compute_variety(text) / 2


def test_variety_is_independent_of_length():
    cycle = " ".join(f"w{i}" for i in range(20)) + " "
    assert compute_variety(cycle * 3) == pytest.approx(compute_variety(cycle * 30))


@given(st.text(st.sampled_from("aum .?()。あ2\n")) | st.text())
def test_every_text_gives_the_same_keys_and_no_infinity(text):
    measures = compute_text_measures(text)
    assert list(measures) == list(compute_text_measures(""))
    assert not any(map(isinf, measures.values()))
