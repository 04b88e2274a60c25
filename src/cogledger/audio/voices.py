"""The voices in one recording. The result depends on no other recording."""

from pathlib import Path

import numpy as np
from pydantic import BaseModel

from cogledger.audio.activity import HOP_MS, compute_loudness, find_true_runs
from cogledger.audio.cepstra import compute_balance, compute_cepstra
from cogledger.audio.channels import downmix_to_mono
from cogledger.audio.decode import list_other_sources, read_channels, read_waveform
from cogledger.audio.partition import find_span_starts, partition_frames, split_spans
from cogledger.audio.silero import detect_speech
from cogledger.audio.spans import Span, sum_seconds
from cogledger.audio.speech import require_speech

DECIMALS = 3
MAX_BLOCK_HOPS = 250 // HOP_MS


class Voice(BaseModel, frozen=True):
    """When a voice speaks, and its mean cepstrum."""

    turns: list[Span]
    mean: list[float]

    @property
    def seconds(self) -> float:
        return sum_seconds(self.turns)


class VoiceAnalysis(BaseModel, frozen=True):
    """A recording's speech, as one voice and as two.

    Attributes:
        whole: All detected speech.
        parts: Its best division into two voices, the longer first. Empty if there is none.
        evidence: How well that division is supported. See `Partition`.
        covariance: The cepstra's covariance within a voice.
        levels_db: The median level of each of `parts`, in dBFS.
        block_spans: The speech in short blocks, in which a known voice can be sought.
        block_means: The mean cepstrum of each block.
        other_sources: The speech on the other channels or tracks, if only one was read.
    """

    whole: Voice
    parts: list[Voice]
    evidence: float
    covariance: list[list[float]]
    levels_db: list[float]
    block_spans: list[Span]
    block_means: list[list[float]]
    other_sources: list[Span] = []


def analyze_voices(path: Path, channel: str | None = None) -> VoiceAnalysis:
    """Detect the speech in an audio file, and divide it between two voices.

    Raises:
        AudioError: The audio is invalid, or has no speech.
    """
    samples = read_channels(path, channel)
    waveform = downmix_to_mono(samples)
    spans = require_speech(waveform)
    cepstra, levels = compute_cepstra(waveform), compute_loudness(waveform)
    hops = np.concatenate([np.arange(start // HOP_MS, end // HOP_MS) for start, end in spans])

    def create_voice(voice_hops: np.ndarray) -> Voice:
        runs = find_true_runs(np.bincount(voice_hops) > 0) * HOP_MS
        return Voice(
            turns=runs.tolist(),
            mean=cepstra[voice_hops].mean(axis=0).round(DECIMALS).tolist(),
        )

    features = cepstra[hops]
    if samples.shape[1] == 2:
        features = np.column_stack([features, compute_balance(samples)[hops]])
    partition = partition_frames(features, hops)
    groups = [hops[~partition.is_second], hops[partition.is_second]] if partition else [hops]
    groups.sort(key=len, reverse=True)
    residuals = np.vstack([cepstra[group] - cepstra[group].mean(axis=0) for group in groups])
    blocks = split_spans(find_span_starts(hops), MAX_BLOCK_HOPS)
    return VoiceAnalysis(
        whole=create_voice(hops),
        parts=list(map(create_voice, groups)) if partition else [],
        evidence=round(partition.evidence, DECIMALS) if partition else -1,
        covariance=np.cov(residuals.T).round(DECIMALS).tolist(),
        levels_db=[round(float(np.median(levels[group])), 1) for group in groups],
        block_spans=[(hops[rows[0]] * HOP_MS, (hops[rows[-1]] + 1) * HOP_MS) for rows in blocks],
        block_means=[cepstra[hops[rows]].mean(axis=0).round(1).tolist() for rows in blocks],
        other_sources=[
            span
            for source in (list_other_sources(path, channel) if channel else [])
            for span in detect_speech(read_waveform(path, source))
        ],
    )
