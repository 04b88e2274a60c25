"""Serving the MLflow UI on loopback."""

import os
import socket
import sys
from typing import NoReturn

from cogledger.core.errors import UserError
from cogledger.core.progress import log_status
from cogledger.study.study import Study
from cogledger.tracking.options import LEADERBOARD_VIEW
from cogledger.tracking.sync import get_local_uri, get_mlflow_directory

HOST = "127.0.0.1"
# The job runner would start a dozen processes, and the gateway could send text to other hosts.
DISABLED_FEATURES = ("MLFLOW_SERVER_ENABLE_JOB_EXECUTION", "MLFLOW_ENABLE_AI_GATEWAY")


def check_port(port: int) -> None:
    """Raise UserError if a server cannot listen on `port`."""
    try:
        socket.create_server((HOST, port)).close()
    except OSError as error:
        raise UserError(f"Port {port}: {error.strerror}. Choose another with --port.") from None


def run_server(study: Study, experiment_id: str, port: int) -> NoReturn:
    """Print a link to the experiment's runs, and replace this process with MLflow's server."""
    query = f"workflowType=machine_learning&viewStateShareKey={LEADERBOARD_VIEW}"
    log_status(f"Open http://{HOST}:{port}/#/experiments/{experiment_id}/runs?{query}")
    log_status("Ctrl-C stops the server.")
    command = [
        sys.executable,
        "-m",
        "mlflow",
        "server",
        "--backend-store-uri",
        get_local_uri(study),
    ]
    command += ["--host", HOST, "--port", str(port), "--workers", "1"]
    command += ["--no-serve-artifacts", "--default-artifact-root", "artifacts"]
    command += ["--uvicorn-opts", "--log-level warning"]
    os.chdir(get_mlflow_directory(study))
    os.execve(sys.executable, command, os.environ | dict.fromkeys(DISABLED_FEATURES, "false"))
