"""The `fusion` family: gated fusion of Whisper frames and discourse features."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Literal

from pydantic import Field

from cogledger.catalog.specs import (
    Ablation,
    Family,
    PublishedResults,
    RunFacts,
    Variant,
    strip_contrast,
)
from cogledger.core.english import join_words
from cogledger.core.files import JsonValue
from cogledger.study.settings.section import Section

TrainingRecipe = Literal["staged", "paper"]


class FusionParams(Section):
    recipe: TrainingRecipe = Field(
        "staged",
        description="`staged` trains the acoustic branch first, stops on the loss and averages "
        "over segments. `paper` trains end to end, stops on F1 and takes a majority vote.",
    )
    projection: int | None = Field(
        64,
        ge=1,
        le=10_000,
        description="The number of principal components of the frames. null is no PCA.",
    )
    width: int = Field(
        32, ge=1, le=4096, description="The temporal network's units in each direction."
    )
    dropout: float = Field(0.3, ge=0, lt=1, description="The dropout rate.")
    noise: float = Field(1.0, ge=0, description="The scale of the input noise in training.")
    learning_rate: float = Field(0.002, gt=0, description="AdamW's learning rate.")
    batch_size: int = Field(
        64, ge=1, le=100_000, description="Segments per batch, or visits without audio."
    )
    patience: int = Field(10, ge=1, description="Epochs without improvement before early stopping.")
    max_epochs: int = Field(200, ge=1, le=100_000, description="The maximum number of epochs.")


# The paper states no dropout, no noise and no limit on epochs.
PAPER_SETTINGS: dict[str, JsonValue] = {
    "recipe": "paper",
    "projection": None,
    "width": 128,
    "dropout": 0.0,
    "noise": 0.0,
    "learning_rate": 2e-5,
    "batch_size": 64,
    "patience": 30,
    "max_epochs": 1000,
}
# Templates of the run's value and the paper's.
TRAINING_DEPARTURES = {
    "dropout": "dropout of {:g} was added",
    "noise": "input noise of scale {:g} was added in training",
    "learning_rate": "the learning rate was {:g} instead of {:g}",
    "batch_size": "the batch size was {} instead of {}",
    "patience": "the early-stopping patience was {} instead of {} epochs",
    "max_epochs": "the number of epochs was limited to {}",
}
FEATURE_DEPARTURES = {
    "all": "no features were selected, whereas the paper's main model reads 29 of 46",
    "curated": "our own subset replaced the paper's 29 features, which it does not list",
    "significant": "the significant features were selected inside each training fold",
    "searched": "features were selected by backward elimination on the inner folds",
}
# The discourse features that the `embedding` back end cannot compute.
EMBEDDING_MISSING_FEATURE_COUNT = 11
PUBLISHED_CAPTION = (
    "Macro F1 on the official test set, from Tables 4 to 6 of Jung, Park and Oh. Their main model "
    "reads 29 features that they do not list, but their ADReSSo figure for fusion/lstm is with all "
    "46. A run is scored once evaluation.test_runs names it. Runs whose sentences were annotated "
    "without an LLM lack features, and are omitted."
)
PUBLISHED_CLASSES = (("Control",), ("AD",))


def create_variants(params: FusionParams) -> Iterator[Variant]:
    """Yield the family's runs."""

    def create_variant(
        name: str, inputs: list[str], optional: list[str], **overrides: JsonValue
    ) -> Variant:
        settings = {"temporal": "lstm", "gate": True, "features": "all"} | overrides
        settings |= params.model_dump(mode="json")
        return Variant(
            f"fusion/{name}", "label", "Fusion", inputs, settings, optional_inputs=optional
        )

    both_inputs = ["frames", "discourse"]
    yield create_variant("lstm", both_inputs, [])
    yield create_variant("cnn", both_inputs, [], temporal="cnn")
    yield create_variant("acoustic-only", ["frames"], [])
    yield create_variant("linguistic-only", ["discourse"], [])
    yield create_variant("concat", both_inputs, [], gate=False)
    for features in ("significant", "curated", "searched"):
        yield create_variant(f"features-{features}", ["discourse"], ["frames"], features=features)


def describe_methods(runs: list[Variant], citation: str) -> Iterator[str]:
    """Yield the sentences of the methods text that describe these runs."""
    names_by_design = defaultdict(set)
    for run in sorted(runs, key=lambda run: run.name):
        names_by_design[_describe_network(run)].add(strip_contrast(run.name))
    designs = [f"{text} ({join_words(sorted(names))})" for text, names in names_by_design.items()]
    yield f"Neural networks based on {citation} read {'; '.join(designs)}."
    yield "They were trained with AdamW, with early stopping on one inner fold."


