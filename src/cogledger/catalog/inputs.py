"""Every input that a run can read."""

from collections.abc import Iterable

from cogledger.catalog.specs import InputSpec

CORPUS = "data/corpus"
TEXT = "data/text"
AUDIO = "data/audio"
ANNOTATIONS = "data/annotations"
REWRITES = "data/synthetic"
REAL_EMBEDDINGS = "data/embeddings/real"
SYNTHETIC_EMBEDDINGS = "data/embeddings/synthetic"
# An input whose name begins so is the path of the user's own feature table.
USER_TABLE_PREFIX = "data/raw/"

_SPEECH = "cogledger.inputs.speech"
_AUGMENTATION = "cogledger.inputs.augmentation"
_CONTROLS = "cogledger.inputs.controls"

_SPECS = (
    InputSpec("text", "the transcript", (TEXT,), f"{_SPEECH}:load_text", is_tabular=False),
    InputSpec("words", "word TF-IDF", (TEXT,), f"{_SPEECH}:load_word_counts", baseline="tfidf"),
    InputSpec(
        "characters",
        "TF-IDF of character n-grams",
        (TEXT,),
        f"{_SPEECH}:load_character_counts",
        baseline="char-ngram",
        baseline_settings={"sublinear": True},
    ),
    InputSpec(
        "measures",
        "lexical, repetition, disfluency and syntactic measures",
        (TEXT,),
        f"{_SPEECH}:load_measures",
    ),
    InputSpec(
        "embedding",
        "sentence embeddings",
        (TEXT, REAL_EMBEDDINGS),
        encoder="cogledger.features.embedding:embed_text",
        baseline="sbert",
    ),
    InputSpec(
        "bert",
        "BERT embeddings",
        (TEXT, REAL_EMBEDDINGS),
        encoder="cogledger.features.embedding:embed_text",
        baseline="bert",
    ),
    InputSpec(
        "perplexity",
        "surprisal",
        (TEXT, REAL_EMBEDDINGS),
        f"{_SPEECH}:load_perplexity",
        encoder="cogledger.features.perplexity:compute_surprisal_vector",
    ),
    InputSpec(
        "frames",
        "Whisper frames",
        (AUDIO,),
        f"{_SPEECH}:load_frames",
        is_tabular=False,
        uses_whisper=True,
    ),
    InputSpec(
        "whisper",
        "the mean Whisper frame",
        (AUDIO,),
        f"{_SPEECH}:load_mean_frame",
        baseline="whisper",
        uses_whisper=True,
    ),
    InputSpec("timing", "measures of pauses and speech rate", (AUDIO,), f"{_SPEECH}:load_timing"),
    InputSpec(
        "discourse",
        "the discourse features",
        (TEXT, ANNOTATIONS),
        f"{_SPEECH}:load_discourse",
        baseline="discourse",
        requires="task",
    ),
    InputSpec(
        "anchor",
        "whether augmentation starts from the visit",
        (CORPUS,),
        f"{_AUGMENTATION}:load_anchor_flags",
        is_tabular=False,
    ),
    InputSpec(
        "written",
        "the embedding of the written answer",
        (TEXT, REAL_EMBEDDINGS),
        f"{_AUGMENTATION}:load_written_answers",
        is_tabular=False,
    ),
    InputSpec(
        "rewrites",
        "the LLM's rewrites, with their embeddings",
        (TEXT, REWRITES, SYNTHETIC_EMBEDDINGS),
        f"{_AUGMENTATION}:load_rewrites",
        is_tabular=False,
        requires="llm.backend",
    ),
    InputSpec(
        "rewrite_counts",
        "the number of accepted rewrites",
        (REWRITES,),
        f"{_AUGMENTATION}:load_rewrite_counts",
        is_tabular=False,
        is_training_only=True,
        requires="llm.backend",
    ),
    InputSpec("nothing", "nothing", (CORPUS,), f"{_CONTROLS}:load_zeros", is_tabular=False),
    InputSpec("length", "the length of the transcript", (TEXT,), f"{_CONTROLS}:load_length"),
    InputSpec(
        "demographics",
        "demographics",
        (CORPUS,),
        f"{_CONTROLS}:load_demographics",
        is_confound=True,
        is_in_recording=False,
    ),
    InputSpec(
        "background",
        "the audio while nobody speaks",
        (AUDIO,),
        f"{_CONTROLS}:load_background",
        is_confound=True,
    ),
    InputSpec(
        "examiner",
        "the examiner's words",
        (CORPUS,),
        f"{_CONTROLS}:load_examiner_words",
        is_confound=True,
    ),
    InputSpec(
        "examiner_length",
        "the length of the examiner's turns",
        (CORPUS,),
        f"{_CONTROLS}:load_examiner_length",
        is_confound=True,
    ),
    InputSpec(
        "examiner_time",
        "how long and how often a second voice speaks",
        (AUDIO,),
        f"{_CONTROLS}:load_examiner_time",
        is_confound=True,
    ),
    InputSpec(
        "metadata",
        "recording metadata",
        (CORPUS,),
        f"{_CONTROLS}:load_metadata",
        is_confound=True,
        is_in_recording=False,
    ),
    InputSpec(
        "confounders",
        "demographics, recording metadata, the examiner's length and `corpus.confounders`",
        (CORPUS,),
        f"{_CONTROLS}:load_confounders",
        is_confound=True,
        is_in_recording=False,
    ),
)

INPUTS = {spec.name: spec for spec in _SPECS}
TABULAR_INPUTS = sorted(spec.name for spec in _SPECS if spec.is_tabular)
ENCODER_FUNCTIONS = {spec.name: spec.encoder for spec in _SPECS if spec.encoder}


def list_outputs(input_names: Iterable[str]) -> list[str]:
    """Return the stage outputs behind `input_names`, once each. A user's table has none."""
    specs = (INPUTS[name] for name in input_names if name in INPUTS)
    return list(dict.fromkeys(output for spec in specs for output in spec.outputs))
