"""The manual's shell commands, settings and Python examples work as written.

To save time, the corpus is small and its audio is noise, the pretrained models are smaller, the LLM
is a stub, and only the runs in RETAINED_RUNS are made. `~`, ports, ids and placeholder paths are
replaced with this test's values.
"""

import re
import shlex
import shutil
import sys
from itertools import count

import numpy as np
import pytest
from ruamel.yaml import YAML
from scipy.io import wavfile
from support.services import run_server
from support.stub_annotator import answer_structured_request
from support.stub_server import StubServer
from support.studies import SMALL_MODELS, Shell, get_server_settings

from cogledger.annotation.taxonomy import load_taxonomy
from cogledger.catalog.params import read_params
from cogledger.catalog.selection import select_variants
from cogledger.demo.corpus import write_demo_corpus
from cogledger.pipeline.create import DEMO_SETTINGS
from cogledger.pipeline.templates import format_yaml_value
from tests.docs.manual import PAGES, RECIPES_PAGE, read_code_blocks

SKIPPED_COMMANDS = {
    "make ": "It installs the environment, or runs the whole demo or this test suite.",
    "UV_TORCH_BACKEND=cpu make ": "It installs from PyTorch's package index.",
    "uv pip install ": "It installs several GB.",
    "pip install ": "It installs several GB.",
    "source ": "The environment is already active.",
    "cogledger ui": "It blocks. test_mlflow_example_predicts starts it.",
    "transformers serve ": "It blocks. tests/integration/test_real_server.py starts it.",
    "dask ": "It blocks, on fixed ports. The executor's tests start a cluster.",
}
# The Slurm example needs a Slurm cluster, so it is only compiled.
SLURM_PAGE = "docs/guides/cluster.md"
TUTORIAL_PAGE = "docs/tutorial.md"
RETAINED_RUNS = {
    TUTORIAL_PAGE: {"baseline/tfidf", "control/length", "augmentation/similarity-k2"},
    "README.md": {"baseline/tfidf", "ensemble/label", "fusion/lstm"},
    "docs/guides/settings.md": {"baseline/tfidf"},
}
LABEL_CONTROLS = ["control/chance", "control/all"]
SMALL_SETTINGS = [*SMALL_MODELS, "task=cookie-theft", "evaluation.folds=2", "evaluation.repeats=1"]
SPEAKER_COUNT = 12
SAMPLE_RATE = 16_000
TURN_MS = 500
# The pages whose Python and YAML blocks have a test of their own.
PAGES_BY_LANGUAGE = {
    "python": {
        *("docs/guides/audit.md", "docs/guides/custom-models.md", "docs/guides/predict.md"),
        *("docs/methods/audio.md", SLURM_PAGE, RECIPES_PAGE),
    },
    "yaml": {
        *("docs/guides/custom-models.md", "docs/guides/settings.md"),
        *("docs/methods/annotation.md", TUTORIAL_PAGE),
    },
    "diff": {RECIPES_PAGE},
}


def list_commands(page):
    return [command for block in read_code_blocks(page) for command in block.commands]


def is_skipped(command):
    return command.startswith(tuple(SKIPPED_COMMANDS))


def read_single_block(page, language):
    (block,) = [block for block in read_code_blocks(page) if block.language == language]
    return block


def merge_settings(study, yaml_text):
    """Set the keys in `yaml_text` in params.yaml, and keep the other keys of each section."""
    assignments = []
    for key, value in YAML(typ="safe").load(yaml_text).items():
        values = (
            {f"{key}.{k}": v for k, v in value.items()} if type(value) is dict else {key: value}
        )
        assignments += [f"{k}={format_yaml_value(v)}" for k, v in values.items()]
    study.set_params(*assignments)


def run_python(shell, source):
    return shell(sys.executable, "-c", source)


