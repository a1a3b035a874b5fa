"""A file that does not load is named, and costs only its own kinds."""

import pytest

from driftmend.core.problems import Origin
from tests.engine.trials import running

pytestmark = pytest.mark.slow

STACK = """\
import pulumi
from driftmend import Resource, Spec, stack

class Empty(Spec):
    pass

@stack("test.example/v1", "{kind}", children=["v1/ConfigMap"])
def program(owner: Resource[Empty]) -> None:
    import common, secrets, yaml
    from shared.words import WORD
    pulumi.export("found", [common.NAME, WORD, secrets.__name__, yaml.__name__])
"""
FILES = {
    "one/site.py": STACK.format(kind="One"),
    "one/common.py": "NAME = 'one'",
    "one/shared/words.py": "from common import NAME as WORD",
    "one/reuse.py": "from .site import program",
    "one/secrets.py": "",
    "one/test_site.py": "raise SystemExit",
    "one/twice.py": STACK.format(kind="Twice"),
    "twö/site.py": STACK.format(kind="Two"),
    "twö/common.py": "NAME = 'two'",
    "twö/shared/words.py": "WORD = 'zwei'",
    "twö/twice.py": STACK.format(kind="Twice"),
    "twö/a_exits_hard.py": "import os\nos._exit(0)",
    "twö/a_hangs.py": "import time\nwhile True:\n    time.sleep(0.01)",
    "twö/a_threads.py": "import threading\nthreading.Timer(100, print).start()",
    "twö/exits.py": "import sys\nsys.exit('bye')",
    "twö/raises.py": "\n\nimport nothing_like_it",
    "twö/needs_raises.py": "import raises",
    "twö/syntax.py": "\ndef (",
    "twö/eager.py": "import pulumi\npulumi.ComponentResource('a:b:C', 'c')",
}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("stacks").resolve()
    for name, text in FILES.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


@pytest.fixture(scope="module")
def loaded(root):
    folders = (root / name for name in ("one", "twö", "one", "missing"))
    with running(*folders, load_timeout=3) as trials:
        yield trials


def test_the_other_kinds_still_load(loaded):
    assert {name.kind for name in loaded.engine.kinds} == {"Memcached", "Module", "One", "Two"}


def test_each_fault_is_named_with_its_file_and_line(loaded, root):
    expected = {
        ("missing", 0): "no readable directory",
        ("twö/a_exits_hard.py", 2): "os._exit",
        ("twö/a_hangs.py", 2): "did not finish",
        ("twö/a_threads.py", 0): "starts a thread",
        ("twö/exits.py", 2): "sys.exit('bye')",
        ("twö/raises.py", 3): "nothing_like_it",
        ("twö/needs_raises.py", 0): f"did not load: {root}/twö/raises.py:3",
        ("twö/syntax.py", 2): "SyntaxError",
        ("twö/eager.py", 2): "only inside the function under @stack",
        ("twö/twice.py", 7): f"also defined at {root}/one/twice.py:7",
    }
    found = {problem.origin: problem.message for problem in loaded.engine.load_problems}
    assert set(found) == {Origin(str(root / file), line) for file, line in expected}
    for (file, line), words in expected.items():
        assert words in found[Origin(str(root / file), line)]


@pytest.mark.parametrize(("kind", "own"), [("One", ["one", "one"]), ("Two", ["two", "zwei"])])
def test_a_stack_imports_its_own_neighbours_and_shadows_no_library(loaded, kind, own):
    metadata = {"name": "a", "namespace": "shop"}
    render = loaded.render({"apiVersion": "test.example/v1", "kind": kind, "metadata": metadata})
    assert render.exports == {"found": [*own, "secrets", "yaml"]}


def test_an_owner_of_a_kind_that_did_not_load_fails_rather_than_has_no_children(loaded):
    metadata = {"name": "a", "namespace": "shop"}
    render = loaded.render({"apiVersion": "test.example/v1", "kind": "Twice", "metadata": metadata})
    assert [str(problem) for problem in render.problems] == [
        "no loaded stack defines test.example/v1/Twice"
    ]


def test_loading_writes_nothing_beside_the_stacks(loaded, root):
    assert not list(root.rglob("__pycache__"))
