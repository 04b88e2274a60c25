"""The listen stage, on the demo's synthetic speech."""

import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
from support.audio import (
    ASR_SETTINGS,
    BOY_SENTENCE,
    MOTHER_SENTENCE,
    TINY_WHISPER,
    compute_energy_shares,
    create_dialogue,
    write_wav,
)

from cogledger.audio import hearing
from cogledger.audio.decode import SAMPLE_RATE, read_waveform
from cogledger.audio.hearing import hear
from cogledger.core.errors import UserError
from cogledger.core.files import encode_json, read_json
from cogledger.core.hashing import hash_file
from cogledger.corpus.transcripts.rttm import parse_rttm
from cogledger.inputs.cohort import Cohort
from cogledger.inputs.controls import load_examiner_time
from cogledger.pipeline.outputs import StudyOutputs
from cogledger.pipeline.plans import ListenPlan
from cogledger.pipeline.preprocessing import ListenConfig, WhisperConfig
from cogledger.pipeline.stages import listen
from cogledger.study.dvc import DvcWorkspace
from cogledger.study.schemas.corpus import RECORDINGS, TRANSCRIPTS
from cogledger.study.schemas.speech import SEGMENTS, SOUNDS, TURNS, UTTERANCES
from cogledger.study.study import Study
from cogledger.study.tables import read_table, write_table

LIST_HEAVY_IMPORTS = """import pathlib, sys
from cogledger.pipeline.stages import listen
listen.run_stage(listen.Study(pathlib.Path.cwd(), pathlib.Path.cwd()))
print({"torch", "av", "transformers", "great_expectations"} & set(sys.modules))"""


@pytest.fixture
def study(tmp_path, monkeypatch):
    """A study without table validation, which is slow and has integration tests."""
    monkeypatch.setattr("cogledger.study.validation._run_expectations", lambda *_: [])
    subprocess.run(["git", "init", "--quiet", tmp_path], check=True)
    for directory in ("raw", "plan", "corpus/transcripts"):
        (tmp_path / "data" / directory).mkdir(parents=True)
    (tmp_path / "params.yaml").write_text("workers: 1")
    write_wav(tmp_path / "data/raw/a.wav", BOY_SENTENCE)
    write_wav(tmp_path / "data/raw/b.wav", MOTHER_SENTENCE)
    return Study(tmp_path, tmp_path)


@pytest.fixture
def analyzed_stems(monkeypatch):
    """The stems of the files that Whisper has run on, in order."""
    stems = []

    def record_analysis(path, *arguments):
        stems.append(path.stem)
        return hear(path, *arguments)

    monkeypatch.setattr(hearing, "hear", record_analysis)
    return stems


def write_stage_inputs(
    study, stems, with_transcript="", external="", columns=None, **config_overrides
):
    """Write the corpus tables and the plan. Each character of `stems` is a recording."""
    recordings = []
    for stem in stems:
        row = {"recording": stem, "speaker": f"s{stem}", "visit": "1", "turns": []}
        row["corpus"] = "clinic" if stem in external else None
        if (path := study.root / f"data/raw/{stem}.wav").exists():
            row |= {"audio": path.name, "audio_hash": hash_file(path)}
        row |= (columns or {}).get(stem, {})
        recordings.append(row | {"transcript": f"{stem}.cha" if stem in with_transcript else None})
    write_table(study, RECORDINGS, recordings, study.root / "data/corpus")
    utterance = {"position": 0, "verbatim": "uh", "clean": ""}
    if utterances := [row | utterance for row in recordings if row["transcript"]]:
        write_table(study, TRANSCRIPTS, utterances, study.root / "data/corpus/transcripts")
    whisper = WhisperConfig(model=TINY_WHISPER, revision=None, frames_per_second=5, pad=False)
    defaults = {"transcripts": "auto", "language": None, "frames": True, "text": True}
    config = ListenConfig(**defaults | config_overrides, whisper=whisper)
    code = {"source": "constant", "libraries": {}}
    plan = ListenPlan(code=code, config=config, task_code=code)
    (study.root / "data/plan/listen.json").write_bytes(encode_json(plan.model_dump()))


