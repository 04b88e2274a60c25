import pytest

from cogledger.core.errors import UserError
from cogledger.core.files import write_directory_atomically
from cogledger.core.yaml_files import read_yaml


def list_tree(directory):
    return sorted(path.relative_to(directory).as_posix() for path in directory.rglob("*"))


@pytest.mark.parametrize(
    ("replace", "expected"), [(True, ["out", "out/new"]), (False, ["out", "out/new", "out/old"])]
)
def test_existing_directory_is_replaced_or_extended_only_on_success(replace, expected, tmp_path):
    (target := tmp_path / "out").mkdir()
    (target / "old").touch()
    with pytest.raises(KeyboardInterrupt), write_directory_atomically(target, replace) as directory:
        (directory / "new").touch()
        raise KeyboardInterrupt
    assert list_tree(tmp_path) == ["out", "out/old"]
    with write_directory_atomically(target, replace) as directory:
        (directory / "new").touch()
    assert list_tree(tmp_path) == expected


def test_parent_directories_are_created_only_on_success(tmp_path):
    with pytest.raises(KeyboardInterrupt), write_directory_atomically(tmp_path / "a/b"):
        raise KeyboardInterrupt
    assert list_tree(tmp_path) == []
    with write_directory_atomically(tmp_path / "a/b") as directory:
        (directory / "new").touch()
    assert list_tree(tmp_path) == ["a", "a/b", "a/b/new"]


def test_empty_yaml_file_is_an_error(tmp_path):
    (path := tmp_path / "params.yaml").touch()
    with pytest.raises(UserError, match="is empty"):
        read_yaml(path)
