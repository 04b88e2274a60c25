"""Verifying a study: every hash, and every metric from its stored predictions."""

import hashlib
from collections.abc import Iterator
from math import isclose

import pandas as pd

from cogledger.core.errors import UserError
from cogledger.core.files import read_json
from cogledger.core.hashing import hash_values
from cogledger.evaluation.metrics import compute_set_metrics
from cogledger.evaluation.targets import Target
from cogledger.results.record import RunRecord
from cogledger.results.repository import list_runs, open_ledger, read_lineage
from cogledger.results.tables import read_predictions_by_set
from cogledger.study.study import Study

MAX_REPORTED_FILES = 5


def verify_study(study: Study) -> list[str]:
    """Return a message for each file, reply or metric that is altered or missing."""
    problems = [*_check_versioned_files(study), *_check_store(study)]
    try:
        open_ledger(study)
    except UserError as error:
        problems.append(str(error))
    call_ids = set(study.store.list_keys("calls"))
    for run in list_runs(study, superseded=True):
        problems += (f"{run.name} ({run.id}): {text}" for text in _check_run(study, run, call_ids))
    return problems


def require_finished_pipeline(study: Study) -> None:
    """Raise UserError if the pipeline was interrupted, or its files changed since it ran."""
    if study.unfinished_marker.exists():
        problems = ["The last `dvc repro` has not finished."]
    else:
        problems = _check_versioned_files(study)[:MAX_REPORTED_FILES]
    if problems:
        raise UserError("\n".join([*problems, "Run `dvc repro` to completion first."]))


def _check_versioned_files(study: Study) -> list[str]:
    """`dvc status` trusts modification times, so each file is hashed again here."""
    problems = {}
    for output, output_hash in study.dvc.read_lock_hashes().items():
        expected = {output: output_hash}
        if output_hash.endswith(".dir"):
            if not (listing := study.dvc.get_cache_path(output_hash)).exists():
                problems[output] = "is not in DVC's cache. Run `dvc pull`."
                continue
            expected = {f"{output}/{item['relpath']}": item["md5"] for item in read_json(listing)}
            for path in (study.root / output).rglob("[!.]*"):
                name = path.relative_to(study.root).as_posix()
                if path.is_file() and name not in expected:
                    problems[name] = "is not in dvc.lock."
        for name, md5 in expected.items():
            if not (path := study.root / name).is_file():
                problems[name] = "is missing."
                continue
            with path.open("rb") as file:
                if hashlib.file_digest(file, "md5").hexdigest() != md5:
                    problems[name] = "differs from dvc.lock."
    return [f"{name} {problem}" for name, problem in sorted(problems.items())]


def _check_store(study: Study) -> Iterator[str]:
    for kind in study.store.list_kinds():
        for key in study.store.list_keys(kind):
            if study.store.get(kind, key) is None:
                yield (
                    f"The store's entry {kind}/{key} is damaged. "
                    "Run `cogledger restore`, and delete the entry if it is still damaged."
                )


def _check_run(study: Study, run: RunRecord, call_ids: set[str]) -> Iterator[str]:
    if run.compute_id() != run.id:
        yield "the hash of its settings, code and data is not its id."
    for name, expected_hash in run.files.items() if run.status == "current" else []:
        path = study.root / "models" / run.name / name
        if not path.is_file() or hash_values(path.read_bytes()) != expected_hash:
            yield f"{name} is missing or altered."
    try:
        tables, lineage = read_predictions_by_set(study, run), read_lineage(study, run)
    except UserError as error:
        yield str(error)
        return
    for call_id in sorted({entry["id"] for entry in lineage} - call_ids):
        yield f"the reply of call {call_id} is missing."
    classes = {name: [name] for name in run.classes}
    target = Target(run.target, 0, 0, 0, classes, run.minority_below)
    for evaluation_set, predictions in tables.items():
        stored_metrics = evaluation_set.get_metrics(run.to_metrics())
        metrics = compute_set_metrics(predictions, target)
        if evaluation_set.corpus:
            metrics["speakers"] = predictions["speaker"].nunique()
            if len(flags := predictions.get("unlike_training", pd.Series()).dropna()):
                metrics["unlike_share"] = float(flags.mean())
        for name, value in metrics.items():
            # A run from an earlier cogledger lacks the metrics that were added since.
            stored = stored_metrics.get(name, value)
            if stored != value and (
                stored is None
                or value is None
                or not isclose(stored, value, rel_tol=1e-6, abs_tol=1e-9)
            ):
                yield (
                    f"{name} is stored as {stored}, but its predictions {evaluation_set.location} "
                    f"give {value}."
                )
