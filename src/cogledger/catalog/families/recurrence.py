"""The `recurrence` family: recurrence plots of a transcript's characters."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PositiveInt, model_validator

from cogledger.catalog.specs import Ablation, Family, PublishedResults, RunFacts, Variant
from cogledger.core.english import join_words
from cogledger.core.files import JsonValue
from cogledger.study.settings.section import Section, check_grid_size

Count = Annotated[int, Field(gt=0, le=100_000)]
Fraction = Annotated[float, Field(gt=0, le=1)]
_SCALAR_AS_LIST = BeforeValidator(lambda v: v if isinstance(v, list | tuple) else [v])
CountGrid = Annotated[list[Count], Field(min_length=1), _SCALAR_AS_LIST]
FractionGrid = Annotated[list[Fraction], Field(min_length=1), _SCALAR_AS_LIST]


class RecurrenceParams(Section):
    dimension: PositiveInt = Field(1, le=1000, description="The number of characters in a state.")
    delay: PositiveInt = Field(1, le=1000, description="The distance between a state's characters.")
    threshold: float | None = Field(
        None,
        ge=0,
        description="States recur within this many standard deviations of the text's character "
        "codes. null requires equal states.",
    )
    size: int = Field(64, ge=16, le=512, description="The image's width in pixels, 16 to 512.")
    padded: bool = Field(False, description="Also run `recurrence/padded` with the family.")
    network: Literal["lean", "paper"] = Field(
        "lean", description="`lean`, or the `paper`'s layers."
    )
    pairs: Literal["all", "drawn"] = Field(
        "all", description="`all` pairs within a batch, or two `drawn` for each visit."
    )
    epochs: Count = Field(50, description="The Siamese network's number of epochs.")
    learning_rate: Fraction = Field(0.003, description="Adam's learning rate.")
    trees: CountGrid = Field([50, 100], description="XGBoost's grid: numbers of trees.")
    depths: CountGrid = Field([1, 3], description="XGBoost's grid: maximum depths.")
    shrinkages: FractionGrid = Field([0.1], description="XGBoost's grid: learning rates.")
    subsamples: FractionGrid = Field([0.8], description="XGBoost's grid: fractions of rows.")
    columns: Fraction = Field(0.3, description="The fraction of columns that each tree samples.")

    @model_validator(mode="after")
    def _check_grid_size(self) -> Self:
        check_grid_size([self.trees, self.depths, self.shrinkages, self.subsamples])
        return self


PAPER_SETTINGS: dict[str, JsonValue] = {
    "size": 128,
    "padded": True,
    "network": "paper",
    "pairs": "drawn",
    "epochs": 20,
    "learning_rate": 0.001,
    "trees": [100, 200, 300],
    "depths": [3, 5, 7],
    "shrinkages": [0.01, 0.1, 0.2],
    "subsamples": [0.7, 0.8, 0.9],
    "columns": 1.0,
}
# Templates of the run's value and the paper's.
NETWORK_DEPARTURES = {
    "size": "the images were {} pixels wide instead of {}",
    "network": "the network had fewer channels, standardized pixels, pooled positions and a "
    "linear output",
    "pairs": "the loss used every pair in a batch instead of balanced batches of pairs",
    "epochs": "the number of epochs was {} instead of {}",
    "learning_rate": "the network's learning rate was {:g} instead of {:g}",
}
GRID_LABELS = {
    "trees": "tree counts",
    "depths": "depths",
    "shrinkages": "learning rates",
    "subsamples": "row fractions",
}
RQA_KEYS = {
    *("dimension", "delay", "threshold"),
    *("trees", "depths", "shrinkages", "subsamples", "columns"),
}


def create_variants(params: RecurrenceParams) -> Iterator[Variant]:
    """Yield the family's runs."""
    settings = params.model_dump(mode="json")
    for name, method, method_settings in (
        ("siamese-xgboost", "Siamese", settings | {"padded": False}),
        ("padded", "Siamese", settings | {"padded": True}),
        ("rqa", "Rqa", params.model_dump(mode="json", include=RQA_KEYS)),
    ):
        yield Variant(f"recurrence/{name}", "label", method, ["text"], method_settings)


