"""Retries of incompletely decoded windows, and sentence splitting."""

from support.audio import (
    ASR_SETTINGS,
    BOY_SENTENCE,
    TINY_WHISPER,
    join_utterances,
    synthesize_sentence,
    write_wav,
)

from cogledger.audio.decode import SAMPLE_RATE
from cogledger.audio.greedy import DecodedWindow, GreedyDecoder, Phrase
from cogledger.audio.hearing import hear
from cogledger.audio.transcript import TimedText, split_sentences
from cogledger.audio.whisper import load_whisper


def test_aborted_and_incomplete_windows_are_retried_in_parts(tmp_path, monkeypatch):
    tokenizer = load_whisper(TINY_WHISPER, None).tokenizer

    def create_result(text, end_ms):
        phrase = Phrase(0, end_ms, tokenizer.encode(text, add_special_tokens=False))
        return DecodedWindow([phrase], is_aborted=end_ms is None)

    batch_sizes = []
    stub_batches = [
        [create_result(" No" * 50, None)],
        [create_result(" One.", 2500), create_result(" Three.", 9000)],
        [create_result(" Two" + " and" * 50, None)],
    ]

    def decode_windows(_, encoder_outputs):
        batch_sizes.append(len(encoder_outputs))
        return stub_batches.pop(0)

    monkeypatch.setattr(GreedyDecoder, "decode_windows", decode_windows)
    continuous_speech = [synthesize_sentence(BOY_SENTENCE)[: int(1.5 * SAMPLE_RATE)]] * 3
    path = write_wav(tmp_path / "a.wav", *continuous_speech, 1, *continuous_speech)
    assert join_utterances(hear(path, [(0, 10000)], ASR_SETTINGS)) == "One. Two and Three."
    assert batch_sizes == [1, 2, 1]


def test_phrases_are_regrouped_into_sentences():
    phrases = [
        TimedText(0, 1, " A boy"),
        TimedText(1, 2, " falls. She"),
        TimedText(2, 3, " laughs."),
    ]
    assert list(split_sentences(phrases, "en")) == [(0, 2, "A boy falls."), (1, 3, "She laughs.")]


def test_sentence_without_alphanumeric_characters_is_dropped():
    assert not list(split_sentences([TimedText(3, 4, " ♪")], "en"))


def test_long_text_without_punctuation_is_split_into_its_phrases():
    phrases = [TimedText(0, 20000, " and the boy"), TimedText(20000, 40000, " and the girl")]
    texts = [sentence.text for sentence in split_sentences(phrases, "en")]
    assert texts == ["and the boy", "and the girl"]
