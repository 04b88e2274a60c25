"""Writing and finding runs. Those in models/ are current, and the store keeps every run."""

import json
from dataclasses import replace
from pathlib import Path
from string import hexdigits

from cogledger.core.csv_files import parse_csv_column
from cogledger.core.errors import UserError, format_suggestion
from cogledger.core.files import read_json
from cogledger.core.hashing import hash_values
from cogledger.core.store import Store, check_format
from cogledger.evaluation.lineage import LineageEntry
from cogledger.llm.ledger import EXPORTED_CALLS_GLOB, Ledger
from cogledger.results.record import HEADLINE_METRICS, RunRecord
from cogledger.results.types import SkippedRun, Verdict
from cogledger.study.study import Study

VERDICTS_PATH = "reports/tables/against-controls.json"


def write_run(
    store: Store, family_directory: Path, run: RunRecord, files: dict[str, bytes]
) -> RunRecord:
    """Write the run's directory and archive it. Returns `run` with its id and file hashes."""
    hashes = {name: hash_values(content) for name, content in files.items()}
    run = replace(run, id=run.compute_id(), files=hashes)
    directory = family_directory / run.name.partition("/")[2]
    directory.mkdir()
    for name, content in (files | {"run.json": run.to_json()}).items():
        (directory / name).write_bytes(content)
    archive_run(store, run, files)
    return run


def archive_run(store: Store, run: RunRecord, files: dict[str, bytes]) -> None:
    """Copy the run's record and `files` into the store."""
    tables = (content for name, content in files.items() if name.startswith("predictions"))
    speakers = {speaker for table in tables for speaker in parse_csv_column(table, "speaker")}
    for name, content in files.items():
        store.put("files", run.files[name], content, speakers)
    # The record comes last, so that a run in the store is always complete.
    store.put("runs", run.id, run.to_json(), speakers)


def archive_current_runs(study: Study) -> list[RunRecord]:
    """Archive each current run that was pulled, with its replies. Returns all current runs."""
    runs = read_current_runs(study.root)
    if pulled := [run for run in runs if study.store.get("runs", run.id) is None]:
        open_ledger(study)
    for run in pulled:
        archive_run(study.store, run, {name: read_run_file(study, run, name) for name in run.files})
    return runs


def open_ledger(study: Study) -> Ledger:
    """Return the study's ledger, after importing the calls in data/llm."""
    ledger = Ledger(study.store)
    ledger.import_calls(study.root.glob(EXPORTED_CALLS_GLOB))
    return ledger


def read_run_record(path: Path) -> RunRecord:
    """Read a run.json. Raises UserError if it is damaged or in a newer format."""
    fields = read_json(path)
    try:
        check_format(fields["format"], path)
        return RunRecord(**fields)
    except KeyError, TypeError:
        raise UserError(f"{path} is damaged. Restore it with `dvc checkout --force`.") from None


def read_current_runs(study_root: Path) -> list[RunRecord]:
    """Return the runs in models/."""
    return [read_run_record(path) for path in sorted(study_root.glob("models/[!.]*/*/run.json"))]


def read_stored_runs(store: Store) -> list[RunRecord]:
    """Return every run in the store. `list_runs` tells which are superseded."""
    entries = (store.get("runs", key) for key in store.list_keys("runs"))
    return [RunRecord(**json.loads(entry)) for entry in entries if entry]


def read_run_file(study: Study, run: RunRecord, name: str) -> bytes:
    """Return a run's file as it was written. Raises UserError if no intact copy exists."""
    expected_hash = run.files[name]
    path = study.root / "models" / run.name / name
    if path.is_file() and hash_values(content := path.read_bytes()) == expected_hash:
        return content
    if (stored := study.store.get("files", expected_hash)) is None:
        raise UserError(
            f"{name} of run {run.id} ({run.name}) is missing or altered. "
            "Restore it with `dvc checkout --force` at a commit that has the run."
        )
    return stored


def read_lineage(study: Study, run: RunRecord) -> list[LineageEntry]:
    """Return an entry for each call that the run read."""
    return json.loads(read_run_file(study, run, "lineage.json"))


def read_verdicts(study_root: Path) -> dict[str, Verdict]:
    """Return each current run's test against its control, by run id."""
    path = study_root / VERDICTS_PATH
    return read_json(path) if path.exists() else {}


def list_runs(study: Study, superseded: bool = False) -> list[RunRecord]:
    """Return the current runs, best first within each target, then superseded ones if asked."""
    verdicts = {} if study.unfinished_marker.exists() else read_verdicts(study.root)
    runs = {
        run.id: replace(run, against_control=verdicts.get(run.id))
        for run in read_current_runs(study.root)
    }
    for run in read_stored_runs(study.store) if superseded else []:
        runs.setdefault(run.id, replace(run, status="superseded"))
    return sorted(runs.values(), key=_get_sort_key)


def list_skipped(study: Study) -> list[SkippedRun]:
    """Return the selected runs that were skipped or that failed."""
    return [
        SkippedRun(name=name, status=entry["status"], reason=entry["reason"])
        for path in sorted(study.root.glob("models/[!.]*/skipped.json"))
        for name, entry in read_json(path).items()
    ]


def find_run(study: Study, name_or_id: str) -> RunRecord:
    """Return the current run with this name, or else the one run with this id prefix.

    Raises:
        UserError: No run matches, or several do.
    """
    runs = list_runs(study, superseded=True)
    named = [run for run in runs if run.name == name_or_id]
    matches = [run for run in named if run.status == "current"]
    matches = matches or [run for run in runs if name_or_id and run.id.startswith(name_or_id)]
    if len(matches) == 1:
        return matches[0]
    if matches or (named and not any(run.name.startswith(f"{name_or_id}@") for run in runs)):
        ids = ", ".join(run.id for run in matches or named)
        reason = "is a prefix of several ids" if matches else "names only superseded runs"
        raise UserError(f"{name_or_id} {reason}. Give an id: {ids}.")
    for skipped in list_skipped(study):
        if skipped["name"] == name_or_id:
            raise UserError(
                f"{name_or_id} has no result ({skipped['status']}): {skipped['reason']}."
            )
    if contrasts := [
        r.name for r in runs if r.status == "current" and r.name.startswith(f"{name_or_id}@")
    ]:
        raise UserError(
            f"{name_or_id} has a run for each contrast. Give one of {', '.join(contrasts)}."
        )
    hint = format_suggestion(name_or_id, [run.name for run in runs])
    hint += " A run is made by `dvc repro`, if `runs` in params.yaml covers it."
    if set(name_or_id) <= set(hexdigits):
        hint = "If it is from an earlier commit, run `cogledger restore`."
    raise UserError(f"No run has the name or id {name_or_id}. {hint.strip()}")


def _get_sort_key(run: RunRecord) -> tuple[str, str, float, str]:
    # Always the cross-validated metric: an official test set must not rank runs.
    value = run.metrics[HEADLINE_METRICS[run.target]] or 0
    return run.status, run.target_key, -value if run.target == "label" else value, run.name
