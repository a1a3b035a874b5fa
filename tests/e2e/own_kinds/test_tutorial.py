import re

import pytest

from tests.support.authoring import ROOT, WEBAPP, python

pytestmark = pytest.mark.slow


def test_the_kind_is_under_40_lines():
    assert len((WEBAPP / "stacks" / "webapp.py").read_text().splitlines()) < 40


def test_the_page_shows_the_files_as_they_are():
    page = (ROOT / "docs" / "tutorial.md").read_text()
    shown = dict(re.findall(r"^`(\S+)`:\n\n```\w+\n(.*?)^```", page, re.M | re.S))
    files = [*WEBAPP.glob("stacks/*.py"), *WEBAPP.glob("samples/*")]
    assert shown == {str(file.relative_to(WEBAPP)): file.read_text() for file in files}


def test_the_examples_own_tests_pass():
    assert "2 passed" in python("-m", "pytest", "-p", "no:cacheprovider", "stacks", cwd=WEBAPP)
