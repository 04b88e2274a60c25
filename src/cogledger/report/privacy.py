"""What an export withholds: small groups, and the names of private files, directories and hosts."""

from collections.abc import Mapping

from cogledger.catalog.inputs import USER_TABLE_PREFIX
from cogledger.core.files import JsonValue

# An export has no statistic of a group with fewer speakers.
MIN_GROUP_SIZE = 5
WITHHELD = "withheld"
REDACTED_HOST = "another host"
REDACTED_TABLE = "own table"


def redact_names(value: JsonValue) -> JsonValue:
    """Return `value` without the names of the user's tables, directories and servers."""
    if isinstance(value, Mapping):
        return {key: redact_names(item) for key, item in value.items()}
    if isinstance(value, list):
        return [redact_names(item) for item in value]
    if not isinstance(value, str):
        return value
    if value.startswith(USER_TABLE_PREFIX):
        return REDACTED_TABLE
    return REDACTED_HOST if "://" in value else strip_model_directory(value)


def strip_model_directory(model: str) -> str:
    """Return a hub name unchanged, or a path's last component: the rest may name its owner."""
    is_path = model.startswith(("/", "~", "."))
    return model.rstrip("/").rpartition("/")[2] if is_path else model
