"""Recognizing the reference class among a corpus's labels."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cogledger.evaluation.labels import find_reference_label, is_control_label, sort_labels

# Each is in the expected order.
RECOGNIZED_LABELS = [
    *("CTL|AD", "Control|AD|MCI", "HC|AD", "cc|cd", "CN|AD|EMCI", "NC|MCI", "Healthy controls|AD"),
    *("normal|abnormal", "healthy|unhealthy", "typical|atypical", "no|yes", "False|True", "0|1"),
    *("non-AD|AD", "Nondemented|Converted|Demented", "no dementia|dementia", "negative|positive"),
    *("unimpaired|impaired", "No cognitive impairment|Cognitive impairment", "C|A", "H|D"),
    *("Controle|CCL|DA", "Grupo controle|DA", "Kontrolle|Demenz", "sano|EA", "Témoin|Alzheimer"),
    *(
        "健常|認知症",
        "정상|치매",
        "норма|деменция",
        "ＨＣ|ＡＤ",
        "Volunteer|AD|MCI",
        "Elderly|Patient",
    ),
    *("MCI|AD", "MCI|DEM", "MCI|ProbableAD", "SCD|AD|MCI", "HC|NC|AD"),
    # The other label is a control's in some corpora, or begins like one.
    *("NC|HS", "Normal|ND", "NC|CON", "normal|AD|non-AD dementia", "normal|non-AD"),
]


@pytest.mark.parametrize("expected", [labels.split("|") for labels in RECOGNIZED_LABELS], ids=str)
def test_reference_label_comes_first(expected):
    assert find_reference_label(expected[::-1]) == expected[0]
    assert sort_labels(expected[::-1]) == expected


@pytest.mark.parametrize(
    "labels",
    ["A|B", "A|B|C", "C|H", "1|2", "group1|group2", "AD|FTD", "AD|non-AD dementia", "Other|MCI"],
)
def test_ambiguous_labels_have_no_reference_and_keep_a_plausible_order(labels):
    expected = labels.split("|")
    assert find_reference_label(expected) is None
    assert sort_labels(expected[::-1]) == expected


@pytest.mark.parametrize(
    "label",
    ["abnormal", "unhealthy", "atypical", "not normal", "non-control", "uncontrolled", "converter"],
)
def test_label_that_only_contains_a_controls_name_is_no_control(label):
    assert not is_control_label(label)


@given(st.lists(st.text(max_size=4) | st.sampled_from(["C", "0", "AD", "hc"]), unique=True))
def test_sorting_keeps_every_label_and_ignores_the_input_order(labels):
    assert sorted(sort_labels(labels)) == sorted(labels)
    assert sort_labels(labels) == sort_labels(labels[::-1])
