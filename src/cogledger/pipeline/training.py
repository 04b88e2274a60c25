"""From a run's plan to its result directory."""

from collections import Counter
from pathlib import Path
from typing import cast

from cogledger.audio.roles import RoleModel
from cogledger.catalog.families import FAMILIES
from cogledger.catalog.inputs import AUDIO, TEXT
from cogledger.catalog.specs import Variant
from cogledger.core.csv_files import encode_csv_table
from cogledger.core.executor.cached import CachedExecutor
from cogledger.core.files import JsonValue, encode_json
from cogledger.corpus.cells import SCALE_MAXIMA
from cogledger.evaluation.conformal import compute_conformal_margin
from cogledger.evaluation.lineage import LineageEntry
from cogledger.evaluation.novelty import build_voice_profile, build_word_profile
from cogledger.evaluation.permutation import compute_permutation_p
from cogledger.evaluation.runner import EvaluationResult, Runner
from cogledger.evaluation.targets import Target
from cogledger.features.text_profile import build_text_profile
from cogledger.inputs.cohort import get_recording_languages
from cogledger.inputs.load import load_input
from cogledger.pipeline.datasets import DatasetLoader, RunData
from cogledger.pipeline.generalization import Generalization
from cogledger.pipeline.plans import RunPlan
from cogledger.pipeline.preprocessing import ListenConfig
from cogledger.pipeline.recipe import Recipe
from cogledger.results.record import RunRecord
from cogledger.results.repository import write_run
from cogledger.study.schemas.corpus import RECORDINGS
from cogledger.study.schemas.speech import ROLE_MODEL_FILE


def train_run(
    plan: RunPlan, loader: DatasetLoader, executor: CachedExecutor, family_directory: Path
) -> None:
    """Cross-validate the run, fit its final model, and write it into `family_directory`.

    Raises:
        MissingInputError: The study cannot support the run.
        TrainingError: A fit failed.
    """
    data = loader.load_run_data(plan.variant, plan.uses_test_set)
    variant, dataset = data.variant, data.dataset
    runner = Runner(variant, dataset, plan.code, executor)
    result = runner.evaluate()
    if plan.permutations:
        p_value = compute_permutation_p(runner, result.metrics, plan.permutations)
        result.metrics["permutation_p"] = p_value
    recipe, extra = _build_recipe(data, result, loader), Generalization()
    extra.add_external_corpora(runner, result, loader, data, recipe)
    extra.add_held_out_sites(runner, result, data.cohort.visits)
    if FAMILIES[variant.family].has_learning_curve:
        extra.add_learning_curve(runner)
    params = _build_params(variant, dataset.target, plan.permutations)
    for name in variant.required_inputs:
        params |= plan.input_params[name]
    run = RunRecord(
        name=variant.name,
        target=variant.target,
        synthetic=loader.corpus["synthetic"],
        params=params | data.params,
        data=dataset.hash_values_read(result.lineage) | extra.hashes,
        code=plan.code,
        cohort=dataset.count_speakers(),
        metrics=result.metrics | extra.metrics,
        external=extra.external,
        unscored=extra.unscored,
        selected=_count_selected_features(result),
    )
    files = _serialize_result(result) | data.files | extra.files | {"recipe.json": recipe.to_json()}
    write_run(loader.study.store, family_directory, run, files)


def _build_params(variant: Variant, target: Target, permutations: int) -> dict[str, JsonValue]:
    return {
        "family": variant.family,
        "target": target.name,
        "method": variant.method,
        "inputs": variant.required_inputs,
        **{f"method.{name}": value for name, value in variant.settings.items()},
        "method.seeds": variant.seeds,
        "evaluation.folds": target.folds,
        "evaluation.repeats": target.repeats,
        "evaluation.seed": target.seed,
        "evaluation.permutations": permutations or None,
        "evaluation.calibration": "inner folds" if target.classes else None,
        "evaluation.operating_point": _format_operating_point(target),
        "target.classes": list(target.classes) or None,
        "target.minority_below": target.minority_below,
    }


def _format_operating_point(target: Target) -> str | None:
    return next((f"{name} {rate:g}" for name, rate in (target.operating_point or {}).items()), None)


def _build_recipe(data: RunData, result: EvaluationResult, loader: DatasetLoader) -> Recipe:
    classes, inputs = list(data.dataset.target.classes), data.variant.inputs
    preprocessing = loader.preprocessing.restrict_to_inputs(inputs, data.transcript_source)
    is_training = data.dataset.folds[:, 0] >= 0
    speakers = tuple(data.dataset.speakers[is_training].tolist())
    texts = tuple(data.cohort.texts["text"][is_training]) if data.transcript_source else ()
    voices = load_input(data.cohort, "whisper").values if preprocessing.listen.frames else None
    languages = get_recording_languages(data.cohort.outputs)
    all_timed = bool(data.cohort.require_table(RECORDINGS)["turns"].map(len).all())
    return Recipe(
        variant=data.variant,
        classes=classes,
        calibration=result.calibration,
        prevalence=data.dataset.prevalence,
        margin=None if classes else compute_conformal_margin(result.predictions[0]),
        max_score=SCALE_MAXIMA.get(loader.corpus["scale"]),
        text_profile=build_text_profile(texts) if texts else None,
        word_profile=build_word_profile(texts, speakers) if texts else None,
        voice_profile=None
        if voices is None
        else build_voice_profile(voices[is_training], speakers),
        languages=sorted(set(languages)) if languages.notna().all() else [],
        timed=preprocessing.listen.frames and all_timed,
        role_model=_read_role_model(loader, preprocessing.listen),
        preprocessing=preprocessing,
    )


def _read_role_model(loader: DatasetLoader, listen: ListenConfig) -> RoleModel:
    """Read it from an output that the run depends on."""
    path = loader.study.root / (AUDIO if listen.frames else TEXT) / ROLE_MODEL_FILE
    if listen.whisper and path.exists():
        return RoleModel.model_validate_json(path.read_bytes())
    return RoleModel()


def _count_selected_features(result: EvaluationResult) -> dict[str, float]:
    """Return the share of folds that chose each feature, if the method selects any."""
    folds = [cast(list[str], c.get("features", [])) for c in result.chosen if c["fold"] != "test"]
    counts = Counter(name for names in folds for name in names)
    return {name: count / len(folds) for name, count in counts.most_common()}


def _serialize_result(result: EvaluationResult) -> dict[str, bytes]:
    lineage: list[LineageEntry] = [
        {"id": origin.call_id, "stage": origin.stage, "speaker": origin.speaker or None, **use}
        for origin, use in sorted(result.lineage.items())
    ]
    documents: dict[str, object] = {"chosen.json": result.chosen, "lineage.json": lineage}
    if result.curves:
        documents["curves.json"] = result.curves
    if result.explanations:
        documents["explanations.json"] = result.explanations
    files = {name: encode_json(document, indent=None) for name, document in documents.items()}
    for seed, table in enumerate(result.predictions):
        name = f"predictions-seed{seed}.csv" if seed else "predictions.csv"
        files[name] = encode_csv_table(table)
    return files | {"model.safetensors": result.model}
