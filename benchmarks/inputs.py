"""Larger inputs, made from the public corpora."""

from pathlib import Path

import av
import numpy as np
import pandas as pd

from benchmarks.harness import get_corpus_directory
from cogledger.audio.decode import SAMPLE_RATE, read_waveform


def replicate_readers(output_directory: Path, visit_count: int) -> Path:
    """Write the readers corpus with `visit_count` visits per speaker, and return its directory.

    Low-level noise makes each copy's audio distinct, so that no cache serves two of them.
    """
    source, generator = get_corpus_directory("readers"), np.random.default_rng(0)
    output_directory.mkdir()
    rows = []
    for row in pd.read_csv(source / "labels.csv").to_dict("records"):
        chat = source / row["file"]
        waveform = read_waveform(chat.with_suffix(".flac"))
        for visit in range(visit_count):
            name = f"{chat.stem}-{visit}"
            (output_directory / f"{name}.cha").write_text(chat.read_text().replace(chat.stem, name))
            noise = generator.normal(0, 3e-5, len(waveform))
            _write_flac(output_directory / f"{name}.flac", waveform + noise)
            rows.append(row | {"file": f"{name}.cha", "visit": visit})
    pd.DataFrame(rows).to_csv(output_directory / "labels.csv", index=False)
    return output_directory


def _write_flac(path: Path, waveform: np.ndarray) -> None:
    frame = av.AudioFrame.from_ndarray(
        (waveform.clip(-1, 1) * 32767).astype("i2")[None], "s16", "mono"
    )
    frame.sample_rate = SAMPLE_RATE
    with av.open(str(path), "w") as container:
        stream = container.add_stream("flac", rate=SAMPLE_RATE, layout="mono")
        container.mux([*stream.encode(frame), *stream.encode(None)])
