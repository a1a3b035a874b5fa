"""released/rendered.yaml is what the release printed. A difference would change users' children."""

from pathlib import Path

import pytest

from tests.support.authoring import STACKS, WEBAPP
from tests.support.product import run

RELEASED = Path(__file__).parent / "released"


@pytest.mark.slow
def test_stacks_of_the_release_make_the_same_children():
    flags = ("--stacks", STACKS, "--stacks", WEBAPP / "stacks")
    printed = run("render", RELEASED / "resources.yaml", *flags).stdout
    assert printed == (RELEASED / "rendered.yaml").read_text()
