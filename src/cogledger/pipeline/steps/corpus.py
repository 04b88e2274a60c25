"""From a corpus as read to its tables."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from cogledger.core.errors import UserError
from cogledger.core.hashing import hash_file
from cogledger.corpus.cells import normalize_label, parse_number
from cogledger.corpus.model import Corpus, Recording
from cogledger.corpus.time_marks import compute_timed_share, list_timed_spans
from cogledger.study.schemas.corpus import (
    CONFOUNDERS,
    EXTERNAL_VISITS,
    RECORDINGS,
    TRANSCRIPTS,
    VISITS,
)
from cogledger.study.tables import build_table


@dataclass(frozen=True)
class CorpusTables:
    """A table without rows is None. `visits` has only the study's own corpus."""

    recordings: pd.DataFrame
    visits: pd.DataFrame
    transcripts: pd.DataFrame | None
    external_visits: pd.DataFrame | None
    confounders: pd.DataFrame | None


def build_corpus_tables(
    corpus: Corpus, corpus_directory: Path, external: Mapping[str, Corpus] | None = None
) -> CorpusTables:
    """Return the tables of all corpora. Audio paths are relative to `corpus_directory`."""
    corpora = [(None, corpus), *(external or {}).items()]
    all_recordings = [recording for _, member in corpora for recording in member.recordings]
    recordings = [
        vars(recording)
        | {
            "corpus": name,
            "audio_hash": recording.audio and hash_file(corpus_directory / recording.audio),
            "turns": list(map(list, recording.segments or list_timed_spans(recording))),
            "examiner_turns": list(map(list, recording.examiner_segments))
            if recording.segments
            else None,
            "timed_share": compute_timed_share(recording),
            "examiner": "\n".join(utterance.verbatim for utterance in recording.examiner) or None,
        }
        for name, member in corpora
        for recording in member.recordings
    ]
    utterances = [
        vars(recording) | vars(utterance) | {"position": index}
        for recording in all_recordings
        for index, utterance in enumerate(recording.utterances)
    ]
    external_visits = [_group_visits(c.recordings).assign(corpus=name) for name, c in corpora[1:]]
    confounders = list(_iterate_confounders(corpus.recordings, all_recordings))
    return CorpusTables(
        build_table(RECORDINGS, recordings),
        build_table(VISITS, _group_visits(corpus.recordings)),
        build_table(TRANSCRIPTS, utterances) if utterances else None,
        build_table(EXTERNAL_VISITS, pd.concat(external_visits, ignore_index=True))
        if external_visits
        else None,
        build_table(CONFOUNDERS, confounders).drop_duplicates(
            list(CONFOUNDERS.key), ignore_index=True
        )
        if confounders
        else None,
    )


def _iterate_confounders(
    own_recordings: list[Recording], recordings: list[Recording]
) -> Iterator[tuple[str, str, str, float | None, str | None]]:
    """Yield the rows of the confounders table. A column is numeric if most of its own cells are.

    Raises:
        UserError: A numeric column has a cell that is not a number.
    """
    balances = Counter[str]()
    for recording in own_recordings:
        for name, cell in recording.confounders.items():
            balances[name] += 1 if re.fullmatch(r"[+−-]?[\d.,]+", cell) else -1
    for recording in recordings:
        for name, cell in recording.confounders.items():
            if balances[name] <= 0:
                yield recording.speaker, recording.visit, name, None, normalize_label(cell)
                continue
            try:
                yield recording.speaker, recording.visit, name, parse_number(cell), None
            except ValueError as error:
                raise UserError(
                    f"{recording.file}: the {name} `{cell}` {error}, unlike most of that column. "
                    "Correct it in the label table, or leave the cell empty if it is missing."
                ) from None


def _group_visits(recordings: list[Recording]) -> pd.DataFrame:
    """A training speaker's anchor is their first scored visit, preferring a written answer."""
    columns = [column.name for column in VISITS.columns if column.name != "anchor"]
    rows = pd.DataFrame(map(vars, recordings))[columns]
    visits = rows.groupby(["speaker", "visit"], sort=False).first().reset_index()
    visits["split"] = visits["split"].fillna("train")
    scored = visits[(visits["split"] == "train") & visits["score"].notna()]
    anchors = scored.sort_values("written", key=pd.isna, kind="stable").drop_duplicates("speaker")
    return visits.assign(anchor=visits.index.isin(anchors.index))
