"""The study's own MLflow database, which also holds the user's registered models and notes."""

import logging
import sqlite3
from contextlib import closing
from pathlib import Path

import mlflow.db
from alembic.util import CommandError
from sqlalchemy.exc import DBAPIError

from cogledger.core.errors import UserError
from cogledger.core.files import write_atomically

ARTIFACTS_SUFFIX = "/cogledger/mlflow/artifacts"
# The tables and columns in which MLflow stores an absolute artifact URI.
URI_COLUMNS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
)


def prepare_database(directory: Path) -> None:
    """Create or migrate mlflow.db in `directory`, and update its paths if the study has moved.

    Raises:
        UserError: The database is damaged, read-only, or from a newer MLflow.
    """
    database, version_file = directory / "mlflow.db", directory / "version"
    is_initialized = database.exists() and database.stat().st_size and version_file.exists()
    try:
        if not is_initialized or version_file.read_text() != mlflow.__version__:
            _migrate_database(database)
            write_atomically(version_file, mlflow.__version__.encode())
        _relocate_artifacts(database, (directory / "artifacts").as_uri())
    except CommandError:
        raise UserError(f"A newer MLflow wrote {database}. Upgrade mlflow.") from None
    except (sqlite3.Error, DBAPIError) as error:
        raise UserError(
            f"{database} cannot be written: {str(error).splitlines()[0]}. The runs are safe. "
            "If it is damaged, move it away and run `cogledger restore`."
        ) from None


def _migrate_database(database: Path) -> None:
    """Migrate a copy, since MLflow cannot resume a migration. This also creates a new database."""
    logging.getLogger("mlflow").setLevel(logging.ERROR)
    for leftover in database.parent.glob("draft.db*"):
        leftover.unlink()
    copy = database.with_name("draft.db")
    with closing(sqlite3.connect(database)) as source, closing(sqlite3.connect(copy)) as target:
        source.backup(target)
    mlflow.db.upgrade.callback(f"sqlite:///{copy}")
    copy.replace(database)


def _relocate_artifacts(database: Path, artifacts_uri: str) -> None:
    """MLflow has no API that changes these URIs."""
    with closing(sqlite3.connect(database)) as connection, connection:
        for table, column in URI_COLUMNS:
            connection.execute(
                f"UPDATE {table} SET {column} = "
                f":uri || substr({column}, instr({column}, :suffix) + length(:suffix)) "
                f"WHERE instr({column}, :suffix)",
                {"uri": artifacts_uri, "suffix": ARTIFACTS_SUFFIX},
            )
