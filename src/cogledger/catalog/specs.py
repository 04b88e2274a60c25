"""The types with which inputs, runs and families are declared."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from cogledger.core.files import JsonValue

TargetName = Literal["label", "score"]


def format_target_key(name: str, contrast: str | None) -> str:
    """Return a run's or a target's name with its contrast, as in "ensemble/label@mci"."""
    return f"{name}@{contrast}" if contrast else name


def get_contrast(name: str) -> str | None:
    """Return the contrast in a run's name or a target's key, if it has one."""
    return name.partition("@")[2] or None


def strip_contrast(name: str) -> str:
    """Return a run's name or a target's key without its contrast."""
    return name.partition("@")[0]


@dataclass(frozen=True)
class InputSpec:
    """Something that a method can read: one row per visit. Code is named as `module:function`.

    Attributes:
        name: How variants and stored recipes refer to the input. Never change it.
        description: A noun phrase for the methods text and the reference page.
        outputs: The stage outputs that it is loaded from. They become dependencies in dvc.yaml.
        loader: A function from a `Cohort` to a `LoadedInput`.
        text_function: Instead of `loader`, a function from a visit's text to a dict of numbers.
        encoder: A function of a text, a model and a revision that returns a vector. The embed
            stage applies it with the model in the setting `<name>.model`, and `loader` is optional.
        baseline: With it, the runs `baseline/<baseline>` and `baseline/<baseline>-score` exist.
        baseline_settings: Constructor arguments for the methods of those runs.
        is_tabular: Whether it is a matrix of numbers, which a custom estimator can read.
        is_confound: Whether it is not the participant's speech. Only `control` and `custom` runs
            may read it.
        is_training_only: Whether only `fit` gets it, also as an optional input.
        is_in_recording: Whether `predict` can compute it from a transcript and audio.
        uses_whisper: Whether the `whisper` settings affect it, and so belong to a run's parameters.
        requires: The setting without which the input cannot be computed.
    """

    name: str
    description: str
    outputs: tuple[str, ...]
    loader: str | None = None
    text_function: str | None = None
    encoder: str | None = None
    baseline: str | None = None
    baseline_settings: Mapping[str, JsonValue] = field(default_factory=dict)
    is_tabular: bool = True
    is_confound: bool = False
    is_training_only: bool = False
    is_in_recording: bool = True
    uses_whisper: bool = False
    requires: Literal["llm.backend", "task"] | None = None

    @property
    def modules(self) -> list[str]:
        """The modules that load the input, for the train stage's fingerprint."""
        return [path.partition(":")[0] for path in (self.loader, self.text_function) if path]


@dataclass(frozen=True)
class Variant:
    """The declaration of a run.

    Attributes:
        name: `family/variant`, followed by `@contrast` if it has one.
        target: What the run predicts.
        method: An id in some family's `methods`.
        inputs: The inputs of both `fit` and `predict`.
        settings: The method's constructor arguments, which include a custom model's options.
        training_inputs: Inputs of `fit` alone. A rewrite, for one, encodes its speaker's score.
        seeds: The number of fits per fold. The first gives the predictions, and all the variance.
        optional_inputs: Added to `inputs` if the study has them.
        borrowed_inputs: Optional inputs that are used only if another run has them computed.
    """

    name: str
    target: TargetName
    method: str
    inputs: list[str]
    settings: dict[str, Any] = field(default_factory=dict)
    training_inputs: list[str] = field(default_factory=list)
    seeds: int = 1
    optional_inputs: list[str] = field(default_factory=list)
    borrowed_inputs: list[str] = field(default_factory=list)

    @property
    def family(self) -> str:
        return self.name.partition("/")[0]

    @property
    def contrast(self) -> str | None:
        return get_contrast(self.name)

    @property
    def target_key(self) -> str:
        return format_target_key(self.target, self.contrast)

    @property
    def required_inputs(self) -> list[str]:
        return self.inputs + self.training_inputs

    @property
    def all_inputs(self) -> list[str]:
        return self.required_inputs + self.optional_inputs + self.borrowed_inputs

    def matches_names(self, names: list[str]) -> bool:
        """Return whether `names` has this run or its family. An empty list matches every run."""
        return not names or not {self.name, strip_contrast(self.name), self.family}.isdisjoint(
            names
        )


