"""Applying a run's model to new files, through the same steps that training used."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from safetensors.numpy import load

from cogledger.catalog.methods import create_method
from cogledger.catalog.params import read_params
from cogledger.core.errors import UserError, format_truncated_list
from cogledger.core.executor.cached import CachedExecutor
from cogledger.core.progress import log_status
from cogledger.core.store import Store
from cogledger.corpus.files import get_recording_key
from cogledger.corpus.unlabeled import read_files
from cogledger.evaluation.calibration import Calibration
from cogledger.evaluation.contract import Rows
from cogledger.inputs.cohort import Cohort, MissingInputError, get_recording_languages
from cogledger.inputs.load import load_input
from cogledger.inputs.speech import load_annotated_sentences
from cogledger.llm.ledger import Ledger
from cogledger.pipeline import applicability
from cogledger.pipeline.outputs import InMemoryOutputs
from cogledger.pipeline.preprocessing import (
    compute_annotate_task_code,
    compute_embed_task_code,
    compute_listen_task_code,
)
from cogledger.pipeline.recipe import Recipe
from cogledger.pipeline.steps.annotate import annotate_utterances
from cogledger.pipeline.steps.corpus import build_corpus_tables
from cogledger.pipeline.steps.embed import compute_vectors, unload_encoders
from cogledger.pipeline.steps.listen import analyze_recordings
from cogledger.pipeline.steps.transcript_source import select_transcript_source
from cogledger.results.prediction import PredictionResult
from cogledger.results.repository import open_ledger
from cogledger.results.types import Prediction
from cogledger.study.schemas.annotation import DISCOURSE, SENTENCES
from cogledger.study.schemas.corpus import RECORDINGS
from cogledger.study.schemas.speech import SEGMENTS, SOUNDS, TURNS, UTTERANCES
from cogledger.study.schemas.synthetic import get_vectors_schema
from cogledger.study.settings.corpus import CorpusParams
from cogledger.study.settings.llm import LlmParams
from cogledger.study.study import Study


def predict_files(
    recipe: Recipe,
    weights: bytes,
    files: Sequence[Path],
    study: Study | None,
    prevalence: float | None = None,
) -> list[PredictionResult]:
    """Return a result for each recording, in the order given. Files with one stem are one.

    Args:
        recipe: The run's recipe.
        weights: The contents of the run's model.safetensors.
        files: Transcripts and audio files.
        study: Provides the cache, the ledger and the LLM settings. Without one, nothing is kept.
        prevalence: The share of speakers outside the first class. None is the training corpus's.

    Raises:
        UserError: A file is unreadable, or unlike the training data, or `prevalence` is invalid.
    """
    shares = _resolve_prevalence(recipe, prevalence)
    with TemporaryDirectory(prefix="cogledger-") as temporary_path:
        directory = Path(temporary_path)
        if study:
            params = read_params(study.root)
            # No cluster: its workers may not be able to read the files.
            executor, llm = CachedExecutor(study.store, params.workers), params.llm
        else:
            executor, llm = CachedExecutor(Store(directory / "store")), LlmParams()
        applicability.check_llm(recipe, llm)
        annotator = recipe.preprocessing.annotator
        uses_llm = annotator is not None and annotator.backend == "llm"
        ledger = open_ledger(study) if study and uses_llm else Ledger(executor.store)
        cohort = preprocess_files(recipe, files, directory / "frames", executor, ledger, llm)
        return _apply_model(recipe, weights, cohort, shares)


def preprocess_files(
    recipe: Recipe,
    files: Sequence[Path],
    frames_directory: Path,
    executor: CachedExecutor,
    ledger: Ledger,
    llm: LlmParams,
) -> Cohort:
    """Return the files as a cohort with every table that the run reads. Its visits have `file`."""
    config = recipe.preprocessing
    # Without the study's language, which would override another one in a CHAT header.
    settings = CorpusParams(
        participant=config.corpus.participant,
        gem=config.corpus.gem,
        encoding=config.corpus.legacy_encoding,
    )
    corpus = read_files(files, settings)
    applicability.check_recordings(recipe, corpus.recordings)
    tables = build_corpus_tables(corpus, Path())
    listened = analyze_recordings(
        tables.recordings,
        tables.transcripts,
        select_transcript_source(config.listen, tables.recordings, tables.transcripts),
        config.listen,
        corpus_directory=Path(),
        frames_directory=frames_directory,
        executor=executor,
        task_code=compute_listen_task_code(),
        role_model=recipe.role_model,
    )
    outputs = InMemoryOutputs(frames_directory)
    outputs.tables |= {RECORDINGS: tables.recordings, UTTERANCES: listened.utterances}
    outputs.tables |= {SEGMENTS: listened.segments, SOUNDS: listened.sounds, TURNS: listened.turns}
    applicability.check_languages(recipe, get_recording_languages(outputs))
    if config.annotator:
        annotated = annotate_utterances(
            listened.utterances,
            config.annotator,
            ledger=ledger,
            llm=llm,
            executor=executor,
            task_code=compute_annotate_task_code(),
        )
        outputs.tables |= {SENTENCES: annotated.sentences, DISCOURSE: annotated.features}
        outputs.annotation_metadata = annotated.metadata
    first_files = {get_recording_key(file.name): str(file) for file in reversed(files)}
    visits = tables.visits.assign(file=tables.visits["speaker"].map(first_files))
    cohort = Cohort(outputs, visits, config.embed.view, filler_language=recipe.filler_language)
    for name, model in config.embed.encoders.items():
        outputs.tables[get_vectors_schema(name)] = compute_vectors(
            cohort.texts, name, model, executor=executor, task_code=compute_embed_task_code(name)
        )
        unload_encoders()
    return cohort


def _resolve_prevalence(recipe: Recipe, prevalence: float | None) -> list[float]:
    """Return each class's share. The positive classes keep their ratio in the training corpus."""
    shares = recipe.prevalence or [1 / len(recipe.classes) for _ in recipe.classes]
    if prevalence is None:
        return shares
    if not recipe.classes:
        raise UserError(f"{recipe.variant.name} predicts a score, so it takes no prevalence.")
    if not 0 < prevalence < 1:
        raise UserError(
            f"The prevalence {prevalence:g} is not between 0 and 1. For 15%, give 0.15."
        )
    return [1 - prevalence, *(prevalence * share / sum(shares[1:]) for share in shares[1:])]