def describe_methods(runs: list[Variant], citation: str) -> Iterator[str]:
    """Yield the sentences of the methods text that describe these runs."""
    features = {"Siamese": "a Siamese network's embedding", "Rqa": "recurrence measures"}
    sources = join_words(sorted({features[run.method] for run in runs}), "or from")
    yield (
        f"Recurrence plots of each transcript's characters {citation} were classified by XGBoost, "
        f"from {sources}."
    )


def list_departures(run: RunFacts) -> Iterator[str]:
    """Yield a clause for each way in which `run` differs from the paper. It may be a baseline."""
    params = run.params
    if run.variant.method == "Siamese":
        yield from _list_network_departures(run.variant.settings)
    elif run.variant.method == "Rqa":
        yield "recurrence measures replaced the Siamese network"
    else:
        yield "the baseline's features and logistic regression had our own settings"
    if run.variant.method in ("Siamese", "Rqa"):
        yield from _list_plot_and_tree_departures(run.variant.settings)
    if params.get("corpus.transcripts") == "asr":
        yield "the transcripts were Whisper's instead of manual ones"
    elif params.get("corpus.view") == "clean":
        yield "disfluencies were removed from the text"
    if (folds := params.get("evaluation.folds", 5)) != 5:
        yield f"cross-validation had {folds} folds instead of 5"
    yield "the AUC pooled the folds instead of averaging them"


def _list_network_departures(settings: Mapping[str, Any]) -> Iterator[str]:
    yield (
        "the network was trained inside each fold, whereas the first author's repository says "
        "that theirs was trained on all the data"
    )
    if settings["padded"]:
        yield "texts were padded or truncated to the 95th percentile of the training lengths"
    else:
        yield "texts were not padded to one length, which one version of the paper does"
    for key, template in NETWORK_DEPARTURES.items():
        if settings[key] != PAPER_SETTINGS[key]:
            yield template.format(settings[key], PAPER_SETTINGS[key])


def _list_plot_and_tree_departures(settings: Mapping[str, Any]) -> Iterator[str]:
    if settings["dimension"] > 1:
        yield (
            f"a state was {settings['dimension']} characters at a delay of {settings['delay']} "
            "instead of one character"
        )
    if (threshold := settings["threshold"]) is not None:
        yield (
            f"states recurred within {threshold:g} standard deviations of their codes instead of "
            "only when equal"
        )
    if changes := [
        f"{label} {_format_grid(settings[key])} instead of {_format_grid(PAPER_SETTINGS[key])}"
        for key, label in GRID_LABELS.items()
        if _format_grid(settings[key]) != _format_grid(PAPER_SETTINGS[key])
    ]:
        yield f"XGBoost's grid had {join_words(changes)}"
    if settings["columns"] != PAPER_SETTINGS["columns"]:
        yield f"each tree sampled a fraction {settings['columns']:g} of the features"
    yield "the grid was searched on our inner folds instead of on three"


def _format_grid(values: Any) -> str:
    return "/".join(f"{value:g}" for value in sorted(set(values)))


RECURRENCE = Family(
    name="recurrence",
    description="Character recurrence plots, a Siamese network and XGBoost",
    methods={
        "Siamese": "cogledger.methods.recurrence.method:Siamese",
        "Rqa": "cogledger.methods.recurrence.method:Rqa",
    },
    create_variants=create_variants,
    describe_methods=describe_methods,
    ablation=Ablation(
        "Recurrence plots", ["recurrence/siamese-xgboost"], ["baseline/tfidf", "baseline/bert"]
    ),
    citation=(
        "Mekulu, Yang and Aqlan (2025). Character-level linguistic biomarkers for precision "
        "assessment of cognitive decline: a symbolic recurrence approach. medRxiv, "
        "doi:10.1101/2025.06.12.25329529."
    ),
    paper_settings=PAPER_SETTINGS,
    published_results={
        "Pitt": PublishedResults(
            "auc",
            "Cross-validated AUC, from Mekulu, Yang and Aqlan. According to the first author's "
            "repository, their network was trained on all the data before cross-validation. Here "
            "it is never trained on a held-out speaker, so a lower figure is to be expected.",
            {"recurrence/siamese-xgboost": 0.959, "baseline/tfidf": 0.875, "baseline/bert": 0.817},
            classes=(("Control",), ("ProbableAD", "PossibleAD", "AD")),
            speaker_count=266,
        )
    },
    list_departures=list_departures,
    opt_in_runs={"recurrence/padded": "padded"},
)
