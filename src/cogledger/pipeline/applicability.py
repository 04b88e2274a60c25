"""Checks that a run's model applies to new files. A check raises UserError if it does not."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from cogledger.catalog.inputs import INPUTS
from cogledger.core.errors import UserError, format_truncated_list
from cogledger.core.languages import get_macrolanguage
from cogledger.core.progress import log_status
from cogledger.corpus.model import Recording
from cogledger.corpus.summary import format_problems
from cogledger.corpus.time_marks import check_time_marks, list_timed_spans
from cogledger.evaluation.novelty import find_unlike_texts, find_unlike_voices
from cogledger.features.text_profile import is_out_of_vocabulary, is_too_short
from cogledger.inputs.cohort import Cohort
from cogledger.inputs.load import load_input
from cogledger.pipeline.recipe import Recipe
from cogledger.study.schemas.speech import SOUNDS
from cogledger.study.settings.llm import LlmParams


def check_llm(recipe: Recipe, llm: LlmParams) -> None:
    """Require that `llm` names the endpoint that annotated the training data, if one did."""
    annotator = recipe.preprocessing.annotator
    if annotator and annotator.backend == "llm":
        endpoint = annotator.request["endpoint"]
        if llm.backend == "none" or llm.endpoint != endpoint:
            raise UserError(
                f"This model's features come from the LLM at {endpoint}. Use it inside a study "
                "whose llm settings name that endpoint."
            )


def check_recordings(recipe: Recipe, recordings: list[Recording]) -> None:
    """Require the kinds of file that the run was trained on, and warn of missing time marks."""
    name, listen = recipe.variant.name, recipe.preprocessing.listen
    inputs = recipe.variant.inputs
    if unavailable := [i for i in inputs if i not in INPUTS or not INPUTS[i].is_in_recording]:
        raise UserError(
            f"{name} reads {format_truncated_list(unavailable)}, which is not in a recording."
        )
    without_text = [recording.file for recording in recordings if not recording.utterances]
    if listen.transcripts == "manual" and without_text:
        raise UserError(
            f"{name} was trained on manual transcripts, and cannot score Whisper's, which drop "
            f"fillers and repetitions. Give a transcript of {format_truncated_list(without_text)} "
            "too, with the same stem."
        )
    without_audio = [recording.file for recording in recordings if not recording.audio]
    if (listen.frames or listen.transcripts == "asr") and without_audio:
        source = "audio" if listen.frames else "Whisper's own transcripts"
        raise UserError(
            f"{name} was trained on {source}. Give the audio of "
            f"{format_truncated_list(without_audio)} too, with the same stem."
        )
    problems = check_time_marks(recordings, reads_audio=listen.whisper is not None)
    if biases := [problem for problem in problems if problem.severity == "bias"]:
        raise UserError(format_problems(biases))
    untimed = [r.file for r in recordings if not (r.segments or list_timed_spans(r))]
    if recipe.timed and untimed:
        effect = (
            "all speech counts as the participant's"
            if listen.speakers == "single"
            else "the speakers are separated automatically"
        )
        log_status(
            f"{name} was trained on the participant's timed turns. Without time marks or an RTTM "
            f"file, {effect} in {format_truncated_list(untimed)}."
        )


def check_languages(recipe: Recipe, languages: pd.Series) -> None:
    """Require that each known language, indexed by recording, occurred in training."""
    # Whisper detects `zh` in speech that a transcript declares as `yue`.
    training_languages = set(map(get_macrolanguage, recipe.languages))
    for recording, language in languages.dropna().items():
        if training_languages and get_macrolanguage(language) not in training_languages:
            raise UserError(
                f"{recipe.variant.name} was trained on speech in "
                f"{format_truncated_list(recipe.languages)}, and {recording} is in {language}. "
                "If Whisper misdetected an accent, set corpus.language and train again."
            )


def find_unlike_visits(recipe: Recipe, cohort: Cohort) -> np.ndarray | None:
    """Return whether each visit is unlike the training speech, or None if the run cannot tell."""
    flags = []
    if recipe.word_profile:
        flags.append(find_unlike_texts(cohort.texts["text"], recipe.word_profile))
    # control/all scores an external corpus that has no audio.
    if recipe.voice_profile and cohort.outputs.find_table(SOUNDS) is not None:
        flags.append(find_unlike_voices(load_input(cohort, "whisper").values, recipe.voice_profile))
    return np.any(flags, axis=0) if flags else None


def check_texts(recipe: Recipe, texts_by_file: Mapping[str, str]) -> None:
    """Require some of the training vocabulary in each text, and warn of a very short one."""
    if (profile := recipe.text_profile) is None:
        return
    name = recipe.variant.name
    for file, text in texts_by_file.items():
        if is_out_of_vocabulary(text, profile):
            raise UserError(
                f"{name} cannot score {file}, which has hardly any of the training texts' common "
                "words. Give speech in the corpus's language, on the same task."
            )
        if is_too_short(text, profile):
            log_status(
                f"{file} is far shorter than any text that {name} was trained on. "
                "Do not rely on its prediction."
            )
