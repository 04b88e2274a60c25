import pytest
from support.limits import run_with_limits

from cogledger.core.errors import UserError
from cogledger.core.yaml_files import parse_yaml, read_yaml


def build_alias_chain(first, template, level_count):
    """Return a mapping in which each value is `template`, with `*` an alias of the previous one."""
    levels = [f"a{n + 1}: &a{n + 1} {template.replace('*', f'*a{n}')}" for n in range(level_count)]
    return "\n".join([f"a0: &a0 {first}", *levels])


OVER_LIMIT = {
    "aliases": (build_alias_chain("x", f"[{'*, ' * 10}]", 9), "more than 50,000 values"),
    "merge keys": (build_alias_chain("{x: 1}", f"{{<<: [{'*, ' * 10}]}}", 9), "50,000 values"),
    "long text": (build_alias_chain("x" * 2000, f"[{'*, ' * 10}]", 3), "1,000,000 characters"),
    "nested aliases": (build_alias_chain("x", "[*]", 40), "more than 30 deep"),
    "cycle": ("&a [*a]", "more than 30 deep"),
    "nested lists": ("- " * 40_000, "more than 30 deep"),
    "size": ("#" * 1_000_001, "larger than 1,000,000 bytes"),
}


@pytest.mark.parametrize(("content", "message"), OVER_LIMIT.values(), ids=OVER_LIMIT)
def test_file_over_a_limit_is_refused_quickly(tmp_path, content, message):
    (path := tmp_path / "params.yaml").write_text(content)
    error = run_with_limits(read_yaml, path)
    assert isinstance(error, UserError)
    assert str(error).startswith("params.yaml") and message in str(error)


@pytest.mark.parametrize(
    "content",
    ["2024-13-45", "9" * 5000, r'"\U02000041"', "!!bool 1yes", "{[[a]]: 1}", "%YAML 1.3\n---\na"],
    ids=["date", "digits", "code point", "tag", "key", "version"],
)
def test_unconvertible_value_is_a_user_error(content):
    with pytest.raises(UserError, match=r"params\.yaml is not valid YAML"):
        parse_yaml(content, "params.yaml")


def test_aliases_and_merge_keys_are_read():
    values = parse_yaml("a: &a {x: 1}\nb: {<<: *a, y: *a}", "params.yaml")
    assert values["b"] == {"x": 1, "y": {"x": 1}}
