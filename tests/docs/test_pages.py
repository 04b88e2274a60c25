"""The manual's links resolve, and its generated files are current."""

import re

import pytest

from docs.generate import generate_files
from tests.docs.manual import CODE_BLOCK, PAGES, ROOT, read_code_blocks

# The other tests run or validate the first four. `text` is output, and `csv` is sample data.
BLOCK_LANGUAGES = {"sh", "python", "yaml", "diff", "text", "csv"}


def read_prose(path):
    return CODE_BLOCK.sub("", path.read_text("utf-8"))


def list_anchors(path):
    """Return the anchors that GitHub generates from the page's headings."""
    headings = re.findall(r"^#+ (.*)", read_prose(path), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def list_links(path):
    """Return the target file and the anchor of each relative link."""
    links = re.findall(r"\]\((?!https?://)([^)#]*)#?([^)]*)\)", read_prose(path))
    return [((path.parent / file if file else path).resolve(), anchor) for file, anchor in links]


def find_broken_links(path):
    return [
        (target.name, anchor)
        for target, anchor in list_links(path)
        if not target.is_file() or (anchor and anchor not in list_anchors(target))
    ]


@pytest.mark.parametrize("page", PAGES)
def test_links_and_anchors_resolve(page):
    assert find_broken_links(ROOT / page) == []


def test_link_check_detects_missing_files_and_anchors(tmp_path):
    (page := tmp_path / "page.md").write_text(
        "# A run's `id`\n```sh\n# comment\n```\n[a](#a-runs-id) [b](#comment) ![c](absent.png)\n"
    )
    assert find_broken_links(page) == [("page.md", "comment"), ("absent.png", "")]


def test_readme_links_to_every_page():
    linked = {target for target, _ in list_links(ROOT / "README.md")}
    assert {path.resolve() for path in ROOT.glob("docs/**/*.md")} - linked == set()


def test_every_image_is_shown():
    linked = {target for page in PAGES for target, _ in list_links(ROOT / page)}
    assert {path.resolve() for path in ROOT.glob("docs/images/*")} - linked == set()


@pytest.mark.parametrize("page", PAGES)
def test_code_blocks_declare_a_supported_language(page):
    assert {block.language for block in read_code_blocks(page)} <= BLOCK_LANGUAGES


@pytest.mark.parametrize("page", PAGES)
def test_make_targets_and_test_paths_exist(page):
    text = (ROOT / page).read_text("utf-8")
    targets = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
    commands = [command for block in read_code_blocks(page) for command in block.commands]
    code = "\n".join([*commands, *re.findall(r"`([^`]+)`", read_prose(ROOT / page))])
    assert set(re.findall(r"\bmake ([\w-]+)", code)) <= set(targets)
    assert [
        path for path in re.findall(r"\btests/[\w/]+(?:\.py)?", text) if not (ROOT / path).exists()
    ] == []


def test_generated_files_are_current():
    outdated = [
        path
        for path, expected in generate_files().items()
        if not (ROOT / path).exists() or (ROOT / path).read_bytes() != expected
    ]
    assert outdated == [], "Run `make generate`."
