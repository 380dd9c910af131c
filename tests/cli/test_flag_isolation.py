"""Library messages must not name command-line flags, which other interfaces do not have."""

import re

from support.files import REPOSITORY_ROOT


def test_flags_appear_only_in_cli_package():
    package_directory = REPOSITORY_ROOT / "src/earmark"
    cli_paths = set(package_directory.glob("cli/**/*.py"))
    library_paths = set(package_directory.rglob("*.py")) - cli_paths

    paths_with_flags = [
        path for path in library_paths if re.search(r"--[a-z]{3}", path.read_text())
    ]

    assert paths_with_flags == []
