from difflib import SequenceMatcher
from unittest.mock import Mock

import av
import numpy as np
from support.limits import run_with_limits

from cogledger.corpus import duplicates
from cogledger.corpus.model import Recording, Utterance


def test_near_duplicate_text_is_reported_only_across_speakers(builder):
    edited = [
        "uh" if index % 15 == 7 else word for index, word in enumerate(builder.generate_words(0))
    ]
    builder.write_labeled_transcripts(
        [builder.generate_words(0), builder.generate_words(1), edited]
    )
    [problem] = builder.get_blocking_problems()
    assert problem.startswith("bias s0.txt") and "s2.txt" in problem
    builder.write_file("labels.csv", "file,speaker,label\ns0,p,AD\ns1,q,AD\ns2,p,AD\n")
    assert builder.get_blocking_problems() == []


def test_near_duplicate_japanese_text_is_reported(builder):
    text = "昨日は孫が家に来ました。一緒に公園へ行って、池の魚を見ました。"
    text += "帰りに駅の前でお菓子を買いました。夜はみんなで鍋を食べて、とても楽しかったです。"
    builder.write_labeled_transcripts([[text], ["ええと、" + text.replace("魚", "大きな鯉")]])
    [problem] = builder.get_blocking_problems()
    assert "near-duplicate" in problem


def test_short_texts_and_read_prompts_are_not_duplicates(builder):
    prompt = builder.generate_words(0)
    misread_prompt = [*prompt[:30], "oops", *prompt[31:]]
    builder.write_labeled_transcripts(
        [
            builder.generate_words(1, 12),
            builder.generate_words(1, 12),
            prompt,
            prompt,
            prompt,
            misread_prompt,
            misread_prompt,
        ]
    )
    assert builder.get_blocking_problems() == []


def test_identical_text_of_many_speakers_is_a_note(builder):
    builder.write_labeled_transcripts([builder.generate_words(0)] * 4)
    assert builder.get_blocking_problems() == []
    assert "4 speakers have identical text" in builder.get_notes()


def test_many_near_identical_visits_need_a_linear_number_of_alignments(builder, monkeypatch):
    texts = [" ".join([*builder.generate_words(0, 25), f"end{index}"]) for index in range(600)]
    recordings = [
        Recording(f"r{index}", f"s{index % 2}", str(index), utterances=(Utterance(text, text),))
        for index, text in enumerate(texts)
    ]
    monkeypatch.setattr(duplicates, "SequenceMatcher", matcher := Mock(wraps=SequenceMatcher))
    problem_count, alignment_count = run_with_limits(
        lambda: (len(list(duplicates.find_duplicate_texts(recordings))), matcher.call_count)
    )
    assert 300 <= problem_count <= alignment_count <= 600


def test_copy_of_one_among_many_similar_visits_is_found(builder):
    shared_words = builder.generate_words(0, 30)
    texts = [" ".join(shared_words + builder.generate_words(seed, 20)) for seed in range(1, 41)]
    recordings = [
        Recording(f"r{index}", "copy" if index == 40 else "s", "", utterances=(Utterance(t, t),))
        for index, t in enumerate([*texts, texts[30]])
    ]
    [problem] = duplicates.find_duplicate_texts(recordings)
    assert problem.file == "r30" and "r40" in problem.message


def test_identical_and_transcoded_audio_is_reported(builder):
    signal = builder.generate_signal(10)
    for name in ("a.wav", "b.wav"):
        builder.write_wav(name, signal)
    builder.write_wav(
        "same-prefix.wav", np.concatenate([signal[:68000], builder.generate_signal(1.5)])
    )
    with av.open(str(builder.directory / "c.mp3"), "w") as container:
        stream = container.add_stream("mp3", rate=48000, layout="stereo")
        frame = av.AudioFrame.from_ndarray((signal / 2).astype("f4")[None], "flt", "mono")
        frame.sample_rate = 8000
        container.mux(stream.encode(frame) + stream.encode())
    builder.write_file("labels.csv", "file,label\na,AD\nb,AD\nc,AD\nsame-prefix,AD\n")
    assert [problem.partition(",")[0] for problem in builder.get_blocking_problems()] == [
        "bias a.wav: The audio is a duplicate of b.wav",
        "bias a.wav: The audio is a duplicate of c.mp3",
    ]
