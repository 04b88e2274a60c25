"""Operating a study through its real commands."""

import json
import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from mlflow import MlflowClient
from ruamel.yaml import YAML

from cogledger.catalog.params import apply_assignments
from cogledger.study.study import find_study

SMALL_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
SMALL_LLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
SMALL_MODELS = [f"{name}.model={SMALL_ENCODER}" for name in ("embedding", "bert")]
SMALL_MODELS += ["whisper.model=openai/whisper-tiny"]


def get_server_settings(server):
    return "llm.backend=openai", "llm.model=stub", f"llm.base_url={server.url}"


def parse_executed_stages(output):
    """Return the stages that `dvc repro` ran, except the two that always run."""
    return set(re.findall(r"Running stage '(\w+)'", output)) - {"plan", "register"}


@dataclass
class Shell:
    """Runs commands in `directory`."""

    directory: Path

    def __call__(self, *command, expect_failure=False, **environment):
        """Run `command` and return its output, which with `--json` excludes standard error.

        An unexpected exit status or a traceback fails the test.
        """
        process = subprocess.run(
            list(map(str, command)),
            cwd=self.directory,
            env=os.environ | environment,
            capture_output=True,
            text=True,
        )
        output = process.stdout + process.stderr
        assert bool(process.returncode) == expect_failure, output
        assert "Traceback" not in output, output
        return process.stdout if "--json" in command else output

    def start_process(self, *command):
        """Start `command` in a new process group, which a test can signal as a terminal does."""
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen(command, cwd=self.directory, start_new_session=True, **pipes)

    def init_study(self, name, *arguments, settings=()):
        self("cogledger", "init", name, *arguments, *(f"--set={setting}" for setting in settings))
        return Shell(self.directory / name)

    def copy_study(self, target):
        return Shell(shutil.copytree(self.directory, target, symlinks=True))

    def set_params(self, *assignments):
        path = self.directory / "params.yaml"
        YAML().dump(apply_assignments(YAML().load(path), assignments), path)

    def edit_file(self, name, old, new):
        text = (self.directory / name).read_text()
        assert old in text
        (self.directory / name).write_text(text.replace(old, new, 1))

    def commit_all(self):
        self("git", "add", "--all")
        self("git", "commit", "--message", "Results")

    def run_json(self, *arguments):
        return json.loads(self("cogledger", *arguments, "--json"))

    def get_run_ids(self):
        return {run["name"]: run["id"] for run in self.run_json("runs")}

    def read_lock_hashes(self):
        return find_study(self.directory).dvc.read_lock_hashes()

    def list_store_keys(self, kind):
        return find_study(self.directory).store.list_keys(kind)

    def open_mlflow(self, uri=None):
        """Return a client and the study's runs, by default from its local database."""
        client = MlflowClient(uri or f"sqlite:///{self.directory}/.git/cogledger/mlflow/mlflow.db")
        (experiment,) = [e for e in client.search_experiments() if e.name != "Default"]
        return client, client.search_runs([experiment.experiment_id])
