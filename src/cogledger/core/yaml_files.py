"""Reading the YAML files that users edit."""

from itertools import chain
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError
from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.composer import MaxDepthExceededError
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode

from cogledger.core.errors import UserError

MAX_YAML_LENGTH = 1_000_000
MAX_YAML_VALUES = 50_000
MAX_YAML_DEPTH = 30
DEPTH_MESSAGE = f"values are nested more than {MAX_YAML_DEPTH} deep. Remove the nesting."


class _LimitedConstructor(SafeConstructor):
    """Checks the limits before any alias or merge key is expanded."""

    def construct_document(self, node: Node) -> Any:
        pending, value_count, length = [(node, 1)], 1, 0
        while pending:
            parent, depth = pending.pop()
            if depth > MAX_YAML_DEPTH:
                raise YAMLError(DEPTH_MESSAGE)
            if isinstance(parent, ScalarNode):
                length += len(parent.value)
            else:
                is_mapping = isinstance(parent, MappingNode)
                children = list(chain(*parent.value)) if is_mapping else parent.value
                pending += ((child, depth + 1) for child in children)
                value_count += len(children)
            if value_count > MAX_YAML_VALUES or length > MAX_YAML_LENGTH:
                raise YAMLError(
                    f"with aliases expanded, it has more than {MAX_YAML_VALUES:,} values or "
                    f"{MAX_YAML_LENGTH:,} characters. Use fewer aliases and values."
                )
        return super().construct_document(node)


def parse_yaml(content: str | bytes, source: str) -> Any:
    """Return the value of `content`.

    Raises:
        UserError: It is invalid or over a limit. The message begins with `source`.
    """
    if len(content) > MAX_YAML_LENGTH:
        raise UserError(f"{source} is larger than {MAX_YAML_LENGTH:,} bytes. Shorten it.")
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor, yaml.max_depth = _LimitedConstructor, MAX_YAML_DEPTH
    try:
        return yaml.load(content)
    except MaxDepthExceededError:
        reason = DEPTH_MESSAGE
    except YAMLError as error:
        reason = str(error).partition("To suppress this check")[0].strip()
    except (ValueError, LookupError, TypeError, AttributeError, AssertionError) as error:
        # ruamel.yaml converts dates, numbers and tagged values without checking them.
        reason = f"a value cannot be converted ({error}). If it is text, put it in single quotes."
    raise UserError(f"{source} is not valid YAML: {reason}")


def read_yaml(path: Path) -> Any:
    """Parse a YAML file. Raises UserError if it is missing, invalid, over a limit or empty."""
    try:
        values = parse_yaml(path.read_bytes(), path.name)
    except FileNotFoundError:
        raise UserError(f"{path} is missing. Restore it with `git checkout`.") from None
    if values is None:
        raise UserError(f"{path} is empty. Restore it with `git checkout`.")
    return values


def read_yaml_model[Model: BaseModel](model: type[Model], path: Path, display_name: str) -> Model:
    """Parse a YAML file as `model`. Raises UserError, naming `display_name`, if it is invalid."""
    try:
        return model.model_validate(read_yaml(path))
    except ValidationError as error:
        raise UserError(f"Correct {display_name}: {format_validation_error(error)}.") from None


def format_validation_error(error: ValidationError) -> str:
    """Return each location and message of `error` on one line, with list indices from 1."""
    messages = []
    for detail in error.errors():
        location = " ".join(str(key + 1 if isinstance(key, int) else key) for key in detail["loc"])
        message = detail["msg"].removeprefix("Value error, ")
        messages.append(f"{location}: {message}" if location else message)
    return "; ".join(messages)
