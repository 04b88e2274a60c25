"""Each setting reaches the plans of the stages that it affects, and no others."""

from typing import Literal, get_args, get_origin

import pytest

from cogledger.catalog.families import FAMILIES
from cogledger.catalog.params import Params, iterate_settings
from cogledger.pipeline import planner
from cogledger.pipeline.create import build_params, write_study_files
from cogledger.study.settings.section import OPERATIONAL
from cogledger.study.study import Study

SETTINGS = dict(iterate_settings())
# With these, every stage has work to do.
BASE_ASSIGNMENTS = [
    "task=cookie-theft",
    "llm={backend: openai, model: a, base_url: 'http://localhost/v1', allow_remote: true}",
    "evaluation.permutations=5",
]
# A second value for each setting whose type does not suggest one.
OTHER_VALUES = {
    "corpus.language": "pt",
    "corpus.encoding": "cp1251",
    "corpus.columns": "{label: Group}",
    "corpus.confounders": "[smoker]",
    "external": "{clinic: {labels: {Dementia: AD}}}",
    "target.classes": "[a, b]",
    "target.contrasts": "{mci: [Control, MCI]}",
    "target.minority_below": 20,
    "task": "cinderella",
    "runs": "baseline",
    "llm.backend": "local",
    "llm.base_url": "https://llm.example/v1",
    "annotate.backend": "embedding",
    "recurrence.threshold": 0.5,
    "custom": "{svm: {estimator: sklearn.svm.SVC, features: words}}",
    "evaluation.operating_point": "{specificity: 0.9}",
    "evaluation.test_runs": "baseline/tfidf",
    "evaluation.permutation_runs": "baseline",
    "workers": 3,
}


@pytest.fixture
def study(tmp_path, monkeypatch):
    monkeypatch.setattr(planner, "resolve_revision", lambda *_: "revision")
    write_study_files(tmp_path, Params())
    return Study(tmp_path, tmp_path)


def get_other_value(key):
    if key in OTHER_VALUES:
        return OTHER_VALUES[key]
    value = build_params(BASE_ASSIGNMENTS)
    for name in key.split("."):
        value = getattr(value, name)
    if get_origin(annotation := SETTINGS[key].annotation) is Literal:
        return next(choice for choice in get_args(annotation) if choice != value)
    match value:
        case bool():
            return not value
        case int():
            return value + 1
        case float():
            return value / 2
        case list():
            return value * 2 if len(value) == 1 else value[:1]
        case dict():
            return "{seed: 1}"
    return "other"


def find_affected_stages(study, key):
    before = planner.create_plans(study, build_params(BASE_ASSIGNMENTS))
    assignment = f"{key}={get_other_value(key)}"
    after = planner.create_plans(study, build_params([*BASE_ASSIGNMENTS, assignment]))
    return {stage for stage in before if before[stage] != after[stage]}


@pytest.mark.parametrize("key", SETTINGS)
def test_setting_changes_a_plan_unless_it_is_operational(study, key):
    is_operational = OPERATIONAL in SETTINGS[key].metadata
    assert bool(find_affected_stages(study, key)) != is_operational


@pytest.mark.parametrize("key", [key for key in SETTINGS if key.partition(".")[0] in FAMILIES])
def test_family_setting_affects_only_its_family(study, key):
    assert find_affected_stages(study, key) == {key.partition(".")[0]}


@pytest.mark.parametrize(
    ("key", "expected"),
    [
        ("evaluation.seed", {"corpus"}),
        ("external", {"corpus"}),
        ("rewrite.show_score", {"rewrite", "augmentation"}),
        ("bert.model", {"embed", "baseline"}),
        ("whisper.pad", {"listen", "baseline", "control", "fusion", "ensemble"}),
        ("annotate.view", {"annotate", "baseline", "control", "fusion", "ensemble"}),
    ],
)
def test_setting_affects_only_the_stages_that_use_it(study, key, expected):
    assert find_affected_stages(study, key) == expected
