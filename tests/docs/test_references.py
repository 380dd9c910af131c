"""Every link, source path and table marker in the manual refers to something that exists."""

import re

import pytest

from support.files import REPOSITORY_ROOT

SOURCE_DIRECTORY = REPOSITORY_ROOT / "src/earmark"
PAGE_PATHS = [
    *sorted(REPOSITORY_ROOT.glob("*.md")),
    *sorted(REPOSITORY_ROOT.glob("docs/*.md")),
]
# A Python file anywhere in the text, or a directory in code formatting.
SOURCE_PATH_PATTERN = re.compile(r"(?<![\w./-])[\w/]+\.pyi?\b|(?<=`)[a-z_]+(?:/\w+)*/(?=`)")
SYMBOL_PATTERN = re.compile(r"`(\w+)` in\s+`([\w/]+\.py)`")
USER_FILES = {"bridge.py"}  # files that the manual instructs the user to create

each_page = pytest.mark.parametrize("page_path", PAGE_PATHS, ids=lambda path: path.name)


def resolve_source_path(relative_path):
    """Return a path that exists in the package or in the repository, or None."""
    candidates = (directory / relative_path for directory in (SOURCE_DIRECTORY, REPOSITORY_ROOT))
    return next((path for path in candidates if path.exists()), None)


def find_missing_paths(text):
    paths = set(SOURCE_PATH_PATTERN.findall(text)) - USER_FILES
    return sorted(path for path in paths if not resolve_source_path(path))


def list_anchors(page_path):
    headings = re.findall("^#+ (.*)", page_path.read_text(), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_find_missing_paths_reports_stale_paths():
    text = "See `vad/base.py`, `vad/old.py`, `vad/`, `old/`, and run python scripts/old.py."

    assert find_missing_paths(text) == ["old/", "scripts/old.py", "vad/old.py"]


@each_page
def test_source_paths_exist(page_path):
    assert find_missing_paths(page_path.read_text()) == []


@each_page
def test_cited_symbols_are_defined(page_path):
    for symbol, relative_path in SYMBOL_PATTERN.findall(page_path.read_text()):
        source = resolve_source_path(relative_path).read_text()
        assert re.search(rf"(def|class) {symbol}\b|^{symbol}\b", source, re.MULTILINE), symbol


@each_page
def test_links_resolve(page_path):
    for link_path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page_path.read_text()):
        target_path = page_path.parent / link_path if link_path else page_path
        assert target_path.exists(), link_path
        assert not anchor or anchor in list_anchors(target_path)


def test_architecture_lists_every_package():
    text = (REPOSITORY_ROOT / "docs/architecture.md").read_text()
    packages = [path.parent.name for path in SOURCE_DIRECTORY.glob("*/__init__.py")]

    assert [package for package in packages if f"`{package}/`" not in text] == []


def test_table_markers_have_tables():
    text = "".join(page_path.read_text() for page_path in PAGE_PATHS)

    table_markers = re.findall(r"<!-- table: (\S+) -->\n(.?)", text)

    assert table_markers
    assert [name for name, first_character in table_markers if first_character != "|"] == []
