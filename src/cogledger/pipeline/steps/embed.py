"""From texts to the vectors that a pretrained model gives them."""

import gc
from collections.abc import Iterable
from functools import partial
from pkgutil import resolve_name

import numpy as np
import pandas as pd

from cogledger.catalog.inputs import ENCODER_FUNCTIONS
from cogledger.core.executor.cached import CachedExecutor, Task
from cogledger.core.fingerprint import CodeFingerprint
from cogledger.core.hashing import hash_values
from cogledger.core.hub import PinnedModel
from cogledger.features.embedding import load_encoder
from cogledger.study.schemas.synthetic import get_vectors_schema
from cogledger.study.tables import build_table


def compute_vectors(
    texts: pd.DataFrame,
    input_name: str,
    model: PinnedModel,
    *,
    executor: CachedExecutor,
    task_code: CodeFingerprint,
    previous_tables: Iterable[pd.DataFrame] = (),
) -> pd.DataFrame:
    """Return a vectors table with a row for each distinct value in the column `text`.

    Args:
        texts: Has the columns `text` and `speaker`.
        input_name: The input whose encoder function to apply.
        model: The pretrained model.
        executor: Caches each text's vector.
        task_code: The fingerprint of the encoder function.
        previous_tables: Earlier results, whose rows are reused if their encoder is the same.
    """
    function_path = ENCODER_FUNCTIONS[input_name]
    encoder_hash = hash_values(function_path, vars(model), task_code)[:16]
    previous = {
        hash_values(row.encoder, row.text): row.vector.tobytes
        for table in previous_tables
        for row in table.itertuples()
    }
    speakers = texts.groupby("text")["speaker"].agg(list).to_dict()
    text_hashes = {text: hash_values(text) for text in speakers}
    tasks = [
        Task(
            hash_values(encoder_hash, text_hash),
            speakers[text],
            partial(_encode_text, function_path, text, model),
        )
        for text, text_hash in text_hashes.items()
    ]
    results = executor.run_tasks("embeddings", tasks, f"Computing {input_name} vectors", previous)
    vectors = (np.frombuffer(result, np.float32) for result in results)
    rows = [
        (text_hash, encoder_hash, vector, np.linalg.norm(vector))
        for text_hash, vector in zip(text_hashes.values(), vectors, strict=True)
    ]
    return build_table(get_vectors_schema(input_name), rows)


def unload_encoders() -> None:
    """Free the sentence encoders' memory, so that one model is loaded at a time."""
    load_encoder.cache_clear()
    gc.collect()


def _encode_text(function_path: str, text: str, model: PinnedModel) -> bytes:
    vector = resolve_name(function_path)(text, model.model, model.revision)
    return np.asarray(vector, np.float32).tobytes()
