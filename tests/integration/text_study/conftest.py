"""One study of transcripts, built once with a stub LLM through real DVC and MLflow."""

import pandas as pd
import pytest
from support.stub_server import StubServer, build_completion, get_prompt
from support.studies import SMALL_ENCODER, Shell, get_server_settings
from support.text_study import API_KEY, MARKER_WORD, SELECTED_RUNS, SPEAKER_COUNT, STYLE_COUNT

from cogledger.demo.corpus import write_demo_corpus


@pytest.fixture(scope="session")
def llm_server():
    """Truncates both attempts of one style, for the speaker whose text has MARKER_WORD."""
    failing_request = {}

    def truncate_one_rewrite(request):
        if MARKER_WORD not in get_prompt(request):
            return None
        if request["messages"] == failing_request.setdefault("messages", request["messages"]):
            return 200, build_completion("and then the", "length"), {}
        return None

    with StubServer() as server:
        server.responder = truncate_one_rewrite
        yield server


@pytest.fixture(scope="session")
def built_study(tmp_path_factory, llm_server):
    """Committed and pushed. A test that modifies the study must use `study` or `clone`."""
    parent = Shell(tmp_path_factory.mktemp("text_study"))
    write_demo_corpus(corpus := parent.directory / "corpus", speakers=SPEAKER_COUNT, audio=False)
    labels = pd.read_csv(corpus / "labels.csv")
    text_with_markup = f"<b>{MARKER_WORD}</b> [red]boy[/red] takes a cookie."
    labels.loc[labels["mmse"].idxmin(), "written"] = text_with_markup
    labels.assign(speaker="person-" + labels["speaker"]).to_csv(corpus / "labels.csv", index=False)
    settings = [
        *get_server_settings(llm_server),
        f"embedding.model={SMALL_ENCODER}",
        "augmentation.k=[2]",
        "augmentation.seeds=2",
        "evaluation.folds=3",
        "evaluation.repeats=2",
        f"runs={SELECTED_RUNS}",
    ]
    study = parent.init_study("my study", "--corpus", corpus, settings=settings)
    study("dvc", "repro", OPENAI_API_KEY=API_KEY)
    study("dvc", "remote", "add", "--default", "storage", parent.directory / "storage")
    study.commit_all()
    study("dvc", "push")
    assert len(llm_server.requests) == STYLE_COUNT * SPEAKER_COUNT + 1
    return study


@pytest.fixture
def study(built_study, tmp_path):
    return built_study.copy_study(tmp_path / "copy")


@pytest.fixture
def clone(built_study, tmp_path):
    Shell(tmp_path)("git", "clone", built_study.directory, "clone")
    clone = Shell(tmp_path / "clone")
    clone("dvc", "pull")
    return clone


@pytest.fixture
def count_new_calls(built_study, llm_server):
    """A function that returns the number of LLM requests since the test began."""
    initial_count = len(llm_server.requests)
    return lambda: len(llm_server.requests) - initial_count
