"""The files of a new study. dvc.yaml and params.yaml are generated from the catalog."""

import textwrap
from collections.abc import Iterator
from functools import cache
from io import StringIO
from pathlib import Path
from string import Template

from ruamel.yaml import YAML, SafeRepresenter, ScalarNode

from cogledger.catalog.families import FAMILIES
from cogledger.catalog.inputs import CORPUS, TEXT, list_outputs
from cogledger.catalog.params import Params
from cogledger.catalog.selection import list_variants
from cogledger.study.settings.section import Section

TEMPLATE_DIRECTORY = Path(__file__).with_name("template")
PIPELINE_TEMPLATE = TEMPLATE_DIRECTORY / "dvc.yaml.in"
LINE_WIDTH = 100
PARAMS_HEADER = "# Git stores this file, so write no speaker id and no API key here.\n"


def iterate_study_files(params: Params) -> Iterator[tuple[str, bytes]]:
    """Yield the path and the contents of each file of a study with these settings."""
    for source in sorted(filter(Path.is_file, TEMPLATE_DIRECTORY.rglob("*"))):
        if source != PIPELINE_TEMPLATE:
            # Under their real names, the dotfiles would apply to the package's source too.
            name = source.relative_to(TEMPLATE_DIRECTORY).as_posix().replace("dot-", ".")
            yield name, source.read_bytes()
    yield "dvc.yaml", render_pipeline().encode()
    yield "params.yaml", render_params(params).encode()


@cache
def render_pipeline() -> str:
    """Return dvc.yaml, with a train stage for each family that depends on what its runs read."""
    variants, stages = list_variants(Params()), []
    for name, family in FAMILIES.items():
        inputs = [i for variant in variants if variant.family == name for i in variant.all_inputs]
        outputs = {*list_outputs(inputs), *family.additional_outputs} - {CORPUS, TEXT}
        # Every run's recipe records the languages in data/text.
        dependencies = [f"data/plan/{name}.json", CORPUS, "data/folds", TEXT, *sorted(outputs)]
        stages += [
            f"  {name}:",
            f"    desc: {format_yaml_value(family.description)}",
            f"    cmd: cogledger stage train {name}",
            _wrap_text(f"[{', '.join(dependencies)}]", "    deps: ", " " * 11),
            f"    outs: [models/{name}]",
        ]
    models = _wrap_text(", ".join(f"models/{name}" for name in FAMILIES), " " * 11, " " * 11)
    template = Template(PIPELINE_TEMPLATE.read_text("utf-8"))
    return template.substitute(train_stages="\n".join(stages), model_outputs=models)


def render_params(params: Params) -> str:
    """Return params.yaml, with each setting's description as a comment above it."""
    blocks = ("\n".join(_render_field(params, name, "")) for name in Params.model_fields)
    return "\n".join([PARAMS_HEADER, *(block + "\n" for block in blocks)])


def format_yaml_value(value: object) -> str:
    """Return `value` in YAML's flow style, on one line."""
    yaml, text = YAML(typ="safe", pure=True), StringIO()
    yaml.default_flow_style, yaml.width = True, 2**31
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.representer.yaml_representers = yaml.representer.yaml_representers | {str: _represent_text}
    # Inside a flow mapping, even a scalar is written without a document marker.
    yaml.dump({"key": value}, text)
    return text.getvalue().removeprefix("{key: ").removesuffix("}\n")


def _represent_text(representer: SafeRepresenter, text: str) -> ScalarNode:
    """Only double quotes escape a line break. ruamel.yaml cannot read back a plain `:a` or `?a`."""
    style = None if text.isprintable() and not text.startswith((":", "?")) else '"'
    return representer.represent_scalar("tag:yaml.org,2002:str", text, style)


def _render_field(section: Section, name: str, indent: str) -> Iterator[str]:
    field, value = type(section).model_fields[name], getattr(section, name)
    if isinstance(value, Section):
        yield f"{indent}{name}:"
        for child in type(value).model_fields:
            yield from _render_field(value, child, indent + "  ")
        return
    # A default is written as declared: `base_url: null` stands for OpenAI's URL.
    is_default = value == getattr(type(section)(), name)
    written = field.default if is_default else section.model_dump(include={name})[name]
    comment = str(field.description).replace("`", "")
    yield _wrap_text(comment, f"{indent}# ", f"{indent}# ")
    yield f"{indent}{name}: {format_yaml_value(written)}"


def _wrap_text(text: str, first_prefix: str, prefix: str) -> str:
    return textwrap.fill(
        text,
        LINE_WIDTH,
        initial_indent=first_prefix,
        subsequent_indent=prefix,
        break_on_hyphens=False,
    )