@dataclass(frozen=True)
class Ablation:
    """A section of the report, which tests each of a family's runs against a reference run.

    The reference is the first of `reference_runs` with a result. `baselines` join the table.
    """

    title: str
    reference_runs: Sequence[str]
    baselines: Sequence[str] = ()


@dataclass(frozen=True)
class RunFacts:
    """What a finished run did, from which a family derives its departures from a paper.

    Attributes:
        variant: The run as it ran.
        params: Its recorded settings, without private names. An older run lacks some keys.
        has_test_result: Whether it has metrics on an official test set.
        has_other_taxonomy: Whether it read annotations from a taxonomy other than `cookie-theft`.
        written_anchor_share: The share of the augmentation's anchors that are written answers.
    """

    variant: Variant
    params: Mapping[str, Any]
    has_test_result: bool = False
    has_other_taxonomy: bool = False
    written_anchor_share: float = 0

    def uses_model(self, key: str, model: str) -> bool:
        """Return whether the setting `key` names `model`, with any provider prefix or date."""
        pattern = rf"(.*/)?{re.escape(model)}(-\d{{4}}-\d\d-\d\d)?"
        return bool(re.fullmatch(pattern, str(self.params.get(key)), re.IGNORECASE))


@dataclass(frozen=True)
class PublishedResults:
    """A paper's results on one corpus.

    Attributes:
        metric: The name of the metric among a run's.
        caption: The source of the values.
        values: By run name, without a contrast.
        classes: The labels that each class of the paper's task may have. Empty accepts any task.
        speaker_count: The number of speakers that the paper scores.
        is_comparable: Whether a run is close enough to the paper's to be shown beside its value.
    """

    metric: str
    caption: str
    values: Mapping[str, float]
    classes: Sequence[Collection[str]] = ()
    speaker_count: int | None = None
    is_comparable: Callable[[RunFacts], bool] | None = None


@dataclass(frozen=True)
class Family:
    """A group of runs, with a train stage of the same name.

    Attributes:
        name: Also the name of the family's section in params.yaml, if it has one.
        description: One line, for dvc.yaml and the reference page.
        methods: `module:Class` by method id. Stored models name the id, so never change one.
        create_variants: Takes the family's section of params.yaml, or None, and yields its runs.
        describe_methods: Takes the runs that have results and the citation's marker, and yields
            sentences for the methods text.
        ablation: The family's section of the report.
        citation: The paper that the family implements.
        paper_settings: The values that `--preset paper` gives the family's section.
        published_results: The paper's results by corpus layout.
        list_departures: Takes one of its runs, or another run in `published_results`, and yields
            a clause for each way in which that run differs from the paper.
        opt_in_runs: Runs that are selected only by their full name, or by a setting of the
            family's section: that setting's name for each.
        has_learning_curve: Whether its runs are also fitted on subsamples of the speakers.
        additional_outputs: Dependencies beyond those of the variants under default settings.
    """

    name: str
    description: str
    methods: Mapping[str, str]
    create_variants: Callable[[Any], Iterable[Variant]]
    describe_methods: Callable[[list[Variant], str], Iterable[str]]
    ablation: Ablation | None = None
    citation: str | None = None
    paper_settings: Mapping[str, JsonValue] = field(default_factory=dict)
    published_results: Mapping[str, PublishedResults] = field(default_factory=dict)
    list_departures: Callable[[RunFacts], Iterable[str]] | None = None
    opt_in_runs: Mapping[str, str] = field(default_factory=dict)
    has_learning_curve: bool = False
    additional_outputs: Sequence[str] = ()


def create_label_and_score_variants(
    name: str,
    inputs: list[str],
    methods: tuple[str, str] = ("Logistic", "Ridge"),
    settings: Mapping[str, JsonValue] | None = None,
) -> list[Variant]:
    """Return the runs `name` and `name-score`, whose method ids are `methods` in that order."""
    return [
        Variant(name, "label", methods[0], inputs, dict(settings or {})),
        Variant(f"{name}-score", "score", methods[1], inputs, dict(settings or {})),
    ]
