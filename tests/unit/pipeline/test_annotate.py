"""The annotate stage, and `cogledger.taxonomy` in a study."""

import json
from typing import NamedTuple

import pandas as pd
import pytest
from support.annotators import (
    EMBEDDING_ANNOTATOR,
    LLM_ANNOTATOR,
    VALID_SENTENCE,
    install_stub_encoder,
)
from support.stub_annotator import answer_structured_request, get_sentences
from support.stub_server import build_completion, get_prompt

import cogledger
from cogledger.annotation.taxonomy import load_taxonomy
from cogledger.core.errors import UserError
from cogledger.core.fingerprint import compute_fingerprint
from cogledger.core.git import run_git
from cogledger.llm.calls import SerializedCall
from cogledger.pipeline.plans import AnnotatePlan
from cogledger.pipeline.stages import annotate
from cogledger.study.dvc import DvcWorkspace
from cogledger.study.schemas.annotation import AnnotationMetadata, get_sentences_schema
from cogledger.study.schemas.speech import UTTERANCES
from cogledger.study.study import Study
from cogledger.study.tables import write_table

# Recording, speaker, verbatim and clean. The first two recordings belong to one visit.
UTTERANCE_ROWS = [
    ("rec-a", "anna", "uh the boy is standing on a stool .", "the boy is standing on a stool ."),
    ("rec-a", "anna", "um .", ""),
    ("rec-a", "anna", "the curtains are tied back .", "the curtains are tied back ."),
    ("rec-b", "anna", "the sink is overflowing .", "the sink is overflowing ."),
    ("rec-c", "bert", "uh um .", ""),
]


class StageOutputs(NamedTuple):
    tables: dict[str, pd.DataFrame]
    metadata: AnnotationMetadata
    calls: dict[str, SerializedCall]


@pytest.fixture(scope="module")
def validation_cache(tmp_path_factory):
    """Shared between studies, so that identical tables are validated once."""
    return tmp_path_factory.mktemp("checks")


@pytest.fixture
def create_study(tmp_path, server, validation_cache):
    server.responder = answer_structured_request

    def create_minimal_study(name="study", utterance_rows=UTTERANCE_ROWS, llm=None, **sections):
        root = tmp_path / name
        for directory in (".dvc", "data/plan", "data/text"):
            (root / directory).mkdir(parents=True)
        (root / "dvc.yaml").touch()
        run_git(root, "init")
        llm = {"backend": "openai", "model": "stub", "base_url": server.url} | (llm or {})
        # With one worker, tasks run in this process, where the stub encoder logs them.
        (root / "params.yaml").write_text(json.dumps({"llm": llm, "workers": 1, **sections}))
        study = Study(root, root)
        study.store.directory.mkdir()
        (study.store.directory / "checks").symlink_to(validation_cache)
        if utterance_rows:
            columns = ["recording", "speaker", "verbatim", "clean"]
            rows = pd.DataFrame(utterance_rows, columns=columns)
            rows = rows.assign(position=rows.groupby("recording").cumcount(), visit="visit-1")
            write_table(study, UTTERANCES, rows, root / "data/text")
        return study

    return create_minimal_study


def run_stage(study, annotator):
    code = compute_fingerprint("cogledger.annotation.by_embedding")
    plan = AnnotatePlan(code=code, annotator=annotator, task_code=code)
    (study.root / "data/plan/annotate.json").write_text(plan.model_dump_json())
    annotate.run_stage(study)
    directory = study.root / "data/annotations"
    lines = (study.root / "data/llm/annotate/calls.jsonl").read_bytes().splitlines()
    return StageOutputs(
        {path.stem: pd.read_parquet(path) for path in directory.glob("*.parquet")},
        json.loads((directory / "about.json").read_bytes()),
        {call["id"]: call for call in map(json.loads, lines)},
    )


def read_output_files(study):
    directories = [study.root / "data/annotations", study.root / "data/llm/annotate"]
    paths = [path for directory in directories for path in directory.iterdir()]
    return {path.name: path.read_bytes() for path in paths}


def draft_taxonomy(study):
    return cogledger.taxonomy("dog", "A boy and a dog", study=study.root)


@pytest.mark.parametrize(
    ("annotator", "utterance_rows"), [(None, UTTERANCE_ROWS), (LLM_ANNOTATOR, [])]
)
def test_outputs_are_empty_without_an_annotator_or_utterances(
    create_study, annotator, utterance_rows
):
    metadata = AnnotationMetadata(backend=None, names=[], snapshots=[], taxonomy_call=None)
    outputs = run_stage(create_study(utterance_rows=utterance_rows), annotator)
    assert outputs == StageOutputs({}, metadata, {})


