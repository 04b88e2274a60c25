import re

import pytest
from support.limits import run_with_limits

from cogledger.catalog.params import apply_assignments, parse_params
from cogledger.catalog.selection import select_variants
from cogledger.core.errors import UserError


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("evaluation.fold=3", "no setting evaluation.fold. Did you mean evaluation.folds?"),
        ("folds=3", "no setting folds."),
        ("evaluation.folds=1", "2 or more, or loo"),
        ("evaluation.repeats=many", "evaluation.repeats cannot be 'many'"),
        ("llm.backend=local", "set llm.model too"),
        ("llm={backend: openai, model: m}", "would send speech to api.openai.com"),
        ("llm={backend: openai, model: m, base_url: 'http://localhost.example'}", "allow_remote"),
        ("llm.base_url=https://me:secret@host.example/v1", "put the key in OPENAI_API_KEY"),
        ("runs=[fusoin]", "Did you mean fusion?"),
        ("evaluation.test_runs=[baseline]", "test_runs names baseline"),
        ("custom.m={estimator: a.B}", "custom.m.features is missing"),
        ("custom.m={estimator: a.B, features: words, parms: {}}", "Did you mean custom.m.params?"),
        ("custom.m={estimator: a.B, features: [mine.csv]}", "put your own table in data/raw/"),
        ("evaluation.operating_point={specificity: 90}", "give one rate between 0 and 1"),
        ("evaluation.operating_point={specificity: 0.9, sensitivity: 0.8}", "give one rate"),
        ("target.contrasts={ad: [AD]}", "['AD'] has too few items"),
        ("target.contrasts={a/b: [Control, AD]}", "target.contrasts cannot be 'a/b'"),
        ("runs=[ensemble/label@mci]", "names ensemble/label@mci, which is not among"),
        ("external.b={label: {}}", "Did you mean external.b.labels?"),
        ("evaluation.repeats=100000", "evaluation.repeats cannot be 100000. The limit is 1,000."),
        ("evaluation.permutations=1000000000", "The limit is 100,000."),
        ("augmentation.seeds=1000000000", "The limit is 1,000."),
        ("augmentation.k=[1, 1000000000]", "augmentation.k cannot be 1000000000."),
        ("fusion.width=1000000", "The limit is 4,096."),
        ("fusion.learning_rate=.inf", "finite number"),
        (f"recurrence={{trees: &a {[1] * 101}, depths: *a}}", "more than 10,000 combinations"),
        (
            f"custom.m={{estimator: a.B, features: words, search: {{a: &a {[1] * 101}, b: *a}}}}",
            "custom.m: the grid has more than 10,000 combinations",
        ),
        ("llm.options" + ".a" * 40 + "=1", "more than 30 dots"),
        ("runs", "write KEY=VALUE"),
        ("runs=[", "not valid YAML"),
    ],
)
def test_invalid_setting_is_refused(assignment, message):
    with pytest.raises(UserError, match=re.escape(message)) as raised:
        select_variants(parse_params(apply_assignments({}, [assignment])))
    assert "secret" not in str(raised.value)


def test_repeats_and_aliases_over_the_limit_are_refused_quickly():
    levels = ", ".join(f"&a{n + 1} [{f'*a{n}, ' * 10}]" for n in range(9))
    for assignment in ("evaluation.repeats=100000", f"llm.options={{x: [&a0 0, {levels}]}}"):
        error = run_with_limits(lambda a=assignment: parse_params(apply_assignments({}, [a])))
        assert isinstance(error, UserError) and re.search("limit is|aliases", str(error))