def list_departures(run: RunFacts) -> Iterator[str]:
    """Yield a clause for each way in which `run` differs from the paper."""
    inputs, settings = run.variant.inputs, run.variant.settings
    if not run.has_test_result:
        yield "there is no result on an official test set"
    if "frames" in inputs:
        yield from _list_acoustic_departures(run)
    elif strip_contrast(run.variant.name) != "fusion/linguistic-only":
        yield "no audio was read, so the network had only its linguistic branch"
    if "discourse" in inputs:
        yield from _list_linguistic_departures(run)
    if not settings["gate"]:
        yield "the branches were concatenated instead of gated"
    if settings["recipe"] == "staged":
        yield "the loss had label smoothing, and early stopping was on the loss instead of F1"
        if "discourse" in inputs:
            yield "the first linguistic layer's initial weights were divided by 10"
        if "discourse" in inputs and "frames" in inputs:
            yield "the acoustic branch was trained first, and then frozen and dropped at random"
    for key, template in TRAINING_DEPARTURES.items():
        if settings[key] != PAPER_SETTINGS[key]:
            yield template.format(settings[key], PAPER_SETTINGS[key])


def has_every_feature(run: RunFacts) -> bool:
    """Return whether `run` avoids the `embedding` back end, which leaves features missing."""
    return run.params.get("annotate.backend") != "embedding"


def _describe_network(run: Variant) -> str:
    temporal = "a bidirectional LSTM" if run.settings["temporal"] == "lstm" else "a CNN"
    acoustic = f"Whisper frames through {temporal} with attention pooling"
    if "frames" not in run.inputs:
        return "discourse features alone"
    if "discourse" not in run.inputs:
        return acoustic
    return (
        f"{acoustic}, {'gated' if run.settings['gate'] else 'concatenated'} with discourse features"
    )


def _list_acoustic_departures(run: RunFacts) -> Iterator[str]:
    params, settings = run.params, run.variant.settings
    if "whisper.model" in params and not run.uses_model("whisper.model", "whisper-large-v3"):
        yield f"the frames came from {params['whisper.model']} instead of Whisper large-v3"
    if (rate := params.get("whisper.frames_per_second", 50)) != 50:
        yield f"the frames were averaged from 50 to {rate} per second"
    if params.get("whisper.pad") is False:
        yield "segments were not each padded to 30 s for Whisper"
    if settings["projection"]:
        yield f"the frames were projected to at most {settings['projection']} principal components"
    if settings["temporal"] == "cnn":
        yield "the CNN's layers, which the paper does not give, were ours"
    elif (width := settings["width"]) != PAPER_SETTINGS["width"]:
        yield f"the LSTM had {width} units per direction instead of {PAPER_SETTINGS['width']}"
    if settings["recipe"] == "staged":
        yield "the segments' probabilities were averaged instead of put to a majority vote"


def _list_linguistic_departures(run: RunFacts) -> Iterator[str]:
    params = run.params
    if not has_every_feature(run):
        yield (
            "sentences were annotated by embedding similarity instead of by an LLM, which left "
            f"{EMBEDDING_MISSING_FEATURE_COUNT} discourse features missing"
        )
    else:
        if "annotate.model" in params and not run.uses_model("annotate.model", "gpt-5.2"):
            yield f"sentences were annotated by {params['annotate.model']} instead of GPT-5.2"
        yield "the annotation prompt was not the paper's"
    if run.has_other_taxonomy:
        yield "the topics were not those of the paper's Cookie Theft taxonomy"
    if params.get("corpus.transcripts") == "manual":
        yield "the corpus's transcripts were annotated instead of Whisper's"
        if params.get("annotate.view") == "verbatim":
            yield "disfluencies were not removed before annotation"
    yield "the features' formulas, which the paper does not give, were ours"
    yield FEATURE_DEPARTURES[run.variant.settings["features"]]


FUSION = Family(
    name="fusion",
    description="Whisper frames and discourse features in a gated network",
    methods={"Fusion": "cogledger.methods.fusion.method:Fusion"},
    create_variants=create_variants,
    describe_methods=describe_methods,
    ablation=Ablation("Gated fusion", ["fusion/lstm", "fusion/linguistic-only"]),
    citation=(
        "Jung, Park and Oh. Listening Between the Lines: Joint Learning of ASR Embeddings and "
        "LLM-Augmented Linguistics for Dementia Detection. arXiv:2606.30675."
    ),
    paper_settings=PAPER_SETTINGS,
    published_results={
        "ADReSS": PublishedResults(
            "test_f1_macro",
            PUBLISHED_CAPTION,
            {"fusion/lstm": 0.8947, "fusion/cnn": 0.8947},
            classes=PUBLISHED_CLASSES,
            speaker_count=48,
            is_comparable=has_every_feature,
        ),
        "ADReSSo": PublishedResults(
            "test_f1_macro",
            PUBLISHED_CAPTION,
            {
                "fusion/lstm": 0.8869,
                "fusion/features-curated": 0.9014,
                "fusion/cnn": 0.8873,
                "fusion/acoustic-only": 0.8308,
                "fusion/linguistic-only": 0.7606,
                "fusion/features-significant": 0.7882,
            },
            classes=PUBLISHED_CLASSES,
            speaker_count=71,
            is_comparable=has_every_feature,
        ),
    },
    list_departures=list_departures,
)
