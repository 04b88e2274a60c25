"""Loading an input by its name in the catalog."""

from pkgutil import resolve_name

import pandas as pd

from cogledger.catalog.inputs import INPUTS
from cogledger.catalog.specs import InputSpec
from cogledger.inputs.cohort import Cohort, LoadedInput
from cogledger.inputs.speech import load_text_vectors


def load_input(cohort: Cohort, name: str) -> LoadedInput:
    """Return the input, loaded once per cohort. Raises MissingInputError if it is unavailable."""
    if name not in cohort.loaded_inputs:
        cohort.loaded_inputs[name] = _load_from_spec(cohort, INPUTS[name])
    return cohort.loaded_inputs[name]


def _load_from_spec(cohort: Cohort, spec: InputSpec) -> LoadedInput:
    if spec.loader:
        return resolve_name(spec.loader)(cohort)
    if spec.text_function:
        rows = map(resolve_name(spec.text_function), cohort.texts["text"])
        return LoadedInput(pd.DataFrame(rows))
    return LoadedInput(load_text_vectors(cohort, spec.name))
