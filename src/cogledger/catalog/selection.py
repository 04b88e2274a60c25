"""The runs that a study's settings select."""

from dataclasses import replace

from cogledger.catalog.families import FAMILIES
from cogledger.catalog.families.control import ALL_CONFOUNDERS, CHANCE, CONTROL, PLUS_SPEECH
from cogledger.catalog.inputs import INPUTS, list_outputs
from cogledger.catalog.params import Params
from cogledger.catalog.specs import Variant, format_target_key, strip_contrast
from cogledger.core.errors import UserError, format_suggestion


def list_variants(params: Params) -> list[Variant]:
    """Return every run that the families offer under `params`, selected or not."""
    return [
        replace(variant, name=format_target_key(variant.name, contrast))
        for name, family in FAMILIES.items()
        for variant in family.create_variants(getattr(params, name, None))
        for contrast in (params.target.contrast_names if variant.target == "label" else [None])
    ]


def select_variants(params: Params) -> list[Variant]:
    """Return the runs that `params.runs` names, and the controls without which no verdict holds.

    Raises:
        UserError: A setting names no run.
    """
    variants = list_variants(params)
    _check_names("runs", params.runs, [*FAMILIES, *_list_names(variants)])
    named = [variant for variant in variants if _is_named(variant, params)]
    required = {name for variant in named for name in _list_required_controls(variant)}
    selected = [variant for variant in variants if variant in named or variant.name in required]
    names, evaluation = _list_names(selected), params.evaluation
    _check_names("evaluation.test_runs", evaluation.test_runs, names)
    _check_names("evaluation.permutation_runs", evaluation.permutation_runs, [*FAMILIES, *names])
    available = _list_available_inputs(selected)
    return [
        replace(
            variant,
            optional_inputs=variant.optional_inputs
            + [i for i in variant.borrowed_inputs if i in available],
            borrowed_inputs=[],
        )
        for variant in selected
    ]


def list_test_set_runs(params: Params, variants: list[Variant]) -> set[str]:
    """Return the runs in `evaluation.test_runs`, and the controls of their targets."""
    names = params.evaluation.test_runs
    named = [variant for variant in variants if names and variant.matches_names(names)]
    target_keys = {variant.target_key for variant in named}
    controls = [v for v in variants if is_reference_control(v.name) and v.target_key in target_keys]
    return {variant.name for variant in named + controls}


def is_reference_control(run_name: str) -> bool:
    """Return whether the run is one of those that a method must beat."""
    return run_name.startswith(f"{CONTROL.name}/") and PLUS_SPEECH not in strip_contrast(run_name)


def _is_named(variant: Variant, params: Params) -> bool:
    name = strip_contrast(variant.name)
    if setting := FAMILIES[variant.family].opt_in_runs.get(name):
        is_enabled = getattr(getattr(params, variant.family), setting)
        if not (is_enabled or {name, variant.name} & set(params.runs)):
            return False
    return variant.matches_names(params.runs)


def _list_required_controls(variant: Variant) -> list[str]:
    suffix = "-score" if variant.target == "score" else ""
    names = [CHANCE + suffix, ALL_CONFOUNDERS + suffix]
    if variant.family == CONTROL.name:
        names.append(strip_contrast(variant.name).replace(PLUS_SPEECH, ""))
    return [format_target_key(name, variant.contrast) for name in names]


def _list_available_inputs(variants: list[Variant]) -> set[str]:
    """Return the inputs that cost nothing more, since `variants` have them computed anyway."""
    names = {name for v in variants for name in v.required_inputs + v.optional_inputs}
    outputs = set(list_outputs(names))
    # An encoder runs only for its own input, whereas any other stage computes all of its tables.
    return names | {
        n for n, spec in INPUTS.items() if not spec.encoder and outputs >= {*spec.outputs}
    }


def _list_names(variants: list[Variant]) -> list[str]:
    """A name without its contrast stands for every contrast."""
    return [name for variant in variants for name in (variant.name, strip_contrast(variant.name))]


def _check_names(setting: str, names: list[str], valid_names: list[str]) -> None:
    for name in names:
        if name not in valid_names:
            raise UserError(
                f"params.yaml: {setting} names {name}, which is not among this study's runs. "
                + format_suggestion(name, valid_names)
            )
