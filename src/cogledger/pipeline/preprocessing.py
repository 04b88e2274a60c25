"""How recordings become inputs. Plans hold this for training, and recipes for prediction."""

from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel

from cogledger.annotation.config import Annotator
from cogledger.catalog.inputs import ANNOTATIONS, AUDIO, ENCODER_FUNCTIONS, list_outputs
from cogledger.core.fingerprint import CodeFingerprint, compute_fingerprint
from cogledger.core.hub import PinnedModel
from cogledger.study.schemas.speech import TranscriptSource
from cogledger.study.settings.corpus import CorpusParams
from cogledger.study.settings.models import WhisperParams
from cogledger.study.settings.section import TextView


class WhisperConfig(WhisperParams):
    """`revision` is None if the corpus's files suggest that Whisper will not be needed."""

    revision: str | None


class ListenConfig(BaseModel, frozen=True):
    """`frames` and `text` say which of the listen stage's results some run reads.

    `detector` is `loudness` only in the recipe of a model from before speakers were separated.
    """

    transcripts: Literal["auto", "manual", "asr"] | None
    language: str | None
    frames: bool
    text: bool
    whisper: WhisperConfig | None
    speakers: Literal["auto", "single"] = "auto"
    detector: Literal["silero", "loudness"] = "silero"


class EmbedConfig(BaseModel, frozen=True):
    """`encoders` is keyed by input name. `written` includes the written answers."""

    encoders: dict[str, PinnedModel]
    view: TextView
    written: bool


class Preprocessing(BaseModel, frozen=True):
    corpus: CorpusParams
    listen: ListenConfig
    annotator: Annotator | None
    embed: EmbedConfig

    def restrict_to_inputs(
        self, input_names: Sequence[str], source: TranscriptSource | None
    ) -> Preprocessing:
        """Return the part that computes `input_names`, with text from `source` if any."""
        outputs = list_outputs(input_names)
        frames = AUDIO in outputs
        whisper = self.listen.whisper if frames or source == "asr" else None
        listen = self.listen.model_copy(
            update={
                "transcripts": source,
                "frames": frames,
                "text": source is not None,
                "whisper": whisper,
            }
        )
        encoders = {k: v for k, v in self.embed.encoders.items() if k in input_names}
        return Preprocessing(
            corpus=self.corpus,
            listen=listen,
            annotator=self.annotator if ANNOTATIONS in outputs else None,
            embed=EmbedConfig(encoders=encoders, view=self.embed.view, written=False),
        )


# A step's cache keys hash the code of its tasks alone, so that other edits repeat no costly work.
def compute_listen_task_code() -> CodeFingerprint:
    """Return the fingerprint of the code that analyzes one recording."""
    return compute_fingerprint("cogledger.audio.hearing", "cogledger.audio.voices")


def compute_annotate_task_code() -> CodeFingerprint:
    """Return the fingerprint of the embedding back end."""
    return compute_fingerprint("cogledger.annotation.by_embedding")


def compute_embed_task_code(input_name: str) -> CodeFingerprint:
    """Return the fingerprint of the input's encoder function."""
    return compute_fingerprint(ENCODER_FUNCTIONS[input_name].partition(":")[0])
