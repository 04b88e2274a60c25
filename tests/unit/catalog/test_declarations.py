"""The catalog's declarations are consistent with each other and with the code that they name."""

from pkgutil import resolve_name

import pytest

from cogledger.catalog.families import FAMILIES
from cogledger.catalog.inputs import INPUTS
from cogledger.catalog.methods import create_method, get_method_path
from cogledger.catalog.params import Params, iterate_settings
from cogledger.catalog.selection import list_variants
from cogledger.core.errors import UserError

# Without "Label" and "Score", whose models read demographics and so could score no new file.
FORMAT_1_METHOD_IDS = {
    *("Logistic", "Ridge", "Chance", "Fusion", "Siamese", "Rqa"),
    *("AugmentedPls", "LabelEnsemble", "ScoreEnsemble", "Custom"),
}


@pytest.mark.parametrize("spec", INPUTS.values(), ids=lambda spec: spec.name)
def test_input_names_existing_functions(spec):
    paths = [path for path in (spec.loader, spec.text_function, spec.encoder) if path]
    assert paths and all(callable(resolve_name(path)) for path in paths)
    assert not spec.encoder or getattr(Params(), spec.name).model


def test_method_ids_are_unique_and_include_the_stored_ones():
    ids = [method_id for family in FAMILIES.values() for method_id in family.methods]
    assert len(ids) == len(set(ids))
    assert set(ids) >= FORMAT_1_METHOD_IDS


def test_every_variant_names_its_family_declared_inputs_and_a_constructible_method():
    variants = list_variants(Params())
    assert len({variant.name for variant in variants}) == len(variants)
    for variant in variants:
        assert variant.family in FAMILIES and set(variant.all_inputs) <= set(INPUTS), variant.name
        assert callable(create_method(variant).predict), variant.name


def test_import_path_is_not_a_method_id():
    with pytest.raises(UserError, match="has no method 'os:system'"):
        get_method_path("os:system")


def test_every_setting_has_a_description():
    assert [key for key, field in iterate_settings() if not field.description] == []
