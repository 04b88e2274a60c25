"""A plan is all that may affect a stage's results, apart from its input files.

The plan stage writes each one to data/plan, and dvc.yaml makes it the stage's dependency.
"""

from pydantic import BaseModel, JsonValue, ValidationError

from cogledger.annotation.config import Annotator
from cogledger.catalog.specs import TargetName, Variant
from cogledger.core.errors import UserError
from cogledger.core.files import read_json
from cogledger.core.fingerprint import CodeFingerprint
from cogledger.llm.calls import RequestSettings
from cogledger.llm.rewrite import RewritePrompt
from cogledger.pipeline.preprocessing import EmbedConfig, ListenConfig, Preprocessing
from cogledger.study.settings.corpus import CorpusParams, ExternalParams
from cogledger.study.settings.evaluation import EvaluationParams, TargetParams
from cogledger.study.settings.section import TextView
from cogledger.study.study import Study


class Plan(BaseModel, frozen=True):
    """`code` is the fingerprint of the stage's module."""

    code: CodeFingerprint


class CorpusPlan(Plan, frozen=True):
    """In `corpus` and `evaluation`, the settings of later stages are reset to their defaults."""

    corpus: CorpusParams
    target: TargetParams
    evaluation: EvaluationParams
    external: dict[str, ExternalParams]
    target_names: list[TargetName]
    requires_test_set: bool
    reads_audio: bool


class ListenPlan(Plan, frozen=True):
    config: ListenConfig
    task_code: CodeFingerprint


class AnnotatePlan(Plan, frozen=True):
    annotator: Annotator | None
    task_code: CodeFingerprint


class Rewriter(BaseModel, frozen=True):
    request: RequestSettings
    prompt: RewritePrompt
    show_score: bool


class RewritePlan(Plan, frozen=True):
    rewriter: Rewriter | None


class EmbedPlan(Plan, frozen=True):
    config: EmbedConfig
    task_code: dict[str, CodeFingerprint]


class RunPlan(BaseModel, frozen=True):
    """`input_params` has the settings behind each input. `code` covers the method and runner."""

    variant: Variant
    input_params: dict[str, dict[str, JsonValue]]
    uses_test_set: bool
    permutations: int
    code: CodeFingerprint


class TrainPlan(Plan, frozen=True):
    view: TextView
    runs: list[RunPlan]


def read_plan[PlanType: Plan](study: Study, stage: str, plan_type: type[PlanType]) -> PlanType:
    """Return the stage's plan. Raises UserError if it is missing or from another version."""
    path = study.root / "data/plan" / f"{stage}.json"
    try:
        return plan_type.model_validate(read_json(path))
    except ValidationError:
        raise UserError(f"{path} is out of date. Run `dvc repro plan`.") from None


def read_preprocessing(study: Study) -> Preprocessing:
    """Return the configuration with which the preprocessing stages ran."""
    return Preprocessing(
        corpus=read_plan(study, "corpus", CorpusPlan).corpus,
        listen=read_plan(study, "listen", ListenPlan).config,
        annotator=read_plan(study, "annotate", AnnotatePlan).annotator,
        embed=read_plan(study, "embed", EmbedPlan).config,
    )
