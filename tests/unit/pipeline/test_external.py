"""External corpora and prediction, with the stages run in this process."""

import json
import shutil
from importlib import import_module

import pandas as pd
import pytest
from support.invented_corpora import MARKER_WORD, write_corpus
from support.stub_annotator import answer_structured_request
from support.studies import get_server_settings

import cogledger
from cogledger.core.git import run_git
from cogledger.corpus.external import list_external_directories
from cogledger.corpus.read import read_corpus
from cogledger.pipeline.create import build_params, write_study_files
from cogledger.pipeline.external import load_external_corpora
from cogledger.study.study import Study

LABELS = ["Control", "AD"] * 10
SCORES = [29, 20, 30, 23] * 5
SETTINGS = ["runs=[baseline/tfidf]", "evaluation={folds: 2, repeats: 1}", "workers=1"]
STAGES = ["plan", "corpus", "listen", "annotate", "rewrite", "embed"]


@pytest.fixture
def create_study(tmp_path, monkeypatch):
    """Returns studies without table validation, which is slow and has integration tests."""
    monkeypatch.setattr("cogledger.study.validation._run_expectations", lambda *_: [])

    def create_minimal_study(*assignments, name="study", scores=SCORES):
        write_study_files(root := tmp_path / name, build_params([*SETTINGS, *assignments]))
        run_git(root, "init")
        write_corpus(root / "data/raw", LABELS, mmse=scores)
        return Study(root, root)

    return create_minimal_study


def run_stages(study, *families, stages=STAGES):
    """Run `stages`, train `families`, and return the runs by name."""
    for stage, *arguments in [*zip(stages), *(("train", family) for family in families)]:
        import_module(f"cogledger.pipeline.stages.{stage}").run_stage(study, *arguments)
    return {run["name"]: run for run in cogledger.runs(study.root)}


def load_labels(tmp_path, labels, *assignments):
    """Return the labels of an external corpus `clinic` as they are read, and its problems."""
    write_corpus(tmp_path / "own", LABELS)
    write_corpus(tmp_path / "clinic", labels * 3)
    params = build_params(list(assignments))
    external = load_external_corpora(
        {"clinic": tmp_path / "clinic"},
        read_corpus(tmp_path / "own"),
        tmp_path / "own",
        params.corpus,
        params.external or {},
    )
    recordings = external.corpora["clinic"].recordings
    problems = [(p.severity, p.message) for p in external.problems if p.file == "clinic"]
    return [recording.label for recording in recordings[: len(labels)]], problems


@pytest.mark.parametrize(
    ("labels", "mapping", "expected"),
    [
        (["control", "ad"], "{}", ["Control", "AD"]),
        (["x", "Dementia", "Probable"], "{X: control, Dementia: AD, Probable: AD}", None),
        (["Control", "AD"], "{Control: AD, AD: Control}", ["AD", "Control"]),
    ],
    ids=["case", "mapped", "swapped"],
)
def test_labels_match_by_spelling_or_by_the_setting(tmp_path, labels, mapping, expected):
    actual, problems = load_labels(tmp_path, labels, f"external={{clinic: {{labels: {mapping}}}}}")
    assert actual == (expected or ["Control", "AD", "AD"])
    assert [message for _, message in problems if "label" in message] == []


def test_a_synonym_of_the_control_label_and_an_unknown_label_are_reported(tmp_path):
    labels, problems = load_labels(tmp_path, ["HC", "AD", "FTD"])
    assert labels == ["Control", "AD", "FTD"]
    assert ("note", "Its label HC is read as the study's Control.") in problems
    assert [severity for severity, message in problems if "no label FTD" in message] == ["note"]


def test_an_unknown_label_is_an_error_if_only_one_class_remains(tmp_path):
    _, problems = load_labels(tmp_path, ["Control", "Dementia"])
    assert [severity for severity, text in problems if "no label Dementia" in text] == ["error"]


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("{clinic: {labels: {Dementa: AD}}}", "clinic has no such label. Did you mean Dementia"),
        ("{clinic: {labels: {Dementia: MCI}}}", "names MCI, but the study has no such label"),
        ("{clinc: {language: en}}", "no such external corpus. Did you mean clinic"),
    ],
    ids=["source", "target", "corpus"],
)
def test_a_setting_that_names_nothing_is_rejected(tmp_path, setting, message):
    with pytest.raises(cogledger.UserError, match=message):
        load_labels(tmp_path, ["Control", "Dementia"], f"external={setting}")


