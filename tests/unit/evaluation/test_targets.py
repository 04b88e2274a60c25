"""Finding a study's targets and classes."""

import pytest
from support.synthetic_data import create_visits

from cogledger.core.errors import UserError
from cogledger.evaluation.folds import create_outer_folds
from cogledger.evaluation.targets import ask_for_classes, find_classes, find_targets
from cogledger.study.settings.evaluation import EvaluationParams, TargetParams

LABELS = {"AD", "Control", "MCI"}


def test_leave_one_out_applies_only_to_scores():
    visits, evaluation = create_visits(0, visit_count=2), EvaluationParams(folds="loo")
    label, score = find_targets(visits, evaluation, TargetParams(), None, "score")
    fold_counts = create_outer_folds(visits, label).groupby("repeat")["fold"].nunique()
    assert fold_counts.tolist() == [5, 5, 5]
    assert create_outer_folds(visits, score).groupby("fold").size().tolist() == [2] * 30
    assert score.minority_below == 28


def test_default_classes_start_with_the_controls():
    assert list(find_classes(LABELS, None)) == ["Control", "AD", "MCI"]


def test_requested_classes_merge_labels_and_ignore_case():
    classes = find_classes(LABELS, ["control", ["AD", "MCI"]])
    assert classes == {"Control": ["Control"], "AD_MCI": ["AD", "MCI"]}


def test_unknown_or_repeated_label_raises_user_error():
    with pytest.raises(UserError, match=r"names Contrl.*Did you mean Control"):
        find_classes(LABELS, ["Contrl", "AD"])
    with pytest.raises(UserError, match="twice"):
        find_classes(LABELS, ["AD", ["AD", "MCI"]])


def test_unrecognized_reference_class_raises_a_question_unless_classes_are_stated():
    question = ask_for_classes({"B", "A"}, TargetParams(), None)
    assert question.startswith("Is A the control group?") and "[B, A]" in question
    assert ask_for_classes({"AD", "CTL"}, TargetParams(), None) is None
    assert ask_for_classes({"B", "A"}, TargetParams(classes=["B", "A"]), None) is None
    assert ask_for_classes({"B", "A"}, TargetParams(), ["B", "A"]) is None
    reversed_contrast = TargetParams(contrasts={"ad": ["AD", "CTL"]})
    assert ask_for_classes({"AD", "CTL"}, reversed_contrast, None).startswith("Is CTL the control")


def test_each_contrast_has_the_folds_of_a_study_of_its_classes_alone():
    visits = create_visits(0, 45).assign(label=sorted(LABELS) * 15)
    visits.loc[39:, "split"] = "test"
    contrasts = {"ad": ["Control", "AD"], "mci": ["Control", "MCI"]}

    def create_folds(**settings):
        targets = find_targets(visits, EvaluationParams(), TargetParams(**settings), None, "mmse")
        return {target.key: create_outer_folds(visits, target) for target in targets}

    folds = create_folds(contrasts=contrasts)
    assert list(folds) == ["label@ad", "label@mci", "score"]
    for name, classes in contrasts.items():
        expected = create_folds(classes=classes)["label"].assign(target=f"label@{name}")
        assert folds[f"label@{name}"].equals(expected)
        assert set(expected["speaker"]) == set(visits["speaker"][visits["label"].isin(classes)])
    with pytest.raises(UserError, match=r"target\.contrasts\.ftd names FTD"):
        create_folds(contrasts={"ftd": ["Control", "FTD"]})
