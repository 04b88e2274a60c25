"""Deriving every stage's plan from the settings.

This runs on every `dvc repro`, so it imports nothing heavy and downloads only what will be used.
"""

from collections.abc import Mapping
from typing import Literal

from pydantic import BaseModel, JsonValue

from cogledger.annotation.config import Annotator, EmbeddingAnnotator, LlmAnnotator
from cogledger.annotation.prompt import AnnotationPrompt
from cogledger.annotation.taxonomy import load_taxonomy
from cogledger.catalog import inputs
from cogledger.catalog.families import FAMILIES
from cogledger.catalog.methods import get_method_path
from cogledger.catalog.params import Params
from cogledger.catalog.selection import list_test_set_runs, select_variants
from cogledger.catalog.specs import Variant
from cogledger.core.errors import UserError
from cogledger.core.fingerprint import (
    CodeFingerprint,
    compute_external_fingerprint,
    compute_fingerprint,
)
from cogledger.core.hashing import hash_values
from cogledger.core.hub import PinnedModel
from cogledger.corpus.files import get_file_kind, get_recording_key, list_files
from cogledger.llm.calls import RequestSettings
from cogledger.llm.rewrite import RewritePrompt
from cogledger.pipeline import plans, preprocessing
from cogledger.study.revisions import resolve_revision
from cogledger.study.settings.corpus import CorpusParams
from cogledger.study.settings.evaluation import EvaluationParams
from cogledger.study.study import Study

InputParams = dict[str, dict[str, JsonValue]]
# With its method, these determine a run's results.
RUNNER_MODULES = ("cogledger.evaluation.permutation", "cogledger.evaluation.novelty")


def create_plans(study: Study, params: Params) -> dict[str, plans.Plan]:
    """Return the plan of each stage, by name. Raises UserError for an invalid setting or file."""
    variants = select_variants(params)
    input_names = _list_computable_inputs(params, variants)
    outputs = inputs.list_outputs(input_names)
    listen = _configure_listen(study, params, inputs.AUDIO in outputs, inputs.TEXT in outputs)
    annotator = _configure_annotator(study, params) if inputs.ANNOTATIONS in outputs else None
    rewriter = _configure_rewriter(study, params) if inputs.REWRITES in outputs else None
    encoder_names = [name for name in inputs.ENCODER_FUNCTIONS if name in input_names]
    embed = preprocessing.EmbedConfig(
        encoders={name: _pin_model(study, getattr(params, name).model) for name in encoder_names},
        view=params.corpus.view,
        written="written" in input_names,
    )
    stage_plans: dict[str, plans.Plan] = {
        "corpus": _plan_corpus(params, variants, listen),
        "listen": plans.ListenPlan(
            code=_compute_stage_code("listen"),
            config=listen,
            task_code=preprocessing.compute_listen_task_code(),
        ),
        "annotate": plans.AnnotatePlan(
            code=_compute_stage_code("annotate"),
            annotator=annotator,
            task_code=preprocessing.compute_annotate_task_code(),
        ),
        "rewrite": plans.RewritePlan(code=_compute_stage_code("rewrite"), rewriter=rewriter),
        "embed": plans.EmbedPlan(
            code=_compute_stage_code("embed"),
            config=embed,
            task_code={name: preprocessing.compute_embed_task_code(name) for name in encoder_names},
        ),
        "report": plans.Plan(code=_compute_report_code()),
    }
    input_params = _collect_input_params(listen, annotator, rewriter, embed)
    test_set_runs = list_test_set_runs(params, variants)
    for family in FAMILIES:
        runs = [
            _plan_run(study, params, v, input_params, v.name in test_set_runs)
            for v in variants
            if v.family == family
        ]
        names = {name for run in runs for name in run.variant.all_inputs} & inputs.INPUTS.keys()
        loaders = [module for name in names for module in inputs.INPUTS[name].modules]
        code = _compute_stage_code("train", *loaders)
        stage_plans[family] = plans.TrainPlan(code=code, view=params.corpus.view, runs=runs)
    return stage_plans


def resolve_request_settings(
    study: Study, params: Params, stage: Literal["annotate", "rewrite"]
) -> RequestSettings:
    """Merge the stage's overrides over the `llm` section. Raises UserError if no model is set."""
    llm, overrides = params.llm, getattr(params, stage)
    if (model := overrides.model or llm.model) is None:
        raise UserError(f"params.yaml: set llm.model, or {stage}.model for that stage alone.")
    options = sorted((llm.options | overrides.options).items())
    return {
        "endpoint": llm.endpoint,
        "model": model,
        "revision": resolve_revision(study, model) if llm.backend == "local" else None,
        "options": {option: value for option, value in options if value is not None},
        "replicate": llm.replicate,
    }


def _list_computable_inputs(params: Params, variants: list[Variant]) -> set[str]:
    """Return the inputs of the runs that no missing setting rules out."""
    is_set = {"llm.backend": params.llm.backend != "none", "task": params.task is not None}
    unavailable = {s.name for s in inputs.INPUTS.values() if s.requires and not is_set[s.requires]}
    possible = [variant for variant in variants if unavailable.isdisjoint(variant.required_inputs)]
    return {name for variant in possible for name in variant.all_inputs} - unavailable


def _compute_stage_code(stage: str, *other_modules: str) -> CodeFingerprint:
    return compute_fingerprint(f"cogledger.pipeline.stages.{stage}", *other_modules)


def _compute_report_code() -> CodeFingerprint:
    # The methods text and the ablations are in the catalog, which other fingerprints leave out.
    return compute_fingerprint("cogledger.pipeline.stages.report", include="cogledger.catalog")


