"""The docstrings of the names that `earmark` exports."""

import doctest
import inspect
import shutil

import pytest

import earmark
from support.files import DEMO_DIRECTORY

pytestmark = pytest.mark.parametrize("name", earmark.__all__)


def test_export_has_docstring(name):
    docstring = inspect.getdoc(getattr(earmark, name))

    assert docstring
    assert not docstring.startswith(f"{name}(")  # the signature that `dataclass` generates


def test_export_docstring_examples_pass(name, tmp_path, monkeypatch):
    export = getattr(earmark, name)
    monkeypatch.chdir(shutil.copytree(DEMO_DIRECTORY, tmp_path / "clips"))

    for example in doctest.DocTestFinder().find(export, name, globs={name: export}):
        assert not doctest.DocTestRunner().run(example).failed
