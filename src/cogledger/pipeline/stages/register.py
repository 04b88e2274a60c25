"""Update MLflow. This runs on every `dvc repro`, and usually has nothing to do."""

from cogledger.pipeline.registration import register_at_tracking_uri
from cogledger.study.study import Study


def run_stage(study: Study) -> None:
    """Register the runs, and mark the pipeline as finished."""
    register_at_tracking_uri(study)
    study.unfinished_marker.unlink(missing_ok=True)
