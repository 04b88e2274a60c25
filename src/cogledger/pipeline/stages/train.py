"""Evaluate the runs of one family, and write a result directory for each."""

from collections import Counter
from pathlib import Path

from cogledger.catalog.params import read_params
from cogledger.core.english import format_count
from cogledger.core.errors import UserError
from cogledger.core.files import encode_json
from cogledger.core.progress import log_status
from cogledger.pipeline.execution import create_executor
from cogledger.pipeline.plans import TrainPlan, read_plan, read_preprocessing
from cogledger.results.types import SkippedRun
from cogledger.study.study import Study


def run_stage(study: Study, family: str) -> None:
    """Write models/`family`, with skipped.json for the runs that have no result."""
    plan = read_plan(study, family, TrainPlan)
    study.add_import_path()
    with study.open_output(f"models/{family}") as output_directory:
        skipped = _train_runs(study, family, plan, output_directory) if plan.runs else []
        entries = {
            run["name"]: {"status": run["status"], "reason": run["reason"]} for run in skipped
        }
        (output_directory / "skipped.json").write_bytes(encode_json(entries))
    if trained_count := len(plan.runs) - len(skipped):
        log_status(f"Trained {format_count(trained_count, f'{family} run')}.")
    reasons = Counter(run["reason"] for run in skipped if run["status"] == "skipped")
    for reason, count in reasons.items():
        log_status(f"Skipped {format_count(count, f'{family} run')}: {reason}.")


def _train_runs(
    study: Study, family: str, plan: TrainPlan, output_directory: Path
) -> list[SkippedRun]:
    # Imported here, so that a family without runs does not load pandas.
    from cogledger.evaluation.contract import TrainingError
    from cogledger.inputs.cohort import MissingInputError
    from cogledger.pipeline.datasets import DatasetLoader
    from cogledger.pipeline.training import train_run

    loader = DatasetLoader(study, plan.view, read_preprocessing(study))
    executor = create_executor(study, read_params(study.root), runs_user_code=family == "custom")
    skipped = []
    for run_plan in plan.runs:
        name = run_plan.variant.name
        try:
            train_run(run_plan, loader, executor, output_directory)
        except MissingInputError as error:
            skipped.append(SkippedRun(name=name, status="skipped", reason=f"needs {error}"))
        except UserError as error:
            raise UserError(f"{name}: {error}") from None
        except TrainingError as error:
            skipped.append(SkippedRun(name=name, status="failed", reason=str(error).rstrip(".")))
            log_status(f"{name} failed: {error}")
    return skipped