def run_listen_stage(study, stems, **options):
    """Return the source of the transcripts that the stage wrote."""
    write_stage_inputs(study, stems, **options)
    listen.run_stage(study)
    return read_json(study.root / "data/text/about.json")["source"]


def test_one_missing_transcript_selects_asr_and_each_file_is_analyzed_once(study, analyzed_stems):
    assert run_listen_stage(study, "a", frames=False) == "asr"
    assert not (study.root / SEGMENTS.path).exists()
    assert run_listen_stage(study, "ab", with_transcript="a") == "asr"
    assert list(read_table(study, UTTERANCES)["verbatim"]) == [BOY_SENTENCE, MOTHER_SENTENCE]
    assert list(read_table(study, SOUNDS)["speaker"]) == ["sa", "sb"]
    _, segment = read_table(study, SEGMENTS).itertuples()
    expected = hear(study.root / "data/raw/b.wav", [], ASR_SETTINGS)
    assert (study.root / "data/audio/frames" / segment.file).read_bytes() == expected.frames
    assert (segment.first, segment.frames) == (0, len(expected.array()))
    (study.root / "data/raw/b.wav").rename(study.root / "data/raw/c.wav")
    run_listen_stage(study, "ac")
    assert analyzed_stems == ["a", "b"]


def test_a_clone_analyzes_only_recordings_that_it_did_not_pull(study, analyzed_stems, monkeypatch):
    run_listen_stage(study, "a", with_transcript="a")
    pulled = shutil.copytree(study.root / "data/audio", study.root / "pulled")
    shutil.rmtree(study.store.directory)
    monkeypatch.setattr(
        DvcWorkspace, "find_previous_files", lambda _, __, suffix: [*pulled.rglob(f"*{suffix}")]
    )
    run_listen_stage(study, "ab", with_transcript="ab")
    assert analyzed_stems == ["a", "b"]
    (frames,) = (pulled / "frames").iterdir()
    assert (study.root / "data/audio/frames" / frames.name).read_bytes() == frames.read_bytes()


def test_with_missing_audio_transcripts_pass_through_without_a_heavy_import(study):
    write_stage_inputs(study, "az", with_transcript="az")
    output = subprocess.check_output([sys.executable, "-c", LIST_HEAVY_IMPORTS], cwd=study.root)
    assert output == b"set()\n"
    assert read_table(study, UTTERANCES).equals(read_table(study, TRANSCRIPTS))
    assert [path.name for path in (study.root / "data/audio").iterdir()] == ["about.json"]
    assert read_json(study.root / "data/audio/about.json") == {"lacking": 1}


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("manual", "no transcript of a.wav. Add"),
        ("asr", "no audio for z.cha. Add"),
        ("auto", "no transcript of a.wav, and no audio for z.cha"),
    ],
)
def test_transcript_sources_are_never_mixed(study, source, message):
    with pytest.raises(UserError, match=message):
        run_listen_stage(study, "az", with_transcript="z", transcripts=source)


def test_an_external_corpus_decides_neither_the_source_nor_whether_whisper_runs(
    study, analyzed_stems
):
    def list_speakers(schema, corpus):
        table = StudyOutputs(study, corpus).find_table(schema)
        return None if table is None else list(table["speaker"])

    # Only a and b have audio.
    assert run_listen_stage(study, "za", with_transcript="z", external="a") == "manual"
    assert analyzed_stems == [] and list_speakers(UTTERANCES, "clinic") is None

    assert run_listen_stage(study, "ab", with_transcript="a", external="b") == "manual"
    assert (list_speakers(SOUNDS, None), list_speakers(SOUNDS, "clinic")) == (["sa"], ["sb"])
    assert list_speakers(UTTERANCES, "clinic") is None

    assert run_listen_stage(study, "abz", with_transcript="z", external="bz") == "asr"
    assert list_speakers(UTTERANCES, None) == list_speakers(SOUNDS, None) == ["sa"]
    assert list_speakers(UTTERANCES, "clinic") is list_speakers(SOUNDS, "clinic") is None


