"""Resolving method ids, so that no stored file can name an import."""

from pkgutil import resolve_name
from typing import Any

from cogledger.catalog.families import FAMILIES
from cogledger.catalog.specs import Variant
from cogledger.core.errors import UserError


def get_method_path(method_id: str) -> str:
    """Return the method's `module:Class`. Raises UserError if no family declares the id."""
    paths = {key: path for family in FAMILIES.values() for key, path in family.methods.items()}
    if method_id not in paths:
        raise UserError(
            f"This cogledger has no method {method_id!r}, only {', '.join(sorted(paths))}. "
            "If a newer version made the model, upgrade cogledger."
        )
    return paths[method_id]


def create_method(variant: Variant) -> Any:
    """Return the variant's method, constructed with its settings."""
    return resolve_name(get_method_path(variant.method))(**variant.settings)
