"""The greedy decoder, compared with transformers' `generate`."""

import numpy as np
from support.audio import (
    BOY_SENTENCE,
    EXAMINER_SENTENCE,
    MOTHER_SENTENCE,
    TINY_WHISPER,
    compute_log_mel,
    load_reference_whisper,
    synthesize_sentence,
)

from cogledger.audio.greedy import GreedyDecoder
from cogledger.audio.whisper import load_whisper


def test_decoded_tokens_match_transformers():
    whisper, reference = load_whisper(TINY_WHISPER, None), load_reference_whisper()
    waveforms = [
        np.concatenate([synthesize_sentence(sentence) for sentence in sentences])
        for sentences in ([BOY_SENTENCE], [MOTHER_SENTENCE, EXAMINER_SENTENCE])
    ]
    encoder_outputs = [whisper.encode_waveform(waveform, pad=True) for waveform in waveforms]
    results = GreedyDecoder(whisper, "en").decode_windows(encoder_outputs)
    for waveform, decoded in zip(waveforms, results, strict=True):
        output = reference.generate(
            compute_log_mel(waveform), language="en", return_timestamps=True
        )
        expected = [token for token in output[0].tolist() if token < reference.config.eos_token_id]
        assert [token for phrase in decoded.phrases for token in phrase.tokens] == expected
