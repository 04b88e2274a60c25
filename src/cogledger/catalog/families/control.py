"""The `control` family: models of what should not reveal cognition."""

from collections.abc import Iterator
from dataclasses import replace

from cogledger.catalog.families.ensemble import (
    OPTIONAL_INPUTS,
    PRETRAINED_INPUTS,
    TEXT_INPUTS,
    group_by_speech_inputs,
)
from cogledger.catalog.inputs import INPUTS
from cogledger.catalog.specs import Family, Variant, create_label_and_score_variants, strip_contrast
from cogledger.core.english import join_words

CHANCE = "control/chance"
ALL_CONFOUNDERS = "control/all"
# These controls read speech too. No run has to beat one.
PLUS_SPEECH = "-plus-speech"
CONFOUNDER_METHODS = ("LabelConfounders", "ScoreConfounders")


def create_variants(_: None) -> Iterator[Variant]:
    """Yield the family's runs."""
    yield from create_label_and_score_variants(CHANCE, ["nothing"], ("Chance", "Chance"))
    for name, inputs in {
        "length": ["length"],
        "non-speech": ["background"],
        "metadata": ["metadata"],
    }.items():
        yield from create_label_and_score_variants(f"control/{name}", inputs)
    for variant in create_label_and_score_variants("control/examiner", []):
        yield replace(variant, optional_inputs=["examiner", "examiner_length", "examiner_time"])
    for variant in create_label_and_score_variants("control/demographics", ["demographics"]):
        yield from (variant, _add_speech(variant))
    for variant in create_label_and_score_variants(
        ALL_CONFOUNDERS, ["confounders"], CONFOUNDER_METHODS
    ):
        variant = replace(variant, optional_inputs=["examiner"], borrowed_inputs=["background"])
        yield from (variant, _add_speech(variant))


def describe_methods(runs: list[Variant], _citation: str) -> Iterator[str]:
    """Yield the sentences of the methods text that describe these runs."""
    if any(run.method == "Chance" for run in runs):
        yield "A chance control predicted without reading any input."
    names = {name for run in runs if run.method in ("Logistic", "Ridge") for name in run.inputs}
    descriptions = {n: spec.description for n, spec in INPUTS.items() if n != "examiner_length"}
    descriptions |= {
        "demographics": "whichever of age, sex and education the corpus has",
        "examiner": "the examiner's words and the length of their turns",
    }
    if names >= {"examiner", "examiner_time"}:
        descriptions["examiner"] += ", with " + descriptions.pop("examiner_time")
    if inputs := [text for name, text in descriptions.items() if name in names]:
        sources = f"one of: {'; '.join(inputs)}" if len(inputs) > 1 else inputs[0]
        yield f"Each linear control, a model of a possible confound, read {sources}."
    if any(run.method in CONFOUNDER_METHODS for run in runs):
        yield (
            f"The run {ALL_CONFOUNDERS} was an ensemble of ridge regressions on the "
            "confounders together, some of which added squares, pairwise products and indicators "
            "of missing values."
        )
    yield from _describe_nested_models([run for run in runs if PLUS_SPEECH in run.name])


def _describe_nested_models(runs: list[Variant]) -> Iterator[str]:
    nested = [run for run in runs if run.method == "PlusSpeech"]
    for inputs, names in group_by_speech_inputs(nested).items():
        yield (
            f"To show what speech adds, {_join_stems(names)} combined a control's prediction with "
            f"that of a speech ensemble, whose inputs were: {inputs}."
        )
    if nested:
        yield (
            "The weight of speech was estimated on the inner folds, and was zero unless it "
            "improved the fit by Akaike's criterion. The control's weight was reduced by what "
            "speech shared with it, and could reach zero."
        )
    # Before the method PlusSpeech, demographics were one more input of the ensemble.
    joint = [run for run in runs if run.method != "PlusSpeech"]
    for inputs, names in group_by_speech_inputs(joint).items():
        yield f"In {_join_stems(names)}, one ensemble read demographics together with: {inputs}."


def _join_stems(run_names: list[str]) -> str:
    """Return a phrase of the distinct `run_names`, without their contrasts."""
    return join_words(list(dict.fromkeys(map(strip_contrast, run_names))))


def _add_speech(control: Variant) -> Variant:
    stem = control.name.removesuffix("-score")
    return replace(
        control,
        name=control.name.replace(stem, stem + PLUS_SPEECH),
        method="PlusSpeech",
        inputs=control.inputs + TEXT_INPUTS,
        settings={"control": control.method},
        borrowed_inputs=control.borrowed_inputs + PRETRAINED_INPUTS + OPTIONAL_INPUTS,
    )


CONTROL = Family(
    name="control",
    description="Models of chance, length and confounds, which a method must beat",
    methods={
        "Chance": "cogledger.methods.controls:Chance",
        "LabelConfounders": "cogledger.methods.confounders:LabelConfounders",
        "ScoreConfounders": "cogledger.methods.confounders:ScoreConfounders",
        "PlusSpeech": "cogledger.methods.nested:PlusSpeech",
    },
    create_variants=create_variants,
    describe_methods=describe_methods,
)