def test_outputs_record_lineage_and_requests_contain_no_identifier(create_study, server):
    def answer_request(request):
        if "sink is overflowing ." not in get_prompt(request):
            return answer_structured_request(request)
        if server.requests.count(request) == 1:
            return 200, build_completion("{}") | {"model": "rejected"}, {}
        return 200, answer_structured_request(request)[1] | {"model": "stub-2027-02"}, {}

    study = create_study()
    server.responder = answer_request
    tables, metadata, calls = run_stage(study, LLM_ANNOTATOR)
    sentences, features = tables["sentences"], tables["features"].set_index("speaker")
    assert list(sentences["position"]) == [0, 1, 2, 0, 0]
    assert list(features.loc["anna", "calls"]) == sorted(set(sentences["call"][:4]))
    assert features.loc["anna", "features"][metadata["names"].index("num_sentences")] == 4
    assert metadata["snapshots"] == ["stub-2027-01", "stub-2027-02"]
    (rejected_id,) = set(calls) - set(sentences["call"])
    assert calls[rejected_id]["speakers"] == ["anna"]
    for identifier in ("anna", "bert", "rec-", "visit-1", str(study.root)):
        assert identifier not in json.dumps(server.requests)


def test_clean_view_skips_utterances_of_only_fillers(create_study, server):
    tables = run_stage(create_study(), LLM_ANNOTATOR.model_copy(update={"view": "clean"})).tables
    assert list(tables["sentences"]["position"]) == [0, 2, 0]
    sent_texts = [text for request in server.requests for text in get_sentences(request)]
    assert sorted(sent_texts) == sorted(clean for *_, clean in UTTERANCE_ROWS if clean)
    empty_visit = tables["features"].iloc[1]
    assert (set(empty_visit["features"]), list(empty_visit["calls"])) == ({0}, [])


@pytest.mark.parametrize(
    "annotator", [LLM_ANNOTATOR, EMBEDDING_ANNOTATOR], ids=["llm", "embedding"]
)
def test_clone_reuses_previous_outputs_and_the_taxonomy_call(
    create_study, server, monkeypatch, annotator
):
    encoded_texts = install_stub_encoder(monkeypatch)
    origin = create_study()
    taxonomy = load_taxonomy(str(draft_taxonomy(origin)), origin.root)
    annotator = annotator.model_copy(update={"taxonomy": taxonomy})
    outputs = run_stage(origin, annotator)
    assert outputs.metadata["taxonomy_call"] == taxonomy.call
    assert outputs.calls[taxonomy.call]["speakers"] == []

    clone = create_study("clone")
    with pytest.raises(UserError, match=f"drafted by call {taxonomy.call}"):
        run_stage(clone, annotator)
    server.requests.clear()
    encoded_texts.clear()
    monkeypatch.setattr(
        DvcWorkspace,
        "find_previous_files",
        lambda _, output, suffix: list((origin.root / output).glob(f"*{suffix}")),
    )
    run_stage(clone, annotator)
    assert read_output_files(clone) == read_output_files(origin)
    assert (server.requests, encoded_texts) == ([], [])


def test_taxonomy_call_is_imported_from_the_taxonomies_directory(create_study, monkeypatch):
    install_stub_encoder(monkeypatch)
    origin, clone = create_study(), create_study("clone")
    draft_taxonomy(origin).parent.rename(clone.root / "taxonomies")
    taxonomy = load_taxonomy("taxonomies/dog.yaml", clone.root)
    outputs = run_stage(clone, EMBEDDING_ANNOTATOR.model_copy(update={"taxonomy": taxonomy}))
    assert list(outputs.calls) == [taxonomy.call]


def test_sentence_validation_names_each_invalid_column(create_study, tmp_path):
    row = VALID_SENTENCE | {"recording": "r", "speaker": "s", "visit": "1", "call": "a" * 24}
    invalid_values = dict.fromkeys(["call", "grammaticality", "topic"])
    invalid_values |= {"fluency": 8, "relevance": "x"}
    rows = [row | {"position": 0}, row | invalid_values | {"position": 1}]
    with pytest.raises(UserError) as raised:
        write_table(create_study(), get_sentences_schema("llm"), rows, tmp_path)
    lines = [line.strip() for line in str(raised.value).splitlines() if "row 2 (r 1)" in line]
    assert {line.partition(":")[0] for line in lines} == set(invalid_values)


def test_drafting_merges_annotate_settings_over_llm_settings(create_study, server):
    study = create_study(
        utterance_rows=[],
        llm={"options": {"seed": 1, "n": 1}},
        annotate={"model": "large", "options": {"seed": None}},
    )
    draft_taxonomy(study)
    (request,) = server.requests
    assert (request["model"], request["n"], "seed" in request) == ("large", 1, False)


def test_drafting_requires_an_llm_back_end(create_study, server):
    with pytest.raises(UserError, match="needs an LLM"):
        draft_taxonomy(create_study(utterance_rows=[], llm={"backend": "none"}))
    assert server.requests == []
