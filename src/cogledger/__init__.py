"""A data-versioned experiment registry for detecting cognitive decline from speech."""

import os

from cogledger.api.models import apply_model, predict
from cogledger.api.results import audit, compare, export, restore, runs, verify
from cogledger.api.studies import init, inspect, taxonomy, upgrade
from cogledger.core.errors import UserError

__all__ = [
    "UserError",
    "apply_model",
    "audit",
    "compare",
    "export",
    "init",
    "inspect",
    "predict",
    "restore",
    "runs",
    "taxonomy",
    "upgrade",
    "verify",
]

# Libraries read these variables on import, and the imports above load none of them.
os.environ.update(
    DO_NOT_TRACK="true",
    DVC_NO_ANALYTICS="true",
    GX_ANALYTICS_ENABLED="false",
    HF_HUB_DISABLE_TELEMETRY="1",
    MLFLOW_DISABLE_TELEMETRY="true",
    MLFLOW_MODEL_CATALOG_URI="",
    ORT_DISABLE_TELEMETRY="1",
)
# Spin-waiting threads make torch several times slower on a busy machine.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
