"""The `baseline` family: a linear model of each input that declares a baseline."""

from collections.abc import Iterator

from cogledger.catalog.inputs import INPUTS
from cogledger.catalog.specs import Family, Variant, create_label_and_score_variants

LINEAR_MODELS = {
    "Logistic": "logistic regression, with a fixed L2 penalty,",
    "Ridge": "ridge regression, with its penalty selected on the inner folds,",
}


def create_variants(_: None) -> Iterator[Variant]:
    """Yield the family's runs."""
    for spec in INPUTS.values():
        if spec.baseline:
            yield from create_label_and_score_variants(
                f"baseline/{spec.baseline}", [spec.name], settings=spec.baseline_settings
            )


def describe_methods(runs: list[Variant], _citation: str) -> Iterator[str]:
    """Yield the sentences of the methods text that describe these runs."""
    for method, model in LINEAR_MODELS.items():
        names = {name for run in runs if run.method == method for name in run.inputs}
        if inputs := [spec.description for spec in INPUTS.values() if spec.name in names]:
            sources = f"one of: {'; '.join(inputs)}" if len(inputs) > 1 else inputs[0]
            yield f"Each baseline {model} read {sources}."


BASELINE = Family(
    name="baseline",
    description="Linear models of one input each",
    methods={
        "Logistic": "cogledger.methods.linear:Logistic",
        "Ridge": "cogledger.methods.linear:Ridge",
    },
    create_variants=create_variants,
    describe_methods=describe_methods,
)