def _pin_model(study: Study, model: str) -> PinnedModel:
    return PinnedModel(model, resolve_revision(study, model))


def _plan_corpus(
    params: Params, variants: list[Variant], listen: preprocessing.ListenConfig
) -> plans.CorpusPlan:
    train_settings = {"test_runs", "permutations", "permutation_runs"}
    return plans.CorpusPlan(
        code=_compute_stage_code("corpus"),
        corpus=CorpusParams(
            **params.corpus.model_dump(exclude={"transcripts", "view", "speakers"})
        ),
        target=params.target,
        external=params.external or {},
        evaluation=EvaluationParams(**params.evaluation.model_dump(exclude=train_settings)),
        target_names=sorted({variant.target for variant in variants}),
        requires_test_set=bool(params.evaluation.test_runs),
        reads_audio=bool(listen.whisper and listen.whisper.revision),
    )


def _configure_listen(
    study: Study, params: Params, frames: bool, text: bool
) -> preprocessing.ListenConfig:
    corpus_directory = study.root / "data/raw"
    files = list_files(corpus_directory) if corpus_directory.is_dir() else []
    with_audio, with_transcript = (
        {get_recording_key(file) for file in files if get_file_kind(file) in kinds}
        for kinds in (["audio"], ["transcript", "document"])
    )
    to_transcribe = {"manual": set(), "asr": with_audio, "auto": with_audio - with_transcript}
    # Resolving the revision may download the model, which a corpus of transcripts does not need.
    uses_whisper = (frames and with_audio) or (text and to_transcribe[params.corpus.transcripts])
    revision = resolve_revision(study, params.whisper.model) if uses_whisper else None
    return preprocessing.ListenConfig(
        transcripts=params.corpus.transcripts,
        language=params.corpus.language,
        speakers=params.corpus.speakers,
        frames=frames,
        text=text,
        whisper=preprocessing.WhisperConfig(**params.whisper.model_dump(), revision=revision),
    )


def _configure_annotator(study: Study, params: Params) -> Annotator:
    settings, taxonomy = params.annotate, load_taxonomy(str(params.task), study.root)
    backend = settings.backend or ("llm" if params.llm.backend == "openai" else "embedding")
    if backend == "embedding":
        encoder = _pin_model(study, params.embedding.model)
        return EmbeddingAnnotator(view=settings.view, taxonomy=taxonomy, encoder=encoder)
    return LlmAnnotator(
        view=settings.view,
        taxonomy=taxonomy,
        request=resolve_request_settings(study, params, "annotate"),
        prompt=AnnotationPrompt.from_file(study.root / "prompts/annotate.yaml"),
        sentences_per_call=settings.sentences_per_call,
    )


def _configure_rewriter(study: Study, params: Params) -> plans.Rewriter:
    return plans.Rewriter(
        request=resolve_request_settings(study, params, "rewrite"),
        prompt=RewritePrompt.from_file(study.root / "prompts/rewrite.yaml"),
        show_score=params.rewrite.show_score,
    )


def _collect_input_params(
    listen: preprocessing.ListenConfig,
    annotator: Annotator | None,
    rewriter: plans.Rewriter | None,
    embed: preprocessing.EmbedConfig,
) -> InputParams:
    """Return the settings behind each input, under the names that a run shows."""
    input_params: InputParams = {}
    for name, spec in inputs.INPUTS.items():
        values = input_params[name] = {}
        if inputs.ANNOTATIONS in spec.outputs:
            values |= _flatten_config("annotate", annotator)
        elif inputs.TEXT in spec.outputs:
            values["corpus.view"] = embed.view
        if encoder := embed.encoders.get(name):
            values |= {f"{name}.model": encoder.model, f"{name}.revision": encoder.revision}
        if inputs.AUDIO in spec.outputs:
            values["corpus.speakers"] = listen.speakers
        if spec.uses_whisper:
            values |= _flatten_config("whisper", listen.whisper)
        if spec.name == "rewrites":
            values |= _flatten_config("rewrite", rewriter)
    return input_params


def _flatten_config(prefix: str, config: BaseModel | None) -> dict[str, JsonValue]:
    """Return dotted keys. A prompt or a taxonomy is represented by its hash."""
    values = config.model_dump() if config else {}
    values |= values.pop("request", {}) | values.pop("encoder", {})
    return {
        f"{prefix}.{name}": hash_values(value)[:12] if name in ("prompt", "taxonomy") else value
        for name, value in values.items()
    }


def _plan_run(
    study: Study,
    params: Params,
    variant: Variant,
    input_params: Mapping[str, dict[str, JsonValue]],
    uses_test_set: bool,
) -> plans.RunPlan:
    method_module = get_method_path(variant.method).partition(":")[0]
    code = compute_fingerprint(method_module, *RUNNER_MODULES)
    if variant.family == "custom":
        code["libraries"] |= compute_external_fingerprint(variant.settings["estimator"], study.root)
    evaluation = params.evaluation
    # A rewrite encodes its speaker's score, so permuting the scores under it would prove nothing.
    can_permute = "rewrites" not in variant.required_inputs
    is_permuted = can_permute and variant.matches_names(evaluation.permutation_runs)
    return plans.RunPlan(
        variant=variant,
        input_params={name: input_params.get(name, {}) for name in variant.all_inputs},
        uses_test_set=uses_test_set,
        permutations=evaluation.permutations if is_permuted else 0,
        code=code,
    )
