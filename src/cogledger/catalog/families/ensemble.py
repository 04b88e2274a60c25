"""The `ensemble` family: the recommended models."""

from collections import defaultdict
from collections.abc import Iterator

from cogledger.catalog.inputs import INPUTS
from cogledger.catalog.specs import Family, Variant
from cogledger.core.english import join_words

# The runs that a study's report leads with. They are fixed in advance, so no result selects them.
PRIMARY_RUNS = {"label": "ensemble/label", "score": "ensemble/score"}
TEXT_INPUTS = ["text", "words", "characters", "measures"]
PRETRAINED_INPUTS = ["embedding", "perplexity"]
OPTIONAL_INPUTS = ["discourse", "whisper", "timing"]
# The members transform these inputs differently from the baselines.
MEMBER_DESCRIPTIONS = {
    "text": "words and word pairs",
    "words": "the rates and the presence of common words",
    "characters": "character n-grams",
}


def create_variants(_: None) -> Iterator[Variant]:
    """Yield the family's runs."""
    inputs, optional = TEXT_INPUTS + PRETRAINED_INPUTS, OPTIONAL_INPUTS
    yield Variant(PRIMARY_RUNS["label"], "label", "LabelEnsemble", inputs, optional_inputs=optional)
    yield Variant(PRIMARY_RUNS["score"], "score", "ScoreEnsemble", inputs, optional_inputs=optional)


def describe_methods(runs: list[Variant], _citation: str) -> Iterator[str]:
    """Yield the sentences of the methods text that describe these runs."""
    yield "The ensemble was a weighted average of linear models, with weights from the inner folds."
    runs_by_inputs = group_by_speech_inputs(runs)
    for inputs, names in runs_by_inputs.items():
        subject = f"In {join_words(names)}, its" if len(runs_by_inputs) > 1 else "Its"
        yield f"{subject} inputs were: {inputs}."


def group_by_speech_inputs(runs: list[Variant]) -> dict[str, list[str]]:
    """Return the names of `runs`, by a phrase that lists the inputs of their speech ensemble."""
    names_by_inputs = defaultdict(list)
    for run in sorted(runs, key=lambda run: run.name):
        specs = (s for s in INPUTS.values() if s.name in run.inputs and not s.is_confound)
        inputs = "; ".join(MEMBER_DESCRIPTIONS.get(s.name, s.description) for s in specs)
        names_by_inputs[inputs].append(run.name)
    return names_by_inputs


ENSEMBLE = Family(
    name="ensemble",
    description="Weighted linear models of every input from the participant's speech",
    methods={
        "LabelEnsemble": "cogledger.methods.ensemble.method:LabelEnsemble",
        "ScoreEnsemble": "cogledger.methods.ensemble.method:ScoreEnsemble",
    },
    create_variants=create_variants,
    describe_methods=describe_methods,
    has_learning_curve=True,
)