def test_every_invalid_file_is_reported_before_whisper_runs(study, analyzed_stems):
    corpus = study.root / "data/raw"
    (corpus / "c.wav").write_bytes(b"")
    write_wav(corpus / "d.wav", 20)
    (corpus / "e.wav").write_bytes((corpus / "a.wav").read_bytes()[:50000])
    (corpus / "f.wav").write_text("Not audio at all.")
    expected = [
        "c.wav: file is empty",
        "d.wav: audio is silent",
        "e.wav: audio is truncated",
        "f.wav: file is not audio",
        "exclude.csv",
    ]
    with pytest.raises(UserError, match="(?s)" + ".*".join(expected)):
        run_listen_stage(study, "abcdef")
    assert not analyzed_stems
    assert not (study.root / "data/audio").exists()


def test_several_detected_languages_are_reported(study, shared_data, capsys):
    japanese = read_waveform(shared_data / "long-audio/common_voice_ja_24511055.mp3")
    write_wav(study.root / "data/raw/c.wav", japanese)
    run_listen_stage(study, "ac")
    assert "1 as en, 1 as ja" in capsys.readouterr().err
    run_listen_stage(study, "a", language="de")
    assert set(read_table(study, UTTERANCES)["language"]) == {"de"}


def list_segments(study):
    return read_table(study, SEGMENTS)[["start_ms", "end_ms"]].to_numpy(int).tolist()


def read_turn_columns(text):
    """Return the columns that the corpus stage derives from an RTTM file of recording c."""
    segments, examiner_segments, _ = parse_rttm(text, "c.rttm", None)
    spans = {"turns": segments, "examiner_turns": examiner_segments}
    return {"c": {name: list(map(list, values)) for name, values in spans.items()}}


def test_the_examiners_voice_reaches_only_the_control(study):
    write_wav(study.root / "data/raw/c.wav", (dialogue := create_dialogue(1)).sum(axis=1))
    run_listen_stage(study, "c")
    segments = list_segments(study)
    assert compute_energy_shares(dialogue, segments) == pytest.approx([1, 0], abs=0.01)
    text = " ".join(read_table(study, UTTERANCES)["verbatim"])
    assert "sister" in text and "picture" not in text
    cohort = Cohort(StudyOutputs(study), read_table(study, RECORDINGS), "verbatim")
    assert np.expm1(load_examiner_time(cohort).values["seconds"][0]) == pytest.approx(3, abs=1)

    lines = (study.root / "data/audio/turns/c.rttm").read_text().splitlines(keepends=True)
    for kept_lines in (lines, [line for line in lines if "participant" in line]):
        run_listen_stage(study, "c", columns=read_turn_columns("".join(kept_lines)))
        assert list_segments(study) == segments
        assert set(read_table(study, TURNS)["basis"]) == {"turn file"}

    run_listen_stage(study, "c", speakers="single", text=False)
    assert compute_energy_shares(dialogue, list_segments(study)) == pytest.approx([1, 1], abs=0.01)


def test_an_unclear_participant_stops_the_stage_until_the_voices_are_named(study, analyzed_stems):
    write_wav(study.root / "data/raw/c.wav", (dialogue := create_dialogue(3, 2)).sum(axis=1))
    with pytest.raises(UserError, match=r"(?s)c\.wav: two voices speak about.*data/unclear-turns"):
        run_listen_stage(study, "ac", text=False)
    assert not analyzed_stems
    text = (study.root / "data/unclear-turns/c.rttm").read_text()
    text = re.sub(r"unclear-\d", "participant", text.replace(text.split()[7], "examiner"))
    run_listen_stage(study, "c", columns=read_turn_columns(text), text=False)
    assert compute_energy_shares(dialogue, list_segments(study)) == pytest.approx([1, 0], abs=0.01)
    assert not (study.root / "data/unclear-turns").exists()


def test_audio_without_words_is_reported(study):
    tone = 0.2 * np.sin(2 * np.pi * 440 * np.arange(3 * SAMPLE_RATE) / SAMPLE_RATE)
    write_wav(study.root / "data/raw/c.wav", 1, tone, 1)
    with pytest.raises(UserError, match=r"c\.wav: audio has no speech: Silero VAD"):
        run_listen_stage(study, "c")
    with pytest.raises(UserError, match=r"c\.wav: audio is not silent, but Whisper transcribed no"):
        run_listen_stage(study, "c", columns={"c": {"turns": [[600, 4400]]}})
