"""Writing the synthetic Cookie Theft corpus: CHAT transcripts, audio and a label table."""

import csv
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import NamedTuple

from cogledger.core.files import write_directory_atomically
from cogledger.core.hashing import derive_seed
from cogledger.core.progress import track_progress
from cogledger.corpus.model import SYNTHETIC_MARKER
from cogledger.demo.speaker import SyntheticSpeaker, Turn, read_phrases

SYNTHETIC_NOTICE = """\
# This corpus is synthetic

Every speaker, transcript, diagnosis, score and written answer here was invented by a program
(cogledger.demo, seed {seed}). Results on it show that the pipeline works. They say nothing about
dementia, or about which method is best on real speech.
"""
INVERSE_GOLDEN_RATIO = 0.6180339887498949
# Every speaker whose number is a multiple of this has a second visit.
REPEAT_VISIT_INTERVAL = 7


class LabelRow(NamedTuple):
    """A row of labels.csv. The field names are its header."""

    file: str
    speaker: str
    visit: int
    label: str
    mmse: int
    age: int
    sex: str
    education: int
    written: str


@dataclass(frozen=True)
class Visit:
    """The content of one recording. `simulated_timestamps` are used if there is no audio."""

    stem: str
    labels: LabelRow
    impairment: float
    speaker_seed: int
    visit_seed: int
    turns: list[Turn]
    simulated_timestamps: list[tuple[int, int]]


def write_demo_corpus(
    output_directory: Path, seed: int = 0, speakers: int = 30, audio: bool = True
) -> None:
    """Write the corpus atomically.

    The words are the same on every machine. The audio and its timestamps can differ between CPUs.

    Args:
        output_directory: Created if it does not exist.
        seed: The seed of all random draws.
        speakers: The speaker count. Increasing it does not change the existing speakers.
        audio: Whether to synthesize a FLAC file per transcript. It does not affect the words.

    Raises:
        UserError: `audio` is set, and the `demo` extra or Piper's voices are unavailable.
    """
    if audio:
        from cogledger.demo.voice import load_voices

        # This fails before any file is written, and fills the cache before threads read it.
        load_voices()
    visits = list(_generate_visits(seed, speakers))
    with write_directory_atomically(output_directory) as directory:
        (directory / SYNTHETIC_MARKER).write_bytes(SYNTHETIC_NOTICE.format(seed=seed).encode())
        with (directory / "labels.csv").open("w", encoding="utf-8", newline="") as file:
            rows = [LabelRow._fields, *(visit.labels for visit in visits)]
            csv.writer(file, lineterminator="\n").writerows(rows)
        if audio:
            visit_timestamps = _synthesize_visits(directory, visits)
        else:
            visit_timestamps = [visit.simulated_timestamps for visit in visits]
        for visit, timestamps in zip(visits, visit_timestamps, strict=True):
            transcript = _format_transcript(visit, timestamps, has_audio=audio)
            (directory / visit.labels.file).write_bytes(transcript.encode())


def _generate_visits(seed: int, speaker_count: int) -> Iterator[Visit]:
    phrases = read_phrases()
    offset = Random(seed).random()
    for number in range(1, speaker_count + 1):
        # A low-discrepancy sequence gives every corpus size the same distribution of severity.
        quantile = (offset + number * INVERSE_GOLDEN_RATIO) % 1
        speaker = SyntheticSpeaker(phrases, Random(derive_seed(seed, number)), quantile)
        speaker_id, written_answer = f"d{number:02}", speaker.generate_written_answer()
        for visit_number in (1, 2) if number % REPEAT_VISIT_INTERVAL == 0 else (1,):
            stem = f"{speaker_id}-{visit_number}"
            labels = LabelRow(
                file=f"{stem}.cha",
                speaker=speaker_id,
                visit=visit_number,
                label=speaker.label,
                mmse=speaker.mmse,
                age=speaker.age,
                sex=speaker.sex,
                education=speaker.education,
                written=written_answer,
            )
            seeds = derive_seed(seed, speaker_id), derive_seed(seed, stem)
            yield Visit(stem, labels, speaker.impairment, *seeds, *speaker.generate_dialogue())
            speaker.advance_one_year()


def _synthesize_visits(directory: Path, visits: list[Visit]) -> list[list[tuple[int, int]]]:
    """Write one FLAC file per visit, and return the timestamps of each visit's turns."""
    from loky import cpu_count

    from cogledger.demo.voice import synthesize_recording

    def synthesize_visit(visit: Visit) -> list[tuple[int, int]]:
        return synthesize_recording(
            directory / f"{visit.stem}.flac",
            visit.turns,
            visit.labels.sex,
            visit.impairment,
            visit.speaker_seed,
            visit.visit_seed,
        )

    pool = ThreadPoolExecutor(cpu_count())
    try:
        results = pool.map(synthesize_visit, visits)
        return list(track_progress(results, "Synthesizing the demo's audio", len(visits)))
    finally:
        pool.shutdown(cancel_futures=True)


def _format_transcript(visit: Visit, timestamps: list[tuple[int, int]], has_audio: bool) -> str:
    lines = [
        "@UTF8",
        "@Begin",
        "@Languages:\teng",
        "@Participants:\tPAR Participant, INV Investigator",
        f"@ID:\teng|demo|PAR|{visit.labels.age};|{visit.labels.sex}|||Participant|||",
        "@ID:\teng|demo|INV|||||Investigator|||",
        f"@Media:\t{visit.stem}, audio" + ("" if has_audio else ", missing"),
        "@Comment:\tinvented by a program; nobody said this",
    ]
    for turn, (start, end) in zip(visit.turns, timestamps, strict=True):
        lines.append(f"*{turn.speaker_code}:\t{turn.text} \x15{start}_{end}\x15")
    return "\n".join([*lines, "@End", ""])
