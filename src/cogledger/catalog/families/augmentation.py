"""The `augmentation` family: score regression with LLM rewrites."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import Field

from cogledger.catalog.specs import Ablation, Family, RunFacts, Variant
from cogledger.core.english import format_count
from cogledger.study.settings.section import Section

SAMPLE_SOURCES = {
    "similarity": "the rewrites closest to the speaker's real speech",
    "random": "rewrites drawn at random",
    "duplicate": "copies of the real sample",
    "noise": "copies with Gaussian noise",
    "written": "the written answer",
}


class AugmentationParams(Section):
    k: list[Annotated[int, Field(ge=1, le=1000)]] = Field(
        [1, 2, 3, 4, 5, 6, 7],
        min_length=1,
        max_length=100,
        description="The maximum number of synthetic samples per speaker. Each value is a run.",
    )
    max_components: int = Field(
        10, ge=1, le=10_000, description="The maximum number of PLS components."
    )
    noise: float = Field(
        0.5, gt=0, description="The noise runs' scale, in standard deviations of each dimension."
    )
    seeds: int = Field(5, ge=1, le=1000, description="The number of seeds of each random run.")


def create_variants(params: AugmentationParams) -> Iterator[Variant]:
    """Yield the family's runs."""

    def create_variant(name: str, source: str, k: list[int], *training_inputs: str) -> Variant:
        settings = {"source": source, "k": k, "max_components": params.max_components}
        return Variant(
            f"augmentation/{name}",
            "score",
            "AugmentedPls",
            ["embedding"],
            settings | ({"noise": params.noise} if source == "noise" else {}),
            list(training_inputs),
            params.seeds if source == "random" else 1,
            borrowed_inputs=["rewrite_counts"] if source in ("duplicate", "noise") else [],
        )

    k_values = sorted(set(params.k))
    yield create_variant("none", "none", [0])
    for k in k_values:
        yield create_variant(f"random-k{k}", "random", [k], "anchor", "rewrites")
        yield create_variant(f"similarity-k{k}", "similarity", [k], "anchor", "rewrites")
        yield create_variant(f"duplicate-k{k}", "duplicate", [k], "anchor")
        yield create_variant(f"noise-k{k}", "noise", [k], "anchor")
    yield create_variant("similarity-auto", "similarity", k_values, "anchor", "rewrites")
    yield create_variant("written", "written", [1], "anchor", "written")


def describe_methods(runs: list[Variant], citation: str) -> Iterator[str]:
    """Yield the sentences of the methods text that describe these runs."""
    yield (
        f"Partial least squares regression predicted the score from sentence embeddings {citation}"
        f", with at most {format_count(runs[0].settings['max_components'], 'component')}, selected "
        "on the inner folds."
    )
    sources = {run.settings["source"] for run in runs}
    if samples := [text for source, text in SAMPLE_SOURCES.items() if source in sources]:
        maximum = format_count(max(k for run in runs for k in run.settings["k"]), "sample")
        options = f"one of these in each run: {'; '.join(samples)}" if samples[1:] else samples[0]
        yield (
            f"Rare scores in each training fold were oversampled with up to {maximum} per speaker, "
            f"from {options}. Only real speech was tested on."
        )
    if any("rewrite_counts" in run.inputs for run in runs):
        yield "A speaker gave no more copies than they had accepted rewrites."
    if any(len(run.settings["k"]) > 1 for run in runs):
        yield "One run selected the number of samples per speaker on the inner folds."


def list_departures(run: RunFacts) -> Iterator[str]:
    """Yield a clause for each way in which `run` differs from the paper."""
    if (folds := run.params.get("evaluation.folds", "loo")) != "loo":
        yield f"cross-validation had {folds} folds instead of leaving one speaker out"
    if "rewrites" not in run.variant.inputs:
        return
    if (model := run.params.get("rewrite.model")) and not run.uses_model("rewrite.model", "gpt-5"):
        yield f"the rewrites came from {model} instead of GPT-5"
    yield "the rewrite prompt and its styles were not the paper's"
    if run.written_anchor_share < 1:
        speakers = "some speakers" if run.written_anchor_share else "every speaker"
        yield f"for {speakers}, a transcript was rewritten instead of a written answer"
    if run.params.get("rewrite.show_score") is False:
        yield "the prompt omitted the speaker's score"


AUGMENTATION = Family(
    name="augmentation",
    description="PLS on sentence embeddings, with LLM rewrites for rare scores",
    methods={"AugmentedPls": "cogledger.methods.augmentation:AugmentedPls"},
    create_variants=create_variants,
    describe_methods=describe_methods,
    ablation=Ablation("Augmentation", ["augmentation/none"]),
    citation=(
        "Ketir, Tamayo, Hisada, Peng, Wakamiya and Aramaki (2026). Can Large Language Models "
        "Imitate Human Speech for Clinical Assessment? LLM-Driven Data Augmentation for Cognitive "
        "Score Prediction. arXiv:2605.16077."
    ),
    list_departures=list_departures,
)