class PageRunner:
    """Runs a page's shell commands in order, and applies its YAML blocks to params.yaml."""

    def __init__(self, page, home, shell, server):
        self.page, self.home, self.shell, self.server = page, home, shell, server
        self.outputs = {}

    def run_page(self):
        for block in read_code_blocks(self.page):
            if block.language == "yaml":
                merge_settings(self.shell, block.text)
            for command in block.commands:
                if not is_skipped(command):
                    self.run_command(command)
        return self

    def run_command(self, command):
        line = command.replace("~", shlex.quote(str(self.home)))
        line = line.replace("/shared/storage", shlex.quote(str(self.home / "storage")))
        if line.startswith("cd "):
            self.enter_study(self.shell.directory / shlex.split(line)[1])
            return
        if "--demo" in line:
            # Synthesizing the full demo's audio takes most of a minute.
            settings = " ".join(f"--set {shlex.quote(setting)}" for setting in DEMO_SETTINGS)
            line = line.replace("--demo", f"--corpus corpus {settings}")
        if line.startswith(("dvc repro", "dvc exp run")) and self.page in RETAINED_RUNS:
            selected = {v.name for v in select_variants(read_params(self.shell.directory))}
            self.shell.set_params(f"runs={sorted(selected & RETAINED_RUNS[self.page])}")
        line = re.sub(r"(--call )?\b[0-9a-f]{12,}\b", self.find_local_id, line)
        self.outputs[command] = self.shell("sh", "-c", line)

    def enter_study(self, directory):
        """Make a new study small, and add the files that the manual predicts."""
        self.shell = Shell(directory)
        self.shell.set_params(*SMALL_SETTINGS, *get_server_settings(self.server))
        corpus = self.home / "corpus"
        shutil.copyfile(corpus / "d01-1.cha", directory / "new.cha")
        shutil.copyfile(corpus / "d01-1.wav", directory / "new.wav")
        (directory / "other.txt").write_text("The water runs over.")

    def find_local_id(self, match):
        """Return a call or a superseded run of this study, in place of the manual's."""
        if match[1]:
            calls = self.shell.run_json("audit", "augmentation/similarity-k2")["calls"]
            return match[1] + calls[0]["id"]
        runs = self.shell.run_json("runs", "--all")
        return next(
            run["id"]
            for run in runs
            if (run["name"], run["status"]) == ("baseline/tfidf", "superseded")
        )


