import doctest
import re
from pathlib import Path

import pytest

import cpn

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(("page", "needs"), [("python.md", "sklearn"), ("faiss.md", "faiss")])
def test_the_snippets_run(page, needs, tmp_path, monkeypatch):
    pytest.importorskip(needs)
    monkeypatch.chdir(tmp_path)
    snippets = re.findall(r"^```python\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.M | re.S)
    assert snippets
    exec("".join(snippets), {})


def test_the_docstring_runs():
    assert doctest.testmod(cpn) == (0, 3)


def test_the_package_and_the_library_have_one_version():
    assert f'\nversion = "{cpn.__version__}"\n' in (ROOT / "pyproject.toml").read_text()
