"""The commands, on a large synthetic corpus and on a study with many runs and calls."""

from pathlib import Path

import numpy as np
import pandas as pd

import cogledger
from benchmarks.harness import print_limit_check, time_command
from cogledger.core.files import JsonValue, encode_json
from cogledger.demo.corpus import write_demo_corpus
from cogledger.evaluation.lineage import FoldId, LineageEntry
from cogledger.evaluation.metrics import compute_metrics
from cogledger.evaluation.targets import Target
from cogledger.llm.calls import Reply, Request
from cogledger.llm.ledger import Ledger
from cogledger.results.record import RunRecord
from cogledger.results.repository import write_run
from cogledger.study.study import Study, find_study

RUN_COUNT, CALL_COUNT, SPEAKER_COUNT = 500, 50_000, 500
# A similarity run reads seven rewrites of each speaker.
CALLS_PER_RUN = 7 * SPEAKER_COUNT


def measure_commands(directory: Path) -> None:
    print_limit_check("--help", time_command(directory, "cogledger", "--help", repeats=5), 0.5)
    for speaker_count in (30, 4375, 17500):
        corpus = directory / f"corpus{speaker_count}"
        write_demo_corpus(corpus, speakers=speaker_count, audio=False)
        file_count = len(list(corpus.glob("*.cha")))
        seconds = time_command(directory, "cogledger", "inspect", corpus)
        print_limit_check(f"inspect, {file_count} CHAT files", seconds, max(10, file_count / 500))
    study = find_study(cogledger.init(directory / "study", directory / "corpus30"))
    lineage = _record_calls(study)
    _write_runs(study, lineage)
    for arguments in (
        "runs --all",
        "audit custom/run0",
        "audit custom/run0 --json",
        f"audit --call {lineage[0]['id']}",
        "audit --speaker s0",
        "compare custom/run0 custom/run1",
    ):
        seconds = time_command(study.root, "cogledger", *arguments.split(), repeats=3)
        print_limit_check(f"{arguments}, {RUN_COUNT} runs and {CALL_COUNT} calls", seconds, 2)


def _record_calls(study: Study) -> list[LineageEntry]:
    """Fill the ledger, and return a lineage entry for each call."""
    ledger, lineage = Ledger(study.store), []
    folds: list[FoldId] = [[repeat, fold] for repeat in range(3) for fold in range(4)]
    for index in range(CALL_COUNT):
        speaker = f"s{index % SPEAKER_COUNT}"
        request = Request("loopback", "m", [{"role": "user", "content": f"{index} " * 200}])
        call = ledger.record_call(request, Reply("word " * 100, "stop", "m"), [speaker])
        entry = LineageEntry(
            id=call.id,
            stage="rewrite",
            speaker=speaker,
            trained_in_folds=folds,
            read_in_folds=folds,
            trained_in_final_model=True,
        )
        lineage.append(entry)
    return lineage


def _write_runs(study: Study, lineage: list[LineageEntry]) -> None:
    """Write score runs with random predictions, each of which read a slice of `lineage`."""
    generator = np.random.default_rng(0)
    speakers = [f"s{index}" for index in range(SPEAKER_COUNT)]
    visits = pd.DataFrame({"speaker": speakers, "visit": "1", "fold": "0"})
    rows = pd.concat(visits.assign(truth=20 + visits.index % 11, repeat=n) for n in range(3))
    params: dict[str, JsonValue] = {"family": "custom", "target.minority_below": 28}
    params |= {"evaluation.repeats": 3, "evaluation.folds": 5}
    (family_directory := study.root / "models/custom").mkdir(parents=True)
    for index in range(RUN_COUNT):
        predictions = rows.assign(prediction=rows["truth"] + generator.normal(size=len(rows)))
        run = RunRecord(
            name=f"custom/run{index}",
            target="score",
            synthetic=True,
            params=params,
            data={},
            code={"source": "", "libraries": {}},
            cohort={"speakers": SPEAKER_COUNT, "speakers_minority": 0},
            metrics=compute_metrics(predictions, Target("score", 5, 3, 0, minority_below=28)),
        )
        start = index % (CALL_COUNT // CALLS_PER_RUN) * CALLS_PER_RUN
        files = {
            "predictions.csv": predictions.to_csv(index=False).encode(),
            "chosen.json": b"[]",
            "lineage.json": encode_json(lineage[start : start + CALLS_PER_RUN], indent=None),
        }
        write_run(study.store, family_directory, run, files)
