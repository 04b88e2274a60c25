"""Write each other stage's plan to data/plan."""

from contextlib import suppress

from cogledger.catalog.params import read_params
from cogledger.core.errors import UserError
from cogledger.core.files import encode_json, write_atomically
from cogledger.pipeline.planner import create_plans
from cogledger.pipeline.upgrade import restore_unused_external_directory
from cogledger.results.repository import archive_current_runs
from cogledger.results.versions import record_versions
from cogledger.study.study import Study


def run_stage(study: Study) -> None:
    """Mark the pipeline as unfinished, archive pulled runs, and write the plans."""
    study.unfinished_marker.parent.mkdir(exist_ok=True)
    study.unfinished_marker.touch()
    # Pulled runs are about to be replaced. A damaged one must not prevent its own repair.
    with suppress(UserError):
        record_versions(study, archive_current_runs(study))
    restore_unused_external_directory(study)
    plans = create_plans(study, read_params(study.root))
    with study.open_output("data/plan") as output_directory:
        for stage, plan in plans.items():
            (output_directory / f"{stage}.json").write_bytes(encode_json(plan.model_dump()))
    if not (revisions := study.root / "revisions.json").exists():
        write_atomically(revisions, encode_json({}))