def test_a_file_outside_any_external_corpus_is_rejected(create_study):
    study = create_study()
    assert list_external_directories(study.root) == {}
    (study.root / "data/external/labels.csv").touch()
    with pytest.raises(cogledger.UserError, match=r"labels\.csv belongs to no external corpus"):
        list_external_directories(study.root)


@pytest.mark.parametrize(
    ("directories", "message"),
    [
        (["absent"], "absent is not a directory"),
        (["a/clinic", "b/Clinic"], "Two external corpora would be named Clinic"),
        (["unmapped"], "set external.unmapped.labels"),
    ],
    ids=["absent", "same name", "labels"],
)
def test_init_with_an_invalid_external_corpus_creates_no_study(tmp_path, directories, message):
    for name in ("own", "a/clinic", "b/Clinic"):
        write_corpus(tmp_path / name, LABELS)
    write_corpus(tmp_path / "unmapped", ["one", "two"] * 3)
    with pytest.raises(cogledger.UserError, match=message):
        external = [tmp_path / name for name in directories]
        cogledger.init(tmp_path / "study", tmp_path / "own", external=external)
    assert not (tmp_path / "study").exists()


@pytest.mark.parametrize(("file_count", "is_restored"), [(1, True), (5, False)])
def test_a_deleted_directory_is_restored_only_if_it_had_no_corpus(
    create_study, file_count, is_restored
):
    study = create_study()
    (study.root / "data/external.dvc").write_text(f"outs: [{{nfiles: {file_count}}}]")
    shutil.rmtree(study.root / "data/external")
    run_stages(study, stages=["plan"])
    assert (study.root / "data/external/README.md").exists() == is_restored


def test_a_duplicate_in_two_external_corpora_stops_the_corpus_stage(create_study):
    study = create_study()
    first, second = (study.root / "data/external" / name for name in ("first", "second"))
    for directory in (first, second):
        write_corpus(directory, LABELS[:4])
    shutil.copyfile(first / "person-01.txt", second / "person-03.txt")
    with pytest.raises(cogledger.UserError, match="first/person-01 and second/person-03"):
        run_stages(study)


def test_an_external_corpus_changes_no_model_of_the_study(create_study):
    selected = "runs=[baseline/tfidf, baseline/tfidf-score, control]"
    studies = [create_study(selected, name=name) for name in ("without", "with")]
    columns = {"mmse": SCORES[:6], "site": "elsewhere", "education": range(6), "language": "fr"}
    write_corpus(studies[1].root / "data/external/clinic", LABELS[:6], True, **columns)
    before, after = (run_stages(study, "baseline", "control") for study in studies)
    assert before.keys() == after.keys() > {"baseline/tfidf", "control/all-plus-speech-score"}
    for name, run in before.items():
        assert run["files"].items() < after[name]["files"].items(), name
        assert run["metrics"] == after[name]["metrics"]
        assert (run["external"], after[name]["external"]["clinic"]["speakers"]) == ({}, 6)


def test_scores_on_another_scale_give_no_metric(create_study, capsys):
    study = create_study("runs=[baseline/tfidf-score]")
    write_corpus(study.root / "data/external/same", LABELS[:4], mmse=SCORES[:4])
    write_corpus(study.root / "data/external/other", LABELS[:4], moca=SCORES[:4])
    external = run_stages(study, "baseline")["baseline/tfidf-score"]["external"]
    assert external["same"]["rmse"] < 4 and "rmse" not in external["other"]
    assert "Score runs get no metrics on it" in capsys.readouterr().err


def test_a_corpus_without_one_of_the_classes_is_reported_and_has_no_auc(create_study, capsys):
    study = create_study()
    write_corpus(study.root / "data/external/patients", ["AD"] * 4)
    metrics = run_stages(study, "baseline")["baseline/tfidf"]["external"]["patients"]
    assert (metrics["auc"], metrics["sensitivity"]) == (None, 1)
    assert "patients has no speaker in the class Control" in capsys.readouterr().err


