import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from ruamel.yaml import YAML

from cogledger.catalog.families import FAMILIES
from cogledger.catalog.inputs import TABULAR_INPUTS, list_outputs
from cogledger.catalog.params import Params, iterate_settings, parse_params
from cogledger.catalog.selection import list_variants
from cogledger.pipeline.create import DEMO_SETTINGS, build_params
from cogledger.pipeline.templates import render_params, render_pipeline

JSON_VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(),
    lambda children: (
        st.lists(children, max_size=3) | st.dictionaries(st.text(), children, max_size=3)
    ),
    max_leaves=5,
)


def parse_yaml(text):
    return YAML(typ="safe").load(text)


def test_params_file_lists_every_setting():
    values = parse_yaml(render_params(Params()))
    for key, _ in iterate_settings():
        section, _, name = key.rpartition(".")
        assert name in (values[section] if section else values), key


@pytest.mark.parametrize(
    "params",
    [
        Params(),
        build_params(DEMO_SETTINGS),
        build_params([], "paper"),
        build_params(
            ["custom.svm={estimator: a.B, features: words}", "target.classes=['1', 'no']"]
        ),
    ],
    ids=["default", "demo", "paper", "custom"],
)
def test_params_file_round_trips(params):
    assert parse_params(parse_yaml(render_params(params))) == params


@example({":0": None, "?a": "?b"}, ":")
@given(st.dictionaries(st.text(), JSON_VALUES, max_size=3), st.text())
def test_free_form_values_round_trip(options, participant):
    params = parse_params({"llm": {"options": options}, "corpus": {"participant": participant}})
    assert parse_params(parse_yaml(render_params(params))) == params


def test_each_train_stage_depends_on_what_its_runs_read():
    stages = parse_yaml(render_pipeline())["stages"]
    custom = {"all": {"estimator": "a.B", "features": TABULAR_INPUTS}}
    variants = list_variants(parse_params({"custom": custom}))
    assert {variant.family for variant in variants} == set(FAMILIES)
    outputs = {
        output
        for stage in stages.values()
        for output in stage.get("outs", [])
        if isinstance(output, str)
    }
    for variant in variants:
        dependencies = set(list_outputs(variant.all_inputs))
        assert dependencies <= set(stages[variant.family]["deps"]) & outputs, variant.name
        assert f"models/{variant.family}" in stages["report"]["deps"]
