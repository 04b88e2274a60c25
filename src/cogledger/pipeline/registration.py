"""Joining the report's plots and the tracking settings to the MLflow registration."""

import os
from functools import partial
from pathlib import Path

from cogledger.results.record import RunRecord
from cogledger.study.study import Study
from cogledger.tracking.sync import sync_mlflow


def register_locally(study: Study) -> str:
    """Register the runs in the study's own database, and return the experiment's id."""
    return sync_mlflow(study, partial(_render_plots, study))


def register_at_tracking_uri(study: Study) -> None:
    """Register the runs at MLFLOW_TRACKING_URI, or locally if that is not set."""
    if uri := os.environ.get("MLFLOW_TRACKING_URI"):
        from cogledger.catalog.params import read_params

        share_private = read_params(study.root).tracking.share_private
        sync_mlflow(study, partial(_render_plots, study), uri, share_private)
    else:
        register_locally(study)


def _render_plots(study: Study, run: RunRecord, output_directory: Path, private: bool) -> None:
    # Imported here, so that an up-to-date study does not load matplotlib.
    from cogledger.report.plots import render_run_plots
    from cogledger.results.tables import read_predictions

    render_run_plots(run, read_predictions(study, run), output_directory, private)
