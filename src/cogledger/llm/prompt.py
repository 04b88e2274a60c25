"""The prompt templates that users edit."""

from collections.abc import Mapping, Set
from pathlib import Path
from string import Template
from typing import Self

from pydantic import BaseModel

from cogledger.core.yaml_files import read_yaml_model
from cogledger.llm.calls import Message


class Prompt(BaseModel, extra="forbid", coerce_numbers_to_str=True):
    """A system and a user message, with `$name` placeholders."""

    system: str
    user: str

    @classmethod
    def from_file(cls, path: Path) -> Self:
        """Read a file in prompts/. Raises UserError if it is invalid."""
        return read_yaml_model(cls, path, f"prompts/{path.name}")

    def render_messages(self, values: Mapping[str, object]) -> list[Message]:
        """Return the chat messages with `values` substituted. A blank template gives none."""
        return [
            {"role": role, "content": Template(template).safe_substitute(values).strip()}
            for role, template in (("system", self.system), ("user", self.user))
            if template.strip()
        ]


def check_placeholders(template: str, allowed: Set[str], required: Set[str] = frozenset()) -> None:
    """Raise ValueError if `template` has a placeholder outside `allowed`, or lacks a `required`."""
    used = set(Template(template).get_identifiers())
    if unknown := used - allowed:
        raise ValueError(f"${min(unknown)} is not one of ${', $'.join(sorted(allowed))}")
    if missing := required - used:
        raise ValueError(f"no message contains ${min(missing)}")
