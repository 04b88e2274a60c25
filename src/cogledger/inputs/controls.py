"""Inputs for the controls: what may separate the groups without reflecting cognition."""

import re
from contextlib import suppress
from pathlib import PurePosixPath

import numpy as np
import pandas as pd

from cogledger.features.words import split_words
from cogledger.inputs.cohort import (
    VISIT_KEY,
    Cohort,
    LoadedInput,
    MissingInputError,
    get_recording_languages,
)
from cogledger.study.schemas.corpus import CONFOUNDERS, RECORDINGS
from cogledger.study.schemas.speech import SOUNDS, TURNS

# Keeps the names in `corpus.confounders` apart from those of the built-in confounders.
NAMED_PREFIX = "column "
EXAMINER_REQUIREMENT = "transcripts that contain the examiner's turns, or audio with two voices"


def load_zeros(cohort: Cohort) -> LoadedInput:
    """Return a zero for each visit."""
    return LoadedInput(np.zeros(len(cohort.visits)))


def load_length(cohort: Cohort) -> LoadedInput:
    """Return the log counts of the participant's words, characters and utterances."""
    return LoadedInput(_compute_log_lengths(cohort.texts["text"], cohort.texts["utterances"]))


def load_demographics(cohort: Cohort) -> LoadedInput:
    """Return a table of age, education and sex."""
    table = _build_demographics(cohort)
    if not _is_informative(cohort, table):
        raise MissingInputError("demographics: add `age`, `sex` or `education` to the label table")
    return LoadedInput(table)


def load_confounders(cohort: Cohort) -> LoadedInput:
    """Return one table of demographics, named confounders, metadata and the examiner's length.

    A category is a column of 0 and 1, whose name ends in `=VALUE`.
    """
    numbers, named_categories = _build_named_confounders(cohort)
    tables = [_build_demographics(cohort), numbers]
    tokens = [a + b for a, b in zip(_list_metadata_tokens(cohort), named_categories, strict=True)]
    indicators = pd.DataFrame([dict.fromkeys(row, 1.0) for row in tokens]).fillna(0)
    tables.append(
        indicators[sorted(indicators, key=lambda name: (not name.startswith("site="), name))]
    )
    with suppress(MissingInputError):
        tables.append(load_examiner_length(cohort).values.add_prefix("examiner "))
    with suppress(MissingInputError):
        tables.append(load_examiner_time(cohort).values.add_prefix("examiner "))
    table = pd.concat(tables, axis=1)
    if not cohort.corpus:
        table = table.loc[:, table.nunique(dropna=False) > 1]
    # The audio while nobody speaks is a confounder too, which `control/all` reads beside this.
    if table.empty and cohort.outputs.find_table(SOUNDS) is None:
        raise MissingInputError(
            "a confounder that varies: add `age`, `sex`, `education` or `site` to the label table"
        )
    file = pd.concat([cohort.visits[VISIT_KEY], table], axis=1).to_parquet(index=False)
    names = dict.fromkeys(re.sub(r"=.*", "", name, flags=re.S) for name in table)
    params = {"confounders": [name.removeprefix(NAMED_PREFIX) for name in names]}
    return LoadedInput(table, params=dict(params), files={"confounders.parquet": file})


def load_background(cohort: Cohort) -> LoadedInput:
    """Return the spectrum of each visit's audio while nobody speaks."""
    return LoadedInput(cohort.average_sound_column("background", "audio in which nobody speaks"))


def load_examiner_words(cohort: Cohort) -> LoadedInput:
    """Return a sparse matrix of the examiner's hashed word counts."""
    from cogledger.features.counts import count_words

    # A word that all rows share gives a vocabulary even to a fold in which no examiner spoke.
    return LoadedInput(count_words("examiner " + _join_examiner_turns(cohort)))


def load_examiner_length(cohort: Cohort) -> LoadedInput:
    """Return the log counts of the examiner's words, characters and utterances."""
    texts = _join_examiner_turns(cohort)
    return LoadedInput(_compute_log_lengths(texts, texts.map(str.splitlines).map(len)))


