"""The settings and the result of analyzing one recording. Importing this does not load torch."""

import json
from dataclasses import dataclass
from io import BytesIO
from typing import Literal, Self, TypedDict

import numpy as np

from cogledger.core.hashing import hash_values

Detector = Literal["silero", "loudness"]


@dataclass(frozen=True)
class Settings:
    """Options for `hear`.

    Attributes:
        model: The hub name or directory of a Whisper checkpoint.
        revision: Its commit hash. None means the main branch.
        frames_per_second: The rate to which the encoder's 50 frames per second are mean-pooled.
        pad: Whether to encode each segment alone, zero-padded to 30 s.
        transcribe: Whether to run the decoder.
        language: The transcript's ISO 639-1 code. None means that Whisper detects it.
        detector: What finds speech without turns. Older models were trained with `loudness`.
    """

    model: str
    revision: str | None = None
    frames_per_second: int = 5
    pad: bool = False
    transcribe: bool = False
    language: str | None = None
    detector: Detector = "silero"


class SegmentRow(TypedDict):
    """A segment, whose pooled frames are rows `first` to `first + frames` of the frame array."""

    start_ms: int
    end_ms: int
    first: int
    frames: int


class UtteranceRow(TypedDict):
    """A transcribed sentence. `verbatim` equals `clean`, since Whisper writes no markup."""

    start_ms: int
    end_ms: int
    verbatim: str
    clean: str


class SoundRow(TypedDict):
    """The acoustic summary of a recording.

    Attributes:
        speech_s: The total duration of the segments.
        mean_frame: The mean of the encoder's frames over all segments.
        timing: The values of `TIMING_MEASURES`, in that order.
        background: The result of `compute_background_spectrum`.
    """

    speech_s: float
    mean_frame: list[float]
    timing: list[float]
    background: list[float] | None


@dataclass(frozen=True)
class AudioAnalysis:
    """The result of `hear`. The field names are stored as JSON keys.

    Attributes:
        segments: The parts of the recording that were encoded.
        utterances: The transcript. Empty unless `Settings.transcribe` is set.
        sound: The acoustic summary.
        language: The transcript's language, given or detected. None without a transcript.
        file: The content-addressed filename for `frames`.
        frames: The pooled frames of all segments, as the content of a .npy file.
    """

    segments: list[SegmentRow]
    utterances: list[UtteranceRow]
    sound: SoundRow
    language: str | None
    file: str
    frames: bytes

    def array(self) -> np.ndarray:
        """Return the pooled frames as a float16 array of shape (frame count, encoder width)."""
        return np.load(BytesIO(self.frames))

    def encode_header(self) -> bytes:
        """Return every field except `frames` as one line of JSON."""
        fields = {name: value for name, value in vars(self).items() if name != "frames"}
        return json.dumps(fields).encode() + b"\n"

    def to_bytes(self) -> bytes:
        """Return the header line followed by `frames`."""
        return self.encode_header() + self.frames

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        """Parse the output of `to_bytes`."""
        header, _, frames = content.partition(b"\n")
        return cls(**json.loads(header), frames=frames)


def get_frames_filename(content: bytes) -> str:
    """Return the content-addressed filename of a .npy file of frames."""
    return f"{hash_values(content)[:32]}.npy"