def test_a_custom_run_reads_each_corpus_own_table(create_study):
    study = create_study(
        "custom.svm={estimator: sklearn.svm.SVC, features: [data/raw/features.csv]}",
        "runs=[custom]",
    )
    features = pd.read_csv(study.root / "data/raw/labels.csv")[["file"]]
    features = features.assign(signal=[0, 1] * 10, constant=1)
    features.to_csv(study.root / "data/raw/features.csv", index=False)
    tables = {
        "reordered": features[["constant", "signal", "file"]].assign(unused=2),
        "inverted": features.assign(signal=1 - features["signal"]),
        "incomplete": features.drop(columns="signal"),
        "absent": None,
    }
    for name, table in tables.items():
        write_corpus(directory := study.root / "data/external" / name, LABELS)
        if table is not None:
            table.to_csv(directory / "features.csv", index=False)
    run = run_stages(study, "custom")["custom/svm"]
    aucs = {name: metrics["auc"] for name, metrics in run["external"].items()}
    assert aucs == {"reordered": 1, "inverted": 0}
    assert run["unscored"] == {
        "absent": "needs the table data/external/absent/features.csv",
        "incomplete": "needs signal in its own copy of data/raw/features.csv",
    }


def test_external_speakers_are_annotated_but_never_trained_on(create_study, server):
    server.responder = answer_structured_request
    settings = *get_server_settings(server), "task=cookie-theft", "runs=[baseline/discourse]"
    study = create_study(*settings)
    write_corpus(study.root / "data/external/clinic", LABELS[:2], is_other_task=True)
    run_stages(study, "baseline")
    calls = cogledger.audit("baseline/discourse", study.root)["calls"]
    external_calls = [call for call in calls if MARKER_WORD in call["prompt"]]
    assert len(calls) == len(LABELS) + 2
    assert [call["speaker"] for call in external_calls] == ["clinic/person-00", "clinic/person-01"]
    for call in external_calls:
        assert (call["trained_in_folds"], call["trained_in_final_model"]) == ([], False)
        assert call["read_in_folds"] == [[0, "external"]]
    audit = cogledger.audit("baseline/discourse", study.root, speaker="clinic/person-01")
    assert audit["calls"] == external_calls[1:]
    assert {sentence["call"] for sentence in audit["sentences"]} == {external_calls[1]["id"]}
    assert audit["features"][0]["num_sentences"] == len(audit["sentences"])


def test_external_speakers_are_never_rewritten(create_study, server, monkeypatch):
    monkeypatch.setattr("cogledger.pipeline.planner.resolve_revision", lambda *_: "revision")
    study = create_study(*get_server_settings(server), "runs=[augmentation/random-k1]")
    write_corpus(study.root / "data/external/clinic", LABELS[:4], True, mmse=SCORES[:4])
    run_stages(study, stages=STAGES[:-1])
    rewrites = pd.read_parquet(study.root / "data/synthetic/rewrites.parquet")
    assert set(rewrites["speaker"]) == {f"person-{index:02}" for index in range(len(LABELS))}
    assert MARKER_WORD not in json.dumps(server.requests)


@pytest.mark.parametrize(("speaker_count", "has_interval"), [(18, False), (19, True)])
def test_a_predicted_score_has_an_interval_from_19_speakers(
    create_study, speaker_count, has_interval
):
    scores = SCORES[:speaker_count] + [None] * (len(LABELS) - speaker_count)
    study = create_study("runs=[baseline/tfidf-score]", scores=scores)
    run_stages(study, "baseline")
    arguments = "baseline/tfidf-score", study.root / "data/raw/person-00.txt", study.root
    (result,) = cogledger.predict(*arguments)
    assert (result["interval"] is not None) == has_interval
    if has_interval:
        low, high = result["interval"]
        assert low < result["prediction"] <= high <= max(30, result["prediction"])
    with pytest.raises(cogledger.UserError, match="predicts a score, so it takes no prevalence"):
        cogledger.predict(*arguments, prevalence=0.1)


def test_prevalence_scales_the_odds_and_keeps_the_class(create_study):
    run_stages(study := create_study(), "baseline")
    arguments = "baseline/tfidf", study.root / "data/raw/person-01.txt", study.root
    (balanced,), (rare,) = (cogledger.predict(*arguments, prevalence=p) for p in (None, 0.001))
    odds = [r["probabilities"]["AD"] / r["probabilities"]["Control"] for r in (balanced, rare)]
    assert odds[0] / odds[1] == pytest.approx(999)
    assert rare["prevalence"] == {"Control": 0.999, "AD": 0.001}
    assert rare["prediction"] == balanced["prediction"] == "AD"
    for prevalence in (0, 1, 15, -0.1, float("nan")):
        with pytest.raises(cogledger.UserError, match="is not between 0 and 1"):
            cogledger.predict(*arguments, prevalence=prevalence)