def load_examiner_time(cohort: Cohort) -> LoadedInput:
    """Return the log seconds and log count of the other voice's intervals, or NaN if unknown."""
    turns = cohort.require_table(TURNS, EXAMINER_REQUIREMENT)
    turns = turns[~turns["basis"].isin(["time marks", "setting"])]
    is_examiner = turns["role"] == "examiner"
    if turns.empty or not (is_examiner.any() or cohort.corpus):
        raise MissingInputError(EXAMINER_REQUIREMENT)
    seconds = is_examiner * (turns["end_ms"] - turns["start_ms"]) / 1000
    values = turns[VISIT_KEY].assign(seconds=seconds, intervals=is_examiner)
    sums = cohort.align_table(values.groupby(VISIT_KEY, as_index=False).sum())
    return LoadedInput(sums.drop(columns=VISIT_KEY).astype(float).apply(np.log1p))


def load_metadata(cohort: Cohort) -> LoadedInput:
    """Return counts of tokens for the site, language, formats, time marks and number of visits."""
    from cogledger.features.counts import count_tokens

    tokens = _list_metadata_tokens(cohort)
    if not cohort.corpus and all(row == tokens[0] for row in tokens):
        raise MissingInputError(
            "visits that differ in site, language, file format, time marks or number of visits"
        )
    return LoadedInput(count_tokens(tokens))


def _build_demographics(cohort: Cohort) -> pd.DataFrame:
    visits = cohort.visits
    is_male = visits["sex"].map({"female": 0, "male": 1})
    return visits[["age", "education"]].assign(sex=is_male).astype(float)


def _is_informative(cohort: Cohort, table: pd.DataFrame) -> bool:
    """A fit needs values that vary, whereas an external corpus only needs values."""
    return table.nunique().max() >= (1 if cohort.corpus else 2)


def _build_named_confounders(cohort: Cohort) -> tuple[pd.DataFrame, list[list[str]]]:
    """Return the numeric columns in `corpus.confounders`, and each visit's tokens of the others."""
    if (table := cohort.outputs.find_table(CONFOUNDERS)) is None:
        return pd.DataFrame(index=cohort.visits.index), [[]] * len(cohort.visits)
    table = table.assign(name=NAMED_PREFIX + table["name"])
    numbers = table.dropna(subset="number").pivot(index=VISIT_KEY, columns="name", values="number")
    categories = table.dropna(subset="category")
    tokens = cohort.group_by_visit(categories, categories["name"] + "=" + categories["category"])
    return cohort.align_table(numbers.reset_index()).drop(columns=VISIT_KEY), list(tokens)


def _list_metadata_tokens(cohort: Cohort) -> list[list[str]]:
    recordings = cohort.require_table(RECORDINGS)
    visit_counts = recordings.groupby("speaker")["visit"].nunique()
    # Whisper's detected language counts too, since the text is in it.
    languages = get_recording_languages(cohort.outputs).to_dict()
    recording_tokens = (
        [
            f"file format={PurePosixPath(str(row.transcript)).suffix.lower()}",
            f"file format={PurePosixPath(str(row.audio)).suffix.lower()}",
            f"language={languages.get(row.recording)}",
            f"sample rate={row.sample_rate}",
            f"codec={row.codec}",
            f"time marks={len(row.turns) > 0}",
            f"number of visits={visit_counts[row.speaker]}",
        ]
        for row in recordings.itertuples()
    )
    groups = cohort.group_by_visit(recordings, recording_tokens)
    return [
        sorted([f"site={site}", *(token for tokens in group for token in tokens)])
        for site, group in zip(cohort.visits["site"], groups, strict=True)
    ]


def _join_examiner_turns(cohort: Cohort) -> pd.Series:
    recordings = cohort.require_table(RECORDINGS).dropna(subset="examiner")
    groups = cohort.group_by_visit(recordings, recordings["examiner"])
    texts = pd.Series(map("\n".join, groups), dtype=object)
    if not (texts.any() or cohort.corpus):
        raise MissingInputError(EXAMINER_REQUIREMENT)
    return texts


def _compute_log_lengths(texts: pd.Series, utterance_counts: pd.Series) -> pd.DataFrame:
    counts = {"words": texts.map(split_words).map(len), "characters": texts.map(len)}
    return pd.DataFrame(counts | {"utterances": utterance_counts}).astype(float).apply(np.log1p)
