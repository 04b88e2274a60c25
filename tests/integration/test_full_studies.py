"""Full-size studies, on public corpora and on synthetic ones in the challenges' layouts."""

import os
import random
import shutil
import sysconfig
import wave
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from support.services import run_server
from support.stub_annotator import answer_structured_request
from support.studies import SMALL_ENCODER, SMALL_MODELS, Shell, get_server_settings

from cogledger.audio.decode import SAMPLE_RATE, SAMPLES_PER_MS, read_waveform
from cogledger.corpus.model import Recording
from cogledger.corpus.read import read_corpus
from cogledger.demo.corpus import write_demo_corpus

pytestmark = pytest.mark.slow
PROJECT_ROOT = Path(__file__).parents[2]


class Sample(NamedTuple):
    """A shortened recording. `turns` are the participant's, in milliseconds."""

    recording: Recording
    turns: list[tuple[int, int]]
    chat: str
    waveform: np.ndarray


def report_metrics(study):
    """Print the headline metrics, and return all metrics by run name."""
    runs = {run["name"]: run["metrics"] for run in study.run_json("runs")}
    for name, metrics in runs.items():
        print(
            name, {k: round(v, 3) for k, v in metrics.items() if k.endswith(("auc", "rmse")) and v}
        )
    return runs


def run_study(tmp_path, corpus, *settings):
    study = Shell(tmp_path).init_study("study", "--corpus", corpus, settings=settings)
    study("dvc", "repro")
    return study


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_package_on_cinderella(source, shared_data, tmp_path, monkeypatch):
    shell = Shell(tmp_path)
    package = f"git+{PROJECT_ROOT.as_uri()}"
    if source == "wheel":
        shell("python", "-m", "build", "--outdir", "dist", PROJECT_ROOT)
        (package,) = tmp_path.glob("dist/*.whl")
    # The .pth file adds this environment's libraries, but not its editable cogledger.
    shell("python", "-m", "venv", "env")
    shell("env/bin/pip", "install", "--no-deps", package)
    (site_packages,) = tmp_path.glob("env/lib/*/site-packages")
    (site_packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    monkeypatch.setenv("PATH", f"{tmp_path}/env/bin{os.pathsep}{os.environ['PATH']}")
    imported_file = shell("python", "-c", "import cogledger; print(cogledger.__file__)")
    assert str(site_packages) in imported_file

    settings = "corpus.language=pt", "target.classes=[Control, AD]"
    runs = "runs=[baseline/tfidf, augmentation/none]"
    metrics = report_metrics(run_study(tmp_path, shared_data / "cinderella", *settings, runs))
    assert metrics["baseline/tfidf"]["auc"] >= 0.93
    assert metrics["augmentation/none"]["rmse"] <= 3


def test_discourse_on_cinderella_without_an_llm_and_with_one(shared_data, tmp_path, server):
    settings = "task=cinderella", "target.classes=[Control, AD]", "runs=[fusion/linguistic-only]"
    study = run_study(tmp_path, shared_data / "cinderella", "corpus.language=pt", *settings)
    report_metrics(study)
    features = pd.read_parquet(study.directory / "models/fusion/linguistic-only/features.parquet")
    assert (features.drop(columns=["speaker", "visit"]).nunique() > 1).sum() >= 30
    server.responder = answer_structured_request
    study.set_params(*get_server_settings(server))
    study("dvc", "repro")
    calls = study.run_json("audit", "fusion/linguistic-only")["calls"]
    assert {call["speaker"] for call in calls} == set(features["speaker"])


def test_demographics_control_detects_the_confound_in_dog_story(shared_data, tmp_path):
    settings = "target.classes=[Control, [AD, MCI]]", "runs=[control, baseline/tfidf]"
    study = run_study(tmp_path, shared_data / "dog-story", *settings)
    assert report_metrics(study)["control/demographics"]["auc_low"] > 0.5
    verdict = study.run_json("audit", "baseline/tfidf")["run"]["against_control"]
    assert verdict["control"] in ("control/demographics", "control/all") and not verdict["beats"]


def test_a_model_of_cinderella_fails_on_dog_story(shared_data, tmp_path):
    corpora = "--corpus", shared_data / "cinderella", "--external", shared_data / "dog-story"
    settings = "corpus.language=pt", "target.classes=[Control, AD]", "runs=[baseline/char-ngram]"
    study = Shell(tmp_path).init_study("study", *corpora, settings=settings)
    study("dvc", "repro")
    run = study.run_json("audit", "baseline/char-ngram")["run"]
    assert run["metrics"]["auc"] > 0.95
    assert run["external"]["dog-story"]["specificity"] < 0.2
    assert run["external"]["dog-story"]["unlike_share"] > 0.8
    assert not run["against_control"]["external"]["dog-story"]["beats"]


@pytest.mark.parametrize("transcripts", [True, False])
def test_whisper_features_separate_children_from_adults(shared_data, tmp_path, transcripts):
    corpus = shared_data / "readers"
    if not transcripts:
        (corpus := tmp_path / "audio").mkdir()
        for file in (shared_data / "readers").glob("*.flac"):
            shutil.copyfile(file, corpus / file.name)
        table = (shared_data / "readers/labels.csv").read_text()
        (corpus / "labels.csv").write_text(table.replace(".cha", ".flac"))
    runs = ["baseline/whisper", "fusion/acoustic-only", "baseline/tfidf"]
    metrics = report_metrics(
        run_study(tmp_path, corpus, "whisper.model=openai/whisper-base", f"runs={runs}")
    )
    assert set(metrics) == {*runs, "control/all", "control/chance"}
    assert min(metrics[name]["auc"] for name in runs[:2]) >= 0.92


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    """40 synthetic speakers' first visits, each cut at a turn's end after 20 s of speech."""
    write_demo_corpus(directory := tmp_path_factory.mktemp("samples") / "demo", speakers=40)
    samples = []
    for recording in (r for r in read_corpus(directory).recordings if r.visit == "1"):
        turns = [(u.start_ms, u.end_ms) for u in recording.utterances]
        spoken_ms = np.cumsum([end - start for start, end in turns])
        turns = turns[: np.searchsorted(spoken_ms, 20_000) + 1]
        chat = (directory / recording.transcript).read_text()
        chat = chat[: chat.index("\n", chat.index(f"_{turns[-1][1]}\x15"))] + "\n@End\n"
        sample_count = (turns[-1][1] + 200) * SAMPLES_PER_MS
        waveform = read_waveform(directory / recording.audio)[:sample_count]
        samples.append(Sample(recording, turns, chat, waveform))
    return samples


def write_file(path, content):
    """Write a string as text, or a waveform as a 16-bit WAV file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, str):
        return path.write_text(content)
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
        file.writeframes((content.clip(-1, 1) * 32767).astype("<i2").tobytes())


def write_adress_corpus(directory, samples):
    tables = {"train/cc_meta_data.txt": [], "train/cd_meta_data.txt": [], "test/labels.txt": []}
    for index, (recording, _, chat, waveform) in enumerate(samples):
        group, is_test = "cd" if recording.label == "AD" else "cc", index >= 30
        path_pattern = "test/{}" if is_test else f"train/{{}}/{group}"
        write_file(directory / path_pattern.format("transcription") / f"S{index:03}.cha", chat)
        audio_directory = directory / path_pattern.format("Full_wave_enhanced_audio")
        write_file(audio_directory / f"S{index:03}.wav", waveform)
        row = [f"S{index:03}", recording.age, recording.sex, recording.score]
        if is_test:
            row.append(int(recording.label == "AD"))
        tables["test/labels.txt" if is_test else f"train/{group}_meta_data.txt"].append(row)
    for name, rows in tables.items():
        columns = ["ID", "age", "gender", "mmse", "Label"][: len(rows[0])]
        pd.DataFrame(rows, columns=columns).to_csv(directory / name, sep=";", index=False)


def write_adresso_corpus(directory, samples):
    rows = []
    for index, (recording, turns, _, waveform) in enumerate(samples):
        group, name = "ad" if recording.label == "AD" else "cn", f"adrso{index:03}"
        path_pattern = "diagnosis/test-dist/{}" if index >= 30 else f"diagnosis/train/{{}}/{group}"
        write_file(directory / path_pattern.format("audio") / f"{name}.wav", waveform)
        table = pd.DataFrame(turns, columns=["begin", "end"]).assign(speaker="PAR")
        write_file(directory / path_pattern.format("segmentation") / f"{name}.csv", table.to_csv())
        rows.append([name, recording.score, group])
    table = pd.DataFrame(rows, columns=["adressfname", "mmse", "dx"])
    table[:30].to_csv(directory / "diagnosis/train/adresso-train-mmse-scores.csv")
    test_table = (
        table[30:]
        .set_axis(["ID", "MMSE", "Dx"], axis=1)
        .replace({"ad": "ProbableAD", "cn": "Control"})
    )
    for column in ("Dx", "MMSE"):
        test_table[["ID", column]].to_csv(
            directory / f"diagnosis/test-dist/{column}.csv", index=False
        )


@pytest.mark.parametrize(
    ("write_corpus", "source"), [(write_adress_corpus, "manual"), (write_adresso_corpus, "asr")]
)
def test_a_challenge_layout_needs_no_corpus_setting(write_corpus, source, samples, tmp_path):
    write_corpus(tmp_path / "corpus", samples)
    study = run_study(tmp_path, "corpus", *SMALL_MODELS)
    runs = {run["name"]: run for run in study.run_json("runs")}
    assert {"fusion/lstm", "recurrence/siamese-xgboost", "ensemble/score"} <= set(runs)
    assert runs["ensemble/label"]["params"]["corpus.transcripts"] == source
    assert runs["ensemble/label"]["cohort"]["speakers"] == 30
    assert not [m for run in runs.values() for m in run["metrics"] if m.startswith("test_")]
    study.set_params("evaluation.test_runs=[baseline/tfidf]")
    study("dvc", "repro")
    tested = [name for name, metrics in report_metrics(study).items() if "test_auc" in metrics]
    controls = [n for n, r in runs.items() if r["target"] == "label" and not r["against_control"]]
    assert "control/all" in controls and set(tested) == {"baseline/tfidf", *controls}


def test_non_speech_control_detects_background_noise_in_one_class(samples, tmp_path):
    generator, rows = np.random.default_rng(0), []
    for index, (recording, _, _, waveform) in enumerate(samples):
        label, noise_std = ("AD", 0.004) if index % 2 else ("Control", 0)
        noise = generator.normal(0, noise_std, len(waveform))
        write_file(tmp_path / f"corpus/{recording.speaker}.wav", waveform + noise)
        rows.append([f"{recording.speaker}.wav", label])
    pd.DataFrame(rows, columns=["file", "label"]).to_csv(tmp_path / "corpus/labels.csv")
    study = run_study(tmp_path, "corpus", *SMALL_MODELS, "runs=[control/non-speech]")
    assert report_metrics(study)["control/non-speech"]["auc"] > 0.9


def test_japanese_scores_with_leave_one_speaker_out(tmp_path, server):
    generator = random.Random(0)
    phrase_choices = [
        ["昨日は", "先週は", "今朝は", "日曜日に", "この前", "夕方に"],
        ["孫と", "友達と", "一人で", "娘と", "近所の人と"],
        ["公園で", "家で", "駅前で", "畑で", "温泉で", "台所で"],
        [
            "散歩しました。",
            "お茶を飲みました。",
            "花を見ました。",
            "歌いました。",
            "話をしました。",
        ],
    ]

    def generate_story(sentence_count, filler_rate=0):
        return "".join(
            ("えーと、あの、" if generator.random() < filler_rate else "")
            + "".join(map(generator.choice, phrase_choices))
            for _ in range(sentence_count)
        )

    scores = [22, 23, 24, 26, 26, 27] + [28] * 5 + [29] * 8 + [30] * 11
    for index, score in enumerate(scores):
        write_file(tmp_path / f"corpus/{index}.txt", generate_story(10, (30 - score) / 8))
    rows = [[f"{index}.txt", score, generate_story(3)] for index, score in enumerate(scores)]
    pd.DataFrame(rows, columns=["file", "hds", "written"]).to_csv(tmp_path / "corpus/labels.csv")
    settings = "corpus.language=ja", "evaluation.folds=loo", f"bert.model={SMALL_ENCODER}"
    study = run_study(tmp_path, "corpus", *settings, *get_server_settings(server))
    metrics = report_metrics(study)
    assert {"augmentation/similarity-k7", "augmentation/written", "ensemble/score"} <= set(metrics)
    assert metrics["baseline/tfidf-score"]["rmse"] < metrics["control/chance-score"]["rmse"]
    assert len(server.requests) == 7 * 30
    predictions = pd.read_csv(study.directory / "models/augmentation/none/predictions.csv")
    assert predictions["fold"].is_unique
    assert "needs two or more classes" in study("cogledger", "runs")


def test_a_tracking_server_on_postgresql(tmp_path):
    if not (uri := os.environ.get("COGLEDGER_TEST_POSTGRES")):
        pytest.skip("Set COGLEDGER_TEST_POSTGRES to an empty database's postgresql:// address.")
    write_demo_corpus(tmp_path / "corpus", audio=False)
    settings = "runs=[baseline/tfidf, control/chance]", "tracking.share_private=true"
    study = Shell(tmp_path).init_study("study", "--corpus", "corpus", settings=settings)
    command = "mlflow", "server", "--workers", "1", "--backend-store-uri", uri
    with run_server(
        *command, directory=tmp_path, MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false"
    ) as url:
        for _ in range(2):
            study("dvc", "repro", MLFLOW_TRACKING_URI=url)
        mlflow_runs = study.open_mlflow(url)[1]
    registered_ids = sorted(run.data.tags["cogledger.id"] for run in mlflow_runs)
    assert registered_ids == sorted(study.get_run_ids().values())
    assert len(list(tmp_path.glob("mlartifacts/**/predictions.csv"))) == len(registered_ids) == 3