def add_noise_audio(transcript, seed):
    """Shorten every turn to TURN_MS, and write bursts of noise of that total duration."""
    starts = count(0, TURN_MS)
    text, turn_count = re.subn(
        r"\d+_\d+",
        lambda _: f"{(start := next(starts))}_{start + TURN_MS}",
        transcript.read_text(),
    )
    transcript.write_text(text.replace("audio, missing", "audio"))
    generator = np.random.default_rng(seed)
    amplitudes = generator.choice([0.001, 0.1, 0.2], turn_count * 5)
    envelope = amplitudes.repeat(SAMPLE_RATE * TURN_MS // 5000)
    samples = envelope * generator.standard_normal(len(envelope))
    wavfile.write(transcript.with_suffix(".wav"), SAMPLE_RATE, samples.astype(np.float32))


def answer_request(request):
    """Annotation requests have a schema. The stub's default reply serves as a rewrite."""
    return answer_structured_request(request) if "response_format" in request else None


@pytest.fixture(scope="module")
def llm_server():
    with StubServer() as server:
        server.responder = answer_request
        yield server


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    directory = tmp_path_factory.mktemp("docs") / "corpus"
    write_demo_corpus(directory, speakers=SPEAKER_COUNT, audio=False)
    for seed, transcript in enumerate(sorted(directory.glob("*.cha"))):
        add_noise_audio(transcript, seed)
    return directory


@pytest.fixture
def home(corpus, tmp_path):
    shutil.copytree(corpus, tmp_path / "corpus")
    return tmp_path


@pytest.fixture(scope="module")
def readme(corpus, llm_server):
    return PageRunner("README.md", corpus.parent, Shell(corpus.parent), llm_server).run_page()


@pytest.fixture
def study(readme, home):
    """A copy of the README's study, with a git remote."""
    study = readme.shell.copy_study(home / "study")
    study("git", "init", "--bare", home / "origin")
    study("git", "remote", "add", "origin", home / "origin")
    study("git", "config", "push.default", "current")
    return study


def test_readme_commands_produce_results_and_an_export(readme):
    assert set(readme.shell.get_run_ids()) == {*RETAINED_RUNS["README.md"], *LABEL_CONTROLS}
    assert (readme.home / "paper/index.html").is_file()


def test_tutorial_commands_produce_results_and_an_export(home, llm_server):
    runner = PageRunner(TUTORIAL_PAGE, home, Shell(home), llm_server).run_page()
    controls = [name + suffix for name in LABEL_CONTROLS for suffix in ("", "-score")]
    assert set(runner.shell.get_run_ids()) == {*RETAINED_RUNS[TUTORIAL_PAGE], *controls}
    (comparison,) = [
        text for line, text in runner.outputs.items() if re.search(r"compare \w{12} ", line)
    ]
    assert "corpus.view" in comparison
    assert (home / "paper/index.html").is_file()


@pytest.mark.parametrize(
    "page",
    [
        page
        for page in PAGES
        if page not in ("README.md", TUTORIAL_PAGE, RECIPES_PAGE)
        and not all(map(is_skipped, list_commands(page)))
    ],
)
def test_page_commands_succeed(page, home, llm_server, request):
    creates_study = any(command.startswith("cogledger init") for command in list_commands(page))
    shell = Shell(home) if creates_study else request.getfixturevalue("study")
    assert PageRunner(page, home, shell, llm_server).run_page().outputs


def test_every_skip_rule_matches_a_command():
    commands = [command for page in PAGES for command in list_commands(page)]
    assert [
        rule for rule in SKIPPED_COMMANDS if not any(c.startswith(rule) for c in commands)
    ] == []


@pytest.mark.parametrize("language", PAGES_BY_LANGUAGE)
def test_every_example_has_a_test(language):
    pages = {p for p in PAGES if any(b.language == language for b in read_code_blocks(p))}
    assert pages == PAGES_BY_LANGUAGE[language]


def test_api_example_lists_the_calls_of_the_best_run(readme):
    source = read_single_block("docs/guides/audit.md", "python").text
    output = run_python(Shell(readme.home), source + "print(best['name'], len(calls))")
    best_name = readme.shell.run_json("runs")[0]["name"]
    assert output.split() == [
        best_name,
        str(len(readme.shell.run_json("audit", best_name)["calls"])),
    ]


def test_mlflow_example_predicts(readme):
    source = read_single_block("docs/guides/predict.md", "python").text
    *statements, expression = source.splitlines()
    source = "\n".join([*statements, f"print('p_AD', {expression}['p_AD'][0])"])
    assert "http://127.0.0.1:5000" in source
    with run_server("cogledger", "ui", directory=readme.shell.directory) as url:
        output = run_python(readme.shell, source.replace("http://127.0.0.1:5000", url))
    (expected,) = readme.shell.run_json("predict", "baseline/tfidf", "new.cha")
    assert float(re.search(r"p_AD (\S+)", output)[1]) == expected["probabilities"]["AD"]


def test_audio_example_transcribes(tmp_path):
    write_demo_corpus(corpus := tmp_path / "corpus", speakers=1)
    # PyAV detects the format from the contents, whatever the extension.
    shutil.copyfile(corpus / "d01-1.flac", tmp_path / "visit.mp3")
    source = read_single_block("docs/methods/audio.md", "python").text
    checks = "assert heard.utterances and heard.array().ndim == 2 and heard.sound['timing']"
    run_python(Shell(tmp_path), source + checks)


def test_custom_model_examples_produce_runs(study):
    page = "docs/guides/custom-models.md"
    module = read_single_block(page, "python")
    (study.directory / module.file_path).write_text(module.text)
    files = sorted(path.name for path in (study.directory / "data/raw").glob("*.cha"))
    rows = [f"{file},{index}\n" for index, file in enumerate(files)]
    (study.directory / "data/raw/my-features.csv").write_text("".join(["file,value\n", *rows]))
    merge_settings(study, read_single_block(page, "yaml").text)
    study.set_params(
        "runs=[custom]", "custom.pca={estimator: my_model.create_model, features: [measures]}"
    )
    study("dvc", "repro", "custom")
    run_files = (study.directory / "models/custom").glob("*/run.json")
    assert {path.parent.name for path in run_files} == {"svm", "forest", "pca"}


def test_taxonomy_example_loads(tmp_path):
    text = read_single_block("docs/methods/annotation.md", "yaml").text
    (tmp_path / "dog.yaml").write_text(text)
    assert load_taxonomy("dog.yaml", tmp_path).clusters[0].name == "street"


def test_slurm_example_compiles():
    compile(read_single_block(SLURM_PAGE, "python").text, SLURM_PAGE, "exec")