def _apply_model(
    recipe: Recipe, weights: bytes, cohort: Cohort, shares: list[float]
) -> list[PredictionResult]:
    variant, visits = recipe.variant, cohort.visits
    try:
        rows = Rows({name: load_input(cohort, name).values for name in variant.inputs})
    except MissingInputError as error:
        raise UserError(f"{variant.name} needs {error}.") from None
    texts = cohort.texts["text"] if recipe.preprocessing.listen.text else None
    if texts is not None:
        applicability.check_texts(recipe, dict(zip(visits["file"], texts, strict=True)))
    method, arrays = create_method(variant), load(weights)
    outputs = method.predict(arrays, rows)
    explanations = method.explain(arrays, rows) if hasattr(method, "explain") else None
    if recipe.classes:
        predictions = _format_classes(recipe, visits["file"], outputs, shares)
    else:
        predictions = [
            _format_score(recipe, *pair) for pair in zip(visits["file"], outputs, strict=True)
        ]
    if (is_unlike := applicability.find_unlike_visits(recipe, cohort)) is not None:
        for prediction, flag in zip(predictions, is_unlike.tolist(), strict=True):
            prediction["unlike_training"] = flag
        if is_unlike.any():
            log_status(
                f"{is_unlike.sum()} of {len(visits)} recordings are unlike the speech that "
                f"{variant.name} was trained on: "
                f"{format_truncated_list(visits['file'][is_unlike], 3)}. "
                "They may be of another task or population. Do not rely on their predictions."
            )
    features = rows.inputs.get("discourse")
    sentences = None if features is None else load_annotated_sentences(cohort)
    segments = None
    if "frames" in variant.inputs:
        table = cohort.require_table(SEGMENTS)
        spans = table[["start_ms", "end_ms"]].to_numpy(int).tolist()
        segments = cohort.group_by_visit(table, spans)
    return [
        PredictionResult(
            predictions[index],
            None if texts is None else texts[index],
            None if sentences is None else sentences[sentences["speaker"] == visit.speaker],
            None if features is None else features.iloc[index],
            [] if segments is None else segments[index],
            explanations[index] if explanations else None,
        )
        for index, visit in enumerate(visits.itertuples())
    ]


def _format_classes(
    recipe: Recipe, files: Iterable[str], outputs: np.ndarray, shares: list[float]
) -> list[Prediction]:
    classes, calibration = recipe.classes, recipe.calibration or Calibration()
    probabilities = calibration.compute_probabilities(outputs, shares).tolist()
    return [
        Prediction(
            file=file,
            prediction=classes[class_index],
            probabilities=dict(zip(classes, row, strict=True)),
            prevalence=dict(zip(classes, shares, strict=True)),
            calibrated=recipe.calibration is not None,
        )
        for file, class_index, row in zip(
            files, calibration.predict_classes(outputs), probabilities, strict=True
        )
    ]


def _format_score(recipe: Recipe, file: str, output: np.ndarray) -> Prediction:
    score = float(output)
    if recipe.margin is None:
        return Prediction(file=file, prediction=score, interval=None)
    low, high = score - recipe.margin, score + recipe.margin
    if recipe.max_score:
        low, high = min(score, max(low, 0)), max(score, min(high, recipe.max_score))
    return Prediction(file=file, prediction=score, interval=[low, high])
