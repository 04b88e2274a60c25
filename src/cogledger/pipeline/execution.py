"""Creating a study's executor."""

from cogledger.catalog.params import Params
from cogledger.core.executor.cached import CachedExecutor
from cogledger.study.study import Study


def create_executor(study: Study, params: Params, runs_user_code: bool = False) -> CachedExecutor:
    """Return an executor on the study's store, with its `workers` and `cluster` settings."""
    return CachedExecutor(study.store, params.workers, params.cluster, runs_user_code)
