"""params.yaml as a whole: its sections, its validation and `--set` assignments."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, ValidationError, model_validator
from pydantic.fields import FieldInfo
from pydantic_core import ErrorDetails

from cogledger.catalog.families.augmentation import AugmentationParams
from cogledger.catalog.families.custom import CustomRun, CustomRuns
from cogledger.catalog.families.fusion import FusionParams
from cogledger.catalog.families.recurrence import RecurrenceParams
from cogledger.core.errors import UserError, format_suggestion
from cogledger.core.yaml_files import MAX_YAML_DEPTH, parse_yaml, read_yaml
from cogledger.study.settings.corpus import CorpusParams, ExternalParams
from cogledger.study.settings.evaluation import EvaluationParams, TargetParams
from cogledger.study.settings.llm import AnnotateParams, LlmParams, RewriteParams
from cogledger.study.settings.models import (
    BertParams,
    EmbeddingParams,
    PerplexityParams,
    WhisperParams,
)
from cogledger.study.settings.section import OPERATIONAL, Name, Names, Section
from cogledger.study.settings.tracking import TrackingParams


class Params(Section):
    corpus: CorpusParams = CorpusParams()
    external: dict[Name, ExternalParams] | None = Field(
        None,
        description="Settings of the corpora that `--external` puts in `data/external`, by name, "
        "as in `{pitt: {labels: {ProbableAD: AD}}}`.",
    )
    target: TargetParams = TargetParams()
    task: str | None = Field(
        None,
        description="`cookie-theft`, `cinderella`, or a taxonomy file in the study. Annotation "
        "needs one. `init` sets it for a known layout.",
    )
    runs: Names = Field(
        None,
        validate_default=True,
        description="Families or run names, as in `[baseline, augmentation/none]`. null is all. "
        "Only what they read is computed.",
    )
    llm: LlmParams = LlmParams()
    annotate: AnnotateParams = AnnotateParams()
    rewrite: RewriteParams = RewriteParams()
    whisper: WhisperParams = WhisperParams()
    embedding: EmbeddingParams = EmbeddingParams()
    bert: BertParams = BertParams()
    perplexity: PerplexityParams = PerplexityParams()
    fusion: FusionParams = FusionParams()
    recurrence: RecurrenceParams = RecurrenceParams()
    augmentation: AugmentationParams = AugmentationParams()
    custom: CustomRuns | None = Field(
        None,
        description="Your own scikit-learn estimators, as in "
        "`{svm: {estimator: sklearn.svm.SVC, features: [embedding]}}`.",
    )
    evaluation: EvaluationParams = EvaluationParams()
    tracking: TrackingParams = TrackingParams()
    workers: Annotated[int | None, OPERATIONAL] = Field(
        None, ge=1, le=1024, description="Worker processes on this machine. null is one per core."
    )
    cluster: Annotated[str | None, OPERATIONAL] = Field(
        None, description="A Dask scheduler's address, as in `tcp://node1:8786`."
    )

    @model_validator(mode="after")
    def _check_llm_model(self) -> Self:
        if self.llm.backend != "none" and not any(
            section.model for section in (self.llm, self.rewrite, self.annotate)
        ):
            raise ValueError(f"llm.backend is {self.llm.backend}, so set llm.model too")
        if self.annotate.backend == "llm" and self.llm.backend == "none":
            raise ValueError("annotate.backend is llm, so set llm.backend and llm.model too")
        return self


def iterate_settings(
    section: type[Section] = Params, prefix: str = ""
) -> Iterator[tuple[str, FieldInfo]]:
    """Yield the dotted key and the declaration of each setting in `section`, recursively."""
    for name, field in section.model_fields.items():
        if isinstance(field.default, Section):
            yield from iterate_settings(type(field.default), f"{prefix}{name}.")
        else:
            yield prefix + name, field


def read_params(study_root: Path) -> Params:
    """Return the study's settings. Raises UserError if params.yaml is missing or invalid."""
    return parse_params(read_yaml(study_root / "params.yaml"))


def parse_params(values: object, source: str = "params.yaml") -> Params:
    """Validate `values`. Raises UserError with a line per error, each beginning with `source`."""
    try:
        return Params.model_validate(values)
    except ValidationError as error:
        lines = dict.fromkeys(f"{source}: {_format_error(detail)}" for detail in error.errors())
        raise UserError("\n".join(lines)) from None


def apply_assignments(values: dict[str, Any], assignments: Iterable[str]) -> dict[str, Any]:
    """Apply the user's `KEY=VALUE` assignments to `values` in place, and return `values`.

    Raises:
        UserError: An assignment has no `=`, its value is not YAML, or its key is inside a scalar.
    """
    for assignment in assignments:
        key, separator, text = assignment.partition("=")
        *section_names, name = key.strip().split(".")
        if not separator:
            raise UserError(f"--set {assignment}: write KEY=VALUE, as in evaluation.folds=3.")
        if len(section_names) > MAX_YAML_DEPTH:
            raise UserError(f"--set: a key has more than {MAX_YAML_DEPTH} dots. Shorten it.")
        section = values
        for section_name in section_names:
            if section.get(section_name) is None:
                section[section_name] = {}
            section = section[section_name]
            if not isinstance(section, dict):
                raise UserError(f"--set: {_format_unknown_key(key, Params)}")
        section[name] = parse_yaml(text, f"--set {key}: the value")
    return values


def _format_error(detail: ErrorDetails) -> str:
    location = detail["loc"][: 3 if detail["loc"][:1] in (("custom",), ("external",)) else 2]
    key = ".".join(map(str, location))
    if key == "corpus.language":
        return f"{key} cannot be {detail['input']!r}. Give an ISO 639 code, such as en or yue."
    if detail["type"] == "missing":
        return f"{key} is missing."
    if detail["type"] == "extra_forbidden":
        if len(location) > 2:
            section = CustomRun if location[0] == "custom" else ExternalParams
            return _format_unknown_key(key, section, f"{location[0]}.{location[1]}.")
        return _format_unknown_key(key, Params)
    if detail["type"] in ("dict_type", "too_short") and (
        field := dict(iterate_settings()).get(key)
    ):
        description = str(field.description).replace("`", "")
        reason = "is not a mapping" if detail["type"] == "dict_type" else "has too few items"
        return f"{key}: {detail['input']!r} {reason}. The setting is: {description}"
    if detail["type"] == "less_than_equal":
        return f"{key} cannot be {detail['input']!r}. The limit is {detail['ctx']['le']:,}."
    if detail["type"] == "value_error":
        return f"{key}{': ' if key else ''}{detail['ctx']['error']}."
    return f"{key or 'the file'} cannot be {detail['input']!r}. {detail['msg']}."


def _format_unknown_key(key: str, section: type[Section], prefix: str = "") -> str:
    valid_keys = [prefix + name for name in section.model_fields]
    valid_keys += dict(iterate_settings(section, prefix))
    return f"there is no setting {key}. {format_suggestion(key, valid_keys)}"
